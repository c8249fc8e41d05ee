"""Joins simulated recordings with ART's profiles: why, coverage and --admit-costly."""

import collections
import random
import unittest

from e2e import model
from e2e.harness import tool, wait_for
from e2e.merging import MergeTest
from e2e.recordings import LIBC, Sample, report
from e2e.tiny_dex import dex, jar

RUN, IDLE, RARE = "La/B;->run()V", "La/B;->idle()V", "La/B$1;-><init>()V"
PUT = ["La/B;->put(I)V", "La/B;->put(J)V"]
GET = ["La/C;->get(I)V", "La/C;->get(J)V"]
SERVE, POLL = "Ls/S;->serve()V", "La/B;->poll()V"
# They add up to 100, so each is also a percentage.
WEIGHTS = {
    "a.B.run": 30,
    "a.B.put": 20,
    "a.C.get": 15,
    "a.B.poll": 12,
    "x.App.main": 10,
    "s.S.serve": 8,
    "a.B$1.<init>": 5,
}


def recording(weights, package="app", event="cpu-clock"):
    samples = [Sample((name, "a.B.idle"), weight * 10**6) for name, weight in weights.items()]
    return report([*samples, Sample(((LIBC, "read"),), 10**9)], package, [event])


def profile(*methods):
    return "".join(f"HS{method}\n" for method in methods).encode()


class JoinTest(MergeTest):
    def ask(self, *words, **options):
        return self.daemon.json(*words, *self.words_for({"build": "b"} | options))

    def shares(self, *words, **options):
        self.answer = self.ask("coverage", *words, **options)
        return {name: s["percent"] for name, s in self.answer["shares"].items() if s["names"]}


class Platform(JoinTest):
    def setUp(self):
        super().setUp()
        self.start()
        # A second dex file repeats a class, as jars do.
        files = dex([RUN, IDLE, RARE, *PUT], [POLL]), dex(GET, ["La/C;->get(Z)V"]), dex([RUN])
        self.jars = self.file("core.jar", jar(*files)), self.file("services.jar", jar(dex([SERVE])))
        self.register(*self.jars)
        self.send(profile(RUN, PUT[0]), boot=1, label="ring=all")

    def test_coverage_divides_the_time_and_ranks_the_misses(self):
        self.send(recording(WEIGHTS))
        self.assertEqual(
            self.shares(),
            {"covered": 30, "partly": 20, "missed": 28, "native": 12, "elsewhere": 10},
        )
        self.assertEqual(
            [
                (miss["name"], miss["standing"], {o["name"]: o["rule"] for o in miss["overloads"]})
                for miss in self.answer["misses"]
            ],
            [
                ("a.B.put", "partly", {PUT[0]: "threshold", PUT[1]: "no_votes"}),
                ("a.C.get", "missed", dict.fromkeys(GET, "no_votes")),
                ("s.S.serve", "missed", {SERVE: "no_votes"}),
                ("a.B$1.<init>", "missed", {RARE: "no_votes"}),
            ],
        )
        self.assertEqual(self.shares("--file=art-profile"), {"missed": 8, "elsewhere": 92})
        shown = self.daemon.client("coverage", "--build=b", "--limit=1").stdout
        self.assertRegex(shown, r"20.00% +20.00 ms +1 +names with only some overloads")
        self.assertRegex(shown, r"20.00% +20.00 ms +1 +1 of 2 +a.B.put\n.*--offset")

    def test_why_shows_the_time_and_owns_up_to_overloads(self):
        self.assertIsNone(self.ask("why", RUN)["measured"])
        self.assertNotIn("Measured", self.daemon.client("why", "--build=b", RUN).stdout)
        self.send(recording(WEIGHTS))
        figures = [item["measured"] for item in self.ask("why", "a.B.put")["items"]]
        self.assertEqual([(f["self"]["weight"], f["overloads"]) for f in figures], [(2e7, 2)] * 2)
        self.assertIsNone(self.ask("why", "a.B")["items"][0]["measured"])
        shown = self.daemon.client("why", "--build=b", "a.B.idle").stdout
        self.assertIn("self 0.00 ms (0.00%), inclusive 100.00 ms (100.00%) of cpu-clock", shown)
        self.assertNotIn("overloads", shown)
        self.assertIn("cannot tell apart", self.daemon.client("why", "--build=b", PUT[1]).stdout)

    def test_costly_methods_are_admitted_only_on_request(self):
        plain = self.boot()
        self.assertIn("admits nothing", self.boot(admit_costly=1).warnings)
        self.send(recording(WEIGHTS))
        self.assertEqual(self.boot().texts, plain.texts)
        for share, added in [
            (15.0001, [PUT[1]]),
            (15, [PUT[1], *GET]),
            (5, [PUT[1], *GET, SERVE, RARE]),
        ]:
            result = self.boot(admit_costly=share)
            lines = {*result.lines("boot-image-profile.txt"), *result.lines("art-profile")}
            self.assertEqual(lines, {f"HS{RUN}", f"HS{PUT[0]}", *(f"H{m}" for m in added)}, share)
            self.assertEqual(result.bytes("boot.prof"), plain.bytes("boot.prof"))
        self.assertEqual(result.report["measured"]["java_weight"], 10**8)
        self.assertEqual(
            self.shares(admit_costly=5), {"covered": 78, "native": 12, "elsewhere": 10}
        )
        self.assertEqual(self.ask("why", RARE, admit_costly=5)["items"][0]["rule"], "costly")
        kept = self.boot(admit_costly=5, exclude=[GET[0]]).lines("boot-image-profile.txt")
        self.assertEqual([line for line in kept if "get" in line], [f"H{GET[1]}"])

    def test_a_result_keeps_the_weights_that_made_it(self):
        self.send(recording(WEIGHTS))
        self.boot(admit_costly=15)
        self.boot()
        self.send(recording({"a.B$1.<init>": 900}))

        def rules(result):
            answers = [self.ask("why", name, result=result) for name in (GET[0], RARE)]
            return [(a["items"][0]["rule"], a["measured"]["java_weight"]) for a in answers]

        self.assertEqual(rules(1), [("costly", 10**8), ("no_votes", 10**8)])
        self.assertEqual(rules(2), [("no_votes", 10**9)] * 2)
        self.assertEqual(self.shares(result=2, admit_costly=50)["covered"], 93.5)

    def test_the_merges_devices_builds_and_event_choose_the_recordings(self):
        self.send(recording({"a.B.run": 1}), device="d")
        self.send(recording({"a.C.get": 3}), device="other")
        self.send(recording({"a.B.put": 1}, event="cycles"), device="other")
        self.send(recording({"a.B.poll": 4}), device="old", build="old")
        self.register(*self.jars, build="old")
        self.assertEqual(self.shares(), {"covered": 25, "missed": 75})
        self.assertEqual(self.shares(label="ring=all"), {"covered": 100})
        self.assertEqual(self.shares(event="cycles"), {"partly": 100})
        self.assertEqual(self.shares(also_build="old")["native"], 50)
        self.boot(also_build="old")
        self.daemon.client("build", "remove", "old")
        self.assertEqual(self.shares(result=1), {"covered": 25, "missed": 75})
        failed = self.daemon.client("why", "--build=b", "--event=cycle", RUN, status=1)
        self.assertIn("most devices recorded cpu-clock", failed.stderr)

    def test_a_new_recording_wakes_a_job_that_admits(self):
        job = {"name": "j", "every": "1s", "build": "b", "boot_image_merge": True}
        self.run_jobs({"jobs": [job | {"admit_costly": 1, "force_merge": True}]})
        self.send(recording({"a.C.get": 1}))
        wait_for(lambda: self.daemon.json("results")["results"][0]["methods"] == 4, "a new result")

    def test_what_is_lacking_is_named(self):
        self.assertIn("no simpleperf", self.daemon.client("coverage", "--build=b", status=1).stderr)
        self.send(recording(WEIGHTS), build="bare")
        self.assert_merge_fails("--admit-costly needs", build="bare", admit_costly=1)
        words = "why", "--build=bare", "--format=simpleperf", RUN
        self.assertIn("top ranks their methods", self.daemon.client(*words, status=1).stderr)


