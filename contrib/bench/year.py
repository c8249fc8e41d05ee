"""A simulated year of builds beside a tenth of it, for the costs that could grow with the past."""

import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bench import rounds
from bench.daemon import Daemon, Programs
from bench.figures import BOOT_JOB, fleet, ingest
from bench.inputs import PLATFORM, read_all, simulate
from bench.load import Upload, send
from bench.past import Past, simulate_build
from bench.slow_disk import small_merge
from bench.table import Table

TRIES = 3
GROWTH = "× that with a tenth of the builds"


def add_answer(past: Past, path: str, table: Table) -> None:
    times = []
    for _ in range(TRIES):
        with past.daemon.measure() as cost:
            size = len(past.daemon.request("GET", path))
        times.append(cost.wall)
    name = f"{len(past.builds)} builds: {path}"
    table.add(f"{name}, its size", size / 1e3, "kB")
    table.add(f"{name}, its time", 1e3 * statistics.median(times), "ms")


def answers(tenth: Past, year: Past, table: Table) -> None:
    for path in "/v1/status", "/metrics", "/v1/attention", "/v1/jobs":
        for past in tenth, year:
            add_answer(past, path, table)


def remove_small_device(past: Past, table: Table) -> float:
    """Returns the bytes written for a device with one profile, of a package that no other has."""
    daemon = past.daemon
    written, times = [], []
    for number in range(TRIES):
        query = f"build={past.builds[-1]}&device=small&package=com.example.own{number}"
        send(daemon, [Upload(query, past.each.app_profile)], 1)
        daemon.settle()
        before = daemon.written_bytes()
        with daemon.measure() as cost:
            daemon.client("device", "remove", "small")
        daemon.settle()
        written.append(daemon.written_bytes() - before)
        times.append(cost.wall)
    name = f"{len(past.builds)} builds: removing a small device"
    table.add(f"{name} writes", statistics.median(written) / 1e3, "kB")
    table.add(f"{name} takes", 1e3 * statistics.median(times), "ms")
    return statistics.median(written)


def removals(tenth: Past, year: Past, table: Table) -> None:
    if year.daemon.server:
        return  # the server writes, and not the daemon
    few, many = remove_small_device(tenth, table), remove_small_device(year, table)
    table.add("bytes written to remove a small device", many / few, GROWTH, 2, 1.1)


def space_of_a_result(daemon: Daemon) -> int:
    before = daemon.stored_bytes()
    daemon.client(*BOOT_JOB)
    daemon.settle()
    return daemon.stored_bytes() - before


def results(programs: Programs, folder_options: tuple[object, ...], table: Table) -> None:
    """Of a platform of the real size, since the year's are tiny."""
    folder = simulate(programs, *folder_options)
    profiles = read_all(folder / "uploads")
    with programs.daemon() as daemon:
        daemon.client("build", "add", "b", folder / "jars")
        ingest(daemon, fleet(profiles, range(len(profiles))))
        first, equal = space_of_a_result(daemon), space_of_a_result(daemon)
    table.add("the space of a boot job's result", first / 1e6, "MB")
    table.add("the space of a result that equals the last", equal / first, "× that", 0.1, 0.02)


# Each gets the tenth and the year, at rest and with all that those before it have stored.
MEASURES: list[Callable[[Past, Past, Table], None]] = [
    answers,
    removals,
    rounds.idle_rounds,
]


def compare(programs: Programs, builds: int, apps: int, table: Table) -> None:
    each = simulate_build(programs, apps)
    with programs.daemon() as first, programs.daemon() as second:
        tenth, year = Past(first, each), Past(second, each)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Past.fill, (tenth, year), (max(1, builds // 10), builds)))
        for measure in MEASURES:
            measure(tenth, year, table)
            first.settle()
            second.settle()


def run_once(programs: Programs, builds: int, apps: int, table: Table) -> None:
    compare(programs, builds, apps, table)
    small_merge(programs, simulate_build(programs, apps), table)
    rounds.pooling(programs, builds, table)
    results(programs, (*PLATFORM, "--devices", 10), table)
