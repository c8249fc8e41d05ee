"""When a merge publishes, what its report says, and which mistakes it refuses."""

import hashlib
import re
import shlex
import time
import unittest
from datetime import UTC, datetime

from e2e import model
from e2e.harness import SOURCE
from e2e.merging import MergeTest, bare_profile

SKIPPED = "skipped-small-delta"


class ChangeTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def grow(self, methods, classes=0, device="d"):
        groups = [("base.apk", 1, range(methods), range(classes))]
        self.send(bare_profile("015", groups, 10_000), package="app", device=device)

    def outcome(self, **options):
        return self.app(force_merge=False, **options).outcome

    def test_profmans_least_changes(self):
        for methods, classes, outcome in [
            (99, 49, SKIPPED),
            (100, 49, "published"),
            (199, 98, SKIPPED),
            (199, 99, "published"),
            (8049, 99, "published"),
            (8049 + 159, 99, SKIPPED),
            (8049 + 160, 99, "published"),
        ]:
            self.grow(methods, classes)
            self.assertEqual(self.outcome(), outcome, (methods, classes))

    def test_the_percentages_can_be_set(self):
        options = {"min_new_methods_percent_change": 50, "min_new_classes_percent_change": 20}
        for methods, classes, outcome in [
            (1000, 500, "published"),
            (1499, 599, SKIPPED),
            (1500, 599, "published"),
            (1500, 718, "published"),
        ]:
            self.grow(methods, classes)
            self.assertEqual(self.outcome(**options), outcome, (methods, classes))

    def test_a_skip_keeps_the_result_until_force_or_other_options(self):
        self.grow(100)
        first = self.app()
        self.grow(110)
        skipped = self.app(force_merge=False)
        self.assertEqual(skipped.bytes("primary.prof"), first.bytes("primary.prof"))
        change = {"added": 10, "removed": 0, "needed": 100}
        self.assertEqual(skipped.report["changes"][0]["methods"], change)
        self.assertEqual(self.outcome(job="another"), "published")
        self.assertEqual(self.outcome(format="010"), "published")
        self.assertEqual(self.outcome(format="010"), SKIPPED)
        self.assertEqual(self.app(format="010").outcome, "published")

    def test_removals_are_changes_but_an_empty_merge_replaces_nothing(self):
        self.grow(100, device="small")
        self.grow(200, device="large")
        self.app()
        self.daemon.client("device", "remove", "large")
        last = self.app(force_merge=False)
        self.assertEqual((last.outcome, last.report["files"][0]["methods"]), ("published", 100))
        self.grow(0)
        self.daemon.client("device", "remove", "small")
        empty = self.app(status=1)
        self.assertEqual((empty.outcome, empty.names), ("skipped-empty", set()))
        self.daemon.client("fetch", "--build=b", "--package=app", "--out", empty.folder)
        self.assertEqual(empty.bytes("primary.prof"), last.bytes("primary.prof"))

    def test_gates_hold_a_result_until_it_is_released(self):
        job = "--build=b", "--package=app"
        self.grow(150, 50)
        first = self.app(max_growth=0, min_devices=1)
        self.grow(175, 50, device="e")
        held = self.app(max_growth=12.4999, status=1)
        self.assertEqual((held.outcome, held.report["gate"]), ("held", "max_growth"))
        self.assertIn("grew from 200 to 225 methods and classes, by 12.50%", held.report["reason"])
        self.assertEqual(held.names, set())
        self.daemon.client("fetch", *job, "--out", held.folder)
        self.assertEqual(held.bytes("primary.prof"), first.bytes("primary.prof"))

        self.daemon.client("fetch", *job, "--held", "--out", self.folder / "held")
        self.daemon.client("release", *job)
        self.daemon.client("fetch", *job, "--out", first.folder)
        self.assertEqual(
            first.bytes("primary.prof"), (self.folder / "held/primary.prof").read_bytes()
        )
        self.assertNotEqual(first.bytes("primary.prof"), held.bytes("primary.prof"))
        self.daemon.client("release", *job, status=1)

        self.daemon.client("device", "remove", "e")
        self.assertEqual(self.app(min_devices=2, status=1).report["gate"], "min_devices")
        self.assertEqual(self.app(max_shrinkage=11, status=1).report["gate"], "max_shrinkage")
        self.assertEqual(self.app(max_shrinkage=11.2, max_growth=0).outcome, "published")
        self.daemon.client("release", *job, status=1)

    def test_since_goes_by_the_last_upload_even_a_repeat(self):
        self.grow(10, device="back")
        self.grow(20, device="silent")
        moment = int(time.time()) + 1
        time.sleep(moment + 0.01 - time.time())
        since = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self.assertIn("passes --label and --since", self.app(since=since).report["reason"])
        self.grow(10, device="back")
        for when, methods in (since, 10), ("1h", 20):
            self.assertEqual(self.app(since=when).report["files"][0]["methods"], methods)

    def test_the_checksum_of_most_devices_wins(self):
        for device, checksum in ("a", 9), ("b", 7), ("c", 9):
            profile = bare_profile("015", [("base.apk", checksum, range(checksum), [])])
            self.send(profile, package="app", device=device)
            report = self.app().report
            self.assertEqual(report["files"][0]["methods"], 7 if device == "b" else 9)
        (loser,) = report["left_out"]
        expected = {"checksum": "00000007", "device_percent": 33.33, "reason": "outvoted"}
        self.assertEqual(loser, loser | expected)


