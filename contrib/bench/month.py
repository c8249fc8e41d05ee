"""A fleet's month through the agent, beside the same snapshots uploaded whole to another daemon."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import agent
from bench.daemon import Cost, Daemon, Programs
from bench.figures import BOOT_JOB
from bench.inputs import files_in
from bench.load import Upload, send
from bench.relay import Traffic, relay_to
from bench.table import Table

PHONES_AT_ONCE = 2


@dataclass(frozen=True)
class Fleet:
    phones: int
    days: int
    methods: int
    packages: int


@dataclass(frozen=True)
class Day:
    """Each figure is the mean for one phone."""

    snapshot_bytes: float
    votes: float
    agent_bytes: float


class Comparison:
    """Both daemons get each snapshot in turn, so neither gains from uploads that come in bursts."""

    def __init__(self, programs: Programs, jars: Path, stack: ExitStack) -> None:
        self.agents = stack.enter_context(programs.daemon())
        self.whole = stack.enter_context(programs.daemon())
        for daemon in self.agents, self.whole:
            daemon.client("build", "add", "b", jars)
        self.agents_relay = stack.enter_context(relay_to(self.agents.port))
        self.whole_relay = stack.enter_context(relay_to(self.whole.port))
        self.phones = agent.Phones(self.agents, self.agents_relay.port)

    def send_both_ways(self, snapshot: Path) -> None:
        self.phones.run_round(snapshot)
        upload = Upload(f"build=b&device={snapshot.stem}", snapshot.read_bytes())
        send(self.whole, [upload], 1, self.whole_relay.port)

    def run_day(self, snapshots: list[Path]) -> Day:
        sent_before = self.agents_relay.traffic.sent
        with ThreadPoolExecutor(PHONES_AT_ONCE) as pool:
            list(pool.map(self.send_both_ways, snapshots))
        votes = votes_of_each_device(self.whole)
        if votes_of_each_device(self.agents) != votes:
            raise RuntimeError("the two daemons' devices have different votes")
        return Day(
            sum(path.stat().st_size for path in snapshots) / len(snapshots),
            sum(votes) / len(snapshots),
            (self.agents_relay.traffic.sent - sent_before) / len(snapshots),
        )

    def check_results(self) -> None:
        expected = merged_files(self.whole)
        if not expected or merged_files(self.agents) != expected:
            raise RuntimeError("the two daemons' merged results differ")


def votes_of_each_device(daemon: Daemon) -> list[int]:
    """In order of size, since the agents choose their own names."""
    votes: list[int] = []
    while page := daemon.client("devices", "--limit", 1000, "--offset", len(votes))["devices"]:
        votes += [device["votes"] for device in page]
    return sorted(votes)


def merged_files(daemon: Daemon) -> dict[str, str]:
    report = daemon.client(*BOOT_JOB, "--inline-caches")
    return {file["name"]: file["sha256"] for file in report["files"]}


def add_growth(days: list[Day], table: Table) -> None:
    for number in sorted({1, 2, 7, len(days)} & set(range(1, len(days) + 1))):
        day = days[number - 1]
        table.add(f"day {number}: a snapshot", day.snapshot_bytes / 1e3, "kB")
        if number > 1:
            growth = day.votes / days[number - 2].votes - 1
            table.add(f"day {number}: new methods and classes", 100 * growth, "%")
        table.add(f"day {number}: an agent sends", day.agent_bytes / 1e3, "kB")
    growth = days[-1].votes / days[0].votes - 1
    table.add("new methods and classes since day 1", 100 * growth, "%")


def add_side(name: str, traffic: Traffic, cost: Cost, table: Table) -> None:
    table.add(f"{name}: sent", traffic.sent / 1e6, "MB")
    table.add(f"{name}: received", traffic.received / 1e6, "MB")
    table.add(f"{name}: opened", traffic.connections, "connections")
    table.add(f"{name}: the daemon's CPU", cost.cpu, "s")


def compare(programs: Programs, fleet: Fleet, table: Table) -> None:
    folder = programs.scratch / "today"
    simulate = "simulate", "--out", folder, "--methods", fleet.methods, "--packages", fleet.packages
    programs.tool(*simulate, "--jars-only")
    days = []
    with ExitStack() as stack:
        comparison = Comparison(programs, folder / "jars", stack)
        with comparison.agents.measure() as agents_cost, comparison.whole.measure() as whole_cost:
            for age in range(1, fleet.days + 1):
                print(f"day {age} of {fleet.days}", file=sys.stderr)
                programs.tool(*simulate, "--devices", fleet.phones, "--age", age)
                days.append(comparison.run_day(files_in(folder / "uploads")))
            comparison.agents.settle()
            comparison.whole.settle()
        comparison.check_results()
    agents, whole = comparison.agents_relay.traffic, comparison.whole_relay.traffic
    add_growth(days, table)
    add_side("agents", agents, agents_cost, table)
    add_side("whole uploads", whole, whole_cost, table)
    table.add("what the agents sent", 100 * agents.sent / whole.sent, "% of whole uploads", 20, 5)


def run_once(programs: Programs, fleet: Fleet, table: Table) -> None:
    agent.stripped_size(programs, table)
    agent.peak_memory(programs, table)
    compare(programs, fleet, table)
