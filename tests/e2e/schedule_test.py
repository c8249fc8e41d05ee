"""Configured jobs."""

import unittest

from e2e.harness import wait_for
from e2e.merging import MergeTest, bare_profile

BOOT = {"name": "job", "every": "24h", "build": "*", "boot_image_merge": True, "force_merge": True}


class ScheduleTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def report(self, methods, version="016", **query):
        self.send(bare_profile(version, [("a.jar", 1, range(methods), [])]), **query)

    def result(self):
        return self.daemon.request(
            "GET", "/v1/result", build="b", job="job", boot_image_merge=1
        ).json

    def problems(self):
        return "\n".join(self.daemon.json("status")["problems"])

    def wait_for_a_round(self):
        last = self.schedules()[0]["next_run"]
        wait_for(lambda: self.schedules()[0]["next_run"] != last, "the next round")

    def test_a_restart_keeps_the_rhythm(self):
        self.report(1)
        self.run_jobs({"jobs": [BOOT]})
        due, result = self.schedules(), self.result()
        self.report(2)
        self.daemon.kill()
        self.daemon.start()
        # Jobs run in their order, so the first has had its turn once the second has run.
        self.run_jobs({"jobs": [BOOT, BOOT | {"name": "later"}]})
        self.assertEqual((self.schedules()[:1], self.result()), (due, result))

    def test_only_a_changed_stream_is_merged_again(self):
        self.report(1)
        self.run_jobs({"jobs": [BOOT | {"every": "1s"}]})
        first = self.result()
        self.report(1)
        self.wait_for_a_round()
        self.assertEqual(self.result(), first)
        self.report(2)
        wait_for(lambda: self.result()["files"][0]["methods"] == 2, "the new result")

    def test_globs_stand_for_the_streams_that_exist(self):
        for build, package in ("r1", "com.a"), ("r1", "org.b"), ("r2", "com.c"), ("test", "com.a"):
            self.report(1, "015", build=build, package=package)
        for build in "r2", "test":
            self.report(1, build=build)
        apps = {"name": "apps", "every": "1h", "build": "r?", "package": "com.*"}
        self.run_jobs({"jobs": [BOOT, apps, BOOT | {"name": "one", "build": "r1"}]})
        for name, streams in {
            "job": [("r2", None, "published"), ("test", None, "published")],
            "apps": [
                ("r1", "com.a", "skipped-small-delta"),
                ("r2", "com.c", "skipped-small-delta"),
            ],
            "one": [("r1", None, "skipped-empty")],
        }.items():
            ran = [(job["build"], job["package"], job["outcome"]) for job in self.jobs(name)]
            self.assertEqual(ran, streams)
        self.assertEqual(self.problems(), "")

    def test_a_build_that_matches_nothing_is_a_problem(self):
        typos = [BOOT | {"name": name, "build": name} for name in ("typo", "typ*")]
        self.run_jobs({"jobs": [BOOT, *typos]})
        errors = {schedule["job"]: schedule["error"] for schedule in self.schedules()}
        self.assertIsNone(errors["job"])
        self.assertIn('no build "typo"', self.problems())
        self.assertIn('no build matches "typ*"', self.problems())

    def test_files_are_read_at_each_run_and_a_failure_keeps_the_last_result(self):
        jars, profiles = self.simulate()
        self.register(*jars)
        self.send_all(profiles)
        self.report(1, build="a-without-jars")
        rules = self.lines_file([])
        self.daemon.client("file", "put", "deny", self.lines_file(["no.Such"]))
        files = {"exclude": [str(rules)], "preloaded_classes_denylist": "stored:deny"}
        self.run_jobs({"jobs": [BOOT | files | {"every": "1s"}]})
        self.assertEqual([job["outcome"] for job in self.jobs("job")], ["failed", "published"])
        first = self.result()

        self.daemon.client("file", "remove", "deny")
        wait_for(lambda: "failed for build b: " in self.problems(), "the failure")
        self.assertEqual(self.result(), first)

        rules.write_text("L**;\n")
        self.daemon.client("file", "put", "deny", self.lines_file(["no.Such"]))
        wait_for(lambda: self.result() != first, "the recovery")
        sizes = {file["name"]: file["size"] for file in self.result()["files"]}
        self.assertEqual(sizes["preloaded-classes"], 0)
        self.assertNotIn("build b: ", self.problems())


if __name__ == "__main__":
    unittest.main()
