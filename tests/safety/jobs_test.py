"""How long a hold lasts, and how a job comes to an end."""

import unittest

from e2e import database
from e2e.harness import sqlite_only, tool, wait_for
from e2e.merging import MergeTest, bare_profile

JOB = "--build=b", "--package=app"
RARE = "com.example.rarity"


class JobTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def fill(self, methods, package="app", **query):
        profile = bare_profile("015", [("base.apk", 1, range(methods), [])])
        self.send(profile, package=package, **query)

    def alarms(self):
        """The kind and the result of each item of `attention`, once all else is seen to agree."""
        items = [item for item in self.daemon.json("attention")["items"] if item["job"]]
        alarms = [(item["kind"], item["result"]) for item in items if item["kind"] != "pinned"]
        status = self.daemon.json("status")
        held = any(kind == "held" for kind, _ in alarms)
        gauges = [n for name, n in self.daemon.metrics().items() if name.startswith("job_held")]
        self.assertEqual(len(status["problems"]), len(alarms))
        self.assertEqual((any(job["held"] for job in status["jobs"]), any(gauges)), (held, held))
        return alarms

    def results(self):
        return [result["id"] for result in self.daemon.json("results")["results"]]


class HoldTest(JobTest):
    def setUp(self):
        """Result 1 is published, and result 2 is held. No device of the stream has the label."""
        super().setUp()
        self.fill(200)
        self.fill(200, build="elsewhere", device="e", label="ring=beta")
        self.app()
        self.app(min_devices=2, status=1)

    def hold_without_a_result(self):
        self.app(label="ring=beta", min_devices=1, status=1)

    def test_a_held_result_outlasts_runs_that_publish_nothing(self):
        self.assertEqual(self.app(force_merge=False).outcome, "skipped-small-delta")
        self.assertEqual(self.app(label="ring=beta", status=1).outcome, "skipped-empty")
        self.assertEqual(self.alarms(), [("held", 2)])
        self.assertIn("--min-devices is 2", self.jobs("manual")[0]["message"])
        self.app()
        self.assertEqual((self.alarms(), self.results()), ([], [3, 1]))

    def test_a_hold_without_a_result_outlasts_a_release_and_runs_that_solve_nothing(self):
        self.hold_without_a_result()
        self.assertEqual(self.alarms(), [("held", 2), ("held", None)])
        self.daemon.client("release", *JOB)
        self.assertEqual(self.jobs("manual")[0]["outcome"], "held")
        self.app(label="ring=beta", status=1)
        job = {"name": "manual", "every": "1h", "build": "b", "package": "app", "label": "no=such"}
        self.run_jobs({"jobs": [job]})
        self.assertEqual(self.alarms(), [("held", None), ("job_failed", None)])
        self.app()
        self.assertEqual(self.alarms(), [])

    def test_reject_ends_one_hold_at_a_time(self):
        self.hold_without_a_result()
        self.assertEqual(self.daemon.json("reject", *JOB)["result"], 2)
        self.assertEqual((self.alarms(), self.results()), ([("held", None)], [1]))
        self.assertIsNone(self.daemon.json("reject", *JOB)["result"])
        self.assertEqual((self.alarms(), self.jobs("manual")[0]["outcome"]), ([], "rejected"))
        self.assertIn("no held result", self.daemon.client("reject", *JOB, status=1).stderr)
        actions = [row["action"] for row in self.daemon.json("audit")["actions"]]
        self.assertEqual(actions[:2], ["reject", "reject"])

    def test_the_holds_of_an_older_database_are_kept(self):
        self.app(force_merge=False)
        self.app(job="both", min_devices=3, status=1)
        self.app(job="both", label="ring=beta", min_devices=1, status=1)
        self.app(job="result", min_devices=4, status=1)
        self.daemon.stop()
        old, self.daemon = self.daemon, self.new_daemon("upgraded")
        database.copy_into_first_schema(old, self.daemon)
        self.daemon.start()
        self.assertEqual(self.alarms(), [("held", 3), ("held", None), ("held", 2), ("held", 4)])
        self.assertIn("--min-devices is 4", self.jobs("result")[0]["message"])

    def test_a_reader_sees_the_held_first_result_of_a_common_package(self):
        self.daemon.reload({"packages": {"min_devices": 2}})
        self.fill(200, package=RARE)
        self.app(job="first", package=RARE, status=1)
        self.fill(200, device="second")
        self.app(job="first", min_devices=3, status=1)
        with self.daemon.connect_tcp(self.daemon.token("reader", "read")) as reader:
            text = reader.request("GET", "/v1/attention").body.decode()
        self.assertIn("Job first is held for build b and package app", text)
        self.assertNotIn(RARE, text)


