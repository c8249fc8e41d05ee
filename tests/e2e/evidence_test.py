"""Holds the questions, under seeded random options, against real merges and the naive model."""

import csv
import random
import unittest
from collections import Counter, defaultdict

from e2e import model
from e2e.selection_test import SEEDS, ModelTest, app_options, boot_options, margins

BOOT, PRELOADED = "boot-image-profile.txt", "preloaded-classes"
COUNTS = "methods", "classes", "preloaded_classes"
ADMITTING = {"threshold", "special_package", "margin", "always_package", "included"}
REFUSING = {"no_votes", "below_threshold", "below_entry_margin", "too_few_packages"}
REFUSING |= {"no_letters", "denylisted", "excluded"}
SWEEPS = ["method", "class", "clean_class", "preloaded_class"]


def counts_of(answer):
    return tuple(answer[key] for key in COUNTS)


def count(lines, preloaded=()):
    methods = sum("->" in line for line in lines)
    return methods, len(lines) - methods, len(preloaded)


class EvidenceTest(ModelTest):
    def setUp(self):
        super().setUp()
        self.rules_seen = set()

    def ask(self, command, *words, **options):
        subject = {} if "result" in options else {"build": "b"}
        return self.daemon.json(command, *words, *self.words_for(subject | options))

    def pages(self, key, *words, **options):
        rows, total = [], 1
        while len(rows) < total:
            answer = self.ask(*words, **options, limit=1000, offset=len(rows))
            rows, total = rows + answer[key], answer["total"]
        return rows

    def check_file(self, rng, texts, file, votes, options):
        """`votes` is the model's, and `options` ask for `texts`."""
        lines = texts[file]
        preloaded = texts[PRELOADED] if file == BOOT else []
        options = options | {"file": file}
        what_if, tree = self.ask("what-if", **options), self.ask("tree", **options)
        self.assertEqual(counts_of(what_if), count(lines, preloaded), options)
        self.assertEqual(counts_of(tree), counts_of(what_if))
        self.assertEqual(sum(jar["code_bytes"] for jar in tree["children"]), what_if["code_bytes"])

        found = self.pages("items", "search", "L", **options)
        chosen = [item["flags"] + item["name"] for item in found if item["selected"]]
        self.assert_same_files({file: sorted(chosen)}, {file: sorted(lines)}, options)

        jars = {item["jar"] for item in found}
        unused = {n for n, jar in self.code.jar_of.items() if jar in jars}
        unused -= {item["name"] for item in found}
        rng.shuffle(found)
        one_of_each = {(item["kind"], item["rule"]): item["name"] for item in found}
        for name in [*one_of_each.values(), rng.choice(sorted(unused))]:
            items = self.ask("why", name, **options)["items"]
            self.assertEqual(len(items), 1 + (file == BOOT and "->" not in name))
            for item in items:
                self.check_verdict(item, texts[item["file"]], votes)

    def check_verdict(self, item, lines, votes):
        name = item["name"]
        line = model.dotted(name) if item["kind"] == "preloaded" else item["flags"] + name
        self.assertEqual(item["selected"], line in lines, item)
        self.assertEqual(item["selected"], item["rule"] in ADMITTING)
        self.assertRegex(item["explanation"], "^In: " if item["selected"] else "^Out: ")

        backing = votes["method" if "->" in name else "class", name]
        self.assertEqual({p["name"]: p["votes"] for p in item["by_package"]}, backing)
        self.assertEqual((item["votes"], item["packages"]), (backing.total(), len(backing)))
        for letter, word in model.LETTERS.items() if "->" in name else ():
            self.assertEqual(item["flag_votes"][word], votes[letter, name].total())
        if item["rule"] in ("threshold", "special_package", "below_entry_margin"):
            self.assertGreaterEqual(item["votes"], item["votes_needed"])
        if item["rule"] in ("below_threshold", "margin"):
            self.assertLess(item["votes"], item["votes_needed"])
        self.rules_seen.add(item["rule"])

    @staticmethod
    def votes_of(ballots, unnamed=None):
        """For each fact, the votes by package."""
        votes = defaultdict(Counter)
        for (_, package), facts in ballots.items():
            for fact in facts:
                votes[fact][package or unnamed] += 1
        return votes

    def check_sweep(self, rng, option, options):
        points = self.ask("what-if", **options, sweep=option)["sweep"]["points"]
        self.assertEqual([point["value"] for point in points], list(range(101)))
        for value in 0, rng.randint(1, 60), 100:
            alone = self.ask("what-if", **options | {option: value})
            self.assertEqual(points[value], {key: alone.get(key, value) for key in points[value]})


