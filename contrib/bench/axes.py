"""Makes each axis ten times its usual size, and compares the cost for each unit of work."""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.daemon import Daemon, Programs
from bench.figures import BOOT_JOB, cost_of, fleet, ingest
from bench.inputs import read_all, simulate
from bench.load import Upload, send
from bench.table import Table


@dataclass
class Trial:
    upload_bytes: int
    upload_cpu: float
    job: tuple[object, ...]


def load(daemon: Daemon, uploads: list[Upload], job: tuple[object, ...]) -> Trial:
    daemon.settle()
    with daemon.measure() as cost:
        send(daemon, uploads, 16)
        daemon.settle()
    return Trial(sum(len(upload.body) for upload in uploads), cost.cpu, job)


def packages(programs: Programs, daemon: Daemon, size: int) -> Trial:
    folder = simulate(programs, "--methods", 100000, "--packages", size, "--devices", 20)
    daemon.client("build", "add", "b", folder / "jars")
    profiles = read_all(folder / "uploads")
    cpu = ingest(daemon, fleet(profiles, range(len(profiles)))).cpu
    return Trial(sum(map(len, profiles)), cpu, BOOT_JOB)


def builds(programs: Programs, daemon: Daemon, size: int) -> Trial:
    """The job pools them all into another release."""
    folder = simulate(programs, "--devices", 20)
    daemon.client("build", "add", "b", simulate(programs, "--release", 2, "--jars-only") / "jars")
    uploads = []
    for build in range(size):
        daemon.client("build", "add", f"old-{build}", folder / "jars")
        for device, body in enumerate(read_all(folder / "uploads")):
            uploads.append(Upload(f"build=old-{build}&device={build}-{device}", body))
    return load(daemon, uploads, (*BOOT_JOB, "--also-build", "old-*"))


def dex_files(programs: Programs, daemon: Daemon, size: int) -> Trial:
    """An app with that many splits."""
    splits = daemon.folder / "splits"
    splits.mkdir()
    uploads = []
    for seed in range(size):
        folder = simulate(programs, "--app", "--methods", 5000, "--seed", seed + 1)
        shutil.copy(folder / "jars/base.apk", splits / f"split-{seed}.apk")
        for device, body in enumerate(read_all(folder / "uploads")):
            uploads.append(Upload(f"build=b&device={device}&package=app", body))
    daemon.client("build", "add", "b", "--package", "app", splits)
    return load(daemon, uploads, ("merge", "--build", "b", "--package", "app", "--force-merge"))


def devices(programs: Programs, daemon: Daemon, size: int) -> Trial:
    folder = simulate(programs, "--methods", 2000, "--packages", 4, "--devices", 500)
    daemon.client("build", "add", "b", folder / "jars")
    return load(daemon, list(fleet(read_all(folder / "uploads"), range(size))), BOOT_JOB)


AXES: list[tuple[str, int, Callable[[Programs, Daemon, int], Trial]]] = [
    ("packages", 60, packages),
    ("pooled builds", 10, builds),
    ("dex files", 20, dex_files),
    ("devices", 10000, devices),
]


# Each has its name in tests/e2e/large_files.py, and the format of its merge.
FILES = [
    ("a recording in perf.data", "perf-data", "simpleperf"),
    ("a recording of maps and forks", "maps", "simpleperf"),
    ("a recording in a protobuf report", "report", "simpleperf"),
    ("a Mono profile", "mono", "aprof"),
]
FILE_TRIES = 7
MUST, AIM = 12, 10


def large_file(programs: Programs, name: str, factor: int) -> bytes:
    """The tests have the code that writes these formats."""
    path = programs.scratch / f"{name}-{factor}"
    if not path.exists():
        command = [sys.executable, "-B", "-m", "e2e.large_files", name, str(factor)]
        path.write_bytes(subprocess.check_output(command, cwd=Path(__file__).parents[2] / "tests"))
    return path.read_bytes()


def cpu_for_file(programs: Programs, body: bytes, form: str) -> float:
    """Of its upload and its merge, in a new daemon."""
    with programs.daemon() as daemon, daemon.measure() as cost:
        send(daemon, [Upload("build=b&device=d&package=p", body)], 1)
        daemon.client("merge", "--build=b", "--package=p", f"--format={form}", "--force-merge")
    return cost.cpu


def grow_files(programs: Programs, table: Table) -> None:
    for title, name, form in FILES:
        bodies = [large_file(programs, name, factor) for factor in (1, 10)]
        tries = [[cpu_for_file(programs, body, form) for body in bodies] for _ in range(FILE_TRIES)]
        costs = [statistics.median(column) for column in zip(*tries, strict=True)]
        for body, cost in zip(bodies, costs, strict=True):
            table.add(f"{title} of {len(body) / 1e6:.1f} MB", 1e3 * cost, "ms of CPU")
        table.add(f"{title} of ten times the size", costs[1] / costs[0], "× the CPU", MUST, AIM)


def run_once(programs: Programs, table: Table) -> None:
    for name, usual, prepare in AXES:
        costs = []
        for size in usual, 10 * usual:
            with programs.daemon() as daemon:
                trial = prepare(programs, daemon, size)
                each = 1e9 * trial.upload_cpu / trial.upload_bytes
                table.add(f"{size:,} {name}: uploads", each, "ms of CPU for each MB")
                # One disturbed figure would spoil the ratio, so this takes more tries than usual.
                costs.append(statistics.median(cost_of(daemon, *trial.job).cpu for _ in range(3)))
                table.add(f"{size:,} {name}: the job", 1e3 * costs[-1], "ms of CPU")
                table.add(f"{size:,} {name}: peak memory", daemon.peak_megabytes(), "MB")
        table.add(f"a job at ten times the {name}", costs[1] / costs[0], "× the CPU", MUST, AIM)
    grow_files(programs, table)