class App(JoinTest):
    def test_an_app_goes_by_its_own_recordings(self):
        self.start()
        apk = self.file("base.apk", jar(dex([RUN, IDLE, *GET])))
        self.register("--package=app", apk)
        self.send(profile(RUN), package="app")
        self.send(recording({"a.B.run": 1, "a.C.get": 1}))
        self.send(recording({"a.B.idle": 98}, "other"))
        self.assertEqual(self.shares(), {"covered": 50, "missed": 50})
        result = self.app(admit_costly=10)
        wanted = sorted([f"HS{RUN}", *(f"H{method}" for method in GET)])
        self.assertEqual(sorted(result.lines("baseline-prof.txt")), wanted)
        text = tool("convert", "--format=text", "--apk", apk, result.folder / "primary.prof", "-o-")
        self.assertEqual(sorted(text.stdout.split()), wanted)


class Simulated(JoinTest):
    def test_coverage_agrees_with_the_published_text(self):
        self.start()
        jars, uploads = self.simulate()
        self.register(*jars)
        self.send_all(uploads)
        chance = random.Random(1)

        def measured_name(line):
            owner, rest = model.split_line(line)[1].split("->")
            return f"{model.dotted(owner)}.{rest.split('(')[0]}"

        names = sorted(measured_name(m) for m in model.read_code(jars).jar_of if "->" in m)
        weights = collections.Counter()
        for device in "xyz":
            more = {name: chance.randint(1, 1000) for name in chance.sample(names, 300)}
            self.send(recording(more), device=device)
            weights.update(more)
        for options in {}, {"method_threshold": 60}, {"method_threshold": 60, "admit_costly": 0.2}:
            lines = [line for text in self.boot(**options).texts.values() for line in text]
            published = {measured_name(line) for line in lines if "->" in line}
            self.shares("--limit=1000", **options)
            covered = self.answer["shares"]["covered"]["weight"]
            self.assertEqual(covered, 10**6 * sum(weights[name] for name in published))
            missed = [weights[miss["name"]] for miss in self.answer["misses"]]
            self.assertEqual(missed, sorted(missed, reverse=True))
            self.assertEqual(missed[0] * 500 < weights.total(), "admit_costly" in options)


if __name__ == "__main__":
    unittest.main()
