"""A real daemon in a folder of its own, and what the kernel knows of it."""

import argparse
import ctypes
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench import postgresql

PATIENCE = 600


def built_folder(text: str) -> Path:
    if not (Path(text) / "daemon/fleetprofd").exists():
        raise argparse.ArgumentTypeError(f"{text} has no fleetprofd; build it, or name another")
    return Path(text).resolve()


def add_build_option(parser: argparse.ArgumentParser) -> None:
    default = str(Path(__file__).parents[2] / "build")
    parser.add_argument("--build-dir", type=built_folder, default=default, metavar="DIR")


@dataclass(frozen=True)
class Programs:
    build: Path
    scratch: Path
    database: str = "sqlite"

    def tool(self, *words: object) -> None:
        command = [str(self.build / "daemon/tool/fleetprof-tool"), *map(str, words)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def daemon(self, under: Sequence[str] = ()) -> Iterator["Daemon"]:
        with ExitStack() as stack:
            folder = stack.enter_context(TemporaryDirectory(dir=self.scratch))
            server = None
            if self.database == "postgresql":
                server = stack.enter_context(postgresql.server(parent=self.scratch.parent))
            daemon = Daemon(self.build, Path(folder), server)
            daemon.under = under
            stack.callback(daemon.kill)
            daemon.start()
            daemon.token = daemon.client("token", "add", "bench", "--role", "submit")["token"]
            yield daemon


@dataclass
class Cost:
    wall: float = 0
    cpu: float = 0
    server_cpu: float = 0


class Daemon:
    def __init__(self, build: Path, folder: Path, server: postgresql.Server | None = None) -> None:
        self.server = server
        self.url = server.url if server else ""
        self.build = build
        self.folder = folder
        self.socket = folder / "socket"
        self.config = folder / "config.json"
        self.config.write_text("{}")
        self.process: subprocess.Popen[bytes] | None = None
        self.under: Sequence[str] = ()  # a command that turns into the daemon
        self.port = 0
        self.token = ""

    def start(self) -> float:
        """Returns the seconds until it said that it could take uploads."""
        log = self.folder / "log"
        command = [f"{self.build}/daemon/fleetprofd", "--data-dir", f"{self.folder}/data"]
        command += ["--config", str(self.config)]
        listen = ["--listen", f"unix:{self.socket}", "--listen", f"127.0.0.1:{self.port}"]
        command += ["--database", self.url] if self.url else []
        began = time.monotonic()
        with log.open("wb") as out:
            self.process = subprocess.Popen([*self.under, *command, *listen], stderr=out)
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > began + PATIENCE:
                raise RuntimeError(f"the daemon did not start:\n{log.read_text()}")
            time.sleep(0.002)
        taken = time.monotonic() - began
        self.port = int(re.findall(r"listening on 127.0.0.1:(\d+)", log.read_text())[0])
        return taken

    def is_ready(self) -> bool:
        with socket.socket(socket.AF_UNIX) as connection:
            try:
                connection.connect(str(self.socket))
                connection.sendall(b"GET /readyz HTTP/1.0\r\n\r\n")
                return b" 200 " in connection.recv(100)
            except OSError:
                return False

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def reload(self, settings: dict[str, object]) -> None:
        """Does not wait for the daemon to take them."""
        assert self.process
        self.config.with_suffix(".new").write_text(json.dumps(settings))
        self.config.with_suffix(".new").replace(self.config)
        self.process.send_signal(signal.SIGHUP)

    def wait_for_log(self, text: str, skip: int) -> None:
        """Costs the daemon nothing. It passes over the log's first `skip` bytes."""
        deadline = time.monotonic() + 6 * PATIENCE  # a round may be 100,000 merges
        with (self.folder / "log").open("rb") as log:
            log.seek(skip)
            recent = b""
            while text.encode() not in (recent := recent[-len(text) :] + log.read()):
                if time.monotonic() > deadline:
                    raise RuntimeError(f'the daemon does not log "{text}"')
                time.sleep(0.005)

    def client(self, *words: object) -> Any:
        command = [f"{self.build}/client/fleetprof", "--server", f"unix:{self.socket}"]
        done = subprocess.run(
            [*command, *map(str, words), "--json"], check=True, stdout=subprocess.PIPE
        )
        return json.loads(done.stdout)

    def request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        """As an admin, and without the client's own work."""
        with closing(http.client.HTTPConnection("fleetprof")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(PATIENCE)
            connection.sock.connect(str(self.socket))
            connection.request(method, path, body)
            answer = connection.getresponse()
            content = answer.read()
        if answer.status != 200:
            raise RuntimeError(f"{method} {path} failed: {content.decode()}")
        return content

    def settle(self) -> None:
        """Waits until the journal is folded and the log is moved into the database."""
        log = self.folder / "data/fleetprof.db-wal"
        deadline = time.monotonic() + PATIENCE
        while self.client("status")["journal_rows"] or (log.exists() and log.stat().st_size):
            if time.monotonic() > deadline:
                raise RuntimeError("the daemon does not come to rest")
            time.sleep(0.2)

    def cpu(self) -> float:
        assert self.process
        clock = ctypes.c_int()
        if failure := ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)):
            raise OSError(failure, os.strerror(failure))
        return time.clock_gettime(clock.value)

    def server_cpu(self) -> float:
        return self.server.cpu() if self.server else 0

    @contextmanager
    def measure(self) -> Iterator[Cost]:
        cost = Cost()
        server_cpu, cpu, wall = self.server_cpu(), self.cpu(), time.monotonic()
        yield cost
        cost.wall, cost.cpu = time.monotonic() - wall, self.cpu() - cpu
        cost.server_cpu = self.server_cpu() - server_cpu

    def peak_megabytes(self) -> float:
        assert self.process
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    def written_bytes(self) -> int:
        """To files, since its start. What it sends over sockets does not count."""
        assert self.process
        counters = Path(f"/proc/{self.process.pid}/io").read_text()
        return int(re.findall(r"wchar: (\d+)", counters)[0])

    def stored_bytes(self) -> int:
        if self.server:
            return int(self.client("status")["database_bytes"])
        return sum(file.stat().st_size for file in (self.folder / "data").iterdir())
