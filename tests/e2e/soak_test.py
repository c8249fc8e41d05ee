"""Uploads, jobs, removals and slow peers at once. Memory, descriptors and storage must stay flat.

FLEETPROF_SOAK_SECONDS sets the length. Work comes at a fixed pace and old data is removed, so the
daemon's load is steady after the first third. The last third is then compared with the second.
"""

import collections
import concurrent.futures
import contextlib
import itertools
import os
import random
import statistics
import threading
import time
import unittest
from pathlib import Path

from e2e import database
from e2e.harness import DaemonTest, tool

SECONDS = int(os.environ.get("FLEETPROF_SOAK_SECONDS", 9))
PERIOD = min(60, max(1, SECONDS // 6))  # between removals by hand; also how long data is kept
# A short run ends while the caches and the log are still filling.
SLACK_MB = 2 if SECONDS >= 600 else 48
LONGEST_LOG_MB = 100
JOB = {"boot_image_merge": True, "force_merge": True}


class SoakTest(DaemonTest):
    def setUp(self):
        super().setUp()
        self.jars, uploads = self.simulate("--devices=40", "--packages=8", "--methods=20000")
        self.profiles = [path.read_bytes() for path in uploads]
        self.start(
            jobs=[JOB | {"name": "scheduled", "build": "*", "every": "2s"}],
            retention={"silent_devices": f"{PERIOD}s", "results_per_job": 3},
            limits={"idle_timeout": "5s"},
        )
        self.token = self.daemon.token("fleet", "admin")
        self.daemon.client("build", "add", "b", *self.jars)
        self.merge_and_fetch()
        self.device_numbers = itertools.count()
        self.slow_peers = collections.deque()
        self.samples = collections.defaultdict(list)
        self.ending = threading.Event()

    def call(self, *words, expected=(200,), **query):
        with self.daemon.connect_tcp(self.token) as connection:
            answer = connection.request(*words, **query)
        self.assertIn(answer.status, expected, answer.body)
        return answer

    def upload(self):
        """Each device sends three profiles; then it falls silent, and retention removes it."""
        device = f"d{next(self.device_numbers) // 3}"
        self.call("POST", "/v1/uploads", random.choice(self.profiles), build="b", device=device)

    def upload_damaged(self):
        cut = random.choice(self.profiles)[:-9]
        self.call("POST", "/v1/uploads", cut, expected=[400], build="b", device="broken")

    def merge_and_fetch(self):
        self.daemon.upload(self.profiles[0], "steady")
        options = "--boot-image-merge", "--force-merge", "--out", self.folder / "out"
        self.daemon.client("merge", "--build=b", *options)

    def monitor(self):
        self.call("GET", "/metrics")
        self.samples["devices"].append(self.call("GET", "/v1/status").json["devices"])

    def add_and_remove(self):
        self.daemon.client("build", "add", "passing", *self.jars)
        for number, profile in enumerate(self.profiles[:5]):
            self.call("POST", "/v1/uploads", profile, build="passing", device=f"p{number}")
        self.call("POST", "/v1/uploads", self.profiles[0], build="b", device="leaving")
        # On a very slow machine, retention comes first.
        self.call("DELETE", "/v1/devices", expected=[200, 404], device="leaving")
        self.call("DELETE", "/v1/builds", build="passing")

    def be_slow(self):
        """One more peer stalls. The older ones send a byte, until they or the daemon give up."""
        peer = self.daemon.connect_tcp(self.token)
        stall = random.choice(["silence", "head", "body", "unread"])
        if stall == "head":
            peer.send(b"POST /v1/uploads HTTP/1.1\r\nX-Slow: ")
        elif stall == "body":
            peer.begin("POST", "/v1/uploads", {"Content-Length": 1 << 20}, build="b", device="slow")
        elif stall == "unread":
            peer.begin("GET", "/metrics")
        self.slow_peers.append((peer, stall))
        for older, stall in self.slow_peers:
            if stall in ("head", "body"):
                with contextlib.suppress(ConnectionError):
                    older.send(b"x")
        if len(self.slow_peers) > (40 if SECONDS >= 60 else 8):
            self.slow_peers.popleft()[0].socket.close()

    def measure(self):
        descriptors = Path(f"/proc/{self.daemon.process.pid}/fd")
        self.samples["memory MB"].append(self.daemon.megabytes("VmRSS"))
        self.samples["descriptors"].append(len(os.listdir(descriptors)))
        self.samples["log MB"].append(database.log_bytes(self.daemon) / 2**20)
        self.samples["database MB"].append(database.file_bytes(self.daemon) / 2**20)

    def repeat(self, work, period):
        """Returns how often it did the work. A pause after each would tie the load to the speed."""
        began = time.monotonic()
        try:
            for count in itertools.count(1):
                work()
                if self.ending.wait(period - (time.monotonic() - began) % period):
                    return count
        finally:
            self.ending.set()

    def soak(self):
        paces = [(self.upload, 0.2)] * 3 + [
            (self.upload_damaged, 1),
            (self.merge_and_fetch, 3),
            (self.monitor, 1),
            (self.add_and_remove, PERIOD),
            (self.be_slow, 0.2),
            (self.measure, 0.2),
        ]
        done = collections.Counter()
        with concurrent.futures.ThreadPoolExecutor(len(paces)) as pool:
            runs = [(work.__name__, pool.submit(self.repeat, work, pace)) for work, pace in paces]
            try:
                self.ending.wait(SECONDS)
            finally:
                self.ending.set()
        for peer, _ in self.slow_peers:
            peer.socket.close()
        for name, run in runs:
            done[name] += run.result()
        return done

    def medians(self, name):
        values = self.samples[name]
        third = len(values) // 3
        early, late = statistics.median(values[third:-third]), statistics.median(values[-third:])
        print(f"{name}: median {early:.1f}, then {late:.1f}; peak {max(values):.1f}")
        return early, late

    def assert_flat(self, name, slack):
        early, late = self.medians(name)
        with self.subTest(name):
            self.assertLessEqual(late, early * 1.05 + slack)

    def test_nothing_grows(self):
        began = time.monotonic()
        done = self.soak()
        print(f"{time.monotonic() - began:.0f} s:", dict(done))
        print("scheduled runs:", self.daemon.log.count("job scheduled, build b: published"))
        self.medians("devices")  # if these differ, so did the load
        # A sanitizer holds freed memory back, and finds leaks itself.
        if not self.daemon.is_sanitized():
            self.assert_flat("memory MB", SLACK_MB)
        self.assert_flat("descriptors", 12)
        self.assert_flat("log MB", SLACK_MB)
        self.assert_flat("database MB", SLACK_MB)
        self.assertLess(max(self.samples["log MB"]), LONGEST_LOG_MB)
        self.assertNotIn("upkeep:", self.daemon.log)
        tool("verify", self.daemon.place)


if __name__ == "__main__":
    unittest.main()
