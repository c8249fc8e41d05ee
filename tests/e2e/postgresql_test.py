"""What only PostgreSQL has: several daemons, a server that goes away, and the move there."""

import concurrent.futures
import contextlib
import os
import random
import shutil
import signal
import time
import unittest

from bench import postgresql
from e2e import database
from e2e.harness import DAEMON, DATABASE, DaemonTest, new_store, run, tool, wait_for

JOB = {"name": "job", "every": "1s", "build": "*", "boot_image_merge": True, "force_merge": True}
GATE = 42  # an advisory lock of the tests' own


@unittest.skipUnless(DATABASE, "runs under contrib/with-postgresql")
class ClusterTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, uploads = cls.simulate("--devices=12", "--packages=4", "--methods=6000")
        cls.profiles = [path.read_bytes() for path in uploads]

    def setUp(self):
        super().setUp()
        self.pool = self.enterContext(concurrent.futures.ThreadPoolExecutor(8))

    def start_two(self, **settings):
        other = self.new_daemon("other", self.daemon.url)
        other.configure(settings)
        return self.start(**settings), other.start()

    def send(self, daemon, number, device=None):
        answer = daemon.upload(self.profiles[number], device or f"d{number}")
        self.assertEqual(answer.status, 200, answer.body)

    def merge(self, daemon):
        """The count of devices, and the files' digests."""
        report = daemon.json("merge", "--build=b", "--boot-image-merge", "--force-merge")
        return report["devices"], report["files"]

    def merge_in_sqlite(self, uploads):
        clean = self.new_daemon("clean", None).start()
        for number, device in uploads:
            self.send(clean, number, device)
        merged = self.merge(clean)
        clean.stop()
        shutil.rmtree(clean.data)
        return merged

    @contextlib.contextmanager
    def gate(self, table):
        """Stalls each transaction that inserts into the table. Yields a wait for the first."""
        url = self.daemon.url
        with contextlib.closing(database.connect_to_server(url)) as holder:
            cursor = holder.cursor()
            cursor.execute(f"""
                CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN PERFORM pg_advisory_xact_lock({GATE}); RETURN NEW; END';
                CREATE TRIGGER gate BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION wait();
                SELECT pg_advisory_lock({GATE})""")
            stalled = f"SELECT pid FROM pg_locks WHERE objid = {GATE} AND NOT granted"
            yield lambda: wait_for(lambda: database.execute(self.daemon, stalled), "a stall")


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

    def test_a_daemon_that_freezes_in_mid_write_is_cut_off(self):
        frozen, other = self.start_two()
        with self.gate("members") as wait_for_stall:
            upload = self.pool.submit(frozen.upload, self.profiles[0], "d0")
            wait_for_stall()
            frozen.process.send_signal(signal.SIGSTOP)
            # Its threads run on, and could commit, until one of them takes the signal.
            os.waitid(os.P_PID, frozen.process.pid, os.WSTOPPED)
        try:
            wait_for(lambda: other.upload(self.profiles[1], "d1").status == 200, "an upload")
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        self.assert_refused(upload.result(), 503, "unavailable")
        self.assertEqual(self.merge(frozen), self.merge_in_sqlite([(1, None)]))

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


