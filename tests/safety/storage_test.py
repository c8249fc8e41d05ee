"""What one device can store is bounded, and costs the others nothing."""

import unittest

from e2e import crafted, database
from e2e.harness import sqlite_only, tool, wait_for
from e2e.merging import bare_profile
from safety.fleets import FleetTest, made_up, set_aside


def hot(methods, key="a.jar:app", version="016"):
    return bare_profile(version, [(key, 1, methods, [])], method_ids=60000)


class StorageTest(FleetTest):
    def assert_too_large(self, answer, words):
        self.assert_refused(answer, 413, "too_large", words)

    def test_a_small_file_cannot_claim_a_fleets_room(self):
        daemon = self.start()
        keys = [b"a.jar:%d" % n for n in range(600)]
        answer = daemon.upload(crafted.profile(keys, 9, crafted.first_classes(65535)))
        self.assert_too_large(answer, "past the limit of")

    def test_a_device_has_one_limit_for_all_streams_of_a_build(self):
        daemon = self.start(limits={"device_items": 10000})
        self.send(hot(range(4000)))
        self.send(hot(range(3000), "base.apk", "015"), package="app")
        self.assert_too_large(daemon.upload(hot(range(4000, 6000))), "limits.device_items")
        self.assert_too_large(daemon.upload(hot([], "b.apk", "015"), package="x"), "for this build")
        self.assertEqual(self.send(hot(range(3999)))["changed_samples"], 0)
        self.send(hot(range(6000)), device="other")
        self.send(hot(range(6000)), build="next")
        self.assertEqual(self.boot(admit_outliers=True).report["files"][0]["methods"], 6000)
        tool("verify", daemon.place)

    def test_made_up_builds_use_up_a_devices_total_until_they_are_removed(self):
        daemon = self.start(limits={"device_total_items": 1000000})
        for n in range(4):
            self.send(b"", build=f"b{n}")
        self.assert_too_large(daemon.upload(b"", build="b4"), "limits.device_total_items")
        self.assertEqual(len(daemon.json("builds")["builds"]), 4)
        daemon.client("build", "remove", "b0")
        self.send(b"", build="b4")

    def test_a_build_that_stays_only_for_its_apps_counts_against_no_device(self):
        daemon = self.start()
        [apk], profiles = self.simulate("--app")
        self.register("--package=app", apk, build="old")
        for build in "old", "b":
            self.send(profiles[0], build=build, package="app")
        # As retention leaves it.
        database.execute(daemon, "UPDATE builds SET name = NULL WHERE name = 'old'")
        self.send(b"", build="other")
        daemon.client("build", "remove", "other")
        counts = "SELECT count(*), (SELECT count(*) FROM builds) FROM device_builds"
        wait_for(lambda: database.execute(daemon, counts) == [(1, 2)], "the purge")

    def test_package_names_alone_store_nothing(self):
        daemon = self.start()
        for package in made_up(20):
            self.send(hot([1]), package=package)
        self.assertEqual(database.execute(daemon, "SELECT count(*) FROM receipts"), [(1,)])

    def test_slot_numbers_serve_again(self):
        daemon = self.start()
        dex = self.dex["okhttp.jar"]
        for turn in range(3):
            self.send(dex.profile(made_up(5000, 5000 * turn), [1]), device="odd")
            self.send(dex.profile([f"kept{turn}"], [turn]), device="honest")
            daemon.client("device", "remove", "odd")
        self.send(dex.profile(made_up(5002), [9]), device="honest")
        numbers = database.execute(daemon, "SELECT count(*), max(number) FROM slots")
        self.assertEqual(numbers, [(5005, 5004)])
        tool("verify", daemon.place)

    def test_a_merge_reads_no_tally_that_takes_no_part(self):
        daemon = self.start()
        self.add_fleet()
        self.send(self.dex["okhttp.jar"].profile(["android"], [1], checksum=1), device="stray")
        self.send(self.dex["okhttp.jar"].profile(made_up(500), [1]), device="odd")
        expected = self.boot()
        # The newest slots are those two devices', and reading their samples would now fail.
        [(first,)] = database.execute(daemon, "SELECT max(number) - 500 FROM slots")
        for table, column in ("tallies", "counts"), ("samples", "items"):
            statement = f"UPDATE {table} SET {column} = ? WHERE id % 16777216 >= ?"
            database.execute(daemon, statement, b"\xff", first)
        self.assert_same_result(self.boot(), expected)

    def figures(self, daemon):
        return [(d["name"], d["votes"], d["clones"]) for d in daemon.json("devices")["devices"]]

    def test_the_first_releases_samples_are_measured_at_the_start(self):
        daemon = self.start()
        self.add_fleet()
        self.send(self.profiles[0], device="twin")
        for turn in range(2):
            self.send(self.dex["okhttp.jar"].profile(made_up(500), [turn]), device="odd")
        expected, figures = self.boot(), self.figures(daemon)
        totals = "SELECT * FROM device_builds ORDER BY device"
        daemon.stop()
        self.daemon = self.new_daemon("upgraded")
        database.copy_into_first_schema(daemon, self.daemon)
        self.start()
        self.assertEqual(self.figures(self.daemon), figures)
        self.assertEqual(database.execute(self.daemon, totals), database.execute(daemon, totals))
        self.assertEqual(set_aside(self.boot()), set_aside(expected))
        self.assertEqual(list(set_aside(expected)), ["odd"])
        tool("verify", self.daemon.place)

    @sqlite_only
    def test_the_first_releases_stale_names_are_erased_once(self):
        daemon = self.start()
        self.send(self.profiles[0], device="d")
        daemon.stop()
        self.daemon = self.new_daemon("upgraded")
        database.copy_into_first_schema(daemon, self.daemon)
        database.execute(self.daemon, "PRAGMA journal_mode = WAL")
        database.write_into_page(self.daemon, "jobs", 1000, b"com.example.moved")
        self.start()
        self.send(self.profiles[1], device="other")
        self.daemon.client("device", "remove", "other")
        wait_for(lambda: database.log_bytes(self.daemon) == 0, "the log to be emptied")
        self.assertNotIn(b"com.example.moved", database.raw_content(self.daemon))

    def test_a_rebuild_mends_the_sizes(self):
        daemon = self.start()
        self.send_all(self.profiles)
        figures = self.figures(daemon)
        daemon.stop()
        database.execute(daemon, "UPDATE members SET sizes = roster")
        self.assertIn("rosters differ", tool("verify", daemon.place, status=1).stderr)
        tool("verify", "--rebuild", daemon.place)
        self.start()
        self.assertEqual(self.figures(daemon), figures)
        tool("verify", daemon.place)

    def test_a_shared_token_does_not_learn_what_a_device_has(self):
        daemon = self.start()
        self.send(hot([1, 2], "a.jar:dating"), device="victim")

        def probe(token, package):
            with daemon.connect_tcp(token) as connection:
                body = hot([], f"a.jar:{package}")
                return connection.request(
                    "POST", "/v1/uploads", body, build="b", device="victim"
                ).json

        shared = daemon.token("fleet", "submit")
        self.assertEqual(probe(shared, "dating"), probe(shared, "chess"))
        own = daemon.token("own", "submit", device="victim")
        self.assertEqual([probe(own, p)["changed_samples"] for p in ("dating", "maps")], [0, 1])


if __name__ == "__main__":
    unittest.main()
