"""Runs the real daemon, client and tool in a temporary folder."""

import http.client
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

from bench import postgresql

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["FLEETPROF_BUILD_DIR"]).resolve()
DAEMON = BUILD / "daemon/fleetprofd"
CLIENT = BUILD / "client/fleetprof"
TOOL = BUILD / "daemon/tool/fleetprof-tool"
DATABASE = os.environ.get("FLEETPROF_TEST_DATABASE")  # see contrib/with-postgresql
PATIENCE = 120  # seconds; only a failing test waits this long
FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")
# The developer's own server, token or proxy must not reach a test.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not re.fullmatch(r"FLEETPROF_.*|NOTIFY_SOCKET|.*_proxy", name, re.IGNORECASE)
}


sqlite_only = unittest.skipIf(DATABASE, "is about SQLite's file")


def new_store(database):
    """The URL of an empty schema in that database. None stands for SQLite."""
    return database and postgresql.add_schema(database, f"test_{secrets.token_hex(8)}")


def run(*command, status=0, env=None, **options):
    """Runs a program, which must exit with `status` unless that is None."""
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        env=ENVIRONMENT | (env or {}),
        **options,
    )
    if status not in (None, done.returncode) or SANITIZER_REPORT.search(done.stderr):
        raise AssertionError(f"{done.args} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def tool(*words, **options):
    return run(TOOL, *words, **options)


def simulate(folder, *options):
    """Returns the jars and the profiles of a small platform. Later options win."""
    tool("simulate", "--out", folder, "--devices=3", "--packages=3", "--methods=2000", *options)
    return sorted(folder.glob("jars/*")), sorted(folder.glob("uploads/*"))


def wait_for(condition, what):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def code(self):
        return "ok" if self.status < 400 else self.json["error"]["code"]

    @property
    def message(self):
        return self.json["error"]["message"]


class Connection:
    """HTTP by hand, so that a test can stop anywhere or send what no client would."""

    def __init__(self, address, token=None, tls=None):
        self.token = token
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        self.socket.settimeout(PATIENCE)
        try:
            self.socket.connect(address)
        except OSError:
            self.socket.close()
            raise
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=address[0])
        self.method = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def begin(self, method, path, headers=None, **query):
        """Sends a request's head. A list in `query` repeats its parameter."""
        self.method = method
        target = f"{path}?{urllib.parse.urlencode(query, doseq=True)}" if query else path
        lines = [f"{method} {target} HTTP/1.1", "Host: fleetprof"]
        lines += [f"Authorization: Bearer {self.token}"] if self.token else []
        lines += [f"{name}: {value}" for name, value in (headers or {}).items()]
        self.send("\r\n".join([*lines, "", ""]).encode())

    def send(self, data):
        self.socket.sendall(data)

    def answer(self):
        response = http.client.HTTPResponse(self.socket, method=self.method)
        with response:
            response.begin()
            return Answer(response.status, response.headers, response.read())

    def request(self, method, path, body=None, headers=None, **query):
        length = {} if body is None else {"Content-Length": len(body)}
        self.begin(method, path, length | (headers or {}), **query)
        if body:
            self.send(body)
        return self.answer()


