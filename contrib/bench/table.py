"""Collects figures over several runs, and prints them as a Markdown table."""

import statistics
import sys
from dataclasses import dataclass, field


@dataclass
class Row:
    unit: str
    must: float | None
    aim: float | None
    values: list[float] = field(default_factory=list)

    @property
    def misses(self) -> bool:
        if self.must is None:
            return False
        median = statistics.median(self.values)
        higher_is_better = self.aim is not None and self.aim > self.must
        return median < self.must if higher_is_better else median > self.must


def show(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Table:
    def __init__(self, has_targets: bool) -> None:
        self.has_targets = has_targets
        self.rows: dict[str, Row] = {}

    def add(
        self,
        name: str,
        value: float,
        unit: str,
        must: float | None = None,
        aim: float | None = None,
    ) -> None:
        row = Row(unit, must, aim) if self.has_targets else Row(unit, None, None)
        self.rows.setdefault(name, row).values.append(value)
        print(f"  {name}: {show(value)} {unit}", file=sys.stderr)

    def print(self) -> None:
        print("| figure | median | range | unit | must | aim |\n|---|---|---|---|---|---|")
        for name, row in self.rows.items():
            spread = f"{show(min(row.values))}–{show(max(row.values))}"
            must = show(row.must) + (" **missed**" if row.misses else "")
            cells = name, show(statistics.median(row.values)), spread, row.unit, must, show(row.aim)
            print("|", " | ".join(cells), "|")
