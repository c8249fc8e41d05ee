"""Several daemons on one database."""

import contextlib
import random
import shutil
import time
import unittest

from cluster.daemons import JOB, ClusterTest
from e2e import database
from e2e.harness import tool, wait_for


class SeveralDaemonsTest(ClusterTest):
    def test_daemons_that_start_together_migrate_once(self):
        daemons = [self.new_daemon(f"n{number}", self.daemon.url) for number in range(4)]
        logs = [daemon.log for daemon in self.pool.map(lambda d: d.start(), daemons)]
        self.assertEqual("".join(logs).count("migrated the database"), 1)

    def test_a_daemon_lost_with_its_disk_loses_nothing(self):
        one, other = self.start_two()
        one.client("build", "add", "b", *self.jars)
        one.request("PUT", "/v1/files", b"a.B\n", name="deny")
        token = one.token("reader", "read")
        self.send(one, 0)
        before = self.merge(one)
        one.kill()
        shutil.rmtree(one.data)
        with other.connect_tcp(token) as connection:
            answer = connection.request("GET", "/v1/result", build="b", boot_image_merge=1)
        self.assertIn("boot-image-profile.txt", [file["name"] for file in answer.json["files"]])
        self.assertEqual(len(other.request("GET", "/v1/files").json["files"]), 1)
        self.assertEqual(self.merge(other), before)

    def test_a_job_sees_what_another_daemon_acknowledged(self):
        daemons = self.start_two()
        for number in range(6):
            self.send(daemons[number % 2], number)
            self.assertEqual(self.merge(daemons[1 - number % 2])[0], number + 1)

    def test_one_device_uploads_to_two_daemons_at_once(self):
        daemons = self.start_two()
        uploads = [(number, f"d{device}") for device in range(4) for number in range(12)]
        list(self.pool.map(lambda upload: self.send(daemons[upload[0] % 2], *upload), uploads))
        self.assertEqual(self.merge(daemons[0]), self.merge_in_sqlite(uploads))
        tool("verify", self.daemon.url)

    def test_a_removal_comes_wholly_before_or_after_an_upload(self):
        one, other = self.start_two()
        self.send(one, 0)
        outcomes = [self.merge_in_sqlite([(0, "d0"), *more]) for more in ([], [(2, "racing")])]
        choose = random.Random(1)
        for _ in range(12):
            self.send(one, 1, "racing")
            steps = [
                lambda: self.send(one, 2, "racing"),
                lambda: other.client("device", "remove", "racing"),
            ]
            list(self.pool.map(lambda step: step(), choose.sample(steps, 2)))
            self.assertIn(self.merge(other), outcomes)
        tool("verify", self.daemon.url)

    def test_a_fold_misses_no_upload_that_began_earlier_and_commits_later(self):
        one, other = self.start_two()
        self.send(one, 0)
        with self.gate("journal") as wait_for_stall:
            steps = [self.pool.submit(self.send, one, 1)]
            wait_for_stall()
            steps += [self.pool.submit(self.send, other, 2), self.pool.submit(self.merge, other)]
            self.assertEqual(other.json("status")["devices"], 1)  # reading never waits
        for step in steps:
            step.result()
        self.assertEqual(self.merge(other), self.merge_in_sqlite((n, None) for n in range(3)))
        tool("verify", self.daemon.url)

    def test_merges_that_race_leave_the_newest_samples_current(self):
        daemons = self.start_two()
        for number in range(8):
            self.send(daemons[0], number)
            earlier = self.pool.submit(self.merge, daemons[0])
            self.send(daemons[1], number, f"also{number}")
            self.merge(daemons[1])
            earlier.result()
        counts = database.execute(self.daemon, "SELECT devices FROM results ORDER BY id")
        self.assertEqual((counts, counts[-1]), (sorted(counts), (16,)))

    def test_one_daemon_runs_a_job_and_another_takes_over(self):
        daemons = self.start_two()
        self.send(daemons[0], 0)
        with self.gate("results") as wait_for_stall:
            daemons[0].reload({"jobs": [JOB | {"every": "24h"}]})
            wait_for_stall()
            daemons[1].reload({"jobs": [JOB | {"every": "24h"}]})
            daemons[0].kill()
        daemons[1].wait_for_log("job job, build b: published")
        self.assertEqual(database.execute(self.daemon, "SELECT count(*) FROM results"), [(1,)])

    def test_a_merge_does_not_kill_each_daemon_in_turn(self):
        daemons = [*self.start_two(), self.new_daemon("last", self.daemon.url).start()]
        self.send(daemons[0], 0)
        begun = "SELECT kills FROM unfinished_merges WHERE runner <> 0"
        for kills, daemon in enumerate(daemons[:2]):
            with self.gate("results"):
                daemon.reload({"jobs": [JOB]})
                wait_for(lambda k=kills: database.execute(self.daemon, begun) == [(k,)], "a merge")
                daemon.kill()
            database.execute(daemon, "DROP FUNCTION wait CASCADE")
        daemons[2].reload({"jobs": [JOB]})
        daemons[2].wait_for_log("job job, build b: failed: a daemon has died 2 times")

    def test_a_daemon_leaves_a_round_that_another_has_ended(self):
        self.start()
        for build in "ab":
            self.daemon.upload(self.profiles[0], build=build)
        ended = [("job", int(time.time() * 1000) + 1000, "")]
        with self.gate("results") as wait_for_stall:
            self.daemon.reload({"jobs": [JOB | {"every": "24h"}]})
            wait_for_stall()
            database.execute(self.daemon, "INSERT INTO schedules VALUES (?, ?, ?)", *ended[0])
        self.daemon.wait_for_log("another daemon has ended this round")
        self.assertEqual(database.execute(self.daemon, "SELECT * FROM schedules"), ended)
        self.assertEqual(database.execute(self.daemon, "SELECT count(*) FROM jobs"), [(1,)])

    def test_uploads_pass_one_that_is_stalled_and_a_write_in_turn(self):
        one, other = self.start_two()
        token = one.token("fleet", "submit")

        def send(daemon, device):
            with daemon.connect_tcp(token) as connection:
                query = {"build": "b", "device": device}
                answer = connection.request("POST", "/v1/uploads", self.profiles[0], **query)
            self.assertEqual(answer.status, 200, answer.body)

        send(one, "first")
        # Only the first to come this far stalls, with all its rows written but the token's.
        with self.gate("token_counts", "pg_try_advisory_xact_lock(1)") as wait:
            stalled = self.pool.submit(send, one, "stalled")
            wait()
            with contextlib.closing(database.connect_to_server(one.url)) as admin:
                admin.cursor().execute("SELECT pg_advisory_lock(hashtext(current_schema()))")
                for number, daemon in enumerate([one, other, one, other]):
                    send(daemon, f"passing{number}")
            self.assertEqual(other.json("status")["devices"], 5)
        stalled.result()
        self.assertEqual(one.json("token", "list")["tokens"][0]["devices_made"], 6)
        self.assertEqual(self.merge(other)[0], 6)

    def test_a_builds_removal_waits_for_earlier_uploads_and_later_ones_for_it(self):
        one, other = self.start_two()
        self.send(one, 0)
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        waiting += " AND classid = hashtext('builds of ' || current_schema())::oid"
        with self.gate("members", "NEW.device = 2") as wait_for_stall:
            steps = [self.pool.submit(self.send, one, 1, "earlier")]
            wait_for_stall()
            steps.append(self.pool.submit(other.client, "build", "remove", "b"))
            wait_for(lambda: database.execute(one, waiting) == [(1,)], "the removal")
            steps.append(self.pool.submit(self.send, one, 2, "later"))
            wait_for(lambda: database.execute(one, waiting) == [(2,)], "the later upload")
        for step in steps:
            step.result()
        self.assertEqual(self.merge(other), self.merge_in_sqlite([(2, "later")]))
        self.assertEqual(database.execute(one, "SELECT count(*) FROM streams"), [(1,)])

    def test_a_quota_holds_exactly_across_daemons(self):
        daemons = self.start_two(token_quota={"devices": 5})
        token = daemons[0].token("fleet", "submit")

        def send(number):
            with daemons[number % 2].connect_tcp(token) as connection:
                query = {"build": "b", "device": f"d{number}"}
                return connection.request("POST", "/v1/uploads", self.profiles[0], **query).code

        self.assertEqual(sorted(self.pool.map(send, range(24))), ["ok"] * 5 + ["quota"] * 19)

    def test_names_match_as_they_do_in_sqlite(self):
        self.send(self.start(), 0, "Émile")
        self.assertEqual(self.daemon.request("GET", "/v1/devices", match="ÉMI").json["total"], 1)

    def test_each_change_is_published_once(self):
        daemons = self.start_two(jobs=[JOB])

        def published():
            return sum(daemon.log.count("build b: published") for daemon in daemons)

        for number in range(3):
            self.send(daemons[0], number)
            wait_for(lambda count=number: published() > count, "the next result")
        for daemon in daemons:
            daemon.stop()
        self.assertEqual(published(), 3)

    def test_a_revoked_token_stops_working_everywhere_at_once(self):
        one, other = self.start_two()
        with other.connect_tcp(one.token("reader", "read")) as connection:
            self.assertEqual(connection.request("GET", "/v1/status").status, 200)
            one.client("token", "revoke", "reader")
            self.assertEqual(connection.request("GET", "/v1/status").status, 401)

    def test_a_newer_release_stops_the_writes_of_older_daemons(self):
        self.send(self.daemon.start(env={"PGAPPNAME": "older"}), 0)
        database.mark_as_newer(self.daemon)
        self.assert_refused(self.daemon.upload(self.profiles[1]), 503, "unavailable", "upgrade")
        others = "FROM pg_stat_activity WHERE application_name = 'older'"
        database.execute(self.daemon, f"SELECT pg_terminate_backend(pid, 9000) {others}")
        self.assert_refused(self.daemon.upload(self.profiles[1]), 503, "unavailable", "upgrade")
        self.assertIn("a newer release wrote it", tool("verify", self.daemon.url, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
