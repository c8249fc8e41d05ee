"""The move from SQLite to PostgreSQL."""

import unittest

from cluster.daemons import ClusterTest
from e2e import database
from e2e.harness import run, tool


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
