"""search, why, what-if and diff on Mono streams."""

import random
import shlex
import unittest

from e2e import aot
from e2e.aot import INT, TEXT, Method, Type, numbered
from e2e.harness import DaemonTest
from e2e.merging import bare_profile
from e2e.recordings import Sample, report

LIST = "System.Collections.Generic.List`1"
SHOW = Method(Type("App", "Shop.Page"), "Show", "int(int,string)", 2)
BUILD = Method(Type("App", "Shop.Page/Row"), ".ctor")
ADDS = [Method(Type("mscorlib", LIST, (of,)), "Add", "void(T)", 1) for of in (INT, TEXT)]
SHOW_LINE = "[App] int Shop.Page:Show (int,string)"


class QuestionTest(DaemonTest):
    def send(self, methods, device="d", package="app"):
        self.assertEqual(
            self.daemon.upload(aot.profile(methods), device, package=package).code, "ok"
        )

    def ask(self, command, *words, **options):
        return self.daemon.json(command, "--build=b", *words, **options)

    def merge(self, *options):
        """Returns the lines of the listing."""
        self.out = self.folder / "out"
        self.ask("merge", "--format=aprof", "--force-merge", "--out", self.out, *options)
        return (self.out / "aot-methods.txt").read_text().splitlines()

    def refusal(self, *words):
        return self.daemon.client(*words, status=1).stderr


