"""Prints what a simulated mapping.txt costs the daemon, at two sizes."""

import tempfile
import time
from pathlib import Path

from e2e.harness import Daemon
from e2e.tiny_dex import dex, jar

MEGABYTES = 300, 600
METHODS_PER_CLASS = 6
RUNS_PER_METHOD = 3


def write_class(file, number):
    """As in an optimized app, most lines are line numbers and inlined calls."""
    file.write(f"com.example.feature{number % 99}.Screen{number} -> a{number}:\n")
    file.write('# {"id":"sourceFile","fileName":"Screen.kt"}\n    int count -> a\n')
    for method in range(METHODS_PER_CLASS):
        name = f"void update{method}(com.example.model.State{number},int)"
        for line in range(1, RUNS_PER_METHOD + 1):
            file.write(f"    {line}:{line}:int com.example.model.State.size():12:15 -> m{method}\n")
            file.write(f"    {line}:{line}:{name}:{line + 30} -> m{method}\n")
        file.write('      # {"id":"com.android.tools.r8.residualsignature","signature":"()V"}\n')


def cost(daemon, *words):
    """CPU seconds and peak megabytes of a new daemon for one command."""
    daemon.restart()
    clock = ~daemon.process.pid << 3 | 2  # as clock_getcpuclockid() makes it
    idle_seconds = time.clock_gettime(clock)
    daemon.client(*words)
    return f"{time.clock_gettime(clock) - idle_seconds:.1f} s | {daemon.peak_megabytes():.0f} MB"


def measure(folder, megabytes):
    mapping, apk = folder / "mapping.txt", folder / "base.apk"
    apk.write_bytes(jar(dex(["La0;->m0()V"])))
    with mapping.open("w") as file:
        classes = 0
        while file.tell() < megabytes * 10**6:
            write_class(file, classes)
            classes += 1
    daemon = Daemon(folder / "daemon")
    try:
        adding = cost(daemon, "build", "add", "b", "--package=p", "--mapping", mapping, apk)
        answer = daemon.upload(b"HLcom/example/**;->update0(**)V\n", package="p")
        assert answer.status == 200, answer.body
        merging = cost(daemon, "merge", "--build=b", "--package=p", "--force-merge")
    finally:
        daemon.stop()
    print(f"| {megabytes} MB | {classes * METHODS_PER_CLASS:,} | {adding} | {merging} |")


if __name__ == "__main__":
    print("| mapping | methods | `build add` | peak memory | merge | peak memory |")
    print("|--:|--:|--:|--:|--:|--:|")
    for size in MEGABYTES:
        with tempfile.TemporaryDirectory() as name:
            measure(Path(name), size)
