"""One run of the main table. Each ratio has both of its sides measured here."""

import itertools
import re
import shlex
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from bench.daemon import Cost, Daemon, Programs
from bench.floor import floor_seconds
from bench.inputs import Inputs, app_profiles, files_in, read_all
from bench.load import Upload, send
from bench.table import Table

BOOT_JOB = ("merge", "--build", "b", "--boot-image-merge", "--force-merge")
FLOOR = "× floor"
RICH_DEVICES = 500
APP_UPLOADS = 10000
APPS = 20


@dataclass(frozen=True)
class Limits:
    """What the work may cost at most, and the aim, as multiples of the floor."""

    first_day: tuple[float, float]
    second_day: tuple[float, float]
    pooling_twice: tuple[float, float]


# A given fleet's limits are set for profiles with a fifth of the simulator's inline caches.
SIMULATED_FLEET = Limits(first_day=(4, 2.5), second_day=(4.5, 3), pooling_twice=(2.5, 1.5))
GIVEN_FLEET = Limits(first_day=(2.6, 2), second_day=(3.2, 2), pooling_twice=(1.5, 0.7))


def fleet(profiles: Sequence[bytes], devices: range, more: str = "") -> Iterator[Upload]:
    """Past the last profile, further devices send the same ones again."""
    return (Upload(f"build=b&device={n}{more}", profiles[n % len(profiles)]) for n in devices)


def ingest(daemon: Daemon, uploads: Iterator[Upload]) -> Cost:
    """Until all is stored, folded and checkpointed."""
    daemon.settle()
    with daemon.measure() as cost:
        send(daemon, uploads, 4)
        daemon.settle()
    return cost


def add_cpu_of_each(table: Table, what: str, cost: Cost, count: int) -> None:
    table.add(f"… the daemon's CPU for {what}", 1e3 * cost.cpu / count, "ms")
    if cost.server_cpu:
        table.add(f"… the server's CPU for {what}", 1e3 * cost.server_cpu / count, "ms")


def cost_of(daemon: Daemon, *command: object) -> Cost:
    """The median of three."""
    costs = []
    for _ in range(3):
        with daemon.measure() as cost:
            daemon.client(*command)
        costs.append(cost)
    return sorted(costs, key=lambda cost: cost.cpu)[1]


def time_peer(peer: str, jars: Path, uploads: list[Path]) -> float:
    lists: dict[str, Sequence[object]] = {"{jars}": files_in(jars), "{uploads}": uploads}
    command = [str(part) for word in shlex.split(peer) for part in lists.get(word, [word])]
    began = time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


def end_to_end(programs: Programs, inputs: Inputs, table: Table) -> None:
    with programs.daemon() as daemon:
        daemon.client("build", "add", "b", inputs.jars)
        with daemon.measure() as cost:
            daemon.client("submit", "--build", "b", "--device-from-name", inputs.uploads)
            daemon.client(*BOOT_JOB, "--out", daemon.folder / "result")
        table.add("first submit to fetched text files", cost.wall, "s")
    if inputs.peer:
        some = files_in(inputs.peer_uploads or inputs.uploads)[:10]
        # What the peer spends on one device alone is taken to be its fixed cost, and not scaled.
        one, all_ten = (time_peer(inputs.peer, inputs.jars, part) for part in (some[:1], some))
        each = (all_ten - one) / max(len(some) - 1, 1)
        peer = one + each * (len(files_in(inputs.uploads)) - 1)
        table.add("the peer, scaled to the fleet", peer, "s")
        table.add("… against the peer", peer / cost.wall, "× faster", 80, 150)


def questions(daemon: Daemon, job: Cost, table: Table) -> None:
    daemon.client(*BOOT_JOB, "--out", daemon.folder / "result")
    last_line = (daemon.folder / "result/boot-image-profile.txt").read_text().splitlines()[-1]
    name = re.sub("^[HSP]*", "", last_line)
    for command in ("search", "get"), ("why", name), ("what-if", "--method-threshold=20"):
        cost = cost_of(daemon, *command, "--build", "b", "--boot-image-merge")
        table.add(f"`{command[0]}`", cost.wall / job.wall, "× a boot job", 1)


def in_boot_jobs(daemon: Daemon, *command: object) -> float:
    """The median of seven, each beside its own boot job, as a shared machine's speed drifts."""
    ratios = []
    for _ in range(7):
        with daemon.measure() as job:
            daemon.client(*BOOT_JOB)
        with daemon.measure() as cost:
            daemon.client(*command)
        ratios.append(cost.cpu / job.cpu)
    return statistics.median(ratios)