class OneApp(QuestionTest):
    def setUp(self):
        super().setUp()
        self.start()
        for device, methods in ("x", [SHOW, BUILD, *ADDS]), ("y", [SHOW, ADDS[1]]), ("z", [SHOW]):
            self.send(methods, device)

    def test_search_finds_any_spelling_and_ranks_by_votes(self):
        def found(text, *options):
            answer = self.ask("search", text, "--min-device-share=50", *options)
            return [(item["jar"], item["votes"], item["selected"]) for item in answer["items"]]

        self.assertEqual(found("list`1.ADD"), [("mscorlib", 2, True), ("mscorlib", 1, False)])
        self.assertEqual(found("Page+Row"), [("App", 1, False)])
        self.assertEqual(found("Page", "--only=in"), [("App", 3, True)])
        self.assertEqual(found("[", "--offset=1", "--limit=1"), [("mscorlib", 2, True)])
        self.assertIn("Shop.Page:Show", self.ask("search", "Page:Shwo")["nearest"][0])
        self.assertRegex(self.daemon.client("search", "--build=b", "Show").stdout, "ASSEMBLY +NAME")
        self.assertIn("in or out", self.refusal("search", "--build=b", "--only=x", "Show"))

    def test_why_takes_any_spelling_and_names_the_rule(self):
        for name in "Shop.Page.Show", "Shop.Page::Show(int, string)", SHOW_LINE, SHOW_LINE[6:]:
            self.assertEqual([i["name"] for i in self.ask("why", name)["items"]], [SHOW_LINE])
        self.assertEqual(len(self.ask("why", f"{LIST}:Add")["items"]), 2)
        [item] = self.ask("why", f"{LIST}<System.Int32>:Add", "--min-device-share=50")["items"]
        self.assertEqual((item["rule"], item["votes_needed"]), ("below_threshold", 2))
        self.assertEqual(item["by_package"], [{"name": "app", "votes": 1, "devices": 3}])
        shown = self.daemon.client("why", "--build=b", "Shop.Page/Row:.ctor", "--skip-type=Row")
        self.assertIn("Out: --skip-type leaves it out. It has 1 vote", shown.stdout)
        self.assertIn("Shop.Page:Show", self.refusal("why", "--build=b", "Shop.Page:Sho"))

    def test_what_if_gives_the_command_that_publishes_it(self):
        answer = self.ask("what-if", "--skip-module=^App$", "--skip-type=Typo")
        self.assertEqual(answer["warnings"], ["--skip-type leaves no method out"])
        self.daemon.client(*shlex.split(answer["command"])[1:], "--force-merge")
        self.assertEqual([r["methods"] for r in self.daemon.json("results")["results"]], [2])
        kept = self.daemon.json("what-if", "--result=1")
        self.assertEqual((kept["methods"], kept["job"]), (answer["methods"], answer["job"]))
        points = self.ask("what-if", "--sweep=min-device-share")["sweep"]["points"]
        self.assertEqual([p["methods"] for p in points], [4] * 34 + [2] * 33 + [1] * 34)
        self.assertNotIn("CLASSES", self.daemon.client("what-if", "--build=b").stdout)
        self.assertIn("sweep: must", self.refusal("what-if", "--build=b", "--sweep=margin"))

    def test_a_result_answers_from_its_own_votes(self):
        self.merge("--package=app", "--min-device-share=50")
        self.send([BUILD], "y")
        rules = [
            self.daemon.json("why", "Shop.Page/Row:.ctor", *words)["items"][0]["rule"]
            for words in (["--result=1"], ["--result=1", "--min-device-share=30"], ["--build=b"])
        ]
        self.assertEqual(rules, ["below_threshold", "threshold", "threshold"])
        answer = self.daemon.json("search", "Show", "--result=1", "--file=aot-methods.txt")
        self.assertEqual((answer["kind"], answer["files"]), ("mono", ["aot-methods.txt"]))

    def test_diff_takes_results_profiles_and_listings(self):
        listing = self.file("old.txt", "\ufeff" + "\r\n".join(self.merge("--package=app")))
        shipped = self.file("old.aprof", aot.profile([SHOW, BUILD, *ADDS, SHOW]))
        # Its line is that of another method.
        twin = ADDS[0]._replace(type=Type("mscorlib", LIST, (Type("Other", INT.name),)))
        self.send([twin, Method(Type("Lib", ".<Module>"), "Run", "A.B`2<int, C.D>()")])
        self.merge("--package=app", "--skip-module=App")
        for words in (
            [1, 2],
            [listing, 2],
            [shipped, 2],
            [1, 2, "--file=profile.aotprofile"],
            [listing, self.out / "profile.aotprofile"],
            [shipped, self.out / "aot-methods.txt"],
        ):
            answer = self.daemon.json("diff", *words)
            self.assertEqual(
                answer["methods"], {"before": 4, "added": 2, "removed": 2, "changed": 0}
            )
            self.assertEqual(
                [(g["jar"], g["java_package"], g["added"], g["removed"]) for g in answer["groups"]],
                [
                    ("App", "Shop", 0, 2),
                    ("Lib", "Lib", 1, 0),
                    ("mscorlib", "System.Collections.Generic", 1, 0),
                ],
            )
        self.assertIn(f"- {SHOW_LINE}\n", self.daemon.client("diff", 1, 2).stdout)
        self.assertIn(
            "| assembly | namespace |", self.daemon.client("diff", 1, 2, "--markdown").stdout
        )
        for content, words in (b"HLa/B;->c()V", "line 1 does not"), (aot.HEADER, "cut short"):
            self.assertIn(words, self.refusal("diff", 1, self.file("bad", content)))
            self.assertRegex(self.refusal("diff", self.folder / "bad", listing), f"bad: .*{words}")

    def test_other_kinds_and_questions_are_told_apart(self):
        self.merge("--package=app")
        self.assertIn("what-if, search, why and diff do", self.refusal("tree", "--build=b"))
        self.send([SHOW], package="second")
        self.assertIn("choose one with --package", self.refusal("what-if", "--build=b"))
        self.assertIn("second", self.refusal("what-if", "--build=b", "--package=secnd"))
        self.daemon.upload(bare_profile("015", [("base.apk", 1, [1], [])]), package="app")
        self.daemon.upload(report([Sample(("a.B.c",))], "app"))
        self.assertIn("no registered jars", self.refusal("what-if", "--build=b", "--package=app"))
        self.assertEqual(self.ask("what-if", "--package=app", "--format=aprof")["methods"], 4)
        self.assertEqual(self.ask("what-if", "--package=second")["methods"], 1)
        self.ask("merge", "--format=simpleperf", "--force-merge")
        self.assertIn("top ranks", self.refusal("diff", 2, 2))
        self.daemon.client("build", "add", "b", *self.simulate()[0])
        self.daemon.upload(self.simulate()[1][0].read_bytes())
        self.ask("merge", "--boot-image-merge")
        self.assertIn("cannot be compared", self.refusal("diff", 1, 3))
        self.assertIn("is a Mono profile", self.refusal("diff", self.out / "aot-methods.txt", 3))


