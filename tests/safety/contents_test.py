"""Results share their bytes, which go with the last result that has them."""

import hashlib
import json
import random
import unittest

from e2e import database
from e2e.harness import sqlite_only, tool, wait_for
from e2e.merging import MergeTest, bare_profile


class ContentsTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def fill(self, methods, **query):
        profile = bare_profile("015", [("base.apk", 1, range(methods), [])])
        self.send(profile, package="app", **query)

    def get(self, path, **query):
        answer = self.daemon.request("GET", path, **query)
        self.assertEqual(answer.status, 200, answer.body)
        return answer

    def stored(self):
        return {
            sha256 for (sha256,) in database.execute(self.daemon, "SELECT sha256 FROM contents")
        }

    def all_files(self):
        """Each result's, once they are seen to have their digests."""
        files = {}
        for result in self.get("/v1/results").json["results"]:
            for file in self.get("/v1/results/detail", id=result["id"]).json["files"]:
                body = self.get("/v1/result/file", id=result["id"], name=file["name"]).body
                self.assertEqual(hashlib.sha256(body).hexdigest(), file["sha256"])
                files[result["id"], file["name"]] = body
        return files

    def test_an_equal_result_adds_only_its_report(self):
        self.fill(200)
        self.app()
        before = self.stored()
        report = self.app().bytes("report.json")
        self.assertLessEqual(self.stored() - before, {hashlib.sha256(report).hexdigest()})
        self.assertEqual(len(before), len(self.all_files()) // 2 + 3)  # the snapshot has 3 parts

    def test_whatever_deletes_a_result_leaves_just_the_bytes_of_the_others(self):
        choose = random.Random(1)
        used = "SELECT sha256 FROM result_files JOIN results ON result = results.id"
        for _ in range(6):
            for _ in range(3):
                build, job = choose.choice("abc"), choose.choice("xy")
                self.fill(choose.choice([200, 300]), build=build, device=build)
                options = {"build": build, "job": job, "package": "app", "force_merge": True}
                held = {"min_devices": choose.choice([0, 2])}
                self.daemon.request("POST", "/v1/merges", json.dumps(options | held).encode())
            method, path, query = choose.choice(
                [
                    ("DELETE", "/v1/jobs", {"build": build, "job": job, "package": "app"}),
                    ("DELETE", "/v1/builds", {"build": build}),
                    ("DELETE", "/v1/devices", {"device": build}),
                ]
            )
            self.assertEqual(self.daemon.request(method, path, **query).status, 200)
            self.assertEqual(self.stored(), {row[0] for row in database.execute(self.daemon, used)})
        self.assertTrue(self.all_files())
        tool("verify", self.daemon.place)

    def test_a_rejected_result_and_an_expired_one_go_too(self):
        self.fill(200)
        self.app()
        first = self.stored()
        self.fill(300)
        self.app(min_devices=2, status=1)
        self.daemon.client("reject", "--build=b", "--package=app")
        self.assertEqual(self.stored(), first)

        [first_profile] = (v for (_, name), v in self.all_files().items() if name == "primary.prof")
        self.app()
        self.daemon.configure({"retention": {"results_per_job": 1}})
        self.daemon.restart()
        digest = hashlib.sha256(first_profile).hexdigest()
        wait_for(lambda: digest not in self.stored(), "the old result's bytes to go")
        self.assertEqual(len(self.stored()), len(first))

    @sqlite_only
    def test_a_removal_purges_slice_after_slice(self):
        self.fill(200)
        for number in range(3):
            database.execute(
                self.daemon, "INSERT INTO contents VALUES (?, 1 << 30, x'00')", str(number)
            )
            loose = "INSERT INTO result_files VALUES (NULL, NULL, 0, 'large', 1 << 30, ?, 0, 0)"
            database.execute(self.daemon, loose, str(number))
        self.daemon.client("build", "remove", "b")
        self.assertEqual(self.stored(), set())

    def test_an_equal_result_mends_damaged_bytes(self):
        self.fill(200)
        self.app()
        damage = (
            "UPDATE contents SET content = substr(content, 2)"
            " WHERE sha256 IN (SELECT sha256 FROM result_files WHERE name <> 'report.json')"
        )
        database.execute(self.daemon, damage)
        tool("verify", self.daemon.place, status=1)
        self.app()
        tool("verify", self.daemon.place)

    def test_the_first_releases_results_come_to_share_their_bytes(self):
        jars, profiles = self.simulate()
        self.register(*jars)
        for profile in profiles[0], profiles[0], profiles[1]:
            self.send(profile, device=profile.stem)
            method = self.boot().lines("boot-image-profile.txt")[-1].lstrip("HSP")

        def answers():
            why = [self.daemon.json("why", "--result", result, method) for result in (1, 2, 3)]
            devices = self.get("/v1/results/detail", id=3).json["device_names"]
            return why, devices, self.all_files(), self.stored()

        expected = answers()
        self.daemon.stop()
        old, self.daemon = self.daemon, self.new_daemon("upgraded")
        database.copy_into_first_schema(old, self.daemon)
        self.daemon.start()
        self.assertEqual(answers(), expected)
        tool("verify", self.daemon.place)


if __name__ == "__main__":
    unittest.main()
