"""Uploads, removals, folds and merges race on three daemons, which are killed now and then.

Each upload has a method of its own in each of several packages, so a profile shows which uploads it
holds. That must fit some order of the steps which keeps to the times at which each began and was
answered. Each merge's text must then be the model's, for the uploads that it holds.

FLEETPROF_SEED sets the choices, but not the timing.
"""

import collections
import http.client
import itertools
import json
import math
import os
import random
import time
import unittest
from dataclasses import dataclass, field

from cluster.daemons import ClusterTest
from e2e import database, model
from e2e.harness import tool
from e2e.merging import MergeTest, bare_profile

ROUNDS = 20 if os.environ.get("FLEETPROF_FULL") else 3
SEED = int(os.environ.get("FLEETPROF_SEED", 1))
ROUND_SECONDS = 0.7
SENDERS = 6
MAX_STEPS = 60  # of each in a round, or the uploads would run out of methods
DEVICES = [f"d{number}" for number in range(8)]
PACKAGES = 300  # in three shards
SHARED_METHODS = 20  # which many uploads have, so that the counts matter
MERGE = {"build": "b", "boot_image_merge": True, "force_merge": True, "admit_outliers": True}
TEXT = "boot-image-profile.txt"
OPTIONS = {"method_threshold": 30}
CHECKED_MERGES = 4  # for each round


@dataclass
class Step:
    action: str
    device: str = ""
    method: int = 0  # an upload's own
    shared: dict = field(default_factory=dict)  # its other method, by package
    began: float = 0
    answered: float = math.inf  # if it never was, it may take effect at any time, or never
    job: str = ""  # a merge's own

    def precedes(self, other):
        return self.answered < other.began