class SeveralApps(QuestionTest):
    def test_answers_agree_with_the_merge(self):
        self.start()
        chance = random.Random(1)
        pool = [aot.random_method(chance) for _ in range(60)]
        for number in range(12):
            self.send(chance.sample(pool, 25), f"d{number % 4}", f"p{number % 3}")
        for devices, packages in (0, 0), (50, 60), (26, 100):
            options = ["--also-package=*", "--skip-type=Ä<", f"--min-device-share={devices}"]
            sweep = self.ask("what-if", *options, "--sweep=min-package-share")["sweep"]
            options += [f"--min-package-share={packages}"]
            lines = self.merge(*options)
            self.assertEqual(self.ask("what-if", *options)["methods"], len(lines))
            self.assertEqual(sweep["points"][packages]["methods"], len(lines))
            found = self.ask("search", "[", "--only=in", "--limit=1000", *options)["items"]
            self.assertCountEqual([item["name"] for item in found], lines)
        reasons = [item["explanation"] for item in self.ask("why", lines[0], *options)["items"]]
        self.assertIn("in 3 of 3 packages, and must in 3", " ".join(reasons))

    def test_why_gives_the_highest_thresholds_that_admit(self):
        self.start()
        for device, package in (
            ("x", "p"),
            ("y", "p"),
            ("z", "p"),
            ("x", "q"),
            ("y", "q"),
            ("y", "r"),
        ):
            self.send([SHOW, BUILD] if device == "x" else [SHOW], device, package)

        def why(shares, *options):
            options += tuple(f"--{key.replace('_', '-')}={value}" for key, value in shares.items())
            return self.ask("why", "Shop.Page/Row:.ctor", "--also-package=*", *options)["items"][0]

        devices, packages = "min_device_share", "min_package_share"
        for given, lowered in [
            ({devices: 60, packages: 60}, {devices: 33.3333}),
            ({devices: 10, packages: 100}, {packages: 66.6666}),
            ({devices: 60, packages: 100}, {devices: 50, packages: 33.3333}),
        ]:
            item = why(given)
            self.assertEqual(
                item["admitted_by"], [{"option": k, "value": v} for k, v in lowered.items()]
            )
            admitted = why(given | lowered)
            self.assertEqual((admitted["selected"], admitted["admitted_by"]), (True, []))
            for key, value in lowered.items():
                self.assertFalse(why(given | lowered | {key: round(value + 0.0001, 4)})["selected"])
        sentence = " --min-device-share 50 --min-package-share 33.3333 would admit it."
        self.assertTrue(item["explanation"].endswith(sentence), item["explanation"])
        item = why(given, "--skip-type=Row")
        self.assertEqual((item["admitted_by"], "admit" in item["explanation"]), ([], False))

    def test_a_rare_package_is_out_as_in_a_merge(self):
        self.start(packages={"min_devices": 2})
        for device in "xy":
            self.send([SHOW], device)
        self.send([SHOW, *numbered([1], "Secret")], package="rare")
        self.assertEqual(self.merge("--also-package=*"), [SHOW_LINE])
        for subject in ["--result=1"], ["--build=b", "--also-package=*"]:
            answer = self.daemon.json("search", "[", *subject)
            self.assertEqual([(i["name"], i["votes"]) for i in answer["items"]], [(SHOW_LINE, 2)])
        with self.daemon.connect_tcp(self.daemon.token("r", "read")) as connection:
            body = b'{"build": "b", "package": "rare", "format": "aprof"}'
            answer = connection.request("POST", "/v1/query/search", body)
        self.assertEqual(answer.status, 404)


if __name__ == "__main__":
    unittest.main()
