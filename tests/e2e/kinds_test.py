"""Mono and simpleperf streams live and die as ART's do."""

import tempfile
import unittest
from pathlib import Path

from e2e import aot, database
from e2e.harness import DaemonTest, tool, wait_for
from e2e.recordings import Sample, report


def uploads(number):
    """What device `number` sends: some of what all send, and some of its own."""
    samples = [Sample(("a.All.run",), 10**number), Sample((f"a.Only{number}.run", "a.All.run"))]
    return aot.profile(aot.numbered([100]) + aot.numbered([0], f"Only{number}")), report(
        samples, "p"
    )


class Kinds(DaemonTest):
    def setUp(self):
        super().setUp()
        self.send(self.start(), range(2))
        # So that some votes are in the tallies, and some still in the journal.
        self.merge(self.daemon)
        self.send(self.daemon, range(4))

    def send(self, daemon, numbers):
        for n in numbers:
            for body in uploads(n):
                answer = daemon.upload(body, f"d{n}", package="p", label=f"odd={n % 2}")
                self.assertEqual(answer.status, 200, answer.body)

    def merge(self, daemon, *options):
        out = Path(tempfile.mkdtemp(dir=self.folder))
        for kind in "aprof", "simpleperf":
            words = "merge", "--build=b", "--package=p", "--force-merge", "--out", out
            daemon.client(*words, f"--format={kind}", *options)
        files = "profile.aotprofile", "aot-methods.txt", "weights.txt"
        return [(out / name).read_bytes() for name in files]

    def assert_holds(self, numbers, *options, daemon=None):
        """The files are those of a daemon that has only ever seen these devices."""
        daemon = daemon or self.daemon
        clean = self.new_daemon(f"clean{len(list(self.folder.iterdir()))}").start()
        self.send(clean, numbers)
        self.assertEqual(self.merge(daemon, *options), self.merge(clean))
        heaviest = daemon.json("top", "--build=b", *options, "--match=All")["methods"]
        self.assertEqual([m["weight"] for m in heaviest], [sum(10**n for n in numbers)])

    def test_whoever_asks_for_another_kind_learns_the_option(self):
        mono, recording = uploads(0)
        self.daemon.upload(mono, build="m", package="p")
        self.daemon.upload(recording, build="s")
        for which, advice in [
            (["--build=m", "--package=p"], "mono samples, give --format aprof."),
            (["--build=m"], "give --format aprof, and name the app with --package."),
            (["--build=m", "--format=aprof"], "mono samples, name the app with --package."),
            (["--build=s", "--package=p"], "simpleperf samples, give --format simpleperf."),
        ]:
            with self.subTest(which):
                self.assertIn(advice, self.daemon.json("merge", *which, status=None)["reason"])
                fetch = self.daemon.client("fetch", *which, "--out", self.folder, status=1)
                self.assertIn(advice, fetch.stderr)
        asked = self.daemon.client("search", "--build=s", "run", status=1)
        self.assertIn("give --format simpleperf", asked.stderr)
        other_app = self.daemon.json("merge", "--build=m", "--package=q", status=None)
        self.assertNotIn("aprof", other_app["error"]["message"])

    def test_labels_choose_devices(self):
        self.assert_holds([1, 3], "--label=odd=1")

    def test_a_removed_device_is_out_and_may_return(self):
        for device in "d0", "d3":
            self.daemon.client("device", "remove", device)
        self.assert_holds([1, 2])
        self.send(self.daemon, [0])
        self.assert_holds([0, 1, 2])
        tool("verify", self.daemon.place)

    def test_retention_removes_silent_devices_and_idle_builds(self):
        database.age(self.daemon, "devices", 31, "name < 'd2'")
        self.daemon.configure({"retention": {"silent_devices": "30d", "idle_builds": "30d"}})
        self.daemon.restart()
        self.daemon.wait_for_log("removed 2 silent devices")
        self.assert_holds([2, 3])
        database.age(self.daemon, "builds", 31)
        self.daemon.restart()
        left = "SELECT 1 FROM samples UNION SELECT 1 FROM tallies UNION SELECT 1 FROM results"
        wait_for(lambda: not database.execute(self.daemon, left), "the build to go")

    def test_a_kill_loses_nothing_and_repeats_add_nothing(self):
        self.daemon.kill()
        self.assert_holds(range(4), daemon=self.daemon.start())
        self.send(self.daemon, range(4))
        self.assert_holds(range(4))

    def test_a_backup_restores(self):
        tool("backup", self.daemon.place, "-o", self.folder / "backup")
        restored = self.new_daemon("restored")
        tool("restore", self.folder / "backup", restored.place)
        tool("verify", restored.place)
        self.assert_holds(range(4), daemon=restored.start())

    def test_verify_finds_and_mends_wrong_tallies(self):
        self.merge(self.daemon)
        self.daemon.stop()
        database.execute(self.daemon, "UPDATE tallies SET counts = substr(counts, 1, 9)")
        found = tool("verify", self.daemon.place, status=1).stderr
        for kind in "mono", "simpleperf":
            self.assertRegex(found, f"{kind}.*tallies differ")
        tool("verify", "--rebuild", self.daemon.place)
        self.assert_holds(range(4), daemon=self.daemon.start())

    def test_a_token_for_one_device_sends_only_for_it(self):
        token = self.daemon.token("t", "submit", device="d0")
        for body in uploads(5):
            for device, status in ("d0", 200), ("d1", 403):
                query = {"build": "b", "device": device, "package": "p"}
                answer = self.daemon.request_as(token, "POST", "/v1/uploads", body, **query)
                self.assertEqual(answer.status, status)


if __name__ == "__main__":
    unittest.main()
