"""What a scheduled job's round costs after one new build, and when nothing has changed."""

import secrets
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from bench.daemon import Cost, Daemon, Programs
from bench.inputs import read_all, simulate
from bench.load import Upload, send
from bench.past import Past
from bench.table import Table

GROWTH = "× that with a tenth of the builds"
FLEET = "--methods", 3000, "--packages", 4, "--devices", 10
NEWEST = 3
POOLING: dict[str, object] = {"build": "R*", "also_build": ["R*"], "boot_image_merge": True}
FORMS: dict[str, dict[str, object]] = {
    f"the {NEWEST} newest builds": {"name": "newest", "newest_builds": NEWEST, **POOLING},
    "all builds": {"name": "all", **POOLING},
}


def run_round(daemon: Daemon, job: dict[str, object]) -> Cost:
    """Jobs run in their order, so the complaint of a second job marks the end of the first."""
    marker = f"end-{secrets.token_hex(4)}"
    time.sleep(1)  # until the job is due
    logged = (daemon.folder / "log").stat().st_size
    with daemon.measure() as cost:
        jobs = [job | {"every": "1s"}, {"name": marker, "build": marker, "every": "1d"}]
        daemon.reload({"jobs": jobs})
        daemon.wait_for_log(f"job {marker}: ", logged)
    daemon.reload({})
    daemon.wait_for_log("reloaded the configuration", logged)
    daemon.settle()
    return cost


def cpu_of_round(daemon: Daemon, job: dict[str, object]) -> float:
    cost = run_round(daemon, job)
    return cost.cpu + cost.server_cpu


@dataclass
class Releases:
    """Each build has code of its own, and devices of its own."""

    programs: Programs
    daemon: Daemon
    count: int = 0

    def register_next(self) -> None:
        self.count += 1
        self.daemon.client("build", "add", f"R{self.count}", self.newest() / "jars")

    def newest(self) -> Path:
        return simulate(self.programs, *FLEET, "--release", self.count)

    def upload_to_newest(self) -> None:
        uploads = [
            Upload(f"build=R{self.count}&device={self.count}-{device}", body)
            for device, body in enumerate(read_all(self.newest() / "uploads"))
        ]
        send(self.daemon, uploads, 4)


def pooling_rounds(programs: Programs, builds: int, table: Table) -> dict[str, float]:
    """The last build is the new one. It is first registered, and then its devices report."""
    costs = {}
    with programs.daemon() as daemon:
        releases = Releases(programs, daemon)
        for _ in range(builds - 1):
            releases.register_next()
            releases.upload_to_newest()
        daemon.settle()
        for job in FORMS.values():
            run_round(daemon, job)
        for event, step in (
            ("a new build's jars", releases.register_next),
            ("a new build's uploads", releases.upload_to_newest),
        ):
            step()
            daemon.settle()
            for form, job in FORMS.items():
                name = f"a round that pools {form}, after {event}"
                costs[name] = cpu_of_round(daemon, job)
                table.add(f"{builds} builds: {name}", 1e3 * costs[name], "ms of CPU")
    return costs


def pooling(programs: Programs, builds: int, table: Table) -> None:
    """On daemons of their own, since the year's builds all have the same code."""
    few = pooling_rounds(programs, max(2, builds // 10), table)
    many = pooling_rounds(programs, max(2, builds), table)
    for name, cost in many.items():
        table.add(name, cost / few[name], GROWTH, 12, 2)


def idle_rounds(tenth: Past, year: Past, table: Table) -> None:
    """The job has the name of the merges that filled the past, so it finds each app up to date."""
    job: dict[str, object] = {"name": "manual", "build": "*", "package": "*"}
    for past in tenth, year:
        run_round(past.daemon, job)
        wall = statistics.median(run_round(past.daemon, job).wall for _ in range(3))
        table.add(
            f"{len(past.builds)} builds: a round of all apps, with no change", 1e3 * wall, "ms"
        )
