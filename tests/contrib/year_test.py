"""The benchmark's year, with a tiny past: that it stores what the manual says."""

import contextlib
import io
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from bench import year
from bench.daemon import Programs
from bench.past import Past, simulate_build
from bench.table import Table
from client.mock import BUILD


class Year(unittest.TestCase):
    def test_each_stream_has_a_job_and_the_first_build_has_results(self):
        programs = Programs(BUILD, Path(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        daemon = self.enterContext(programs.daemon())
        past = Past(daemon, simulate_build(programs, apps=3))
        with mock.patch.object(daemon, "settle"):  # which would wait for seconds
            past.fill(builds=2)

        status = daemon.client("status")
        self.assertEqual([len(build["streams"]) for build in status["builds"]], [4, 4])
        self.assertEqual((len(status["jobs"]), status["problems"]), (8, []))
        self.assertEqual(daemon.client("results", "--build", past.builds[0])["total"], 4)
        table = Table(has_targets=True)
        year.add_answer(past, "/v1/attention", table)
        self.assertEqual(table.rows["2 builds: /v1/attention, its size"].values, [0.013])


if __name__ == "__main__":
    unittest.main()
