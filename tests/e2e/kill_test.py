"""Kills the daemon at random moments, and holds what survives to a daemon that is never killed.

FLEETPROF_KILL_ROUNDS sets the rounds, and FLEETPROF_SEED the choices but not the timing.
"""

import collections
import concurrent.futures
import http.client
import json
import os
import random
import re
import shutil
import time
import unittest
from dataclasses import dataclass

from e2e import database
from e2e.harness import DaemonTest, sqlite_only, tool, wait_for

ROUNDS = int(os.environ.get("FLEETPROF_KILL_ROUNDS", 6))
SEED = int(os.environ.get("FLEETPROF_SEED", 1))
LONGEST_ROUND = 0.4  # seconds
JOB = {"boot_image_merge": True, "force_merge": True, "inline_caches": True, "method_threshold": 40}
# Each actor has devices of its own, so that the order of each device's steps is known.
ACTORS = [("b", ["d0", "d1"]), ("b", ["d2", "d3"]), ("b", ["d4", "d5"]), ("passing", ["d6"])]


@dataclass
class Step:
    action: str
    build: str
    device: str = ""
    profile: bytes = b""

    def take(self, daemon):
        if self.action == "upload":
            answer = daemon.upload(self.profile, self.device, self.build, label=f"id={self.device}")
        elif self.action == "device removal":
            answer = daemon.request("DELETE", "/v1/devices", device=self.device)
        elif self.action == "build removal":
            answer = daemon.request("DELETE", "/v1/builds", build=self.build)
        else:
            answer = merge(daemon, self.build, job="racing")
        if answer.status != 200 and not (answer.status == 404 and "removal" in self.action):
            raise AssertionError(f"{self.action}: {answer.body}")
        return answer


def merge(daemon, build, **options):
    return daemon.request(
        "POST", "/v1/merges", json.dumps(JOB | options | {"build": build}).encode()
    )


def last_result(daemon, build, job):
    return daemon.request("GET", "/v1/result", build=build, job=job, boot_image_merge=1).json


def merged(daemon, build, **options):
    """The count of devices and the files' digests; None if there is nothing to merge."""
    answer = merge(daemon, build, job="probe", **options)
    if answer.status == 404 or answer.json["outcome"] == "skipped-empty":
        return None
    files = last_result(daemon, build, "probe")["files"]
    digests = {file["name"]: file["sha256"] for file in files if file["name"] != "report.json"}
    return answer.json["devices"], digests


def act(daemon, steps):
    """Returns the steps that were acknowledged, and the one that the kill cut off, if any."""
    acknowledged = []
    for step in steps:
        try:
            step.take(daemon)
        except ConnectionRefusedError:
            return acknowledged, None
        except (ConnectionError, http.client.HTTPException):
            return acknowledged, step
        acknowledged.append(step)