class Daemon:
    """It listens on a Unix socket, where the test is an admin, and on a free port of loopback."""

    def __init__(self, folder, url=...):
        """Without a `url`, it gets a store of its own in the database under test."""
        self.folder = folder
        self.data = folder / "data"
        self.url = new_store(DATABASE) if url is ... else url
        self.place = self.url or self.data  # as the tool takes it
        self.socket = folder / "socket"
        self.config = folder / "config.json"
        self.log_file = folder / "log"
        self.process = None
        self.port = self.tls_port = None
        folder.mkdir(exist_ok=True)
        self.configure({})

    @property
    def log(self):
        """Since the last start."""
        return self.log_file.read_text(errors="replace")

    def configure(self, settings):
        """Writes the configuration, for the next start or reload."""
        self.config.write_text(settings if isinstance(settings, str) else json.dumps(settings))

    def start(self, *options, env=None, under=(), **popen_options):
        """`under` is a command that turns into the daemon."""
        command = [*under, DAEMON, "--config", self.config, "--data-dir", self.data]
        command += ["--listen", f"unix:{self.socket}", "--listen", "127.0.0.1:0", *options]
        command += ["--database", self.url] if self.url else []
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=ENVIRONMENT | (env or {}), **popen_options
            )
        self.wait_for_log(" is ready")
        ports = dict(re.findall(r"listening on (tls:|)127.0.0.1:(\d+)", self.log))
        self.port, self.tls_port = int(ports[""]), int(ports.get("tls:", 0))
        # ThreadSanitizer 14 can lose a signal that comes as the loop first waits. This passes that
        # moment, and counts as no request.
        with self.connect() as connection:
            connection.socket.shutdown(socket.SHUT_WR)
            connection.socket.recv(1)
        return self

    def wait_for_log(self, pattern, count=1):
        def found():
            return len(re.findall(pattern, self.log)) >= count

        wait_for(lambda: found() or self.process.poll() is not None, f"'{pattern}' in the log")
        if not found():
            raise AssertionError(f"the daemon exited {self.process.returncode}:\n{self.log}")

    def reload(self, settings):
        """Returns once the daemon has taken or refused the settings."""
        outcome = "reloaded the configuration|keeping the old configuration"
        before = len(re.findall(outcome, self.log))
        self.configure(settings)
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_log(outcome, before + 1)

    def stop(self, with_signal=signal.SIGTERM):
        """Fails unless the daemon ends cleanly. With no signal, it only waits."""
        process, self.process = self.process, None
        if not process:
            return
        try:
            if with_signal:
                process.send_signal(with_signal)
            status = process.wait(PATIENCE)
        finally:
            process.kill()
        expected = -signal.SIGKILL if with_signal == signal.SIGKILL else 0
        if status != expected or SANITIZER_REPORT.search(self.log):
            raise AssertionError(f"the daemon exited {status}:\n{self.log}")

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self, *options):
        self.stop()
        self.start(*options)

    def client(self, *words, **options):
        return run(CLIENT, "--server", f"unix:{self.socket}", *words, **options)

    def json(self, *words, **options):
        return json.loads(self.client(*words, "--json", **options).stdout)

    def token(self, name, role, **query):
        return self.request("POST", "/v1/tokens", name=name, role=role, **query).json["token"]

    def connect(self):
        return Connection(str(self.socket))

    def connect_tcp(self, token=None, tls=None):
        """`tls` is an ssl.SSLContext, for a daemon started with --listen tls:127.0.0.1:0."""
        return Connection(("127.0.0.1", self.tls_port if tls else self.port), token, tls)

    def request(self, *words, **options):
        """One request, as an admin."""
        with self.connect() as connection:
            return connection.request(*words, **options)

    def request_as(self, token, *words, **options):
        """One request over TCP, as a stranger if `token` is None."""
        with self.connect_tcp(token) as connection:
            return connection.request(*words, **options)

    def upload(self, body, device="d", build="b", **query):
        return self.request("POST", "/v1/uploads", body, build=build, device=device, **query)

    def metrics(self):
        """Each value by its name and labels, without "fleetprof_"."""
        text = self.request("GET", "/metrics").body.decode()
        return {name: float(n) for name, n in re.findall(r"(?m)^fleetprof_(.*) (\S+)$", text)}

    def megabytes(self, field):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024

    def peak_megabytes(self):
        return self.megabytes("VmHWM")

    @staticmethod
    def is_sanitized():
        return re.search(rb"__[at]san_init", DAEMON.read_bytes()) is not None


class DaemonTest(unittest.TestCase):
    """Each test has `folder`, and `daemon`, which it starts and which must stop cleanly."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.daemon = self.new_daemon("daemon")

    def new_daemon(self, name, url=...):
        daemon = Daemon(self.folder / name, url)
        self.addCleanup(daemon.stop)
        return daemon

    def start(self, *options, **settings):
        self.daemon.configure(settings)
        return self.daemon.start(*options)

    @classmethod
    def simulate(cls, *options):
        """As simulate(), into a folder that lasts for the class."""
        return simulate(Path(cls.enterClassContext(tempfile.TemporaryDirectory())), *options)

    def file(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def assert_refused(self, answer, status, code, words=""):
        self.assertEqual((answer.status, answer.code), (status, code), answer.body)
        self.assertIn(words, answer.message)