class HistoriesTest(ClusterTest, MergeTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, uploads = cls.simulate("--devices=1", "--methods=30000")
        groups = model.dump(uploads[0], *cls.jars)["groups"]
        cls.dex = next(g for g in groups if g["key"].startswith("framework.jar:"))
        cls.code = model.read_code(cls.jars)

    def profile_of(self, methods_by_package):
        checksum = int(self.dex["checksum"], 16)
        groups = [(f"framework.jar:{p}", checksum, m, []) for p, m in methods_by_package.items()]
        return bare_profile("016", groups, self.dex["method_ids"], self.dex["type_ids"])

    def setUp(self):
        super().setUp()
        self.history = []
        self.methods = itertools.count(SHARED_METHODS)
        self.counts = collections.Counter()
        every_method = self.file("all.prof", self.profile_of({"p": range(self.dex["method_ids"])}))
        [group] = model.dump(every_method, *self.jars)["groups"]
        self.names = [method["name"] for method in group["methods"]]

    def make_upload(self, choose, device):
        """One package is the device's own, so that its slot comes and goes."""
        packages = [f"p{n}" for n in choose.sample(range(PACKAGES), 12)] + [f"own.{device}"]
        shared = {package: choose.randrange(SHARED_METHODS) for package in packages}
        return Step("upload", device, next(self.methods), shared)

    def take(self, step, daemon):
        if step.action == "upload":
            body = self.profile_of({p: [other, step.method] for p, other in step.shared.items()})
            return daemon.upload(body, step.device, label=f"last={step.method % 2}")
        if step.action == "removal":
            return daemon.request("DELETE", "/v1/devices", device=step.device)
        step.job = f"job-{next(self.numbers)}"
        body = json.dumps(MERGE | OPTIONS | {"job": step.job}).encode()
        return daemon.request("POST", "/v1/merges", body)

    def record(self, step, daemon):
        step.began = time.monotonic()
        try:
            answer = self.take(step, daemon)
        except (ConnectionRefusedError, FileNotFoundError):
            return
        except (ConnectionError, http.client.HTTPException):
            self.counts[f"{step.action} cut off"] += 1
        else:
            step.answered = time.monotonic()
            self.assertIn(
                answer.status, [200, 404] if step.action == "removal" else [200], answer.body
            )
            self.counts[f"{step.action} answered"] += 1
        self.history.append(step)

    def act(self, daemons, seed, end):
        choose = random.Random(seed)
        for _ in range(MAX_STEPS):
            if time.monotonic() > end:
                break
            action = choose.choices(["upload", "removal", "merge"], [20, 3, 1])[0]
            device = choose.choice(DEVICES)
            step = self.make_upload(choose, device) if action == "upload" else Step(action, device)
            self.record(step, choose.choice(daemons))

    def play_round(self, daemons, choose):
        end = time.monotonic() + ROUND_SECONDS
        actors = [self.pool.submit(self.act, daemons, choose.random(), end) for _ in range(SENDERS)]
        time.sleep(choose.uniform(0.3, 0.9) * ROUND_SECONDS)
        victim = choose.choice(daemons)
        victim.kill()
        for actor in actors:
            actor.result()
        victim.start()

    def packages_by_method(self, profile):
        found = collections.defaultdict(set)
        for group in model.dump(self.file("read.prof", profile))["groups"]:
            for method in group["methods"]:
                if method["index"] >= SHARED_METHODS:
                    found[method["index"]].add(group["package"])
        return found

    def check_device(self, device, held, read):
        """`held` has the methods of the uploads that a read of the samples found."""
        steps = [step for step in self.history if step.device == device]
        removals = [step for step in steps if step.action == "removal"]
        uploads = [step for step in steps if step.action == "upload"]
        kept = [upload for upload in uploads if upload.method in held]
        for upload in kept:
            self.assertFalse(read.precedes(upload))
            for removal in removals:
                is_gone = upload.precedes(removal) and removal.precedes(read)
                self.assertFalse(is_gone, f"{device}: an upload has outlived a removal")
        for lost in uploads:
            if lost.method in held or not lost.precedes(read):
                continue
            # A removal may have come after it, and yet before the read and all that is kept.
            self.assertTrue(
                any(
                    not removal.precedes(lost)
                    and not any(later.precedes(removal) for later in [*kept, read])
                    for removal in removals
                )
                and not any(upload.precedes(lost) for upload in kept),
                f"{device}: an acknowledged upload is lost",
            )
        return kept

    def ballots_of(self, uploads):
        ballots = collections.defaultdict(set)
        for upload in uploads:
            for package, other in upload.shared.items():
                names = self.names[other], self.names[upload.method]
                ballots[upload.device, package] |= {*itertools.product(["method", "H"], names)}
        return ballots

    def check_merge(self, merge):
        [result] = self.daemon.request("GET", "/v1/results", job=merge.job).json["results"]

        def read(name):
            return self.daemon.request("GET", "/v1/result/file", id=result["id"], name=name).body

        held = self.packages_by_method(read("boot.prof"))
        devices = "steady", *DEVICES
        kept = [upload for device in devices for upload in self.check_device(device, held, merge)]
        self.assertEqual(held, {upload.method: set(upload.shared) for upload in kept}, "a half")
        expected = model.boot_files(self.ballots_of(kept), self.code, OPTIONS)[TEXT]
        self.assertEqual(read(TEXT).decode().splitlines(), expected)
        self.counts["merges checked"] += 1

    def test_each_history_has_an_order_that_explains_it(self):
        daemons = [self.start(), *(self.new_daemon(n, self.daemon.url).start() for n in "bc")]
        self.register(*self.jars)
        choose = random.Random(SEED)
        self.record(self.make_upload(choose, "steady"), self.daemon)  # so that no job is erased
        while self.counts["rounds"] < ROUNDS or not self.counts["removal answered"]:
            start = len(self.history)
            self.play_round(daemons, choose)
            self.record(Step("merge"), choose.choice(daemons))
            merges = [s for s in self.history[start:] if s.job and s.answered < math.inf]
            for merge in merges[-CHECKED_MERGES:]:
                self.check_merge(merge)
            tool("verify", self.daemon.url)
            self.counts["rounds"] += 1

        for device in DEVICES:
            self.record(Step("removal", device), choose.choice(daemons))
        slots = database.execute(self.daemon, "SELECT count(*) FROM slots")
        self.assertEqual(slots, [(len(self.history[0].shared),)], "a key has outlived its samples")
        print(dict(sorted(self.counts.items())))


if __name__ == "__main__":
    unittest.main()
