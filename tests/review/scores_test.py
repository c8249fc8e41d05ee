"""Holds `evaluate` and the gate on coverage against the naive model and examples by hand."""

import itertools
import json
import math
import os
import random
import unittest

from e2e import model
from e2e.harness import CLIENT, run
from e2e.measured_test import GET, POLL, PUT, RUN, SERVE, WEIGHTS, recording
from e2e.merging import MergeTest
from e2e.model import BOOT, PRELOADED, SERVER, Profile
from e2e.selection_test import ModelTest
from e2e.tiny_dex import dex, jar

SEEDS = range(int(os.environ.get("FLEETPROF_MODEL_SEEDS", "20")))
ROUNDING = 0.00501  # percentages have two decimals


def messy_lines(rng, code):
    """A text profile with every sort of line that people's files have."""
    names = rng.sample(sorted(code.jar_of), rng.randint(1, len(code.jar_of) // 2))
    classes = [name for name in code.jar_of if "->" not in name]
    names += ["Lgone/A;", "Lgone/A;->f()V", f"{rng.choice(classes)}->gone()V"]
    names += rng.choices(names, k=20)

    def line(name):
        annotation = rng.choice(["", "", "{android}"])
        if "->" not in name:
            return annotation + name
        calls = rng.choice(["", "", "+]La/B;La/C;,La/D;"])
        return annotation + rng.choice(["HSP", "H", "S", "P", ""]) + name + calls

    one, other, third = rng.sample(classes, 3)
    patterns = [f"S{one}->*", f"{other[:10]}**;", f"HP{third[:14]}**;->get*(**)**", "Lgone/*;"]
    return [*map(line, names), *rng.sample(patterns, rng.randint(0, 4))]


def messy_classes(rng, code):
    classes = [model.dotted(name) for name in code.jar_of if "->" not in name]
    return [*rng.choices(classes, k=rng.randint(5, len(classes))), "gone.A", "gone.B$1"]


class ScoreTest(ModelTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.day_0 = cls.read_fleet("--methods=900")
        cls.code = model.read_code(cls.jars)
        cls.cast = cls.ballots(cls.day_0)
        cls.labels = {
            path.stem: [f"ram={n % 3}", f"site={n // 4}", f"name={path.stem}", "fleet=all"]
            for n, path in enumerate(cls.day_0)
        }

    def setUp(self):
        super().setUp()
        self.add_build("b", self.jars)
        for path in self.day_0:
            self.send(path, device=path.stem, label=self.labels[path.stem], **self.query)

    def evaluate(self, *profiles, **options):
        return self.daemon.json("evaluate", *profiles, *self.words_for({"build": "b"} | options))

    def having(self, label):
        return [device for device, labels in self.labels.items() if label in labels]

    def only(self, devices):
        return {key: facts for key, facts in self.cast.items() if key[0] in devices}

    def assert_scores(self, scored, election, profile, context=None):
        for key, value in model.scores(election, profile).items():
            if isinstance(value, float) and scored[key] is not None:
                self.assertAlmostEqual(scored[key], value, delta=ROUNDING, msg=(key, context))
            else:
                self.assertEqual(scored[key], value, (key, context))

    def check_hold_out(self, elect, merge, file, percent, options):
        """Finds the held-out devices by what a file scores on them, and returns them."""
        probe = sorted(self.code.jar_of)[::3]
        answer = self.evaluate(self.lines_file(probe), hold_out=percent, **options)
        count = math.ceil(len(self.labels) * percent / 100)
        self.assertEqual(answer["scored_devices"], count)
        self.assertEqual(answer["hold_out"]["selecting_devices"], len(self.labels) - count)

        def fits(devices):
            election, scored = elect(self.only(devices), {}), answer["profiles"][0]
            return all(
                abs(model.coverage(election, sort, {*probe}) - scored[key]) < ROUNDING
                for sort, key in (("method", "coverage_percent"), ("S", "startup_coverage_percent"))
            )

        [held] = filter(fits, itertools.combinations(self.labels, count))
        rest = self.labels.keys() - held
        result = merge(**options, job="rest", label=[f"name={device}" for device in rest])
        election = elect(self.only(rest), options)
        self.assertEqual(result.lines(file), election.lines())
        selection = Profile.read(self.code, election.lines(), result.texts.get(PRELOADED))
        self.assert_scores(answer["profiles"][1], elect(self.only(held), {}), selection, options)
        own = model.coverage(election, "method", selection.names)
        self.assertAlmostEqual(answer["hold_out"]["own_coverage_percent"], own, delta=ROUNDING)
        return {*held}


class Boot(ScoreTest):
    def elect(self, ballots=None, options=None, file=BOOT, code=None):
        return model.boot_elections(ballots or self.cast, code or self.code, options or {})[file]

    def profile_of(self, result, prefixes=("",), code=None):
        files = ([x for p in prefixes for x in result.lines(p + f)] for f in (BOOT, PRELOADED))
        return Profile.read(code or self.code, *files)

    def test_files(self):
        seen = set()
        for seed in SEEDS[::2]:
            rng = random.Random(seed)
            lines, classes = messy_lines(rng, self.code), messy_classes(rng, self.code)
            label = rng.choice(["fleet=all", "ram=1", "site=0", "name=device-0003"])
            options = rng.choice([{}, {"jars": ["core-*"]}, {"skip_jars": ["framework.jar"]}])
            files = self.lines_file(["# A comment.", "", *lines]), self.lines_file(classes)
            answer = self.evaluate(*files, label=label, **options)
            election = self.elect(self.only(self.having(label)), options)
            profiles = Profile.read(self.code, lines), Profile.read(self.code, None, classes)
            for scored, profile in zip(answer["profiles"], profiles, strict=True):
                self.assert_scores(scored, election, profile, seed)
                seen |= {key for key in scored if scored[key]}
            self.assertEqual(answer["scored_devices"], election.devices)
            self.assertIsNone(answer["comparison"])
        self.assertLessEqual(model.scores(election, Profile()).keys(), seen)

    def test_results_folders_and_checkouts(self):
        whole = self.boot(budget_methods=200, preloaded_class_threshold=40, inline_caches=True)
        outputs = [
            {"name": "art", "jars": sorted(model.ART_JARS), "budget_methods": 50},
            {"name": "framework", "skip_jars": [*model.ART_JARS, "services.jar"]},
        ]
        split = self.boot(job="split", outputs=outputs, method_threshold=35)
        trees = self.folder / "android-15", self.folder / "android-16"
        for tree, folder, result in zip(trees, ["config", "boot"], [whole, split], strict=True):
            for path in "frameworks/base/config", f"frameworks/base/{folder}", "art/build/boot":
                (tree / path).mkdir(parents=True, exist_ok=True)
            (tree / "frameworks/base/services").mkdir()
            (tree / "frameworks/base/config" / PRELOADED).write_text("# A licence.\n")
            self.daemon.client("place", "--tree", tree, "--yes", result.folder)
        answer = self.evaluate(1, whole.folder, trees[0], 2, split.folder, trees[1])
        profiles = [self.profile_of(whole)] * 3 + [
            self.profile_of(split, ["art/", "framework/"])
        ] * 3
        election = self.elect()
        for scored, profile in zip(answer["profiles"], profiles, strict=True):
            self.assert_scores(scored, election, profile, scored["name"])

        server, profile = self.elect(file=SERVER), Profile.read(self.code, whole.lines(SERVER))
        self.assertTrue(profile.names)
        answers = self.evaluate(1, whole.folder, trees[0], file=SERVER)["profiles"]
        for scored in answers + self.evaluate(whole.folder / SERVER)["profiles"]:
            self.assert_scores(scored, server, profile, scored["name"])

    def test_a_new_build_is_scored_and_gated_on_pooled_votes(self):
        jars, _ = self.read_fleet("--methods=900", "--release=2", "--jars-only")
        code = model.read_code(jars)
        self.add_build("next", jars)
        old = self.boot(method_threshold=0)
        pooled = {"build": "next", "also_build": "b"}
        election = self.elect(code=code)
        [scored] = self.evaluate(1, **pooled)["profiles"]
        self.assert_scores(scored, election, self.profile_of(old, code=code))
        self.assertGreater(scored["unknown_lines"], 0)
        self.check_gate(BOOT, old.lines(BOOT), {"budget_methods": 150}, code, **pooled)

    def check_gains(self, listed, groups, sort, before, after):
        """`groups` has the ballots of each package or label."""
        rows = {}
        for name, ballots in groups.items():
            election = self.elect(ballots)
            scores = [model.coverage(election, sort, names) for names in (before, after)]
            rows[name] = election.devices, *scores
        change = {name: round(to - start, 4) for name, (_, start, to) in rows.items()}
        ranked = sorted(change, key=change.get)
        gain, lose = (
            [n for n in ranked[::-1] if change[n] > 0],
            [n for n in ranked if change[n] < 0],
        )
        totals = listed["total"], listed["gaining"], listed["losing"]
        self.assertEqual(totals, (len(groups), len(gain), len(lose)))
        for side, names in ("gain", gain[:3]), ("lose", lose[:3]):
            self.assertEqual([change[r["name"]] for r in listed[side]], [change[n] for n in names])
            for row in listed[side]:
                devices, start, to = rows[row["name"]]
                self.assertEqual((row["devices"], row["scored_devices"]), (devices, devices))
                self.assertAlmostEqual(row["from_percent"], start, delta=ROUNDING)
                self.assertAlmostEqual(row["to_percent"], to, delta=ROUNDING)
        return {side for side in ("gain", "lose") if listed[side]}

    def test_what_changes(self):
        election, seen = self.elect(), set()
        packages = {p: {k: v for k, v in self.cast.items() if k[1] == p} for _, p in self.cast}
        shared = "ram=0", "ram=1", "ram=2", "site=0", "site=1"
        labels = {label: self.only(self.having(label)) for label in shared}
        for seed in SEEDS[::3]:
            rng = random.Random(seed)
            sort = "class" if seed % 2 else "method"
            names = [n for n in sorted(self.code.jar_of) if sort == "method" or "->" not in n]
            before, _, after = sides = [{*rng.sample(names, len(names) // 2)} for _ in range(3)]
            spell = model.dotted if sort == "class" else str
            files = [self.lines_file(sorted(map(spell, side))) for side in sides]
            comparison = self.evaluate(*files, limit=3)["comparison"]
            for key, groups in ("packages", packages), ("labels", labels):
                sides = self.check_gains(comparison[key], groups, sort, before, after)
                seen |= {(key, side) for side in sides}
            votes = {
                n: election.votes["method" if "->" in n else "class", n] for n in before - after
            }
            self.assertEqual(comparison["dropped_lines"], sum(map(bool, votes.values())))
            for is_method in True, False:
                most = sorted(v for n, v in votes.items() if v and ("->" in n) == is_method)[:-4:-1]
                rows = [r for r in comparison["dropped"] if (r["kind"] == "method") == is_method]
                self.assertEqual([row["votes"] for row in rows], most)
                self.assertEqual([votes[row["name"]] for row in rows], most)
        self.assertEqual(len(seen), 4)

    def test_labels_gain_and_lose_the_same_when_pooled(self):
        self.add_build("next", self.jars)
        names = sorted(self.code.jar_of)
        files = self.lines_file(names[::2]), self.lines_file(names[::3])
        own = self.evaluate(*files)["comparison"]["labels"]
        pooled = self.evaluate(*files, build="next", also_build="b")["comparison"]["labels"]
        self.assertGreater(own["losing"], 0)
        self.assertEqual(pooled, own)

    def test_holding_out(self):
        options = {"budget_methods": 200, "special_package_share": ["android:100"]}
        one = self.check_hold_out(self.elect, self.boot, BOOT, 0.1, {"method_threshold": 33.3})
        two = self.check_hold_out(self.elect, self.boot, BOOT, 17, options)
        self.assertLess(one, two)
        whole = self.boot(**options)
        answer = self.evaluate(1, 2, 3, hold_out=17, **options)
        self.assertEqual([scored["own_devices"] for scored in answer["profiles"]], [1, 0, 2, 0])
        self.assert_scores(
            answer["profiles"][2], self.elect(self.only(two)), self.profile_of(whole)
        )
        [scored] = self.evaluate(hold_out=0, **options)["profiles"]
        self.assert_scores(scored, self.elect(), self.profile_of(whole))

    def test_margins_carry_no_earlier_result_into_a_hold_out(self):
        options = {"budget_methods": 200, "margin": 20, "entry_margin": 20}
        result = self.boot(job="steady", **options)
        plain = self.evaluate(hold_out=80, budget_methods=200)
        steady = self.evaluate(hold_out=80, job="steady")
        self.assertEqual(steady["profiles"], plain["profiles"])
        self.assertIn("no margins", steady["warnings"][0])
        given = self.evaluate(hold_out=80, baseline=result.lines(BOOT), **options)
        self.assertNotEqual(given["profiles"], plain["profiles"])
        self.assertIn("flatters", given["warnings"][0])

    def check_gate(self, file, last, options, code=None, **more):
        """The merge is held if its limit is just below its loss, and published just above."""
        code = code or self.code
        election = self.elect(options=options, file=SERVER if file == SERVER else BOOT, code=code)
        if file == PRELOADED:
            sides = [{*map(model.descriptor_of, x)} for x in (last, election.preloaded())]
        else:
            sides = [Profile.read(code, last).names, election.chosen.keys()]
        sort = "class" if file == PRELOADED else "method"
        before, after = (model.coverage(election, sort, names) for names in sides)
        self.assertGreater(before - after, 1)
        for step, outcome in (-0.0002, "held"), (0.0002, "published"):
            limit = f"{before - after + step:.4f}"
            result = self.boot(status=int(step < 0), max_coverage_loss=limit, **options, **more)
            self.assertEqual(result.outcome, outcome)
            [row] = [row for row in result.report["coverages"] if row["file"] == file]
            self.assertAlmostEqual(row["before_percent"], before, delta=ROUNDING)
            self.assertAlmostEqual(row["after_percent"], after, delta=ROUNDING)
        return result

    def test_the_gate_scores_the_last_result_on_the_current_votes(self):
        first = self.boot(label="site=1", method_threshold=0, max_coverage_loss=0)
        second = self.check_gate(BOOT, first.lines(BOOT), {"budget_methods": 100})
        smaller = {"budget_methods": 100, "budget_preloaded": 10}
        self.check_gate(PRELOADED, second.lines(PRELOADED), smaller)
        self.assertEqual(self.boot(**smaller, max_coverage_loss=0).outcome, "published")
        server = {"jars": ["services.jar"]}
        last = self.boot(**server, job="server").lines(SERVER)
        self.check_gate(SERVER, last, server | {"budget_methods": 20}, job="server")

    def test_the_gate_scores_a_baseline(self):
        rng = random.Random(5)
        lines, classes = messy_lines(rng, self.code), messy_classes(rng, self.code)
        self.check_gate(BOOT, lines, {"budget_methods": 5}, baseline=lines)
        listed = {"preloaded_baseline": classes, "job": "other"}
        self.check_gate(PRELOADED, classes, {"budget_preloaded": 1}, **listed)


class App(ScoreTest):
    kind = ("--app",)
    query = {"package": "app"}

    def elect(self, ballots, options):
        return model.Election(ballots, self.code, {"base.apk"}, options, for_app=True)

    def test_files_results_and_holding_out(self):
        options = {"package": "app", "budget_bytes": 5000}
        self.check_hold_out(self.elect, self.app, "baseline-prof.txt", 30, options)
        result = self.app(min_device_share=70)
        lines = messy_lines(random.Random(0), self.code)
        answer = self.evaluate(self.lines_file(lines), 2, result.folder, package="app")
        expected = lines, *[result.lines("baseline-prof.txt")] * 2
        for scored, text in zip(answer["profiles"], expected, strict=True):
            self.assert_scores(scored, self.elect(self.cast, {}), Profile.read(self.code, text))


class ByHand(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()
        core = jar(dex([RUN, *PUT], [POLL]), dex(GET))
        self.register(self.file("core.jar", core), self.file("services.jar", jar(dex([SERVE]))))
        self.use("d", "android", RUN, PUT[0], SERVE)

    def use(self, device, package, *methods, **query):
        body = "".join(f"H{method}\n" for method in methods).encode()
        self.send(body, device=device, package=package, boot=1, **query)

    def evaluate(self, *words, **options):
        return self.daemon.json("evaluate", "--build=b", *words, **options)

    def test_measured_time_needs_every_overload(self):
        self.boot()
        self.assertIsNone(self.evaluate(1)["profiles"][0]["measured_percent"])
        self.send(recording(WEIGHTS))
        files = map(self.lines_file, [[PUT[0]], [*PUT, GET[0]], ["La/**;->**(**)**"], ["a.B"]])
        scored = [profile["measured_percent"] for profile in self.evaluate(1, *files)["profiles"]]
        self.assertEqual(scored, [30, 0, 20, 65, None])
        for file, expected in (BOOT, 30), (SERVER, 8):
            shares = self.daemon.json("coverage", "--build=b", "--file", file)["shares"]
            [scored] = self.evaluate(1, "--file", file)["profiles"]
            self.assertEqual(
                [scored["measured_percent"], shares["covered"]["percent"]], [expected] * 2
            )

    def test_a_baseline_that_covers_nothing_opens_no_gate(self):
        for lines in [], ["HLgone/A;->f()V"]:
            result = self.boot(baseline=self.lines_file(lines), max_coverage_loss=5, status=1)
            self.assertIn("covers none", result.report["reason"])

    def test_a_dropped_line_says_if_a_rule_keeps_it_out(self):
        self.send(b"La/B;", device="d", package="android", boot=1)
        lists = self.lines_file(["a.B"]), self.lines_file(["gone.C"])
        denylist = "--preloaded-classes-denylist", lists[0]
        for more, rule in ((), None), (denylist, "denylisted"):
            [row] = self.evaluate(*lists, *more)["comparison"]["dropped"]
            self.assertEqual(row["rule"], rule)

    def test_system_servers_file_is_known_by_its_name_or_else_pointed_out(self):
        outputs = [{"name": "boot", "jars": ["core.jar"]}, {"name": "s", "jars": ["services.jar"]}]
        self.boot(job="split", outputs=outputs)
        for more in [], ["--job=split"]:
            answer = self.evaluate(self.file("old-art-profile", SERVE), *more)
            self.assertEqual(
                (answer["profiles"][0]["coverage_percent"], answer["warnings"]), (100, [])
            )
        [warning] = self.evaluate(self.lines_file([SERVE]))["warnings"]
        self.assertIn("--file art-profile", warning)

    def test_options_that_select_nothing_are_pointed_out(self):
        [warning] = self.evaluate(self.lines_file([RUN]), "--budget-methods=1")["warnings"]
        self.assertRegex(warning, "^--budget-methods .* --hold-out 0")

    def test_a_file_scores_the_same_however_it_was_saved(self):
        for lines in ["La/B;", f"HS{RUN}"], ["a.B", "gone.C"]:
            texts = ["\n".join(lines), "\ufeff" + "\r\n".join(["# Licence", "", *lines, ""])]
            texts += ["\r".join(f" {line}\t" for line in lines)]
            files = [self.file(f"saved-{n}", text) for n, text in enumerate(texts)]
            plain, *others = [
                p | {"name": 0, "files": 0} for p in self.evaluate(*files)["profiles"]
            ]
            self.assertEqual(others, [plain] * 2)
            self.assertEqual(plain["classes"] or plain["preloaded_classes"], 1 + ("a.B" in lines))

    def test_only_an_admin_sees_a_rare_package(self):
        self.use("e", "android", PUT[0])
        self.use("d", "secret.app", PUT[0])
        self.daemon.reload({"packages": {"min_devices": 2}})
        self.boot()
        words = "evaluate", "--build=b", self.lines_file([RUN]), 1
        self.assertIn("secret.app", self.daemon.client(*words).stdout)
        for role in "read", "publish":
            env = {"FLEETPROF_SERVER": f"http://127.0.0.1:{self.daemon.port}"}
            env["FLEETPROF_TOKEN"] = self.daemon.token(role, role)
            for more in (
                [],
                ["--hold-out=0"],
                ["--special-package-share=secret.ap:1", "--hold-out=0"],
            ):
                shown = run(CLIENT, *words, *more, "--json", env=env).stdout
                self.assertEqual(("secret.app" in shown, '"android"' in shown), (False, True), more)
            refusals = {
                run(
                    CLIENT, *words, "--boot-image-merge", f"--package={name}", env=env, status=1
                ).stderr.replace(name, "")
                for name in ("secret.app", "absent.app")
            }
            self.assertEqual(len(refusals), 1, refusals)

    def test_markdown_has_no_markup_of_theirs(self):
        hostile = "<img>|[a](b)*`\u202e"
        for device in "ef":
            self.use(device, hostile, PUT[0], label=f"k={hostile}")
        files = self.file(f"{hostile} old", RUN), self.file(f"{hostile} new", PUT[0])
        page = self.daemon.client("evaluate", "--build=b", *files, "--markdown").stdout
        escaped = r"\<img\>\|\[a\]\(b\)\*\`"
        for cell in f"| {escaped}", f"| k={escaped}", f"/{escaped}":
            self.assertIn(cell, page)
        self.assertNotRegex(page.replace(escaped, ""), "img|\u202e")

    def test_alternative_outputs_are_scored_one_at_a_time(self):
        self.use("d", "android", *PUT, *GET)
        for number, (small, large) in enumerate([("art", "whole"), ("small", "large")], 1):
            outputs = [{"name": large}, {"name": small, "budget_methods": 1}]
            folder = self.boot(job=small, outputs=outputs).folder
            self.assertIn(f"{folder}/{large}", self.evaluate(folder, status=1)["error"]["message"])
            hint = self.evaluate(number, status=1)["error"]["message"].split("as with ")[1].split()
            answer = self.evaluate(number, folder, folder / small, folder / large, *hint)
            hinted = 1 if hint[-1] == f"{small}/{BOOT}" else 5
            self.assertEqual([p["methods"] for p in answer["profiles"]], [hinted, hinted, 1, 5])

    def test_bad_input_names_its_cause(self):
        result = self.boot()
        self.boot(job="twice", outputs=[{"name": "small"}, {"name": "large"}])
        self.send(recording(WEIGHTS))
        self.merge(format="simpleperf", package="app", force_merge=True)
        good = self.lines_file([RUN])
        self.use("d", "android", RUN, label="site=lab")
        (self.folder / "empty").mkdir()
        for words, cause in {
            (result.folder / "boot.prof",): "binary",
            (self.lines_file([RUN, "La/B"]),): "line 2",
            (self.folder / "absent",): "absent: No such file",
            (self.folder / "empty",): "neither the top of an Android checkout",
            (99,): "no result 99",
            (good, "--skip-label=site=lab"): "passes --label, --skip-label",
            (2,): "several selections from the same code",
            (3,): "result 3 is a simpleperf one",
            (): "name a file or a result",
            (good,) * 9: "at most 8",
            (good, "--hold-out=100"): "no device to select from",
            (good, "--hold-out=50"): "needs two devices",
        }.items():
            with self.subTest(words):
                done = self.daemon.client("evaluate", "--build=b", *words, status=None)
                self.assertEqual((done.returncode > 0, done.stdout), (True, ""))
                self.assertIn(cause, done.stderr)
        for profiles in {}, [1], [{}], [{"result": "1"}], [{"name": "a", "files": [{"name": "a"}]}]:
            body = json.dumps({"build": "b", "profiles": profiles}).encode()
            answer = self.daemon.request("POST", "/v1/query/evaluate", body)
            self.assert_refused(answer, 400, "invalid")


if __name__ == "__main__":
    unittest.main()