class PlatformTest(MergeTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate("--methods=8000")
        cls.new_jars, cls.updated = cls.simulate("--methods=8000", "--release=2", "--first=3")

    def setUp(self):
        super().setUp()
        self.start()
        self.send_all(self.profiles)

    def cure(self, result, folders):
        """Runs each cure beside the jar that has the checksum."""
        for stray in result.report["unregistered"]:
            self.daemon.client(*shlex.split(stray["cure"])[1:], cwd=folders[stray["checksum"]])

    def folders_by_checksum(self, *fleets):
        return {
            group["checksum"]: profile.parents[1] / "jars"
            for profiles in fleets
            for profile in profiles
            for group in model.dump(profile)["groups"]
        }

    def test_the_wrong_jars_hold_a_merge_and_the_cure_cures(self):
        build = "-it's a $build"
        self.daemon.client("build", "add", "--", build, *self.jars)
        self.send_all(self.profiles[:1] + self.updated, build=build)
        held = self.boot(build=build, min_matched_percent=95, status=1)
        self.assertEqual((held.report["gate"], held.names), ("min_matched_percent", set()))
        self.assertEqual({stray["device_percent"] for stray in held.report["unregistered"]}, {75})
        partial = self.boot(build=build, min_matched_percent=0)
        self.assertIn("samples were left out", partial.warnings)

        self.cure(held, self.folders_by_checksum(self.updated))
        cured = self.boot(build=build, min_matched_percent=100)
        self.assertEqual((cured.outcome, cured.report["unregistered"]), ("published", []))
        self.assertGreater(cured.report["samples"], partial.report["samples"])

    def test_the_cures_for_two_versions_do_not_undo_each_other(self):
        self.send_all(self.updated[:2])
        bare = self.boot()
        self.assertEqual(bare.names, {"boot.prof", "report.json"})
        self.cure(bare, self.folders_by_checksum(self.profiles, self.updated))
        cured = self.boot()
        self.assertEqual((cured.report["unregistered"], cured.report["devices"]), ([], 5))

    def test_a_cure_keeps_other_code_out_of_the_boot_image(self):
        keys = "service-wifi.jar:android", "base.apk:app", "core-new.jar:app"
        self.register(*self.jars)
        self.send(bare_profile("016", [(key, 1, [1], [1]) for key in keys]))
        self.assertEqual(
            {stray["key"]: stray["cure"] for stray in self.boot().report["unregistered"]},
            {
                "service-wifi.jar": "fleetprof build add b service-wifi.jar",
                "base.apk": None,
                "core-new.jar": "fleetprof build add b core-new.jar",
            },
        )

    def test_a_cure_tells_an_apps_split_from_its_update(self):
        self.register("--package=app", self.file("release.apk", self.jars[0].read_bytes()))
        keys = "base.apk", "split_camera.apk"
        self.send(bare_profile("015", [(key, 1, [1], [1]) for key in keys]), package="app")
        self.assertEqual(
            [stray["cure"] for stray in self.app().report["unregistered"]],
            [
                "fleetprof build add --package app --update b base.apk",
                "fleetprof build add --package app b split_camera.apk",
            ],
        )

    def test_a_changed_selection_publishes_though_the_union_is_the_same(self):
        self.register(*self.jars)
        first = self.boot(method_threshold=50)
        self.assertEqual(self.boot(method_threshold=50, force_merge=False).outcome, SKIPPED)
        for twin in range(9):
            self.send(self.profiles[0], device=f"twin-{twin}")
        second = self.boot(method_threshold=50, force_merge=False)
        self.assertEqual(second.report["reason"], "boot-image-profile.txt changed enough.")
        self.assertEqual(second.bytes("boot.prof"), first.bytes("boot.prof"))

    def test_a_job_without_a_result_is_gated_by_its_baselines(self):
        self.register(*self.jars)
        texts = self.boot(job="shipped").texts
        for option, name in [
            ("baseline", "boot-image-profile.txt"),
            ("preloaded_baseline", "preloaded-classes"),
        ]:
            held = self.boot(max_growth=50, status=1, **{option: texts[name][:10]})
            self.assertIn(f"{name} grew from 10 to {len(texts[name])} ", held.report["reason"])
        self.assertEqual(self.boot(max_growth=50).outcome, "published")

    def test_stored_files_are_read_as_people_save_them_and_named_by_version(self):
        self.register(*self.jars)
        first, second, *rest = self.boot().lines("preloaded-classes")
        options = {"preloaded_classes_denylist": "stored:deny", "force_merge": False}
        for version, text, kept in [
            (1, f"{first}\n", [second, *rest]),
            (2, f"\ufeff# no\r\n {second} \r\n\r\nno.Such\r\n{first}", rest),
        ]:
            self.daemon.client("file", "put", "deny", self.file("deny", text))
            result = self.boot(**options)
            self.assertEqual(result.lines("preloaded-classes"), kept)
            named = result.report["options"]["preloaded_classes_denylist"]
            digest = hashlib.sha256(text.encode()).hexdigest()
            self.assertEqual((named["version"], named["sha256"]), (version, digest))
        self.assertEqual(result.report["denylist_unmatched"], ["no.Such"])
        self.assertEqual(result.report["selections"][0]["preloaded_classes"]["denylisted"], 2)

    def test_the_report_accounts_for_files_and_rules_and_is_in_the_manual(self):
        self.register(*self.jars)
        plain = self.boot(method_threshold=50).lines("boot-image-profile.txt")
        wide = self.boot(method_threshold=0).lines("boot-image-profile.txt")
        rare = sorted({*wide} - {*plain})[:5]
        result = self.boot(
            method_threshold=50,
            include=[*rare, "Lno/Such;"],
            exclude=["# a comment", "Lno/**;", rare[0], plain[-1]],
            always_package="absent",
        )
        report = result.report
        counts = report["selections"][0]["methods"]
        self.assertEqual((counts["included"], counts["excluded"]), (4, 2))
        self.assertEqual([rules["unmatched"] for rules in report["rules"]], [[6], [2]])
        self.assertIn("no sample comes from the package absent", result.warnings)
        for entry in report["files"]:
            digest = hashlib.sha256(result.bytes(entry["name"])).hexdigest()
            self.assertEqual(entry["sha256"], digest)
        manual = set(re.findall(r"`(\w+)`", (SOURCE / "docs/merging.md").read_text()))
        self.assertEqual({*report, *counts, *report["selections"][0]} - manual, set())

    def test_a_mistake_is_named_and_keeps_the_last_result(self):
        self.register(*self.jars, build="new")
        self.send_all(self.profiles, build="new")
        last = self.boot(build="new")
        no_jars = 'build "b" has no registered jars, which'
        for words, options in [
            ('no build "typo"', {"build": "typo"}),
            (f"{no_jars} --skip-jars needs", {"skip_jars": ["a.jar"]}),
            ('no build matches "old-*"', {"build": "new", "also_build": ["new", "old-*"]}),
            (f"{no_jars} pooling", {"also_build": "new"}),
            (f"{no_jars} --jars", {"jars": "*"}),
            (f"{no_jars} a rule file", {"exclude": ["La;"]}),
            (f"{no_jars} a margin", {"margin": 1}),
            (f"{no_jars} a baseline", {"baseline": ["La;"]}),
            (f"{no_jars} a named output", {"outputs": [{"name": "a"}]}),
            ('matches "x*"', {"build": "new", "jars": ["core-*", "x*"]}),
            ('matches "x*"', {"build": "new", "skip_jars": "x*"}),
            ("leaves no jar", {"build": "new", "skip_jars": "*"}),
            ("line 2", {"build": "new", "include": ["La;", "java.util.List"]}),
            ("lost", {"build": "new", "include": "stored:lost"}),
        ]:
            with self.subTest(words):
                self.assert_merge_fails(words, **options)
        self.daemon.client(
            "fetch", "--build=new", "--boot-image-merge", "--out", self.folder / "out"
        )
        self.assertEqual((self.folder / "out/report.json").read_bytes(), last.bytes("report.json"))

    def test_a_request_cannot_name_a_file_of_the_daemons(self):
        rules = self.lines_file(["La;"])
        body = b'{"build": "b", "boot_image_merge": true, "include": ["%s"]}' % bytes(rules)
        self.assert_refused(
            self.daemon.request("POST", "/v1/merges", body), 400, "invalid", "stored:"
        )


if __name__ == "__main__":
    unittest.main()
