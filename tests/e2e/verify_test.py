"""Damages a database in each way that `fleetprof-tool verify` knows, and some that it does not."""

import shutil
import tempfile
import unittest
from pathlib import Path

from e2e import database
from e2e.harness import DATABASE, Daemon, DaemonTest, sqlite_only, tool

FIRST_SAMPLE = "id = (SELECT min(id) FROM samples)"
FIRST_TALLY = "id = (SELECT min(id) FROM tallies)"
MENDABLE = [
    (f"DELETE FROM tallies WHERE {FIRST_TALLY}", "tallies differ"),
    (f"UPDATE tallies SET samples = samples + 1 WHERE {FIRST_TALLY}", "tallies differ"),
    ("UPDATE tallies SET counts = (SELECT max(counts) FROM tallies)", "tallies differ"),
    (f"UPDATE tallies SET counts = substr(counts, 1, 9) WHERE {FIRST_TALLY}", "tallies differ"),
    (
        "INSERT INTO journal SELECT 1, id, 0, 2, NULL, x'ffff', 0 FROM streams",
        "the journal is damaged",
    ),
    ("UPDATE members SET roster = substr(roster, 1, 2)", "rosters differ from their samples (3)"),
    ("UPDATE stream_counts SET devices = 7", "it counts 7 devices, but has 3"),
    ("INSERT INTO samples SELECT 99 << 24, min(items) FROM samples", "belong to no device"),
    ("INSERT INTO tallies VALUES (99 << 24, 1, 1, x'00')", "belong to no device or stream"),
    ("INSERT INTO contents VALUES ('stray', 1, x'00')", "files belong to no result (1)"),
]
COUNTS = "sha256 = (SELECT sha256 FROM result_files WHERE name = 'counts')"
LASTING = [
    (f"UPDATE samples SET items = x'ff' WHERE {FIRST_SAMPLE}", "boot profiles: device d0: "),
    ("DELETE FROM slots WHERE number = 0", "device d0: a sample has no key"),
    ("UPDATE streams SET kind = 'other'", "other"),
    ("UPDATE dex_entries SET deflated = substr(deflated, 1, 500)", "a dex file of the registered"),
    ("UPDATE dex_entries SET size = -1", "size is damaged"),
    ("UPDATE contents SET content = zeroblob(size)", "boot.prof: it differs from its SHA-256"),
    (
        f"UPDATE contents SET content = zeroblob(size) WHERE {COUNTS}",
        "result 1, counts: it differs",
    ),
    ("DELETE FROM result_files WHERE name = 'voters'", "a part of its snapshot is gone"),
    ("UPDATE contents SET size = 1 << 50", "size is damaged"),
    ("DELETE FROM result_files", "job manual, result 1: its files are gone"),
    ("UPDATE files SET content = x'00'", "the stored file deny: it differs"),
]
if not DATABASE:  # PostgreSQL would not let it happen
    LASTING.append(("DELETE FROM devices", " refers to one that is gone"))


def merge(daemon, out):
    daemon.client("merge", "--build=b", "--boot-image-merge", "--force-merge", "--out", out)
    return {path.name: path.read_bytes() for path in out.iterdir() if path.name != "report.json"}


class VerifyTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        jars, uploads = cls.simulate()
        cls.sound = Daemon(Path(cls.enterClassContext(tempfile.TemporaryDirectory())), None).start()
        cls.addClassCleanup(cls.sound.stop)
        cls.sound.client("build", "add", "b", *jars)
        for number, path in enumerate(uploads):
            cls.sound.upload(path.read_bytes(), f"d{number}")
        cls.sound.request("PUT", "/v1/files", b"a.B\n", name="deny")
        cls.result = merge(cls.sound, cls.sound.folder / "out")
        cls.sound.stop()

    def copy(self, damage="SELECT 1"):
        """The damage is in SQLite's words, so PostgreSQL gets it through a restore."""
        self.daemon = copy = self.new_daemon("copy", None)
        shutil.rmtree(copy.data, ignore_errors=True)
        shutil.copytree(self.sound.data, copy.data)
        database.execute(copy, damage)
        if DATABASE:
            self.daemon = self.new_daemon("restored")
            tool("restore", database.file_of(copy), self.daemon.place)

    def verify(self, *options, status=0):
        done = tool("verify", *options, self.daemon.place, status=status)
        return done.stdout + done.stderr

    @sqlite_only
    def test_a_sound_database_passes_and_is_left_alone(self):
        self.copy()
        before = database.file_of(self.daemon).read_bytes()
        [(samples,)] = database.execute(self.daemon, "SELECT count(*) FROM samples")
        self.assertIn(f"streams 1, samples {samples},", self.verify())
        self.assertIn("is sound", self.verify("--data-dir"))
        self.assertNotIn("Mended", self.verify("--rebuild"))
        self.assertEqual(database.file_of(self.daemon).read_bytes(), before)

    def test_a_rebuild_mends_what_comes_from_the_samples(self):
        for damage, words in MENDABLE:
            with self.subTest(damage):
                self.copy(damage)
                self.assertIn(words, self.verify(status=1))
                self.assertIn("Mended", self.verify("--rebuild"))
                self.verify()
                self.assertEqual(merge(self.start(), self.folder / "out"), self.result)
                self.daemon.stop()

    def test_other_damage_is_named_and_stays(self):
        for damage, words in LASTING:
            with self.subTest(damage):
                self.copy(damage)
                self.assertIn(words, self.verify("--rebuild", status=1))
                self.assertIn(words, self.verify(status=1))

    def test_a_merge_names_damage_that_its_writers_could_not_bear(self):
        for damage, words in [
            ("UPDATE members SET version = 0", "version, 0, is unknown"),
            ("UPDATE members SET version = 99", "version, 99, is unknown"),
            ("UPDATE slots SET method_ids = 1 << 32", "the stored method count of"),
        ]:
            with self.subTest(damage):
                self.copy(damage)
                done = self.start().client("merge", "--build=b", "--boot-image-merge", status=1)
                self.assertIn(words, done.stderr)
                self.daemon.stop()

    def test_a_damaged_sample_goes_with_its_device(self):
        self.copy(LASTING[0][0])
        answer = self.start().request("DELETE", "/v1/devices", device="d0")
        self.assert_refused(answer, 500, "corrupt", '"d0" is removed, but')
        self.daemon.stop()
        self.verify("--rebuild")
        self.assertEqual(
            self.start().json("merge", "--build=b", "--boot-image-merge")["devices"], 2
        )

    @sqlite_only
    def test_damaged_pages_are_found_and_never_written_to(self):
        self.copy()
        database.damage_page(self.daemon, "samples")
        before = database.file_of(self.daemon).read_bytes()
        self.assertRegex(self.verify("--rebuild", status=1), "damaged|malformed")
        self.assertEqual(database.file_of(self.daemon).read_bytes(), before)

    @sqlite_only
    def test_only_a_rebuild_needs_the_daemon_stopped(self):
        self.copy()
        self.start()
        self.verify()
        self.assertIn("needs the daemon stopped", self.verify("--rebuild", status=1))

    def test_a_misspelt_folder_is_not_created(self):
        missing = self.folder / "missing"
        for words in ["verify"], ["verify", "--rebuild"], ["backup", "-o", self.folder / "copy"]:
            self.assertIn("No such file", tool(*words, missing, status=1).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["daemon"])

    def test_wrong_usage(self):
        wrong = "verify", "verify a b", "verify --data-dir a b", "backup a", "restore a"
        for words in *wrong, "restore --data-dir a", "restore --rebuild a b":
            tool(*words.split(), status=2, cwd=self.folder)


if __name__ == "__main__":
    unittest.main()
