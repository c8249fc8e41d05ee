"""A scheduled job's round: what it passes over, whom it keeps waiting, and whether it kills."""

import json
import os
import shutil
import signal
import unittest

from e2e import database
from e2e.harness import DATABASE, FAKETIME, Daemon, simulate, wait_for
from e2e.merging import MergeTest, bare_profile

BOOT = {"name": "job", "every": "24h", "build": "*", "boot_image_merge": True, "force_merge": True}
HOUR = 3600 * 1000


class RoundTest(MergeTest):
    def report(self, methods, *builds):
        for build in builds:
            self.send(bare_profile("016", [("a.jar", 1, range(methods), [])]), build=build)

    def sql(self, statement, *values):
        return database.execute(self.daemon, statement, *values)

    def run_a_round(self, *jobs):
        self.sql("DELETE FROM schedules")
        self.run_jobs({"jobs": jobs})

    def outcomes(self, name="job"):
        jobs = self.daemon.json("jobs")["jobs"]
        return {job["build"]: job["outcome"] for job in jobs if job["job"] == name}


class OutlineTest(RoundTest):
    def merged_by(self, jobs):
        """Runs each job beside a twin that has only its stamps to go by. Returns what they ran."""
        runs = (
            "SELECT jobs.name, builds.name, package, last_run"
            " FROM jobs JOIN builds ON build = builds.id"
        )
        before = set(self.sql(runs))
        self.sql("UPDATE jobs SET outline = 0 WHERE name LIKE 'twin %'")
        self.run_a_round(*jobs, *(job | {"name": f"twin {job['name']}"} for job in jobs))
        ran = {" ".join(row[:3]).strip() for row in set(self.sql(runs)) - before}
        by_twins = {name.removeprefix("twin ") for name in ran if name.startswith("twin ")}
        self.assertEqual({name for name in ran if not name.startswith("twin ")}, by_twins)
        return by_twins

    def test_a_platform_is_merged_again_after_each_change_to_its_inputs(self):
        self.start()
        jars, profiles = self.simulate()
        next_jars, next_profiles = self.simulate("--release=2")
        rules = self.lines_file([])
        pooling = {"name": "pool", "build": "r*", "also_build": ["r*"], "exclude": [str(rules)]}
        jobs = [BOOT | {"name": "own", "build": "r1"}, BOOT | pooling]
        self.register(*jars, build="r1")
        self.send_all(profiles, build="r1")
        self.assertEqual(self.merged_by(jobs), {"own r1", "pool r1"})

        self.send_all(next_profiles, build="r2")  # it has no jars, so its own merge fails
        self.assertEqual(self.merged_by(jobs), {"pool r1", "pool r2"})
        self.register(*next_jars, build="lender")
        self.assertEqual(self.merged_by(jobs), {"pool r1", "pool r2"})
        self.daemon.client("build", "remove", "r2")
        self.register(*jars, build="r3")
        self.assertEqual(self.merged_by(jobs), {"pool r1", "pool r3"})
        self.register(*jars, build="r4")  # no device runs it, so it changes no other result
        self.assertEqual(self.merged_by(jobs), {"pool r4"})

        pooled = {"pool r1", "pool r3", "pool r4"}
        rules.write_text("Lno/Such;\n")
        self.boot(build="r1", job="own", method_threshold=50)
        self.boot(build="r1", job="twin own", method_threshold=50)
        self.assertEqual(self.merged_by(jobs), {"own r1", *pooled})
        self.daemon.client("file", "put", "denylist", self.lines_file(["no.Such"]))
        self.assertEqual(self.merged_by(jobs), {"own r1", *pooled})

    def test_only_the_apps_that_changed_are_merged_again(self):
        self.start()
        (apk,), profiles = simulate(self.folder / "app", "--app")
        own = {"name": "own", "every": "24h", "build": "*", "package": "*"}
        jobs = [own, own | {"name": "pool", "build": "r1", "also_build": ["r2"]}]
        for package in "a", "b":
            self.register("--package", package, apk, build="r1")
            self.send(profiles[0], build="r1", package=package)
            self.send(profiles[0], build="r2", package=package)
        self.assertEqual(len(self.merged_by(jobs)), 6)

        self.send(profiles[1], build="r2", package="a")
        self.assertEqual(self.merged_by(jobs), {"own r2 a", "pool r1 a"})
        self.daemon.client("build", "unregister", "r1", "--package=b", apk.name)
        self.register("--package=b", shutil.copy(apk, self.folder / "other.apk"), build="r1")
        self.assertEqual(self.merged_by(jobs), {"own r1 b", "own r2 b", "pool r1 b"})

        # A stamp would notice this, so the round cannot have taken any.
        self.sql("UPDATE jars SET digest = 'changed behind its back'")
        before = self.sql("SELECT max(last_run) FROM jobs")
        self.run_a_round(*jobs)
        self.assertEqual(self.sql("SELECT max(last_run) FROM jobs"), before)


