"""A small merge on a slow disk, alone and while many other streams' uploads are being folded."""

import json
import statistics
import time

from bench.daemon import PATIENCE, Daemon, Programs
from bench.load import Upload, send
from bench.past import CONNECTIONS, Build
from bench.table import Table

SYNC_MILLISECONDS = 20
TRIES = 3
MERGE = json.dumps({"build": "b", "package": "small", "force_merge": True}).encode()
# The daemon stays the child that was started, and only its syncs stop for the tracer.
SLOW_SYNCS = (
    *("strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--output=/dev/null"),
    *("--trace=fsync,fdatasync", f"--inject=fsync,fdatasync:delay_exit={SYNC_MILLISECONDS}ms"),
)


def journal_rows(daemon: Daemon) -> int:
    metrics = daemon.request("GET", "/metrics").decode().splitlines()
    return next(int(line.split()[1]) for line in metrics if line.startswith("fleetprof_journal_r"))


def wait_for_folding(daemon: Daemon) -> None:
    waiting = journal_rows(daemon)
    deadline = time.monotonic() + PATIENCE
    while journal_rows(daemon) == waiting:
        if time.monotonic() > deadline:
            raise RuntimeError("the daemon does not fold")
        time.sleep(0.005)


def time_merge(daemon: Daemon, each: Build, device: str, others: int) -> float:
    """The merge's own stream has an upload to fold too."""
    packages = [f"{device}.app{number}" for number in range(others)]
    queries = (f"build=b&device={device}-{n}&package={name}" for n, name in enumerate(packages))
    send(daemon, (Upload(query, each.app_profile) for query in queries), CONNECTIONS)
    if others:
        wait_for_folding(daemon)
    send(daemon, [Upload(f"build=b&device={device}&package=small", each.app_profile)], 1)
    with daemon.measure() as cost:
        daemon.request("POST", "/v1/merges", MERGE)
    daemon.settle()
    return cost.wall


def small_merge(programs: Programs, each: Build, table: Table) -> None:
    if programs.database != "sqlite":
        return  # the server syncs, and not the daemon
    with programs.daemon(under=SLOW_SYNCS) as daemon:
        alone = statistics.median(time_merge(daemon, each, f"alone{n}", 0) for n in range(TRIES))
        beside = max(time_merge(daemon, each, f"busy{n}", each.apps) for n in range(TRIES))
    table.add(f"a small merge, with syncs of {SYNC_MILLISECONDS} ms", 1e3 * alone, "ms")
    table.add(f"… beside {each.apps:,} streams' unfolded uploads", beside / alone, "× alone", 10, 2)
