"""What the benchmark sends: the user's files, or else simulated ones."""

import sys
from dataclasses import dataclass
from pathlib import Path

from bench.daemon import Programs

PLATFORM = ("--methods", 360000, "--packages", 60)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file())


def read_all(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in files_in(folder)]


def simulate(programs: Programs, *options: object) -> Path:
    """Returns a folder with jars/ and uploads/, which later runs use again."""
    folder = programs.scratch / "".join(map(str, options)).replace("--", "_")
    if not folder.exists():
        print("simulating", *options, file=sys.stderr)
        programs.tool("simulate", "--out", folder, *options)
    return folder


@dataclass
class Inputs:
    jars: Path
    uploads: Path
    next_day: Path | None
    next_jars: Path | None
    rich: Path | None
    peer: str | None
    peer_uploads: Path | None
    many_devices: int


def simulated_inputs(programs: Programs, devices: int) -> dict[str, Path]:
    first = simulate(programs, *PLATFORM, "--devices", devices)
    return {
        "jars": first / "jars",
        "uploads": first / "uploads",
        "next_day": simulate(programs, *PLATFORM, "--devices", devices, "--day", 1) / "uploads",
        "next_jars": simulate(programs, *PLATFORM, "--release", 2, "--jars-only") / "jars",
    }


def app_profiles(programs: Programs) -> list[bytes]:
    """Of about 30 kB each."""
    return read_all(simulate(programs, "--app", "--methods", 37000, "--devices", 200) / "uploads")
