"""Small uploads to one daemon and to three, with PostgreSQL beside them and 5 ms away."""

import itertools
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import postgresql
from bench.daemon import Daemon, Programs
from bench.distance import at_a_distance
from bench.inputs import app_profiles
from bench.load import Upload, send
from bench.table import Table

ROUND_TRIP = 0.005
APPS = 20
DEVICES_AT_ONCE = 500
WARM_UP_SECONDS = 2
SECONDS = 5
RATE = "uploads a second"


def first_uploads(profiles: Sequence[bytes], name: str) -> Iterator[Upload]:
    """Each is a device's first for its app. Those under way at once are of different devices."""
    for number in itertools.count():
        group, place = divmod(number, DEVICES_AT_ONCE * APPS)
        app, device = divmod(place, DEVICES_AT_ONCE)
        query = f"build=b&device={name}-{group}-{device}&package=app{(app + device) % APPS}"
        yield Upload(query, profiles[number % len(profiles)])


def for_a_while(uploads: Iterator[Upload], seconds: float) -> Iterator[Upload]:
    end = time.monotonic() + seconds
    return itertools.takewhile(lambda _: time.monotonic() < end, uploads)


@contextmanager
def daemons_on(
    programs: Programs, server: postgresql.Server, port: int, count: int
) -> Iterator[list[Daemon]]:
    """They share a new store, and one token."""
    url = postgresql.add_schema(server.url, f"store_{time.monotonic_ns()}")
    with ExitStack() as stack:
        daemons = []
        for _ in range(count):
            folder = stack.enter_context(TemporaryDirectory(dir=programs.scratch))
            daemon = Daemon(programs.build, Path(folder), server)
            daemon.url = url.replace(f":{server.port}/", f":{port}/")
            stack.callback(daemon.kill)
            daemon.start()
            daemons.append(daemon)
        token = daemons[0].client("token", "add", "bench", "--role", "submit")["token"]
        for daemon in daemons:
            daemon.token = token
        yield daemons


def load(daemons: list[Daemon], profiles: Sequence[bytes], connections: int) -> tuple[float, float]:
    """The uploads a second of all, and the median seconds until one is acknowledged."""
    uploads = [first_uploads(profiles, f"to-{number}") for number in range(len(daemons))]

    def send_all(seconds: float) -> list[float]:
        def send_one(daemon: Daemon, own: Iterator[Upload]) -> list[float]:
            return send(daemon, for_a_while(own, seconds), connections)

        with ThreadPoolExecutor(len(daemons)) as pool:
            return list(itertools.chain(*pool.map(send_one, daemons, uploads)))

    send_all(WARM_UP_SECONDS)
    began = time.monotonic()
    times = send_all(SECONDS)
    return len(times) / (time.monotonic() - began), statistics.median(times)


def run_once(programs: Programs, table: Table) -> None:
    profiles = app_profiles(programs)
    table.add("a small upload", statistics.mean(map(len, profiles)) / 1e3, "kB")
    with (
        postgresql.server(parent=programs.scratch.parent) as server,
        at_a_distance(server.port, ROUND_TRIP) as far_port,
    ):

        def rate(name: str, port: int, count: int, connections: int) -> float:
            with daemons_on(programs, server, port, count) as daemons:
                each_second, wait = load(daemons, profiles, connections)
            table.add(name, each_second, RATE)
            table.add(f"… the median time to acknowledge: {name}", 1e3 * wait, "ms")
            return each_second

        # A connection waits for each answer, so fewer would measure the wait and not the capacity.
        near = rate("128 connections, no delay", server.port, 1, 128)
        far = rate("128 connections, 5 ms", far_port, 1, 128)
        table.add("5 ms against no delay", far / near, "×", 0.6, 0.9)
        near = rate("64 connections, no delay", server.port, 1, 64)
        far = rate("64 connections, 5 ms", far_port, 1, 64)
        table.add("… with 64 connections", far / near, "×")
        one = rate("one daemon with 16 connections, 5 ms", far_port, 1, 16)
        three = rate("three daemons with 16 each, 5 ms", far_port, 3, 16)
        table.add("three daemons against one", three / one, "×", 2, 2.7)
