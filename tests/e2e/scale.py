"""Prints what one simulated Mono profile or recording costs the daemon, at growing sizes."""

import tempfile
import time
from pathlib import Path

from e2e.harness import Daemon
from e2e.large_files import MAKERS

FACTORS = 1, 10  # the first is the size of a large real file
RUNS = 5
FILES = [
    ("Mono profile", MAKERS["mono"], "aprof"),
    ("protobuf report", MAKERS["report"], "simpleperf"),
    ("perf.data", MAKERS["perf-data"], "simpleperf"),
    ("perf.data of maps and forks", MAKERS["maps"], "simpleperf"),
]


def cost(body, form):
    """CPU milliseconds and added megabytes, of an upload and a merge in a new daemon."""
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder)).start()
        try:
            clock = ~daemon.process.pid << 3 | 2  # as clock_getcpuclockid() makes it
            idle_seconds, idle_megabytes = time.clock_gettime(clock), daemon.peak_megabytes()
            answer = daemon.upload(body, package="p")
            assert answer.status == 200, answer.body
            daemon.client("merge", "--build=b", "--package=p", f"--format={form}", "--force-merge")
            seconds = time.clock_gettime(clock) - idle_seconds
            return 1000 * seconds, daemon.peak_megabytes() - idle_megabytes
        finally:
            daemon.stop()


if __name__ == "__main__":
    print("| file | size | CPU time | added memory |\n|---|--:|--:|--:|")
    for name, make, form in FILES:
        for body in map(make, FACTORS):
            milliseconds, megabytes = min(cost(body, form) for _ in range(RUNS))
            size = len(body) / 1e6
            print(f"| {name} | {size:.2f} MB | {milliseconds:.0f} ms | {megabytes:.0f} MB |")
