"""What the tests of several daemons share. They run only under contrib/with-postgresql."""

import concurrent.futures
import contextlib
import os
import shutil
import signal
import unittest

from e2e import database
from e2e.harness import DATABASE, DaemonTest, wait_for

JOB = {"name": "job", "every": "1s", "build": "*", "boot_image_merge": True, "force_merge": True}
GATE = os.getpid()  # an advisory lock of this program's own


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

    def freeze(self, daemon):
        daemon.process.send_signal(signal.SIGSTOP)
        self.addCleanup(self.thaw, daemon)
        # Its threads run on, and could commit, until one of them takes the signal.
        os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)

    def thaw(self, daemon):
        if daemon.process:
            daemon.process.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def gate(self, table, rows="TRUE"):
        """Stalls each transaction that inserts such a row. Yields a wait for the first."""
        url = self.daemon.url
        with contextlib.closing(database.connect_to_server(url)) as holder:
            cursor = holder.cursor()
            cursor.execute(f"""
                CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN PERFORM pg_advisory_xact_lock({GATE}); RETURN NEW; END';
                CREATE TRIGGER gate BEFORE INSERT ON {table} FOR EACH ROW WHEN ({rows})
                EXECUTE FUNCTION wait();
                SELECT pg_advisory_lock({GATE})""")
            stalled = f"SELECT pid FROM pg_locks WHERE objid = {GATE} AND NOT granted"
            yield lambda: wait_for(lambda: database.execute(self.daemon, stalled), "a stall")
