"""A merge is held if its samples do not fit the jars, but not for one device or pooled build."""

import unittest

from safety.fleets import FleetTest, made_up


class FitTest(FleetTest):
    def setUp(self):
        super().setUp()
        self.start()

    def send_device(self, device, wrong=(), without=(), build="b"):
        """A sample of each dex file, with another checksum for those that are `wrong`."""
        for key in (key for key in self.dex if not key.startswith(tuple(without))):
            profile = self.dex[key].profile(
                ["android"], [1, 2], checksum=1 if key in wrong else None
            )
            self.send(profile, device=device, build=build)

    def assert_held_for(self, words, **options):
        report = self.boot(status=1, **options).report
        self.assertEqual((report["outcome"], report["gate"]), ("held", "min_matched_percent"))
        self.assertIn(f"Too few devices match {words},", report["reason"])

    def test_each_selected_jar_must_match(self):
        self.register(*self.jars)
        for n in range(4):
            self.send_device(f"d{n}", wrong=["core-oj.jar", "services.jar"])
        self.assert_held_for("core-oj.jar (0 of 4), services.jar (0 of 4)")
        self.assert_held_for("services.jar (0 of 4)", skip_jars="core-oj.jar")
        self.assertEqual(self.boot(skip_jars=["core-oj.jar", "services.jar"]).outcome, "published")

    def test_a_jar_that_nobody_reports_is_named(self):
        self.register(*self.jars)
        self.send_device("d", without=["core-oj.jar", "okhttp.jar"])
        self.assertIn("No device matches core-oj.jar", self.boot(status=1).report["reason"])
        self.assertIn("No sample is of okhttp.jar.", self.boot(skip_jars="core-oj.jar").warnings)

    def test_a_device_counts_once_however_many_wrong_samples_it_has(self):
        self.register(*self.jars)
        for n in range(4):
            self.send_device(f"d{n}", without=["okhttp.jar"])
        for key in "framework.jar", "okhttp.jar":
            self.send(self.dex[key].profile(made_up(600), [1], checksum=1), device="odd")
        self.assertEqual(self.boot().outcome, "published")
        self.assert_held_for("framework.jar (4 of 5), okhttp.jar (0 of 1)", min_matched_percent=100)

    def test_pooled_builds_borrow_any_builds_jars(self):
        next_jars, _ = self.simulate(
            "--methods=90000", "--packages=6", "--release=2", "--jars-only"
        )
        self.register(*next_jars, build="next")
        self.add_fleet("registered")
        expected = self.boot(build="next", also_build="registered")
        self.send_all(self.profiles, build="ota/same")
        self.send_device("stray", wrong=self.dex, build="ota/eng")
        result = self.boot(build="next", also_build="ota/*")
        self.assert_same_result(result, expected)
        self.assertEqual({dex["build"] for dex in result.report["left_out"]}, {"ota/eng"})

    def test_a_build_without_jars_may_not_starve_one_jar_of_votes(self):
        self.register(*self.jars)
        self.send_device("own")
        for n in range(3):
            self.send_device(f"early-{n}", wrong=["framework.jar"], build="ota")
        self.assertEqual(self.boot(also_build="*").outcome, "published")
        self.send_device("early-3", wrong=["framework.jar"], build="ota")
        self.assert_held_for(
            "framework.jar (1 of 5 with the pooled builds that lack jars)", also_build="*"
        )

    def test_pooling_that_drops_most_names_is_held(self):
        self.add_fleet("old")
        self.register(*[jar for jar in self.jars if jar.name == "okhttp.jar"])
        report = self.boot(status=1, also_build="old").report
        self.assertEqual((report["outcome"], report["gate"]), ("held", "dropped_names"))
        self.assertIn(f"lacks {report['dropped_names']['methods']} of the", report["reason"])
        self.daemon.client("release", "--build=b", "--boot-image-merge")


if __name__ == "__main__":
    unittest.main()