class BootEvidenceTest(EvidenceTest):
    def setUp(self):
        super().setUp()
        self.add_build("b", self.jars, self.day_0)
        self.cast = self.ballots(self.day_0, self.odd_fleet("{odd}", boot=1))

    def test_questions_agree_with_the_merge_and_later_with_its_result(self):
        votes, earlier = self.votes_of(self.cast), []
        last = model.boot_files(self.ballots(self.day_1), self.code, {"method_threshold": 30})
        baselines = {"baseline": last[BOOT], "preloaded_baseline": last[PRELOADED]}
        rare_rules = {f"{word}_threshold": 100 for word in model.LETTERS.values()} | {
            "method_threshold": 50,
            "special_package": ["android:1"],
            "preloaded_classes_denylist": last[PRELOADED],
        }
        for seed in range(len(SEEDS) // 2):
            rng = random.Random(seed)
            options = (boot_options(rng, self.code) if seed else rare_rules) | {"job": f"j{seed}"}
            options |= margins(rng) | baselines if seed % 2 else {}
            texts = self.boot(**options).texts
            file = BOOT if BOOT in texts else "art-profile"
            self.check_file(rng, texts, file, votes, options)
            earlier.append((rng, texts, file, votes, {"result": seed + 1}))
        self.assertEqual(self.rules_seen, ADMITTING | REFUSING)
        self.check_file(rng, self.boot().texts, "art-profile", votes, {})

        self.send_all(self.day_1)
        self.register(*self.new_jars)
        for arguments in earlier[::3]:
            self.check_file(*arguments)

    def test_margins_against_the_last_result(self):
        options = {"method_threshold": 30, "margin": 5, "entry_margin": 20}
        self.boot(**options)
        self.send_all(self.day_1)
        predicted = self.ask("what-if", **options)
        self.assertNotEqual(
            counts_of(predicted), counts_of(self.ask("what-if", **options, job="j"))
        )
        texts = self.boot(**options).texts
        self.assertEqual(counts_of(predicted), count(texts[BOOT], texts[PRELOADED]))
        self.assertEqual(counts_of(self.ask("what-if", result=2)), counts_of(predicted))

    def test_each_point_of_a_sweep_is_a_what_if(self):
        for seed in SEEDS[:8]:
            rng = random.Random(seed)
            self.check_sweep(rng, f"{SWEEPS[seed % 4]}_threshold", boot_options(rng, self.code))

    def test_a_package_costs_what_is_out_without_it(self):
        for seed in SEEDS[:5]:
            options = boot_options(random.Random(seed), self.code) | {"jars": ["*o*.jar"]}
            whole = model.boot_files(self.cast, self.code, options)
            packages = self.ask("packages", "--cost", **options)["packages"]
            self.assertEqual({p["name"] for p in packages}, {key[1] for key in self.cast})
            for package in packages:
                others = {key: v for key, v in self.cast.items() if key[1] != package["name"]}
                rest = model.boot_files(others, self.code, options)
                names = [{model.split_line(line)[1] for line in f[BOOT]} for f in (whole, rest)]
                lost = count(names[0] - names[1], {*whole[PRELOADED]} - {*rest[PRELOADED]})
                self.assertEqual(counts_of(package["cost"]), lost, (seed, package))

    def test_export_has_every_vote(self):
        exported = defaultdict(Counter)
        for row in csv.DictReader(self.daemon.client("export", "--build=b").stdout.splitlines()):
            self.assertEqual(row["jar"], self.code.jar_of[row["name"]])
            for sort, column in {row["kind"]: "votes", **model.LETTERS}.items():
                if int(row[column] or 0):
                    exported[sort, row["name"]][row["package"]] += int(row[column])
        votes = self.votes_of(self.cast)
        self.assertTrue(exported == {fact: votes[fact] for fact in votes if fact[0] != "call"})

    def test_an_exported_device_is_the_union_of_its_uploads(self):
        self.send_all(self.day_1)
        device, path = next(iter(self.day_1)).stem, self.folder / "device.prof"
        self.ask("export", device=device, out=path)
        exported = model.cast([(device, model.read_facts(path, *self.jars))])
        self.assertTrue(exported == self.ballots(self.day_0, self.day_1, devices=[device]))

    def test_convergence_says_when_there_is_nothing_to_compare(self):
        everything = self.file("everything.txt", b"L**;\nHSPL**;->**(**)**\n")
        self.assertEqual(
            self.ask("convergence", "--exclude", everything)["summary"],
            "These options select nothing, so there is nothing to compare.",
        )
        profile = next(iter(self.day_0))
        self.daemon.upload(profile.read_bytes(), profile.stem, label="only=one")
        self.assertEqual(
            self.ask("convergence", "--label=only=one")["summary"],
            "One device gives nothing to compare with.",
        )

    def test_convergence_is_that_of_some_real_subset(self):
        *parts, whole = self.ask("convergence")["points"]
        self.assertEqual([point["devices"] for point in (*parts, whole)], [1, 3, 7])
        self.assertEqual((whole["recall"], whole["precision"], whole["coverage"]), (100, 100, None))

        self.daemon.client("device", "remove", next(iter(self.day_0)).stem)
        self.send_all(self.day_0)
        self.assertEqual(self.ask("convergence")["points"], [*parts, whole], "after another order")

        def elect(wanted):
            ballots = {key: facts for key, facts in self.cast.items() if wanted(key[0])}
            return model.Election(ballots, self.code, {*self.code.jar_of.values()} - server, {})

        server, candidates = {"services.jar"}, []
        everything = elect(lambda _: True).chosen.keys()
        for device in {device for device, _ in self.cast}:
            chosen = elect(device.__eq__).chosen.keys()
            votes = elect(device.__ne__).votes
            votes = {fact[1]: n for fact, n in votes.items() if fact[0] in ("method", "class")}
            shared, covered = len(chosen & everything), sum(votes.get(n, 0) for n in chosen)
            shares = shared / len(everything), shared / len(chosen), covered / sum(votes.values())
            candidates.append([round(100 * share, 2) for share in shares])
        self.assertIn([parts[0][key] for key in ("recall", "precision", "coverage")], candidates)


class AppEvidenceTest(EvidenceTest):
    kind = ("--app",)
    query = {"package": "app"}

    def test_questions_agree_with_the_merge(self):
        self.add_build("b", self.jars, self.day_0)
        ballots = self.ballots(self.day_0, self.odd_fleet("", **self.query))
        votes = self.votes_of(ballots, "app")
        for seed in SEEDS[:5]:
            rng = random.Random(seed)
            options = app_options(rng, self.code)
            texts = self.app(**options).texts
            subject = {"result": seed + 1} if seed % 2 else options
            self.check_file(rng, texts, "baseline-prof.txt", votes, subject)
            self.check_sweep(rng, "min_device_share", options)

    def test_receivers(self):
        self.add_build("b", self.jars, self.day_0)
        options = {"receiver_threshold": 50}
        election = model.Election(self.ballots(self.day_0), self.code, {"base.apk"}, options, True)
        calls = {fact: n for fact, n in election.votes.items() if fact[0] == "call"}
        kept_seen = set()
        for name in sorted({fact[1] for fact in calls})[:15]:
            [item] = self.ask("why", name, **options)["items"]
            told = {}
            for receiver in item["receivers"]:
                type_name = receiver["type"].strip("()").replace(" ", "_")
                told["call", name, receiver["dex_pc"], type_name] = receiver["votes"]
                self.assertEqual(
                    receiver["kept"], 2 * receiver["votes"] >= election.votes["H", name]
                )
                kept_seen.add(receiver["kept"])
            self.assertEqual(told, {fact: n for fact, n in calls.items() if fact[1] == name})
        self.assertEqual(kept_seen, {True, False})


if __name__ == "__main__":
    unittest.main()
