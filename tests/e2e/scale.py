"""Prints what one simulated Mono profile or recording costs the daemon, at growing sizes."""

import random
import tempfile
import time
from pathlib import Path

from e2e import aot
from e2e import recordings as rec
from e2e.harness import Daemon

FACTORS = 1, 10  # the first is the size of a large real file
RUNS = 5


def mono(factor):
    def method(n):
        owner = aot.Type(f"Library{n % 50}", f"Company.Product.Views.Class{n // 4}")
        generic = aot.Type("mscorlib", "System.Collections.Generic.List`1", (owner,))
        return aot.Method(owner if n % 3 else generic, f"Run{n}", "void(System.EventArgs,int)", 2)

    return aot.profile(map(method, range(6000 * factor)))


def samples(count):
    """The number of methods grows with the file, which costs more than repeating a few would."""
    chance = random.Random(1)
    names = [f"com.example.views.Class{n // 8}.run{n}" for n in range(count)]
    return [rec.Sample(tuple(chance.choices(names, k=30)), time=n) for n in range(count)]


def maps(factor):
    """Each map splits an older one, and each sample follows a fork."""
    chance = random.Random(1)
    records = [rec.map_record(1, 0, 1 << 40, 0, "a.jar")]
    for pid in range(2, 5600 * factor):
        start = chance.randrange(1 << 28) << 12
        records += [rec.map_record(pid - 1, start, 4096, 0, "a.jar"), rec.fork_record(pid, pid - 1)]
        records += [rec.sample_record(rec.Sample((), pid=pid), [start])]
    return rec.perf_file(b"".join(records), rec.file_entry("a.jar", rec.DEX, {"a.B.c": 0}), "p")


FILES = [
    ("Mono profile", mono, "aprof"),
    ("protobuf report", lambda factor: rec.report(samples(3300 * factor), "p"), "simpleperf"),
    ("perf.data", lambda factor: rec.perf_data(samples(2700 * factor), "p"), "simpleperf"),
    ("perf.data of maps and forks", maps, "simpleperf"),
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