class HeldRoundTest(RoundTest):
    """A round reads the job's file once, and again in each merge. A pipe in its place holds it."""

    def setUp(self):
        super().setUp()
        self.start()
        jars, _ = self.simulate()
        for build in "abc":
            self.register(*jars, build=build)
        self.rules = self.lines_file([])
        reload = self.hold_next_read()
        self.daemon.configure(
            {"jobs": [BOOT | {"also_build": ["a"], "exclude": [str(self.rules)]}]}
        )
        self.daemon.process.send_signal(signal.SIGHUP)
        with reload.open("w"):
            survey = self.hold_next_read()
        with survey.open("w"):
            self.first_merge = self.hold_next_read()

    def hold_next_read(self):
        pipe, link = self.folder / f"pipe-{next(self.numbers)}", self.folder / "link"
        os.mkfifo(pipe)
        os.link(pipe, link)
        link.replace(self.rules)
        return pipe


class PassingChangeTest(HeldRoundTest):
    def test_a_change_that_only_the_merge_saw_is_undone_in_the_next_round(self):
        def stamp():
            return self.sql("SELECT stamp FROM jobs ORDER BY id LIMIT 1")

        with self.first_merge.open("w"):
            self.lines_file([]).replace(self.rules)
            self.daemon.client("file", "put", "denylist", self.lines_file(["no.Such"]))
        wait_for(lambda: self.schedules()[0]["next_run"], "the round")
        with_denylist = stamp()
        self.daemon.client("file", "remove", "denylist")
        self.run_a_round(BOOT | {"also_build": ["a"], "exclude": [str(self.rules)]})
        self.assertNotEqual(stamp(), with_denylist)


class WaitingTest(HeldRoundTest):
    def ask_for_a_merge(self):
        body = json.dumps({"build": "b", "boot_image_merge": True}).encode()
        waiting = self.enterContext(self.daemon.connect())
        waiting.begin("POST", "/v1/merges", {"Content-Length": len(body)})
        waiting.send(body)
        self.daemon.json("status")
        return waiting

    def test_a_request_goes_between_two_of_the_merges_of_a_round(self):
        with self.first_merge.open("w"):
            second_merge = self.hold_next_read()
            waiting = self.ask_for_a_merge()
        # If the request was slow to ask, the second merge is the one that it waits for.
        with second_merge.open("w"):
            third_merge = self.hold_next_read()
        self.assertEqual(waiting.answer().status, 200)
        with third_merge.open("w"):
            self.lines_file([]).replace(self.rules)

    def test_a_stop_refuses_the_merge_that_waits_for_a_scheduled_job(self):
        with self.first_merge.open("w"):
            self.lines_file([]).replace(self.rules)
            waiting = self.ask_for_a_merge()
            self.daemon.process.terminate()
            self.daemon.wait_for_log("stopping")
        self.assert_refused(waiting.answer(), 503, "busy", "stopping")
        waiting.socket.close()
        self.daemon.stop(None)


