"""The real agent on stand-in phones, and its size and memory."""

import os
import shutil
import subprocess
from pathlib import Path

from bench.daemon import PATIENCE, Daemon, Programs
from bench.inputs import simulate
from bench.table import Table

AGENT = "client/fleetprof-agent"
STAND_IN = Path(__file__).resolve().parents[1] / "stand-in-phone"
# The first device of this fleet has 300 of its packages.
LARGE_PHONE = ("--methods", 360000, "--packages", 448, "--devices", 1)


class Phones:
    """They run the build "b", share one enrol token, and reach the daemon through `port`."""

    def __init__(self, daemon: Daemon, port: int) -> None:
        self.folder = daemon.folder / "phones"
        self.folder.mkdir()
        token = self.folder / "enrol.token"
        token.write_text(daemon.client("token", "add", "fleet", "--role", "enrol")["token"])
        self.command = [str(daemon.build / AGENT), "--server", f"http://127.0.0.1:{port}"]
        self.command += ["--token-file", str(token), "--now"]

    def run_round(self, snapshot: Path, *wrapper: str) -> None:
        """The snapshot's file name says which phone it is."""
        data = self.folder / snapshot.stem
        data.mkdir(exist_ok=True)
        (data / "build").write_text("b\n")
        shutil.copyfile(snapshot, data / "snapshot")
        done = subprocess.run(
            [*wrapper, *self.command, "--state", str(data / "state")],
            env={"PATH": f"{STAND_IN}:{os.environ['PATH']}", "ANDROID_DATA": str(data)},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{snapshot.stem} exited with {done.returncode}:\n{done.stderr}")

    def peak_megabytes(self, snapshot: Path) -> float:
        """Of one round. GNU time starts it, as a child of ours would inherit Python's peak."""
        report = self.folder / "peak"
        self.run_round(snapshot, "time", "--format=%M", f"--output={report}")
        return int(report.read_text()) * 1024 / 1e6


def stripped_size(programs: Programs, table: Table) -> None:
    stripped = programs.scratch / "stripped-agent"
    subprocess.run(["strip", "-o", stripped, programs.build / AGENT], check=True)
    table.add("the agent, stripped", stripped.stat().st_size / 1e3, "kB", 300)


def peak_memory(programs: Programs, table: Table) -> None:
    """Both snapshots are full-grown. The later one has partly other samples, and so news."""
    rounds = {"first": ("--day", 0), "later": ("--day", 1)}
    with programs.daemon() as daemon:
        phones = Phones(daemon, daemon.port)
        for name, day in rounds.items():
            snapshot = simulate(programs, *LARGE_PHONE, *day) / "uploads/device-0000.prof"
            peak = phones.peak_megabytes(snapshot)
            table.add(f"the agent's peak memory in a large phone's {name} round", peak, "MB", 64)
            table.add(f"… its {name} snapshot", snapshot.stat().st_size / 1e6, "MB")
        (phone,) = daemon.client("devices")["devices"]
        table.add("… what the daemon has of it", phone["packages"], "packages")
