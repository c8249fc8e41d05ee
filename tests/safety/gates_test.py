"""What gates and margins compare with, and that a merge without data does not pass for success."""

import json
import unittest

from e2e.harness import SOURCE, wait_for
from e2e.merging import MergeTest, bare_profile

TEXT = "boot-image-profile.txt"


class AppTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def fill(self, build, methods, package="app", **query):
        profile = bare_profile("015", [("base.apk", 1, range(methods), [])])
        self.send(profile, build=build, package=package, **query)

    def test_a_first_result_is_gated_by_a_pooled_builds_and_else_by_the_newest(self):
        for build, methods in ("pooled", 200), ("newest", 900), ("b", 200):
            self.fill(build, methods)
            self.fill(build, 10, package="other")
        for build in "pooled", "newest":
            self.app(build=build)
        self.app(build="pooled", job="another")
        self.app(build="newest", package="other")
        held = self.app(max_shrinkage=10, status=1).report
        self.assertIn("shrank from 900 to 200", held["reason"])
        self.assertIn("compared with the job's result 2, of build newest.", held["reason"])
        self.daemon.client("release", "--build=b", "--package=app")
        self.app(build="newest")
        own = self.app(max_shrinkage=0).report
        self.assertEqual(own["sizes"][0]["compared_with"], "the job's last result")

    def test_a_held_first_result_is_judged_again_when_its_standard_changes(self):
        for build, methods in ("a", 200), ("b", 900), ("c", 900):
            self.fill(build, methods)
        job = {"name": "job", "every": "1s", "build": "*", "package": "app", "max_growth": 10}
        self.run_jobs({"jobs": [job]})
        self.assertEqual([job["held"] for job in self.jobs("job")], [False, True, True])
        self.daemon.client("release", "--build=b", "--package=app", "--job=job")
        wait_for(lambda: not self.jobs("job")[2]["held"], "the result of c")
        self.assertEqual(self.jobs("job")[2]["outcome"], "published")

    def test_no_devices_fail_min_devices_and_an_old_result_is_not_written(self):
        self.fill("b", 200)
        self.fill("elsewhere", 200, device="e", label="ring=beta")
        self.app()
        for package in "app", "a*":
            with self.subTest(package):
                empty = self.app(package=package, label="ring=beta", status=1)
                self.assertIn("skipped-empty", json.dumps(empty.report))
                held = self.app(package=package, label="ring=beta", min_devices=1, status=1)
                self.assertIn("Only 0 devices took part", json.dumps(held.report))
                self.assertEqual((empty.names, held.names), (set(), set()))
        self.assertEqual(self.jobs("manual")[0]["outcome"], "held")

    def test_an_unknown_package_is_an_error_with_the_nearest_names(self):
        self.fill("b", 200, package="com.example.shop")
        self.fill("old", 200, package="com.example.mail")
        self.send(bare_profile("016", [("a.jar:com.android.phone", 1, [1], [])]))
        for options, meant in [
            ({"package": "com.example.shpo"}, "com.example.shop"),
            ({"package": "com.example.shpo", "format": "aprof"}, "com.example.shop"),
            ({"package": "com.example.mial", "also_build": "o*"}, "com.example.mail"),
            ({"package": "com.android.fone", "boot_image_merge": True}, "com.android.phone"),
            ({"package": "com.android.fone", "format": "simpleperf"}, "com.android.phone"),
        ]:
            with self.subTest(options):
                error = self.merge(status=1, **options).report["error"]
                self.assertEqual(error["code"], "not_found")
                self.assertIn(f'did you mean "{meant}"', error["message"])
        self.assertEqual(self.jobs("manual"), [])

    def test_a_schedule_passes_over_builds_without_its_package_and_fails_if_none_has_it(self):
        self.send(bare_profile("016", [("a.jar:com.phone", 1, [1], [])]))
        self.send(bare_profile("016", [("a.jar:android", 1, [1], [])]), build="tablet")
        job = {"every": "1h", "build": "*", "boot_image_merge": True}
        jobs = [job | {"name": name, "package": f"com.{name}"} for name in ("phone", "fone")]
        self.run_jobs({"jobs": jobs})
        self.assertEqual([job["build"] for job in self.jobs("phone")], ["b"])
        [problem] = self.daemon.json("status")["problems"]
        self.assertIn("job fone could not run", problem)
        self.assertNotIn("com.", problem)


