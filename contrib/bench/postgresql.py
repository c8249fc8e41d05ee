"""A throwaway PostgreSQL server on loopback, with the settings that it comes with."""

import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# PostgreSQL refuses to run as root.
ACCOUNT = "postgres" if os.getuid() == 0 else None
PROGRAMS = max((at.parent for at in Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def psql(url: str, statement: str) -> str:
    command = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", url]
    return subprocess.check_output([*command, "--command", statement], text=True).strip()


def add_schema(url: str, name: str) -> str:
    """Returns the URL of a new schema in that database, which can hold a store of its own."""
    psql(url, f"CREATE SCHEMA {name}")
    return f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{name}"


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.password = secrets.token_hex(16)
        self.url = f"postgresql://fleetprof:{self.password}@127.0.0.1:{self.port}/postgres"

    def run(self, program: str, *words: str) -> None:
        if not PROGRAMS:
            raise SystemExit("PostgreSQL's server is missing; run contrib/setup postgresql")
        command = [str(PROGRAMS / program), "--pgdata", "data", *words]
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, user=ACCOUNT
        )

    def create(self) -> None:
        (self.folder / "password").write_text(self.password)
        if ACCOUNT:
            shutil.chown(self.folder, ACCOUNT)
        access = "--username=fleetprof", "--pwfile=password", "--auth=scram-sha-256"
        self.run("initdb", *access, "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")

    def start(self, *settings: str) -> None:
        listen = f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories="
        options = " ".join(f"-c {setting}" for setting in (*listen, *settings))
        self.run("pg_ctl", "start", "--log=log", f"--options={options}")

    def stop(self, mode: str = "immediate") -> None:
        """An immediate stop is a crash: the next start recovers from the log."""
        if (self.folder / "data/postmaster.pid").exists():
            self.run("pg_ctl", "stop", f"--mode={mode}")

    def cpu(self) -> float:
        """The seconds that all its processes have used, those that ended included."""
        first = (self.folder / "data/postmaster.pid").read_text().split()[0]
        ticks = 0
        for pid in first, *Path(f"/proc/{first}/task/{first}/children").read_text().split():
            with suppress(OSError):
                ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:17]))
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def server(*settings: str, parent: Path | None = None) -> Iterator[Server]:
    with TemporaryDirectory(dir=parent) as folder:
        made = Server(Path(folder))
        made.create()
        try:
            made.start(*settings)
            yield made
        finally:
            made.stop()
