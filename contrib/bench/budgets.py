"""What budgets and special packages buy, scored on devices that took no part in the selection."""

from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path

from bench.daemon import Daemon, Programs
from bench.table import Table

HELD_OUT = 20  # percent
SYSTEM_SERVER = "android"
PLATFORM = ["--special-package=android:1", "--special-package=com.android.systemui:1"]
SHARES = ["--special-package-share=android:50", "--special-package-share=com.android.systemui:50"]
SETTINGS: dict[str, list[str]] = {
    "profman's defaults": [],
    "the platform's settings": PLATFORM,
    "the ready jobs' settings": PLATFORM + SHARES,
}


@dataclass(frozen=True)
class Score:
    methods: int
    code_bytes: int
    coverage: float
    own_coverage: float  # on the devices that it was selected from
    system_server: float


def score(daemon: Daemon, *options: str) -> Score:
    """Against an empty profile every package gains, so the answer lists each one's coverage."""
    empty = daemon.folder / "empty"
    empty.touch()
    words = "--build=b", "--boot-image-merge", f"--hold-out={HELD_OUT}", "--limit=1000"
    answer = daemon.client("evaluate", empty, *words, *options)
    selection = answer["profiles"][-1]
    packages = {row["name"]: row["to_percent"] for row in answer["comparison"]["packages"]["gain"]}
    return Score(
        selection["methods"],
        selection["code_bytes"],
        selection["coverage_percent"],
        answer["hold_out"]["own_coverage_percent"],
        packages.get(SYSTEM_SERVER, 0),
    )


def matching_budget(daemon: Daemon, standard: Score) -> Score:
    """The smallest budget that covers as much, to within a five-hundredth of the size."""
    step = max(standard.methods // 500, 1)
    sizes = range(standard.methods % step, 2 * standard.methods, step)

    def within(size: int) -> Score:
        return score(daemon, f"--budget-methods={size}")

    return within(sizes[bisect_left(sizes, standard.coverage, key=lambda n: within(n).coverage)])


def add_score(table: Table, name: str, figures: Score) -> None:
    table.add(f"{name}: methods", figures.methods, "")
    table.add(f"{name}: dex code", figures.code_bytes / 1000, "kB")
    table.add(f"{name}: coverage", figures.coverage, "%")
    table.add(f"{name}: coverage of its own devices", figures.own_coverage, "%")
    table.add(f"{name}: system server's coverage", figures.system_server, "%")


def run_once(programs: Programs, jars: Path, uploads: Path, table: Table) -> None:
    with programs.daemon() as daemon:
        daemon.client("build", "add", "b", jars)
        daemon.client("submit", "--build", "b", "--device-from-name", uploads)
        for name, options in SETTINGS.items():
            standard = score(daemon, *options)
            add_score(table, name, standard)
            add_score(table, f"the budget that matches {name}", matching_budget(daemon, standard))
