"""Samples, tallies, the journal and snapshots in ART's old encoding serve beside new ones."""

import unittest

from e2e import database
from e2e.harness import SOURCE, tool
from safety.fleets import FleetTest

METHODS = [1, 2, 3]
# As the first release stored those, all hot.
OLD_SAMPLE = bytes.fromhex("00 03 03 02 00 00 2a00000000000000 00 00 00")


def sized(blob):
    return bytes([len(blob)]) + blob


class EncodingTest(FleetTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.register(*self.jars)
        for device in "one", "two":
            self.report(device, METHODS)
        self.expected = self.boot()
        self.daemon.stop()
        [(self.sample,)] = self.blobs("SELECT DISTINCT items FROM samples")
        [(self.tally,)] = self.blobs("SELECT counts FROM tallies")
        self.old_tally = OLD_SAMPLE + self.tally.removeprefix(self.sample)

    def blobs(self, query):
        return [tuple(map(bytes, row)) for row in database.execute(self.daemon, query)]

    def report(self, device, methods):
        return self.send(self.dex["okhttp.jar"].profile(["android"], methods), device=device)

    def age_samples_and_tallies(self):
        database.execute(self.daemon, "UPDATE samples SET items = ?", OLD_SAMPLE)
        database.execute(self.daemon, "UPDATE tallies SET counts = ?", self.old_tally)

    def clones(self):
        return {d["name"]: d["clones"] for d in self.daemon.json("devices")["devices"]}

    def test_the_first_releases_blobs_give_the_same_answers(self):
        self.start()
        method = self.expected.lines("boot-image-profile.txt")[-1].lstrip("HSP")
        questions = ("why", "--result=1", method), ("what-if", "--result=1")
        answers = [self.daemon.json(*question) for question in questions]
        self.daemon.stop()
        newer, self.daemon = self.daemon, self.new_daemon("upgraded")
        database.copy_into_first_schema(newer, self.daemon)
        self.age_samples_and_tallies()
        [(counts,)] = self.blobs("SELECT census FROM result_figures")
        self.assertIn(sized(self.tally), counts)
        counts = counts.replace(sized(self.tally), sized(self.old_tally))
        database.execute(self.daemon, "UPDATE result_figures SET census = ?", counts)

        self.start()
        tool("verify", self.daemon.place)
        self.assertEqual([self.daemon.json(*question) for question in questions], answers)
        self.assert_same_result(self.boot(), self.expected)
        self.assertEqual(self.report("one", METHODS[:2])["changed_samples"], 0)
        self.report("three", METHODS)
        self.assertEqual(self.clones(), {"one": 2, "two": 2, "three": 2})
        self.daemon.client("device", "remove", "two")
        self.assert_same_result(self.boot(), self.expected)
        for device in "one", "three":
            self.assertEqual(self.report(device, [4])["changed_samples"], 1)
        self.assertEqual(self.clones(), {"one": 1, "three": 1})
        tool("verify", self.daemon.place)

    def test_an_old_journal_is_folded_into_new_bytes(self):
        self.age_samples_and_tallies()
        database.execute(self.daemon, "DELETE FROM tallies")
        entries = 2 * (b"\x00\x02" + sized(OLD_SAMPLE))  # slot 0 has one more sample
        insert = (
            "INSERT INTO journal (stream, shard, size, entries) SELECT id, 0, ?, ? FROM streams"
        )
        database.execute(self.daemon, insert, len(entries), entries)
        tool("verify", self.daemon.place)
        self.start()
        self.assert_same_result(self.boot(), self.expected)
        self.assertEqual(self.blobs("SELECT counts FROM tallies"), [(self.tally,)])

    def test_the_migration_has_digests_made_anew_and_keeps_the_agents_marks(self):
        totals = "SELECT * FROM device_builds ORDER BY device"
        database.execute(self.daemon, "UPDATE device_builds SET mark = 'kept-1'")
        expected = database.execute(self.daemon, totals)
        self.age_samples_and_tallies()
        database.execute(self.daemon, "UPDATE device_builds SET digest = 7")
        [migration] = (SOURCE / "schema").glob("*-encoding.sql")
        for statement in migration.read_text().split(";\n")[:-1]:
            database.execute(self.daemon, statement)
        self.start()
        self.assertEqual(database.execute(self.daemon, totals), expected)


class LargeUploadTest(FleetTest):
    """A member's large profile is united as it is read, and a small one once it is encoded."""

    def test_both_ways_store_the_same_samples(self):
        daemon = self.start()
        dex = self.dex["framework.jar"]
        first, second = dex.profile(["a", "b"], [1, 2], [3]), dex.profile(["b", "c"], [2, 5], [4])
        # Bytes after a profile's last section mean nothing.
        for device, padding in ("small", b""), ("large", bytes(128 << 10)):
            self.send(first, device=device)
            self.assertEqual(self.send(second + padding, device=device)["changed_samples"], 2)
            self.assertEqual(self.send(first + padding, device=device)["changed_samples"], 0)
            damaged = dex.profile(["b"], [7], [dex.type_ids]) + padding
            self.assert_refused(daemon.upload(damaged, device), 400, "bad_file", "out of range")
        self.assertEqual([d["clones"] for d in daemon.json("devices")["devices"]], [1, 1])
        tool("verify", daemon.place)


if __name__ == "__main__":
    unittest.main()
