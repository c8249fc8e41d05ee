"""Makes each axis ten times its usual size, and compares the cost for each unit of work."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass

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


def run_once(programs: Programs, table: Table) -> None:
    for name, usual, prepare in AXES:
        for size in usual, 10 * usual:
            with programs.daemon() as daemon:
                trial = prepare(programs, daemon, size)
                each = 1e9 * trial.upload_cpu / trial.upload_bytes
                table.add(f"{size:,} {name}: uploads", each, "ms of CPU for each MB")
                job = cost_of(daemon, *trial.job)
                table.add(f"{size:,} {name}: the job", 1e3 * job.cpu, "ms of CPU")
                table.add(f"{size:,} {name}: peak memory", daemon.peak_megabytes(), "MB")
