"""The benchmark's fleet-month, on a tiny fleet: what it counts, and what it notices."""

import contextlib
import io
import tempfile
import unittest
from pathlib import Path

from bench import month
from bench.daemon import Programs
from bench.inputs import files_in, simulate
from bench.load import Upload, send
from bench.table import Table
from client.mock import BUILD


class Month(unittest.TestCase):
    def setUp(self):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.programs = Programs(BUILD, scratch)
        self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def test_it_counts_the_bytes_of_both_ways(self):
        table = Table(has_targets=True)
        month.compare(self.programs, month.Fleet(phones=2, days=2, methods=6000, packages=4), table)
        figure = {name: row.values[0] for name, row in table.rows.items()}

        snapshots = 2e3 * (figure["day 1: a snapshot"] + figure["day 2: a snapshot"])
        headers = 1e6 * figure["whole uploads: sent"] - snapshots
        self.assertTrue(4 * 100 < headers < 4 * 300, headers)
        self.assertEqual(figure["whole uploads: opened"], 4)
        self.assertGreater(figure["day 2: new methods and classes"], 0)
        self.assertLess(figure["day 2: an agent sends"], figure["day 1: an agent sends"])
        self.assertAlmostEqual(
            1e3 * figure["agents: sent"],
            2 * (figure["day 1: an agent sends"] + figure["day 2: an agent sends"]),
        )

    def test_it_notices_when_the_daemons_differ(self):
        fleet = simulate(self.programs, "--methods", 2000, "--devices", 2)
        first, second = files_in(fleet / "uploads")
        stack = self.enterContext(contextlib.ExitStack())
        comparison = month.Comparison(self.programs, fleet / "jars", stack)
        send(comparison.whole, [Upload(f"build=b&device={first.stem}", second.read_bytes())], 1)

        with self.assertRaisesRegex(RuntimeError, "different votes"):
            comparison.run_day([first])
        with self.assertRaisesRegex(RuntimeError, "merged results differ"):
            comparison.check_results()


if __name__ == "__main__":
    unittest.main()