class OutageTest(ClusterTest):
    """These have a server to themselves."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.server = cls.enterClassContext(postgresql.server())

    def setUp(self):
        super().setUp()
        self.server.stop()  # in whatever state the last test left it
        self.server.start()
        self.daemon = self.new_daemon("own", new_store(self.server.url))

    def readiness(self):
        return self.daemon.request("GET", "/readyz")

    def test_the_daemon_waits_out_a_stop_or_a_crash(self):
        daemon = self.start()
        token = daemon.token("device", "submit")
        for number, mode in enumerate(["fast", "immediate"]):
            self.send(daemon, number)
            self.server.stop(mode)
            with daemon.connect_tcp(token) as connection:
                by_token = connection.request("POST", "/v1/uploads", b"", build="b", device="d")
            for answer in daemon.upload(self.profiles[5]), by_token, self.readiness():
                self.assert_refused(answer, 503, "unavailable", "the database is unavailable")
                self.assertIn("Retry-After", answer.headers)
            self.assertEqual(daemon.request("GET", "/healthz").status, 200)
            self.server.start()
            wait_for(lambda: self.readiness().status == 200, "readiness")
        self.assertEqual(self.merge(daemon), self.merge_in_sqlite([(0, None), (1, None)]))
        self.assertNotIn(self.server.password, daemon.log)
        self.assertNotIn("not durable", daemon.log)

    def test_a_commit_of_unknown_outcome_is_refused_and_safe_to_repeat(self):
        """A commit that waits for a standby has happened, but nobody has been told."""
        daemon = self.start()
        self.server.stop("fast")
        self.server.start("synchronous_standby_names=nobody")
        upload = self.pool.submit(
            wait_for, lambda: self.upload_unless_away(self.profiles[0]), "an upload"
        )
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        wait_for(lambda: database.execute(daemon, f"SELECT 1 {waiting}"), "the commit")
        self.server.stop("fast")
        self.assert_refused(upload.result(), 503, "unavailable")
        self.server.start()
        self.assertEqual(database.execute(daemon, "SELECT name FROM devices"), [("d",)])
        wait_for(lambda: daemon.upload(self.profiles[0]).status == 200, "the repeat")
        self.assertEqual(self.merge(daemon), self.merge_in_sqlite([(0, "d")]))

    def upload_unless_away(self, profile):
        return self.readiness().status == 200 and self.daemon.upload(profile)

    def test_settings_that_lose_commits_get_a_warning(self):
        self.daemon.url += "%20-csynchronous_commit%3Doff"
        self.assertIn("synchronous_commit is off, so commits are not durable", self.start().log)

    def test_a_password_reaches_no_message(self):
        address = f"127.0.0.1:{self.server.port}/postgres"
        passwords = "s3cret", "s3cret%zz", "a@s3cret", "s3cret/x"
        urls = [f"postgresql://fleetprof:{password}@{address}" for password in passwords]
        self.assertNotIn("s3cret", run(DAEMON, urls[0], status=2).stderr)
        for url in *urls, "postgresql://127.0.0.1:s3cret/postgres":
            listen = f"unix:{self.daemon.socket}"
            for done in (
                run(
                    DAEMON,
                    "--data-dir",
                    self.folder,
                    "--listen",
                    listen,
                    "--database",
                    url,
                    status=1,
                ),
                tool("verify", url, status=1),
            ):
                self.assertRegex(done.stderr, "authentication failed|URL is malformed")
                self.assertNotIn("s3cret", done.stderr)


class MoveTest(ClusterTest):
    def test_results_are_the_same_bytes_before_and_after(self):
        old = self.new_daemon("daemon", None).start()
        old.client("build", "add", "b", *self.jars)
        token = old.token("reader", "read")
        self.send(old, 0)
        self.merge(old)
        for number in range(1, 6):
            self.send(old, number)
        before = self.merge(old)
        old.client("fetch", "--build=b", "--boot-image-merge", "--out", self.folder / "before")
        self.send(old, 6)
        old.client("device", "remove", "d6")
        self.assertIn("in use", tool("move", old.data, self.daemon.url, status=1).stderr)
        old.kill()

        self.assertIn("is sound", tool("move", old.data, self.daemon.url).stdout)
        self.assertIn("has data", tool("move", old.data, self.daemon.url, status=1).stderr)
        new = self.start()
        self.assertIn("ignoring the SQLite database", new.log)
        new.client("fetch", "--build=b", "--boot-image-merge", "--out", self.folder / "after")
        run("diff", "--recursive", self.folder / "before", self.folder / "after")
        self.assertEqual(self.merge(new), before)
        self.send(new, 7)  # which takes new ids
        with new.connect_tcp(token) as connection:
            self.assertEqual(connection.request("GET", "/v1/status").json["devices"], 7)

    def test_text_that_an_older_release_did_not_escape_reads_the_same(self):
        old = self.new_daemon("daemon", None).start()
        raw = "INSERT INTO audit VALUES (1, 1, 'a', 'b', CAST(? AS TEXT))"
        database.execute(old, raw, b"tab\t, \xff")
        before = old.json("audit")
        old.stop()
        tool("move", old.data, self.daemon.url)
        self.assertEqual(self.start().json("audit"), before)
        subjects = database.execute(self.daemon, "SELECT subject FROM audit")
        self.assertEqual(subjects, [(r"tab\x09, \xff",)])


if __name__ == "__main__":
    unittest.main()