class KillTest(DaemonTest):
    def setUp(self):
        super().setUp()
        self.jars, uploads = self.simulate("--devices=24", "--packages=4", "--methods=6000")
        self.profiles = [path.read_bytes() for path in uploads]
        self.random = random.Random(SEED)
        self.counts = collections.Counter()

    def steps_of(self, build, devices, seed):
        choose = random.Random(seed)
        removal = "device removal" if build == "b" else "build removal"
        while True:
            action = "upload" if choose.random() < 0.85 else removal
            yield Step(action, build, choose.choice(devices), choose.choice(self.profiles))

    def work_until_killed(self):
        plans = [self.steps_of(*actor, self.random.random()) for actor in ACTORS]
        plans.append(iter(lambda: Step("merge", "b"), None))
        with concurrent.futures.ThreadPoolExecutor(len(plans)) as pool:
            runs = [pool.submit(act, self.daemon, steps) for steps in plans]
            time.sleep(self.random.uniform(0, LONGEST_ROUND))
            self.daemon.kill()
        return [run.result() for run in runs]

    def check_actor(self, actor, acknowledged, cut_off):
        """A step that was cut off must have happened wholly or not at all."""
        build, devices = actor

        def samples(daemon):
            return [merged(daemon, build, label=[f"id={device}"]) for device in devices]

        for step in acknowledged:
            step.take(self.clean)
        survived = samples(self.daemon)
        if survived != samples(self.clean):
            self.assertIsNotNone(cut_off, "an acknowledged step is lost")
            cut_off.take(self.clean)
            self.assertEqual(survived, samples(self.clean), f"after a {cut_off.action}")
            self.counts["cut off, but done"] += 1

    def check_publishing(self, acknowledged):
        """The last result is whole, and none that was acknowledged is missing."""
        [(stored,)] = database.execute(
            self.daemon,
            "SELECT count(*) FROM results JOIN jobs ON job = jobs.id AND name = 'racing'",
        )
        self.assertIn(stored - self.results, [len(acknowledged), len(acknowledged) + 1])
        self.results = stored
        self.assertEqual(self.names_in_result(), self.whole_result)

    def names_in_result(self):
        return [file["name"] for file in last_result(self.daemon, "b", "racing")["files"]]

    def play_round(self):
        outcomes = self.work_until_killed()
        # Whichever opens the database first recovers it.
        if self.random.random() < 0.5:
            tool("verify", self.daemon.place)
        self.daemon.start()
        tool("verify", self.daemon.place)
        self.check_publishing(outcomes[-1][0])
        for actor, outcome in zip(ACTORS, outcomes[:-1], strict=True):
            self.check_actor(actor, *outcome)
        for build in "b", "passing":
            self.assertEqual(merged(self.daemon, build), merged(self.clean, build))
        for acknowledged, cut_off in outcomes:
            self.counts.update(f"{step.action} acknowledged" for step in acknowledged)
            self.counts.update([f"{cut_off.action} cut off"] if cut_off else [])

    def test_a_kill_loses_nothing_and_leaves_no_half(self):
        self.clean = self.new_daemon("clean").start()
        for daemon in self.start(), self.clean:
            daemon.client("build", "add", "b", *self.jars)
            Step("upload", "b", "steady", self.profiles[0]).take(daemon)
        Step("merge", "b").take(self.daemon)
        self.results, self.whole_result = 1, self.names_in_result()
        while self.counts["rounds"] < ROUNDS or not self.counts["upload acknowledged"]:
            self.play_round()
            self.counts["rounds"] += 1
        print(dict(sorted(self.counts.items())))

    @sqlite_only
    @unittest.skipUnless(shutil.which("strace"), "needs strace")
    def test_the_acknowledgement_follows_the_sync(self):
        """A kill spares the page cache, so only the order of the calls speaks for a power cut."""
        trace = self.folder / "trace"
        strace = ["strace", "-D", "-f", "-y", "-s", "20000", "-o", trace]
        strace += ["-e", "trace=pwrite64,fsync,fdatasync,sendmsg,sendto,writev"]
        # LeakSanitizer cannot work under a tracer.
        self.daemon.start(under=strace, env={"LSAN_OPTIONS": "detect_leaks=0"})
        names = [f"traced-device-{number}" for number in range(3)]
        for name, profile in zip(names, self.profiles, strict=False):
            self.assertEqual(self.daemon.upload(profile, name).status, 200)
        self.daemon.stop()
        wait_for(lambda: "SIGTERM" in trace.read_text(), "the end of the trace")

        *before_answers, _ = trace.read_text().split("HTTP/1.1 200")
        log = rf"\(\d+<[^>]*/{database.LOG_NAME}>"
        for name, calls in zip(names, before_answers, strict=True):
            written = rf"(?m)^(\d+) +pwrite64{log}.*{name}"
            # The tracer splits a call's line when another thread's call falls within it.
            rest = r"(?: <unfinished[\s\S]*?^\1 +<\.\.\. \w+ resumed>)?"
            synced = rf"[\s\S]*^\1 +f(?:data)?sync{log}{rest}\) += 0"
            self.assertTrue(re.search(written + synced, calls), f"{name} was answered too soon")


if __name__ == "__main__":
    unittest.main()