def budgets_and_scores(daemon: Daemon, table: Table) -> None:
    """The budgets are those of the first result, so both merges write as much."""
    old, new = daemon.folder / "result", daemon.folder / "budgeted"
    methods = (old / "boot-image-profile.txt").read_text().count("->")
    classes = (old / "preloaded-classes").read_text().count("\n")
    merge = *BOOT_JOB, "--job=sized", f"--budget-methods={methods}", f"--budget-preloaded={classes}"
    table.add("a merge to a budget", in_boot_jobs(daemon, *merge), "× a boot job", 2, 1.2)
    daemon.client(*BOOT_JOB, "--job=sized", f"--budget-methods={2 * methods}", "--out", new)
    files = (folder / "boot-image-profile.txt" for folder in (old, new))
    cost = in_boot_jobs(daemon, "evaluate", "--build=b", "--boot-image-merge", *files)
    table.add("`evaluate` of two files", cost, "× a boot job", 2, 1.2)


def recounts(daemon: Daemon, inputs: Inputs, floor: float, table: Table) -> None:
    """As many devices without the label make the merge count the fleet again, and not subtract."""
    files = files_in(inputs.uploads)
    one_profile = files[0].read_bytes()
    others = [f"other-{n}" for n in range(len(files))]
    send(daemon, (Upload(f"build=b&device={name}", one_profile) for name in others), 1)
    daemon.settle()
    cost = cost_of(daemon, *BOOT_JOB, "--label", "ram=low")
    table.add("a recount by label", cost.cpu / floor, FLOOR, 1.5, 0.7)
    for name in others:
        daemon.client("device", "remove", name)
    if inputs.next_jars:
        daemon.client("build", "add", "next", inputs.jars)
        daemon.client("build", "add", "next", inputs.next_jars)
        daemon.settle()
        pooled = "merge", "--build", "next", "--also-build", "b", *BOOT_JOB[3:]
        table.add("pooling into new jars", cost_of(daemon, *pooled).cpu / floor, FLOOR, 1.5, 0.7)
        send(daemon, iter([Upload("build=next&device=0", one_profile)]), 1)
        daemon.settle()
        cost = cost_of(daemon, *pooled)
        table.add("… with one device on two builds", cost.cpu / floor, FLOOR, 1.5, 0.7)


def pooling_twice(programs: Programs, inputs: Inputs, limits: Limits, table: Table) -> None:
    """The dearest recount: each device's samples are carried one by one, and united."""
    if not inputs.next_day or not inputs.next_jars:
        return
    days = {"old-1": read_all(inputs.uploads), "old-2": read_all(inputs.next_day)}
    with programs.daemon() as daemon:
        for build in "b", *days:
            daemon.client("build", "add", build, inputs.jars)
        daemon.client("build", "add", "b", inputs.next_jars)
        for build, profiles in days.items():
            uploads = (Upload(f"build={build}&device={n}", body) for n, body in enumerate(profiles))
            ingest(daemon, uploads)
        cpu = cost_of(daemon, *BOOT_JOB, "--also-build", "old-*").cpu
    floor = floor_seconds([*days["old-1"], *days["old-2"]])
    table.add(
        "pooling with every device on two old builds", cpu / floor, FLOOR, *limits.pooling_twice
    )


