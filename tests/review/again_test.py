"""Merges that select again from a result's own votes."""

import unittest

from e2e import aot
from e2e.harness import simulate
from e2e.measured_test import recording
from e2e.merging import MergeTest, Result, bare_profile
from e2e.tiny_dex import dex, jar


def files_of(result):
    return {name: result.bytes(name) for name in result.names - {"report.json"}}


class AgainTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def newest(self):
        return self.daemon.json("results")["results"][0]["id"]

    def again(self, result, status=0, **options):
        out = self.folder / f"again-{next(self.numbers)}"
        words = self.words_for({"result": result, "force_merge": True, "out": out} | options)
        return Result(self.daemon.json("merge", *words, status=status), out)

    def assert_same_after(self, change, options, other_options):
        """With the same options or with others, it gives what a merge gave before the change."""
        expected = [self.merge(**options | other_options, force_merge=True, job="other")]
        expected.append(self.merge(**options, force_merge=True))
        self.assertNotEqual(*map(files_of, expected))
        source = self.newest()
        change()
        for wanted, given in zip(expected, (other_options, {}), strict=True):
            made = self.again(source, **given, job="again")
            self.assertEqual(files_of(made), files_of(wanted))
            self.assertEqual(made.report["votes_of_result"], source)
            for key in "devices", "packages", "samples", "builds", "left_out", "dropped_names":
                self.assertEqual(made.report[key], wanted.report[key], key)
        # The new result keeps those votes too.
        self.assertEqual(files_of(self.again(self.newest())), files_of(expected[1]))


class Boot(AgainTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate("--devices=5")
        cls.next_jars, _ = cls.simulate("--release=2", "--jars-only")

    def setUp(self):
        super().setUp()
        self.register(*self.jars)
        self.send_all(self.profiles[:3])

    def test_uploads_code_recordings_and_the_denylist_may_change(self):
        rarest = self.daemon.json("search", "--build=b", "--limit=1000", "(")["items"][-1]
        self.send(recording({rarest["java_name"].split("(")[0]: 5}))
        self.daemon.client("file", "put", "denylist", self.lines_file(["no.Such"]))

        def change():
            self.send_all(self.profiles[3:])
            self.send(recording({"a.B.c": 500}), device="later")
            self.register(*self.next_jars)
            self.daemon.client("file", "put", "denylist", self.lines_file(["java.lang.String"]))

        options = {"boot_image_merge": True, "method_threshold": 90, "admit_costly": 10}
        self.assert_same_after(change, options | {"inline_caches": True}, {"class_threshold": 90})

    def test_a_pooled_result_outlives_the_build_that_it_pooled(self):
        self.register(*self.next_jars, build="next")
        options = {"boot_image_merge": True, "build": "next", "also_build": ["b"]}
        self.assert_same_after(
            lambda: self.daemon.client("build", "remove", "b"), options, {"budget_methods": 99}
        )

    def test_a_package_that_was_withheld_stays_out(self):
        self.send(self.boot().lines("boot-image-profile.txt")[-1].encode(), package="rare", boot=1)
        self.daemon.reload({"packages": {"min_devices": 2}})
        options = {"boot_image_merge": True}
        self.assert_same_after(lambda: self.daemon.reload({}), options, {"method_threshold": 50})

    def test_the_gates_apply(self):
        self.boot(max_shrinkage=5)
        held = self.again(1, method_threshold=90, status=1).report
        self.assertEqual((held["outcome"], held["gate_file"]), ("held", "boot-image-profile.txt"))

    def test_a_hold_for_lost_names_lasts_until_it_is_released(self):
        self.register(self.file("core-oj.jar", jar(dex(["Lx/X;->x()V"]))), build="next")
        self.send(b"HSPLx/X;->x()V", build="next", boot=1)
        self.assertEqual(
            self.boot(build="next", also_build="b", status=1).report["gate"], "dropped_names"
        )
        self.assertEqual(self.again(1, status=1).report["gate"], "dropped_names")
        self.daemon.client("release", "--build=next", "--boot-image-merge")
        self.assertEqual(self.again(2).outcome, "published")

    def test_it_warns_of_samples_left_out_and_of_devices_set_aside_since(self):
        self.send(bare_profile("016", [("odd.jar", 7, [1], [])]), device=self.profiles[0].stem)
        self.assertTrue(self.boot().report["left_out"])
        self.daemon.client("device", "set-aside", self.profiles[1].stem)
        self.daemon.reload({"packages": {"min_devices": 2}})
        made = self.again(1)
        self.assertIn("1 samples were left out", made.warnings)
        self.assertIn("since been set aside (1)", made.warnings)
        self.assertNotIn("odd.jar", str(made.report))

    def test_a_removed_devices_votes_reach_no_new_result(self):
        self.boot()
        self.daemon.client("device", "remove", self.profiles[0].stem)
        self.assertIn("has since been removed", self.again(1, status=1).report["error"]["message"])
        self.assertEqual(self.newest(), 1)

    def test_what_it_refuses(self):
        self.boot()
        self.send_all(self.profiles[:1], build="no jars")
        self.boot(build="no jars")
        for result, options, words in (
            (0, {}, "no result 0"),
            (9, {}, "no result 9"),
            (2, {}, "without registered code"),
            (1, {"label": "a=b"}, "samples are fixed"),
            (1, {"build": "no jars"}, "samples are fixed"),
            (1, {"min_matched_percent": 100}, "cannot rise"),
            (1, {"from_job": "manual"}, "do not go with it"),
        ):
            self.assertIn(words, self.again(result, 1, **options).report["error"]["message"])
        token = self.daemon.token("ci", "publish")
        answer = self.daemon.request_as(token, "POST", "/v1/merges", b"{}", result=1)
        self.assert_refused(answer, 403, "forbidden", "only an admin")


class OtherKinds(AgainTest):
    def test_an_app(self):
        apks, profiles = simulate(self.folder / "app", "--app", "--devices=4")
        self.register("--package=app", *apks)
        self.send_all(profiles[:3], package="app")
        self.assert_same_after(
            lambda: self.send_all(profiles, package="app"),
            {"package": "app", "dm": True},
            {"min_device_share": 100},
        )

    def test_mono_over_several_packages(self):
        for app, methods in ("a", 3), ("b", 5):
            self.send(aot.profile(aot.numbered(range(methods))), package=app)
        self.assert_same_after(
            lambda: self.send(aot.profile(aot.numbered(range(9))), package="a"),
            {"package": "a", "format": "aprof", "also_package": ["*"]},
            {"min_package_share": 100},
        )

    def test_a_package_that_has_become_rare_is_not_named(self):
        for device, app in ("one", "a"), ("two", "a"), ("two", "com.rare"):
            self.send(aot.profile(aot.numbered(range(3))), device=device, package=app)
        options = {"package": "a", "format": "aprof", "also_package": ["*"], "force_merge": True}
        self.assertIn("com.rare", str(self.merge(**options).report))
        self.daemon.reload({"packages": {"min_devices": 2}})
        self.assertNotIn("com.rare", str(self.again(1).report))

    def test_recordings(self):
        self.send(recording({"a.B.c": 5}))
        made = self.merge(format="simpleperf", force_merge=True)
        self.send(recording({"a.B.d": 9}), device="later")
        self.assertEqual(files_of(self.again(1)), files_of(made))


if __name__ == "__main__":
    unittest.main()
