"""Leaving devices out by label, and pooling only the newest builds."""

import unittest

from e2e import aot
from e2e.harness import wait_for
from e2e.merging import MergeTest
from e2e.recordings import Sample, report
from e2e.tiny_dex import dex, jar

NAMES = "lab", "r8", "r9", "r10", "r11", "user"
LAB = "ring=lab"


def line(name):
    return f"HLa/B;->{name}()V"


class ChoosingTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.jar = self.file("core.jar", jar(dex([line(name)[1:] for name in NAMES])))

    def add_build(self, build):
        body = self.jar.read_bytes()
        self.daemon.request("POST", "/v1/builds/jars", body, build=build, name="core.jar")

    def run_on(self, build, name, **query):
        """The device of that name runs the method of that name, and records it."""
        self.add_build(build)
        self.send(f"{line(name)}\n".encode(), build=build, device=name, boot=1, **query)
        recording = report([Sample((f"a.B.{name}",), 10**6)], "app")
        self.send(recording, build=build, device=name)

    def selected(self, **options):
        self.result = self.boot(**options)
        lines = self.result.lines("boot-image-profile.txt")
        return {name for name in NAMES if line(name) in lines}


class SkippingTest(ChoosingTest):
    def setUp(self):
        super().setUp()
        self.run_on("b", "lab", label=LAB)
        self.run_on("b", "user", label="ring=beta")

    def test_the_lab_has_no_say_in_votes_or_recordings(self):
        self.assertEqual(self.selected(admit_costly=1), {"lab", "user"})
        self.assertEqual(self.selected(admit_costly=1, skip_label=LAB), {"user"})
        self.assertEqual(self.merge(format="simpleperf", skip_label=LAB).report["devices"], 1)
        top = self.daemon.json("top", "--build=b", "--skip-label", LAB)
        self.assertEqual([method["name"] for method in top["methods"]], ["a.B.user"])
        both = self.daemon.json("top", "--build=b", "--label", LAB, "--label=ring=beta")
        self.assertEqual(both["devices"], 2)
        self.assertEqual(
            self.daemon.json("what-if", "--build=b", "--skip-label", LAB)["devices"], 1
        )
        self.assertIn(
            "--skip-label", self.boot(job="none", skip_label=[LAB, "ring=beta"]).report["reason"]
        )

    def test_a_typo_is_an_error_but_a_lab_to_come_or_gone_is_none(self):
        self.assert_merge_fails("no device has the label ring=lba", skip_label=[LAB, "ring=lba"])
        answer = self.daemon.request("GET", "/v1/top", build="b", skip_label="ring=lba")
        self.assert_refused(answer, 404, "not_found", "ring=lba")
        self.daemon.token("farm", "enrol", label="ring=farm")
        self.assertEqual(self.selected(skip_label=[LAB, "ring=farm"]), {"user"})

        self.daemon.client("device", "remove", "lab")
        self.run_on("next", "user")
        self.assertEqual(self.selected(build="next", skip_label=LAB), {"user"})
        self.assertIn("ring=lab any more", self.result.warnings)
        self.assert_merge_fails("no device has the label ring=lab", job="other", skip_label=LAB)

    def test_a_schedule_sees_a_device_join_the_lab(self):
        job = {"name": "n", "every": "1s", "build": "b", "boot_image_merge": True}
        self.run_jobs({"jobs": [job | {"skip_label": LAB, "force_merge": True}]})
        self.send(b"", device="user", label=LAB)
        wait_for(lambda: self.jobs("n")[0]["outcome"] == "skipped-empty", "the next run")


class NewestTest(ChoosingTest):
    POOLED = {"build": "R13", "also_build": "R*"}

    def builds_read(self):
        return [build["name"] for build in self.result.report["builds"]]

    def test_only_builds_with_voters_take_places_and_names_order_them(self):
        for number in 10, 9, 8:
            self.run_on(f"R{number}", f"r{number}")
        self.run_on("R11", "lab", label=LAB)
        self.add_build("R12")
        self.run_on("R13", "user")
        # A recording alone gives its build no place, in the votes or in the weights.
        self.send(report([Sample(("a.B.r11",), 10**6)], "app"), build="R12", device="r11")
        options = self.POOLED | {"skip_label": LAB, "admit_costly": 1}
        self.assertEqual(self.selected(**options, newest_builds=2), {"user", "r10", "r9"})
        self.assertEqual(self.builds_read(), ["R13", "R10", "R9"])
        self.assertEqual(self.selected(**self.POOLED, newest_builds=2), {"user", "lab", "r10"})
        self.assertEqual(self.selected(**options, newest_builds=9), {"user", "r10", "r9", "r8"})
        self.assert_merge_fails("add --also-build", build="R13", newest_builds=2)
        for key, value in ("newest_builds", 1), ("skip_label", "ring=x"):
            words = self.words_for({"result": 1, key: value})
            self.assertIn(key, self.daemon.client("what-if", *words, status=1).stderr)

    def test_an_aged_out_build_is_not_compared_with(self):
        for number in 9, 8:
            self.run_on(f"R{number}", f"r{number}")
            self.boot(build=f"R{number}")
        self.add_build("R13")
        for job_options, build in ({"newest_builds": 1}, "R9"), ({}, "R8"):
            held = self.boot(
                status=1,
                **self.POOLED,
                **job_options,
                max_growth=0,
                max_shrinkage=0,
                include=[line("user")],
            )
            self.assertIn(f"of build {build}", held.report["reason"])

    def test_an_app_goes_by_the_builds_that_have_run_it(self):
        profile = aot.profile([aot.Method(aot.INT, "Run")])
        for build, package in ("R8", "app"), ("R9", "app"), ("R10", "other"), ("R13", "other"):
            self.send(profile, build=build, device=build, package=package)
        self.result = self.app(**self.POOLED, format="aprof", newest_builds=1)
        self.assertEqual(self.builds_read(), ["R13", "R9"])


if __name__ == "__main__":
    unittest.main()
