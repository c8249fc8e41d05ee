"""Holds budgets, and the queries about them, against the naive model and examples by hand."""

import functools
import os
import random
import unittest
import zlib

from e2e import model
from e2e.merging import MergeTest, bare_profile
from e2e.model import BOOT, PRELOADED, SERVER
from e2e.selection_test import ModelTest, some
from e2e.tiny_dex import dex, jar

SEEDS = range(int(os.environ.get("FLEETPROF_MODEL_SEEDS", "20")))
PACKAGES = ["android", "com.android.systemui", "com.android.launcher3", "odd"]
COUNTS = "methods", "classes", "preloaded_classes", "code_bytes"


def share(rng, most):
    return round(rng.uniform(0, most), rng.choice([0, 1, 4]))


def rules(rng, code, count):
    names = rng.sample(sorted(code.jar_of), count)
    return [rng.choice(["H", "S", "HP", ""]) * ("->" in name) + name for name in names]


def pick(rng, options, chance):
    return {key: value for key, value in options.items() if rng.random() < chance}


def shared_options(rng, code):
    classes = sorted(name for name in code.jar_of if "->" not in name)
    return {
        "hot_threshold": share(rng, 100),
        "startup_threshold": rng.choice([50, 100]),
        "post_startup_threshold": rng.choice([50, 100]),
        "include": rules(rng, code, 30),
        "exclude": rules(rng, code, 100),
        "restrict": [*rng.sample(classes, len(classes) // 2), *rules(rng, code, 200), "Ljava/**;"],
    }


def boot_options(rng, code):
    """All but budgets and margins."""
    classes = [model.dotted(name) for name in code.jar_of if "->" not in name]
    thresholds = ["method", "class", "clean_class", "preloaded_class"]
    options = shared_options(rng, code) | {
        **{f"{name}_threshold": share(rng, 40) for name in thresholds},
        "special_package": [f"{name}:{share(rng, 60)}" for name in some(rng, PACKAGES, 2)],
        "special_package_share": [f"{name}:{share(rng, 100)}" for name in some(rng, PACKAGES, 2)],
        "always_package": some(rng, PACKAGES[2:], 1),
        "min_package_share": share(rng, 50),
        "preloaded_classes_denylist": some(rng, classes, len(classes) // 3),
        "upgrade_startup_to_hot": False,
    }
    jars = rng.choice([["*"], ["*"], ["*"], ["core-*", "framework.jar"], ["services.jar"]])
    return pick(rng, options, 0.3) | {"jars": jars}


def margins(rng, **baselines):
    sizes = {"margin": rng.choice([0, 5, 12.5]), "entry_margin": share(rng, 20)}
    return sizes | baselines if rng.random() < 0.4 else {}


def budgets(rng, election, is_boot):
    """Budgets on both sides of what is forced in, and of all that could be."""

    def limit(filling, key):
        forced, whole = filling.report[f"forced_{key}"], filling.report[key]
        inside = (rng.randint(forced, whole) for _ in range(7))
        return rng.choice([max(forced - 1, 0), forced, whole + 1, *inside])

    options = {
        "budget_methods": limit(election.method_filling, "lines"),
        "budget_bytes": limit(election.method_filling, "code_bytes"),
    }
    if is_boot:
        options["budget_preloaded"] = limit(election.preloaded_filling, "lines")
    return {key: options[key] for key in some(rng, options, len(options))}


def cases_in(file, filling, options):
    """The names of the cases that a filling reaches."""
    limits = {"lines": "budget_preloaded"}
    if file != PRELOADED:
        limits = {"lines": "budget_methods", "code_bytes": "budget_bytes"}
    limits = {key: options.get(option) for key, option in limits.items()}
    if filling.is_over:
        return {"held"}
    left_out = filling.report["lines_left_out"]
    cases = {
        file: left_out,
        "room to spare": not left_out,
        "only forced lines": filling.forced and not filling.winners and left_out,
        "forced and ranked lines": filling.forced and filling.winners and left_out,
        "full of lines": left_out and filling.report["lines"] == limits["lines"],
        "a tie fills the bytes": len(filling.winners) > filling.cut,
    }
    reached = {name for name, is_reached in cases.items() if is_reached}
    return reached | options.keys() if left_out else reached


class BudgetTest(ModelTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.day_0 = cls.read_fleet("--methods=900")
        cls.code = model.read_code(cls.jars)

    def setUp(self):
        super().setUp()
        self.add_build("b", self.jars, self.day_0)
        self.reached = set()

    def ask(self, *words, **options):
        subject = {} if "result" in options else {"build": "b"}
        return self.daemon.json(*words, *self.words_for(subject | options))

    def add_odd_device(self, annotation, **query):
        """Its letters disagree with the others'."""
        rng = random.Random(1)
        lines = [annotation + line for line in rules(rng, self.code, 150)]
        path = self.lines_file(lines)
        self.send(path, device=path.stem, **query)
        self.cast = self.ballots(self.day_0, {path: model.read_facts(path, *self.jars)})

    def check_merge(self, merge, fillings, files, options):
        """Returns the result, unless it is held."""
        is_held = any(filling.is_over for filling in fillings.values())
        result = merge(status=int(is_held), **options)
        self.assertEqual(result.outcome, "held" if is_held else "published", options)
        for file, filling in fillings.items():
            self.reached |= cases_in(file.split("/")[-1], filling, options)
        if is_held:
            self.assertRegex(result.report["gate"], "^budget")
            return None
        self.assert_same_files(result.texts, files, options)
        reported = {row.pop("file"): row for row in result.report["budgets"]}
        self.assertEqual(reported, {file: f.report for file, f in fillings.items()}, options)
        return result


class Boot(BudgetTest):
    def setUp(self):
        super().setUp()
        self.add_odd_device("{odd}", boot=1)
        few = self.ballots(self.day_0, devices=["device-0000", "device-0001"])
        self.last = model.boot_files(few, self.code, {"method_threshold": 30})

    def elect(self, options):
        return model.boot_elections(self.cast, self.code, options)

    def draw(self, seed):
        """Random options with a budget, the name of the file that they are for, and the model."""
        rng = random.Random(seed)
        options = boot_options(rng, self.code)
        file = SERVER if options["jars"] == ["services.jar"] else BOOT
        options |= margins(rng, baseline=self.last[file], preloaded_baseline=self.last[PRELOADED])
        unlimited = {"method_threshold": 0, "preloaded_class_threshold": 0} | options
        options |= budgets(rng, self.elect(unlimited)[file], file == BOOT)
        return options, file, self.elect(options)

    def test_merges(self):
        for seed in range(2 * len(SEEDS)):
            options, file, elections = self.draw(seed)
            fillings = elections[file].budgets(file)
            merge = functools.partial(self.boot, job=f"j{seed}")
            with self.subTest(seed):
                self.check_merge(merge, fillings, model.files_of(elections), options)
        cases = {"held", "room to spare", "only forced lines", "forced and ranked lines"}
        cases |= {"full of lines", "a tie fills the bytes", BOOT, PRELOADED, SERVER}
        cases |= {*model.REPLACED_BY_BUDGET, *model.REPLACED_BY_BUDGET.values()}
        cases |= {"special_package", "special_package_share", "always_package", "baseline"}
        cases |= {"min_package_share", "hot_threshold", "preloaded_classes_denylist"}
        self.assertEqual({*cases, "include", "exclude", "restrict"} - self.reached, set())

    def test_the_same_options_without_a_budget(self):
        for seed in SEEDS[::2]:
            options, _, _ = self.draw(seed)
            options = {key: options[key] for key in options if not key.startswith("budget")}
            result = self.boot(**options, job=f"j{seed}")
            self.assert_same_files(result.texts, model.files_of(self.elect(options)), seed)
            self.assertNotIn("budgets", result.report)

    def test_named_outputs(self):
        for seed in SEEDS[::4]:
            rng = random.Random(seed)
            shared = {"method_threshold": 45.5, "preloaded_class_threshold": 60}
            shared |= {"special_package_share": ["odd:100"]} if seed % 8 else {}
            shared |= {"budget_bytes": rng.randint(4000, 6000)} if seed % 3 else {}
            outputs = {
                "heir": {},
                "art": {"jars": ["core-*"], "budget_methods": rng.randint(40, 90)},
                "both": {"method_threshold": share(rng, 30), "budget_methods": 200},
                "zygote": {"budget_preloaded": rng.randint(30, 50)},
                "server": {"jars": ["services.jar"], "budget_methods": rng.randint(20, 50)},
            }
            files, fillings = {}, {}
            for name, own in outputs.items():
                elections = self.elect(model.override(shared, own))
                files |= {f"{name}/{f}": lines for f, lines in model.files_of(elections).items()}
                for file, election in elections.items():
                    fillings |= {f"{name}/{f}": v for f, v in election.budgets(file).items()}
            options = shared | {"outputs": [{"name": name} | outputs[name] for name in outputs]}
            self.check_merge(self.boot, fillings, files, options)
        self.assertLessEqual({BOOT, PRELOADED, SERVER}, self.reached)

    def counts(self, election, file):
        preloaded = election.preloaded() if file == BOOT else []
        return self.sizes(election.chosen.keys(), preloaded)

    def sizes(self, names, preloaded):
        methods = [name for name in names if "->" in name]
        figures = len(methods), len(names) - len(methods), len(preloaded), self.code.size(methods)
        return dict(zip(COUNTS, figures, strict=True))

    def assert_counts(self, answer, expected, context):
        self.assertEqual({key: answer[key] for key in COUNTS}, expected, context)

    def test_what_if_its_sweep_and_search(self):
        for seed in SEEDS[::2]:
            options, file, elections = self.draw(seed)
            election = elections[file]
            swept = ["method_threshold", "preloaded_class_threshold"][seed % 4 and file == BOOT]
            answer = self.ask("what-if", **options, sweep=swept)
            self.assert_counts(answer, self.counts(election, file), seed)
            for value in 0, random.Random(seed).randint(1, 60):
                expected = self.counts(self.elect(options | {swept: value})[file], file)
                self.assert_counts(answer["sweep"]["points"][value], expected, (seed, value))
            found = self.ask("search", "L", only="in", file=file, limit=1000, **options)["items"]
            lines = sorted(item["flags"] + item["name"] for item in found)
            self.assert_same_files({file: lines}, {file: sorted(election.lines())}, seed)

    def test_each_point_of_a_budgets_sweep_is_what_that_budget_selects(self):
        for seed in SEEDS[::4]:
            options, file, _ = self.draw(seed)
            if seed % 8:  # the sweep must then do what a first budget does
                options = {key: v for key, v in options.items() if not key.startswith("budget")}
            points = self.ask("what-if", **options, sweep="budget-methods")["sweep"]["points"]
            self.assertLessEqual(len(points), 101)
            for point in points[0], random.Random(seed).choice(points), points[-1]:
                sized = options | {"budget_methods": point["value"]}
                self.assert_counts(point, self.counts(self.elect(sized)[file], file), seed)
                [score] = self.ask("evaluate", **sized, hold_out=0)["profiles"]
                self.assertEqual(point["coverage_percent"], score["coverage_percent"] or 0, seed)

    def test_a_package_costs_what_is_out_without_it(self):
        for seed in SEEDS[::4]:
            options, file, elections = self.draw(seed)
            whole = elections[file]
            for package in self.ask("packages", "--cost", **options)["packages"]:
                others = {key: v for key, v in self.cast.items() if key[1] != package["name"]}
                rest = model.boot_elections(others, self.code, options)[file]
                preloaded = {*whole.preloaded()} - {*rest.preloaded()} if file == BOOT else []
                lost = self.sizes(whole.chosen.keys() - rest.chosen.keys(), preloaded)
                self.assert_counts(package["cost"], lost, (seed, package["name"]))

    def check_admission(self, item, options, file):
        """The model must admit the item with those options, and not with slightly worse ones."""

        def admits(changes):
            election = self.elect(options | changes)[file]
            if item["kind"] == "preloaded":
                filling, is_in = election.preloaded_filling, model.dotted(item["name"])
                return is_in in election.preloaded() and not filling.is_over
            is_over = item["kind"] == "method" and election.method_filling.is_over
            return item["name"] in election.chosen and not is_over

        changes = {row["option"]: row["value"] for row in item["admitted_by"]}
        self.reached |= changes.keys() | {f"{len(changes)} changes"}
        if item["selected"]:
            self.assertEqual(changes, {})
        elif changes:
            self.assertTrue(admits(changes), item)
        else:
            loosest = dict.fromkeys(model.REPLACED_BY_BUDGET.keys() & options.keys(), 10**9)
            loosest |= dict.fromkeys([*model.REPLACED_BY_BUDGET.values(), "class_threshold"], 0)
            self.assertFalse(admits(loosest | {"clean_class_threshold": 0}), item)
        for option, value in changes.items():
            if option.endswith("_threshold"):
                self.assertFalse(admits(changes | {option: value + 0.0001}), item)

    def test_why(self):
        for seed in SEEDS[::2]:
            rng = random.Random(seed)
            options, file, _ = self.draw(seed)
            options |= {} if seed % 4 else {"preloaded_class_threshold": 50}
            election = self.elect(options)[file]
            fillings = election.budgets(file)
            voted = sorted({fact[1] for fact in election.votes} - election.chosen.keys())
            voted_classes = sorted(name for sort, name, *_ in election.votes if sort == "class")
            names = rng.sample(voted, min(len(voted), 2))
            names += [n for n in voted_classes if model.dotted(n) not in election.preloaded()][:1]
            for filling in fillings.values():
                names += filling.ranked[max(filling.cut - 1, 0) : filling.cut + 1]
                names += sorted(filling.forced)[:1]
            for name in names:
                for item in self.ask("why", name, **options)["items"]:
                    with self.subTest(seed=seed, name=name, kind=item["kind"]):
                        self.check_rank(item, election, fillings)
                        self.check_admission(item, options, file)
        cases = {"budget", "over_budget", "0 changes", "1 changes", "2 changes"}
        cases |= {*model.REPLACED_BY_BUDGET, *model.REPLACED_BY_BUDGET.values()}
        self.assertEqual(cases - self.reached, set())

    def check_rank(self, item, election, fillings):
        name = item["name"]
        self.reached.add(item["rule"])
        if item["kind"] == "preloaded":
            self.assertEqual(item["selected"], model.dotted(name) in election.preloaded())
        else:
            self.assertEqual(item["selected"], name in election.chosen)
        filling = fillings.get(item["file"]) if item["kind"] != "class" else None
        ranks = None, None
        if filling:
            order = list(dict.fromkeys([*filling.forced, *filling.winners, *filling.ranked]))
            rank = order.index(name) + 1 if name in filling.ranked else None
            ranks = rank, filling.report["lines"]
            self.assertEqual(item["rule"] == "budget", name in filling.winners, item)
            self.assertEqual(item["rule"] == "over_budget", bool(rank) and not item["selected"])
        self.assertEqual((item["rank"], item["rank_needed"]), ranks, item)


class App(BudgetTest):
    kind = ("--app",)
    query = {"package": "app"}

    def elect(self, options, ballots=None):
        return model.Election(ballots or self.cast, self.code, {"base.apk"}, options, for_app=True)

    def test_merges(self):
        self.add_odd_device("", **self.query)
        last = self.elect({}, self.ballots(self.day_0, devices=["device-0000"])).lines()
        for seed in SEEDS:
            rng = random.Random(seed)
            options = shared_options(rng, self.code) | {"min_device_share": share(rng, 60)}
            options = pick(rng, options, 0.4) | margins(rng, baseline=last)
            options |= budgets(rng, self.elect(options), is_boot=False)
            options |= {} if seed else {"include": last, "budget_methods": 1}
            election = self.elect(options)
            lines = election.lines()
            startup = [x for x in lines if "->" not in x or "S" in model.split_line(x)[0]]
            files = {"baseline-prof.txt": lines, "startup-prof.txt": startup}
            merge = functools.partial(self.app, job=f"j{seed}")
            fillings = election.budgets("baseline-prof.txt")
            if result := self.check_merge(merge, fillings, files, options):
                facts = model.read_facts(result.folder / "primary.prof", *self.jars)[None]
                self.assertEqual({fact[1] for fact in facts}, election.chosen.keys(), seed)
                self.assertEqual({fact for fact in facts if fact[0] == "call"}, election.calls())
        cases = {"held", "full of lines", "a tie fills the bytes", "forced and ranked lines"}
        cases |= {"min_device_share", "baseline", "restrict", "hot_threshold"}
        self.assertEqual(cases - self.reached, set())


def method(name):
    return f"La/A;->{name}()V"


class ByHand(MergeTest):
    def platform(self, *dex_files):
        self.start()
        self.register(self.file("core.jar", jar(*dex_files)))

    def vote(self, votes, device="d"):
        """Each name gets its votes from as many packages."""
        lines = [f"{{p{n}}}{name}" for name, count in votes.items() for n in range(count)]
        self.send("\n".join(lines).encode(), device=device, boot=1)

    def methods(self, **options):
        lines = self.boot(**options).lines(BOOT)
        return [line.split("->")[1].removesuffix("()V") for line in lines if "->" in line]

    def why(self, name, **options):
        return self.daemon.json("why", "--build=b", name, *self.words_for(options))["items"]

    def test_ties_go_by_the_bytes_of_the_name(self):
        classes = ["La/B$1;", "La/B/C;", "La/B;", "La/a;"]
        names = [f"{owner}->f()V" for owner in classes]
        self.platform(dex(names[2:]), dex(names[:2]))
        self.vote(dict.fromkeys([*classes, *names], 2))
        for count in range(6):
            result = self.boot(budget_methods=count, budget_preloaded=count)
            self.assertEqual(result.lines(BOOT), classes + [f"H{n}" for n in names[:count]])
            self.assertEqual({*result.lines(PRELOADED)}, {*map(model.dotted, classes[:count])})

    def test_startup_code_wins_a_tie(self):
        self.platform(dex([*map(method, "abcd")]))
        self.vote({method("a"): 2, "S" + method("c"): 2, method("b"): 3, "S" + method("d"): 1})
        self.assertEqual(self.methods(budget_methods=2), ["b", "c"])

    def test_a_name_in_two_dex_files_is_one_item_with_all_votes(self):
        a, b, twice = map(method, ["a", "b", "twice"])
        files = dex([a, b, twice]), dex([twice])
        self.platform(*files)
        first, second = map(zlib.crc32, files)
        groups = [("core.jar:p", first, [0, 1, 2], []), ("core.jar:q", first, [0, 1], [])]
        groups += [(f"core.jar!classes2.dex:{package}", second, [0], []) for package in "rs"]
        self.send(bare_profile("016", groups[:2], 3, 2), device="x")
        self.send(bare_profile("016", groups[2:], 1, 2), device="y")
        self.assertEqual(self.methods(budget_methods=1), ["twice"])
        self.assertEqual(self.methods(budget_methods=2), ["a", "twice"])
        self.assertEqual(self.methods(budget_bytes=4), ["a", "twice"])
        self.assertEqual({item["rank"] for item in self.why(twice, budget_methods=1)}, {1})
        counted = self.daemon.json("what-if", "--build=b", "--budget-methods=2")
        self.assertEqual((counted["methods"], counted["code_bytes"]), (2, 4))
        [scored] = self.daemon.json("evaluate", "--build=b", self.lines_file([twice]))["profiles"]
        self.assertEqual((scored["methods"], scored["code_bytes"]), (1, 2))
        self.assertAlmostEqual(scored["coverage_percent"], 300 / 7, 2)

    def test_bytes_that_a_large_method_leaves_go_only_to_its_ties(self):
        votes = {"first": 3, "large": 2, "small": 2, "tiny": 2, "below": 1}
        sizes = {"first": 10, "large": 1000, "small": 6}
        self.platform(dex([*map(method, votes)], sizes={method(n): sizes[n] for n in sizes}))
        self.vote({method(name): count for name, count in votes.items()})
        for budget, expected in {
            9: [],
            12: ["first", "tiny"],
            16: ["first", "small"],
            1009: ["first", "small", "tiny"],
            1010: ["first", "large"],
            "1K": ["below", "first", "large", "small", "tiny"],
        }.items():
            self.assertEqual(self.methods(budget_bytes=budget), expected, budget)
        self.assertEqual(self.methods(budget_bytes=1009, budget_methods=2), ["first", "small"])
        for name in "large", "below":
            [item] = self.why(method(name), budget_bytes=1009)
            changes = {row["option"]: row["value"] for row in item["admitted_by"]}
            self.assertIn(name, self.methods(**{"budget_bytes": 1009} | changes), item)

    def test_only_a_share_of_its_own_devices_keeps_system_servers_code(self):
        common, server, rare = map(method, ["common", "server", "rare"])
        self.platform(dex([common, server, rare]))
        for number in range(4):
            self.vote({common: 150}, device=f"d{number}")
            used = [server, rare] if number == 0 else [server]
            self.send("\n".join(used).encode(), device=f"d{number}", package="android", boot=1)
        self.vote({common: 150}, device="without-android")
        self.assertEqual(self.methods(special_package="android:1"), ["common"])
        for percent in 100, 25.0001:
            selected = self.methods(special_package_share=f"android:{percent}")
            self.assertEqual(selected, ["common", "server"])
        self.assertIn("rare", self.methods(special_package_share="android:25"))
        forced = {"special_package_share": "android:50"}
        self.assertEqual(self.methods(**forced, budget_methods=1), ["server"])
        self.assertEqual(self.boot(**forced, budget_methods=0, status=1).outcome, "held")

    def test_a_budget_replaces_an_inherited_threshold(self):
        self.platform(dex([*map(method, "abcd")]))
        self.vote(dict(zip(map(method, "abcd"), [20, 9, 1, 1], strict=True)))
        self.assertEqual(self.methods(job="j", method_threshold=50), ["a"])
        for start in "--job=j", "--from-job=j", "--from-result=1":
            for more, count in ([], 3), (["--method-threshold=45"], 2):
                words = "what-if", "--build=b", start, "--budget-methods=3", *more
                self.assertEqual(self.daemon.json(*words)["methods"], count, words)
        answer = self.daemon.json("what-if", "--result=1", "--budget-bytes=6")
        self.assertEqual(answer["methods"], 3)
        for start in {"from_job": "j"}, {"from_result": 1}:
            self.assertEqual(self.methods(**start, job="k", budget_methods=3), ["a", "b", "c"])
        self.boot(job="split", outputs=[{"name": "own", "method_threshold": 50}, {"name": "heir"}])
        result = self.boot(from_job="split", budget_methods=3)
        self.assertEqual([len(result.lines(f"{x}/{BOOT}")) for x in ("own", "heir")], [3, 3])

    def test_a_threshold_stays_if_a_budget_was_in_force_already(self):
        self.platform(dex([*map(method, "abcd")]))
        self.vote(dict(zip(map(method, "abcd"), [20, 9, 1, 1], strict=True)))
        self.boot(job="top", budget_methods=3, method_threshold=50)
        self.boot(job="output", budget_methods=3, outputs=[{"name": "o", "method_threshold": 50}])
        for job in "top", "output":
            for more in (
                ["--budget-methods=3"],
                ["--budget-bytes=1 kB"],
                ["--unset=budget-methods", "--budget-bytes=1K"],
            ):
                answer = self.daemon.json("what-if", "--job", job, *more)
                self.assertEqual(answer["methods"], 1, (job, more))
            answer = self.daemon.json("what-if", "--job", job, "--unset=budget-methods")
            self.assertEqual(answer["methods"], 2, job)

    def test_an_outputs_own_budget_stays_its_own_in_any_spelling(self):
        self.platform(dex([*map(method, "abcd")]))
        self.vote(dict(zip(map(method, "abcd"), [20, 9, 1, 1], strict=True)))
        job = {"name": "j", "every": "24h", "build": "b", "boot_image_merge": True}
        job |= {"budget_methods": 3, "method_threshold": 50}
        self.run_jobs({"jobs": [job | {"outputs": [{"name": "o", "budget_bytes": 100}]}]})
        for more in [], ["--budget-bytes=100"], ["--budget-bytes=1K"]:
            self.assertEqual(self.daemon.json("what-if", "--job=j", *more)["methods"], 3, more)

    def test_a_restriction_that_keeps_nothing_holds_the_result(self):
        self.platform(dex([method("a")]))
        self.vote({method("a"): 1})
        result = self.boot(restrict=["Lb/**;"], status=1)
        self.assertEqual((result.outcome, result.report["gate"]), ("held", "restrict"))
        answer = self.daemon.json("what-if", "--build=b", "--restrict", self.lines_file(["Lb/**;"]))
        self.assertIn(f"--restrict keeps nothing of {BOOT}", answer["warnings"])

    def test_margins_keep_a_full_file_steady(self):
        top, old, new = map(method, ["top", "old", "new"])
        self.platform(dex([top, old, new]))
        steady = {"job": "steady", "budget_methods": 2, "margin": 5, "entry_margin": 10}
        # The margins are worth three of the top method's 20 votes, and a tie goes to "new".
        for votes, expected in (4, "old"), (6, "old"), (7, "old"), (8, "new"):
            self.vote({top: 20, old: 5, new: votes})
            self.assertEqual(self.methods(**steady), [expected, "top"], votes)
            self.assertEqual("new" in self.methods(budget_methods=2), votes > 5)
        self.vote({old: 10})
        self.assertEqual(self.methods(**steady), ["new", "top"])


if __name__ == "__main__":
    unittest.main()