class RemovalTest(JobTest):
    def test_a_pooling_job_keeps_its_result_while_a_pooled_stream_has_devices(self):
        jars, profiles = self.simulate()
        self.register(*jars, build="next")
        self.send(profiles[0], device="old", build="pooled")
        self.boot(build="next", also_build="pooled")
        self.send(profiles[1], device="new", build="pooled")
        self.daemon.client("device", "remove", "old")
        self.assertEqual(self.results(), [1])
        self.daemon.client("device", "remove", "new")
        self.assertEqual(self.results(), [])

    def test_an_upgrade_erases_no_result_whose_devices_were_removed_before(self):
        self.fill(200, device="gone")
        self.app()
        self.daemon.client("pin", "1")
        self.daemon.client("device", "remove", "gone")
        self.daemon.stop()
        database.execute(self.daemon, "UPDATE results SET pinned = 0")
        old, self.daemon = self.daemon, self.new_daemon("upgraded")
        database.copy_into_first_schema(old, self.daemon)
        self.daemon.start()
        self.fill(200, device="other", package=RARE)
        self.daemon.client("device", "remove", "other")
        self.assertEqual(self.results(), [1])

    def test_a_mistyped_merge_leaves_nothing_and_changes_no_job(self):
        self.fill(200)
        self.app()
        jobs = self.daemon.json("jobs")
        for job in "manual", "new":
            for mistake in [
                {"label": "rign=beta"},
                {"package": "ap"},
                {"package": "x*"},
                {"also_build": "x*"},
                {"exclude": "stored:lost"},
                {"margin": 1},
                {"package": "a*", "margin": 1},
                {"format": "aprof", "min_devices": 1},
            ]:
                self.app(job=job, status=1, **mistake)
        self.assertEqual(self.boot().outcome, "skipped-empty")
        self.assertEqual((self.daemon.json("jobs"), self.alarms()), (jobs, []))

    def test_jobs_are_removed_by_name_or_glob_but_not_with_a_pin(self):
        for package in "app", "app2", "zoo":
            self.fill(200, package=package)
        self.app(package="*", min_devices=2, status=1)
        self.app(job="kept")
        self.daemon.client("pin", 4)
        self.assertIn(
            "unpin 4", self.daemon.client("job", "remove", *JOB, "--job=kept", status=1).stderr
        )
        self.daemon.client("job", "remove", *JOB)
        self.assertEqual(self.alarms(), [("held", 2), ("held", 3)])
        removed = self.daemon.json("job", "remove", "--build=*", "--package=*")["removed"]
        self.assertEqual([job["package"] for job in removed], ["app2", "zoo"])
        self.assertEqual((self.alarms(), self.results()), ([], [4]))
        refusal = self.daemon.client("job", "remove", *JOB, status=1).stderr
        self.assertRegex(refusal, "there is no .* check --boot-image-merge")
        newest = self.daemon.json("audit")["actions"][0]
        self.assertEqual(newest["action"], "job remove")
        self.assertNotIn("zoo", newest["subject"])

    def make_jobs_of_a_rare_package(self):
        """Only the device "odd" has it. Result 1 is another package's."""
        self.fill(200)
        self.app()
        self.fill(200, package=RARE, device="odd")
        for device, package in ("d", "android"), ("odd", RARE):
            self.send(bare_profile("016", [(f"a.jar:{package}", 1, [1], [])]), device=device)
        self.app(package=RARE, min_devices=2, status=1)
        self.daemon.client("release", "--build=b", "--package", RARE)
        self.boot(package=RARE)
        self.app(package=RARE, job="small", force_merge=False, min_devices=2, status=1)
        self.daemon.reload({"packages": {"min_devices": 2}})
        self.boot(package=RARE, job="bare", status=1)

    def packages_of_jobs(self):
        return [job["package"] for job in self.daemon.json("jobs")["jobs"]]

    def test_removing_a_device_erases_the_jobs_of_its_packages(self):
        self.make_jobs_of_a_rare_package()
        self.daemon.client("device", "remove", "odd")
        self.assertEqual((self.packages_of_jobs(), self.results()), (["app"], [1]))
        tool("verify", self.daemon.place)

    @sqlite_only
    def test_the_name_leaves_the_file(self):
        self.make_jobs_of_a_rare_package()
        self.daemon.client("device", "remove", "odd")
        wait_for(lambda: database.log_bytes(self.daemon) == 0, "the log to be emptied")
        self.assertNotIn(RARE.encode(), database.raw_content(self.daemon))

    def test_retention_erases_them_too_but_no_pinned_result(self):
        self.make_jobs_of_a_rare_package()
        self.daemon.client("pin", 2)
        for device in range(20):
            self.fill(200, device=f"alive-{device}")
        database.age(self.daemon, "devices", 31, "name = 'odd'")
        self.daemon.reload({"retention": {"silent_devices": "30d", "old_results": "1s"}})
        wait_for(lambda: self.packages_of_jobs() == ["app", RARE], "the jobs to go")
        self.assertEqual(self.results(), [2, 1])

    def test_a_result_goes_with_the_last_of_its_devices_even_if_they_were_pooled(self):
        jars, profiles = self.simulate()
        for build in "b", "next":
            self.register(*jars, build=build)
        self.send_all(profiles)
        self.boot()
        self.boot(build="next", also_build="b")
        for profile in reversed(profiles):
            self.assertEqual(self.results(), [2, 1])
            self.daemon.client("device", "remove", profile.stem)
        self.assertEqual((self.results(), self.jobs("manual")), ([], []))

    def test_a_failure_is_stored_without_the_package_that_it_quotes(self):
        self.send(bare_profile("016", [(f"a.jar:{RARE}", 1, [1], [])]))
        database.execute(self.daemon, "UPDATE slots SET method_ids = -5")
        self.assert_merge_fails(RARE)
        [failed] = self.jobs("manual")
        self.assertIn("of a.jar: is damaged", failed["message"])

    def test_a_failure_is_stored_and_logged_without_the_package_in_its_advice(self):
        packages = RARE, f"{RARE}:remote", f"-{RARE}", f"it's {RARE}", "p"
        for package in packages:
            self.fill(200, package=package)
        job = {"name": "nightly", "every": "1h", "build": "b", "package": "*", "margin": 1}
        self.run_jobs({"jobs": [job]})
        message = (
            'build "b" has no registered jars of this app, which a margin needs; '
            "run `fleetprof build add --package APP b JAR...`"
        )
        messages = [failed["message"] for failed in self.jobs("nightly")]
        self.assertEqual(messages, [message] * len(packages))
        self.assertEqual(self.daemon.log.count(message), len(packages))
        self.assertNotIn(RARE, self.daemon.log)


if __name__ == "__main__":
    unittest.main()