@unittest.skipUnless(FAKETIME, "needs libfaketime")
@unittest.skipIf(Daemon.is_sanitized(), "a sanitizer and libfaketime both take over the clocks")
class OverdueTest(HeldRoundTest):
    def set_clocks(self, hours):
        self.file("next", f"+{hours}h\n").rename(self.folder / "clock")

    def start(self):
        self.set_clocks(0)
        clock = {"FAKETIME_TIMESTAMP_FILE": str(self.folder / "clock"), "FAKETIME_NO_CACHE": "1"}
        self.daemon.start(env={"LD_PRELOAD": str(FAKETIME), **clock})

    # A jump of the clock times out any connection that libpq is making, and requests may then get
    # a 503 for a moment. So these ask through the client, which tries again.
    def schedules(self):
        return self.daemon.json("status")["schedules"]

    def signs(self):
        status = self.daemon.json("status")
        gauge = 'schedule_overdue{name="job"}'
        metrics = wait_for(lambda: gauge in (found := self.daemon.metrics()) and found, "metrics")
        return [
            status["schedules"][0]["overdue"],
            any("job job is overdue" in problem for problem in status["problems"]),
            "job_overdue" in [item["kind"] for item in self.daemon.json("attention")["items"]],
            metrics[gauge] == 1,
        ]

    def test_a_job_that_never_ends_is_overdue_after_an_hour(self):
        with self.first_merge.open("w"):
            self.lines_file([]).replace(self.rules)
            self.assertEqual(self.signs(), [False] * 4)
            self.set_clocks(2)
            self.daemon.reload(self.daemon.config.read_text())
            self.assertEqual(self.signs(), [True] * 4)
        wait_for(lambda: self.schedules()[0]["next_run"], "the round")
        self.assertEqual(self.signs(), [False] * 4)


@unittest.skipIf(DATABASE, "postgresql_test.py kills several daemons")
class KillTest(RoundTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.report(1, "a", "b", "c")
        self.jobs_given = [BOOT, BOOT | {"name": "other", "build": "c"}]
        self.daemon.kill()
        self.daemon.configure({"jobs": self.jobs_given})

    def stall(self, *builds):
        """Their merges of the first job do not end, so that the daemon can be killed in them."""
        self.sql("DROP TRIGGER IF EXISTS stall")
        self.sql(f"""
            CREATE TRIGGER stall BEFORE INSERT ON results WHEN new.job IN
                (SELECT jobs.id FROM jobs JOIN builds ON build = builds.id
                 WHERE jobs.name = 'job' AND instr('{"".join(builds)}', builds.name))
            BEGIN SELECT (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
                                                  WHERE i < 1e9) SELECT max(i) FROM n); END""")

    def start_and_kill(self, published, kills):
        """Kills it in the merge that follows so many results, and so many kills."""
        state = (
            "SELECT (SELECT count(*) FROM results), sum(kills), sum(runner <> 0)"
            " FROM unfinished_merges"
        )
        self.daemon.start()
        wait_for(lambda: self.sql(state) == [(published, kills, 1)], "the merge")
        self.daemon.kill()

    def start_and_finish(self):
        self.daemon.start()
        wait_for(lambda: all(job["next_run"] for job in self.schedules()), "the rounds")

    def test_one_kill_costs_nothing(self):
        self.stall("b")
        self.start_and_kill(published=1, kills=0)
        self.stall()
        self.start_and_finish()
        self.assertEqual(self.outcomes(), dict.fromkeys("abc", "published"))
        self.assertEqual(self.sql("SELECT * FROM unfinished_merges"), [])

    def test_a_merge_that_kills_twice_fails_and_is_tried_again_later(self):
        self.stall("b")
        self.start_and_kill(published=1, kills=0)
        self.start_and_kill(published=1, kills=1)
        self.start_and_finish()
        self.assertEqual(self.outcomes(), {"a": "published", "b": "failed", "c": "published"})
        self.assertEqual(self.outcomes("other"), {"c": "published"})
        self.assertIn("died 2 times during this merge", self.daemon.client("attention").stdout)

        self.report(2, "b")
        self.run_a_round(*self.jobs_given)
        self.assertEqual(self.outcomes()["b"], "failed")
        self.stall()
        self.sql("UPDATE unfinished_merges SET last_kill = last_kill - ?", HOUR)
        self.run_a_round(*self.jobs_given)
        self.assertEqual(self.outcomes()["b"], "published")
        self.assertEqual(self.sql("SELECT * FROM unfinished_merges"), [])

    def test_a_job_whose_merges_all_kill_pauses(self):
        self.stall("a", "b", "c")
        for kills in range(3):
            self.start_and_kill(published=0, kills=kills)
        self.daemon.start()
        wait_for(lambda: self.outcomes("other"), "the other job")
        self.assertIn("died during several of its merges", self.schedules()[0]["error"])
        self.assertEqual(self.outcomes(), {"a": "failed"})

        self.stall()
        self.run_jobs({"jobs": [BOOT | {"admit_outliers": True}]})
        self.assertEqual(self.outcomes(), dict.fromkeys("abc", "published"))
        self.assertIsNone(self.schedules()[0]["error"])


if __name__ == "__main__":
    unittest.main()