class PlatformTest(MergeTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate("--devices=6")

    def setUp(self):
        super().setUp()
        self.start()
        self.add_build("b")

    def add_build(self, build, jars=None):
        self.register(*(jars or self.jars), build=build)
        self.send_all(self.profiles, build=build)

    def test_the_ready_jobs_hold_a_next_build_of_half_the_size(self):
        jars, profiles = self.simulate("--methods=1000", "--devices=10")
        self.register(*jars, build="next")
        self.send_all(profiles, build="next")
        for n in range(4):
            self.send(self.profiles[n], device=f"twin-{n}")
        paths = [*SOURCE.glob("etc/jobs/*.json"), SOURCE / "etc/examples/fleet.json"]
        jobs = [json.loads(path.read_text())["jobs"][0] | {"name": path.stem} for path in paths]
        self.run_jobs({"jobs": jobs})
        for path in paths:
            good, bad = self.jobs(path.stem)
            self.assertEqual((good["outcome"], bad["outcome"]), ("published", "held"))
            self.assertIn("shrank", bad["message"])

    def test_a_pooled_build_comes_before_a_newer_one(self):
        for build in "old", "other":
            self.add_build(build)
        self.boot(build="old", method_threshold=90)
        self.boot(build="other")
        held = self.boot(also_build="old", max_growth=10, status=1)
        self.assertIn("result 1, of build old", held.report["reason"])
        self.assertEqual(self.boot(max_growth=0, max_shrinkage=0).outcome, "published")

    def test_margins_use_a_pooled_builds_result_and_questions_agree(self):
        self.add_build("old")
        before = self.boot(build="old", method_threshold=30).lines(TEXT)
        options = {"method_threshold": 80, "margin": 50}
        pooled = options | {"also_build": "old"}
        plain = self.boot(job="plain", method_threshold=80).lines(TEXT)
        kept = next(line for line in before if line not in plain).lstrip("HSP")

        def rule(*words):
            return self.daemon.client("why", *words, kept, "--json").stdout

        live = "--build=b", "--boot-image-merge"
        self.assertIn('"margin"', rule(*live, *self.words_for(pooled)).replace('"margin":', ""))
        self.assertIn('"below_threshold"', rule(*live, *self.words_for(options)))
        self.assertEqual(self.boot(**pooled).lines(TEXT), before)
        self.daemon.client("build", "remove", "old")
        self.assertIn('"margin"', rule("--result=3").replace('"margin":', ""))
        self.assertEqual(self.boot(baseline=plain, **options).lines(TEXT), plain)

    def test_a_given_baseline_wins_over_the_last_result(self):
        texts = self.boot().texts
        for option, name in ("baseline", TEXT), ("preloaded_baseline", "preloaded-classes"):
            for lines in 10, 0:
                held = self.boot(max_growth=50, status=1, **{option: texts[name][:lines]})
                self.assertRegex(held.report["reason"], f"^{name} grew from {lines} .* baseline ")
        self.boot(method_threshold=90)
        self.assertEqual(self.boot(max_growth=0, baseline=texts[TEXT]).outcome, "published")

    def test_an_output_is_measured_against_its_own_part_of_a_baseline(self):
        outputs = [{"name": "core", "jars": ["core-*"]}, {"name": "rest", "skip_jars": ["core-*"]}]
        split = self.boot(job="split", outputs=outputs)
        methods = [[x for x in split.lines(f"{o['name']}/{TEXT}") if "->" in x] for o in outputs]
        report = self.boot(outputs=outputs, baseline=sum(methods, []), max_shrinkage=0).report
        self.assertEqual([size["before"] for size in report["sizes"]], [*map(len, methods)])

    def test_a_file_is_compared_with_the_newest_result_that_has_it(self):
        self.boot(method_threshold=90)
        self.boot(jars="services.jar")
        self.assertIn("result 1, of build b", self.boot(max_growth=10, status=1).report["reason"])

    def test_a_file_that_is_lost_has_shrunk(self):
        self.boot()
        self.add_build("next", [jar for jar in self.jars if jar.name != "services.jar"])
        held = self.boot(build="next", max_shrinkage=50, status=1)
        self.assertRegex(held.report["reason"], r"^art-profile shrank from \d+ to 0 ")

    def test_without_earlier_text_files_the_binary_profile_is_gated(self):
        self.send(bare_profile("016", [("a.jar:android", 1, [1], [])]), build="bare")
        self.boot(build="bare")
        self.assertIn("boot.prof grew from 1 ", self.boot(max_growth=10, status=1).report["reason"])


class PinTest(MergeTest):
    def test_a_release_under_a_pin_says_what_fetch_gets(self):
        self.start()
        self.send(bare_profile("016", [("a.jar", 1, range(9), [])]))
        self.boot()
        self.daemon.client("pin", 1)
        self.boot(min_devices=2, status=1)
        job = {"build": "b", "boot_image_merge": 1}
        for route in "release", "reject":
            answer = self.daemon.request("POST", f"/v1/result/{route}", **job, id=1)
            self.assert_refused(answer, 409, "conflict", "result 2 is now the held one")
        said = self.daemon.client("release", "--build=b", "--boot-image-merge").stdout
        self.assertIn("fetch gets the pinned one until `fleetprof unpin 1`", said)
        listed = self.daemon.json("results")["results"]
        self.assertEqual(
            [(r["released"], r["current_result"]) for r in listed], [(True, 1), (False, 1)]
        )


if __name__ == "__main__":
    unittest.main()