def one_fleet(programs: Programs, inputs: Inputs, limits: Limits, table: Table) -> None:
    profiles = read_all(inputs.uploads)
    devices = range(len(profiles))
    with programs.daemon() as daemon:
        daemon.client("build", "add", "b", inputs.jars)
        floor = floor_seconds(profiles)
        table.add("the floor", floor, "s")
        cost = ingest(daemon, fleet(profiles, devices, "&label=ram%3Dlow"))
        table.add("the first day's uploads", cost.cpu / floor, FLOOR, *limits.first_day)
        add_cpu_of_each(table, "a first snapshot", cost, len(profiles))
        table.add(
            "the same again", ingest(daemon, fleet(profiles, devices)).cpu / floor, FLOOR, 2.5, 1.2
        )
        daemon.client(*BOOT_JOB)
        daemon.settle()
        stored = daemon.stored_bytes() / sum(map(len, profiles))
        table.add("data folder, with the jars and a result", stored, "× the uploads", 0.8, 0.5)
        job = cost_of(daemon, *BOOT_JOB)
        table.add("a boot job", job.cpu / floor, FLOOR, 1, 0.5)
        table.add(f"peak memory at {len(devices)} devices", daemon.peak_megabytes(), "MB", 256, 128)
        questions(daemon, job, table)
        budgets_and_scores(daemon, table)
        recounts(daemon, inputs, floor, table)
        if inputs.next_day:
            later = read_all(inputs.next_day)
            cost = ingest(daemon, fleet(later, range(len(later))))
            table.add("a second day", cost.cpu / floor_seconds(later), FLOOR, *limits.second_day)
            add_cpu_of_each(table, "a later snapshot", cost, len(later))
            profiles += later
        table.add("peak memory after all of the above", daemon.peak_megabytes(), "MB", 256, 128)

    with programs.daemon() as daemon:
        daemon.client("build", "add", "b", inputs.jars)
        ingest(daemon, fleet(profiles, devices))
        few = cost_of(daemon, *BOOT_JOB)
        ingest(daemon, fleet(profiles, range(len(devices), inputs.many_devices)))
        many = f"{inputs.many_devices:,} devices"
        cost = cost_of(daemon, *BOOT_JOB)
        table.add(f"a boot job at {many}", cost.cpu / few.cpu, f"× at {len(devices)}", 1.5, 1.1)
        table.add(f"peak memory at {many}", daemon.peak_megabytes(), "MB", 256, 128)
        daemon.settle()
        table.add(f"data folder at {many}", daemon.stored_bytes() / 1e6, "MB")


def rich_profile(programs: Programs, profile: bytes, table: Table) -> None:
    with programs.daemon() as daemon:
        cpu = ingest(daemon, fleet([profile], range(RICH_DEVICES))).cpu
    floor = floor_seconds([profile] * RICH_DEVICES)
    table.add(f"a profile rich in inline caches, {RICH_DEVICES} times", cpu / floor, FLOOR, 4, 2.5)


def app_uploads(profiles: Sequence[bytes], first: int) -> Iterator[Upload]:
    """Each is a device's first for its app, which costs more than a repeat."""
    for n in itertools.count(first):
        query = f"build=apps&device={n // APPS}&package=app{n % APPS}"
        yield Upload(query, profiles[n // APPS % len(profiles)])


def add_latency(table: Table, when: str, times: list[float]) -> None:
    table.add(f"time to acknowledge {when}, median", 1e3 * statistics.median(times), "ms")
    table.add(f"… 99th percentile {when}", 1e3 * statistics.quantiles(times, n=100)[98], "ms")


def repeat(daemon: Daemon, command: Sequence[str], done: Event) -> None:
    while not done.is_set():
        daemon.client(*command)


def many_connections(programs: Programs, inputs: Inputs, table: Table) -> None:
    uploads = app_uploads(app_profiles(programs), 0)
    with programs.daemon() as daemon, ThreadPoolExecutor(1) as background:
        daemon.client("build", "add", "b", inputs.jars)
        daemon.client("submit", "--build", "b", "--device-from-name", inputs.uploads)
        daemon.settle()
        with daemon.measure() as cost:
            times = send(daemon, itertools.islice(uploads, APP_UPLOADS), 64)
        table.add(
            "app uploads from 64 connections", APP_UPLOADS / cost.wall, "a second", 1000, 3000
        )
        add_cpu_of_each(table, "an app upload", cost, APP_UPLOADS)
        add_latency(table, "with no job", times)

        for what, command in ("jobs", BOOT_JOB), ("questions", ("search", "--build", "b", "get")):
            done = Event()
            repeating = background.submit(repeat, daemon, command, done)
            try:
                times = send(daemon, itertools.islice(uploads, APP_UPLOADS), 64)
            finally:
                done.set()
            repeating.result()
            add_latency(table, f"beside constant {what}", times)

        load = background.submit(send, daemon, itertools.islice(uploads, 10 * APP_UPLOADS), 64)
        time.sleep(1.5)
        daemon.kill()
        if not isinstance(load.exception(), ConnectionError):
            raise RuntimeError("the load had ended before the daemon was killed")
        table.add("ready again after SIGKILL under load", daemon.start(), "s", 1, 0.2)


def run_once(programs: Programs, inputs: Inputs, limits: Limits, table: Table) -> None:
    end_to_end(programs, inputs, table)
    one_fleet(programs, inputs, limits, table)
    pooling_twice(programs, inputs, limits, table)
    if inputs.rich:
        rich_profile(programs, inputs.rich.read_bytes(), table)
    many_connections(programs, inputs, table)
