"""Daemons and servers that freeze while their machines answer. Each test waits out a limit."""

import os
import signal
import time
import unittest
from contextlib import suppress
from pathlib import Path

from bench import postgresql
from cluster.daemons import JOB, ClusterTest
from e2e import database
from e2e.harness import new_store, tool, wait_for

DAILY = {"jobs": [JOB | {"every": "24h"}]}


class FrozenDaemonTest(ClusterTest):
    def test_one_that_holds_a_device_stops_no_other_and_is_cut_off(self):
        frozen, other = self.start_two()
        self.send(other, 0, "held")
        self.send(other, 0, "free")
        self.assertEqual(self.merge(other)[0], 2)
        with self.gate("streams") as wait_for_stall:
            cut_off = self.pool.submit(frozen.upload, self.profiles[1], "held", "other build")
            wait_for_stall()
            self.freeze(frozen)
        waiting = self.pool.submit(self.send, other, 2, "held")
        # Or else the next upload could share its batch, and so its wait.
        blocked = (
            "SELECT 1 FROM pg_locks WHERE locktype = 'tuple' AND relation = 'devices'::regclass"
        )
        wait_for(lambda: database.execute(other, blocked), "the wait for the device")
        self.send(other, 0, "new")
        self.send(other, 3, "free")
        self.assertFalse(waiting.done())
        waiting.result()
        self.assertIn("ended the session of a daemon", other.log)

        self.thaw(frozen)
        self.assert_refused(cut_off.result(), 503, "unavailable")
        self.assertEqual([build["name"] for build in frozen.json("builds")["builds"]], ["b"])
        tool("verify", self.daemon.url)


class ClaimTest(ClusterTest):
    def results(self):
        return database.execute(self.daemon, "SELECT count(*) FROM results")[0][0]

    def test_a_claim_lasts_while_its_daemon_lives_and_expires_once_that_freezes(self):
        first, second = self.start_two()
        self.send(first, 0)
        claims = "SELECT pid FROM pg_locks WHERE classid = hashtext(current_schema())::oid"
        claims += " AND objid = hashtext('job job')::oid"
        renewal = f"SELECT query_start FROM pg_stat_activity WHERE pid IN ({claims})"
        with self.gate("results") as wait_for_stall:
            first.reload(DAILY)
            wait_for_stall()
            second.reload(DAILY)
            claimed = database.execute(self.daemon, renewal)
            wait_for(lambda: database.execute(self.daemon, renewal) > claimed, "a renewal")
            self.freeze(first)
        wait_for(lambda: second.json("status")["schedules"][0]["next_run"], "the takeover")
        self.thaw(first)
        first.stop()
        self.assertEqual(self.results(), 1)


class FrozenServerTest(ClusterTest):
    def signal_all(self, server, number):
        first = int((server.folder / "data/postmaster.pid").read_text().split()[0])
        os.kill(first, number)
        for child in Path(f"/proc/{first}/task/{first}/children").read_text().split():
            with suppress(ProcessLookupError):  # the server may have reaped it meanwhile
                os.kill(int(child), number)

    def test_requests_fail_and_the_daemon_recovers(self):
        server = self.enterContext(postgresql.server("fsync=off"))
        daemon = self.new_daemon("own", new_store(server.url)).start()
        self.send(daemon, 0)
        self.assertEqual(daemon.request("GET", "/readyz").status, 200)
        self.signal_all(server, signal.SIGSTOP)
        try:
            upload = self.pool.submit(daemon.upload, self.profiles[1])
            readiness = daemon.request("GET", "/readyz")
            self.assert_refused(upload.result(), 503, "unavailable")
        finally:
            self.signal_all(server, signal.SIGCONT)
        self.assert_refused(readiness, 503, "unavailable", "does not answer")
        wait_for(lambda: daemon.upload(self.profiles[1], "d1").status == 200, "an upload")
        self.assertEqual(self.merge(daemon)[0], 2)


class SlowServerTest(ClusterTest):
    def test_a_long_statement_is_waited_for(self):
        daemon = self.start()
        with self.gate("journal") as wait_for_stall:
            upload = self.pool.submit(self.send, daemon, 0)
            wait_for_stall()
            time.sleep(7)  # past two inquiries
        upload.result()


if __name__ == "__main__":
    unittest.main()
