"""Stand-in phones for the real agent, and a relay that shows and disturbs what they send."""

import http.server
import re
import shutil
import struct
import subprocess
import threading
import urllib.parse
import zlib
from dataclasses import dataclass

from e2e import database, model
from e2e.harness import (
    BUILD,
    DATABASE,
    ENVIRONMENT,
    PATIENCE,
    SANITIZER_REPORT,
    SOURCE,
    new_store,
    tool,
)
from e2e.merging import MergeTest, bare_profile

AGENT = BUILD / "client/fleetprof-agent"
STAND_IN = SOURCE / "contrib/stand-in-phone"


@dataclass
class Request:
    method: str
    target: str
    token: str
    body: bytes
    size: int  # on the wire

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(self.target.partition("?")[2]))


class RelayHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers["Authorization"].removeprefix("Bearer ")
        size = len(self.raw_requestline) + len(self.headers.as_bytes()) + len(body)
        request = Request(self.command, self.path, token, body, size)
        self.server.requests.append(request)
        answer = self.server.disturb(request)
        if not answer:
            self.close_connection = True
            return
        self.send_response(answer.status)
        self.send_header("Content-Length", len(answer.body))
        if "Retry-After" in answer.headers:
            self.send_header("Retry-After", answer.headers["Retry-After"])
        self.end_headers()
        self.wfile.write(answer.body)

    do_GET = do_POST = handle_request

    def log_message(self, *_):
        pass


class Relay(http.server.ThreadingHTTPServer):
    """`disturb` gets each request, and gives its answer, or None to hang up."""

    def __init__(self, daemon):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.daemon = daemon
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.disturb = self.forward
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def forward(self, request):
        with self.daemon.connect_tcp(request.token) as connection:
            return connection.request(request.method, request.target, request.body)

    def handle_error(self, *_):
        """One side has been killed, and the other sees a broken connection."""

    def close(self):
        self.shutdown()
        self.server_close()


class Phone:
    def __init__(self, folder, relay, token_file):
        self.folder = folder
        self.relay = relay
        self.token_file = token_file
        self.state = folder / "state"
        self.requests = []  # of the last round
        self.log = ""
        self.name = None
        (folder / "bin").mkdir(parents=True)
        self.update("b")
        self.use(b"")

    def update(self, build):
        (self.folder / "build").write_text(build)

    def use(self, snapshot):
        (self.folder / "snapshot").write_bytes(snapshot)

    def save_app_profile(self, app, profile):
        path = self.folder / f"misc/profiles/cur/0/{app}/primary.prof"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(profile)

    def override(self, command, script):
        """The script runs before the stand-in's own command."""
        path = self.folder / "bin" / command
        path.write_text(f'#!/bin/sh\n{script}\nexec "{STAND_IN}/{command}" "$@"\n')
        path.chmod(0o755)

    def start(self, *options, under=(), server=None):
        command = [*under, AGENT, "--server", server or self.relay.url]
        command += ["--token-file", self.token_file, "--state", self.state, *options]
        path = f"{self.folder}/bin:{STAND_IN}:{ENVIRONMENT['PATH']}"
        self.relay.requests = self.requests = []
        return subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            env=ENVIRONMENT | {"PATH": path, "ANDROID_DATA": str(self.folder)},
        )

    def finish(self, process, status):
        self.log = process.communicate(timeout=PATIENCE)[1]
        if status not in (None, process.returncode) or SANITIZER_REPORT.search(self.log):
            raise AssertionError(f"the agent exited {process.returncode}:\n{self.log}")
        self.name = next(iter(re.findall(r"phone-[0-9a-f]{16}", self.log)), self.name)

    def round(self, snapshot=None, *options, status=0, **how):
        """Returns the round's uploads."""
        if snapshot is not None:
            self.use(snapshot)
        self.finish(self.start("--now", *options, **how), status)
        return [request for request in self.requests if request.path == "/v1/uploads"]

    @property
    def credential(self):
        return self.requests[-1].token


def snapshot(**methods):
    """Each package has those hot methods, in the same dex file."""
    groups = [(f"a.jar:{package}", 1, hot, []) for package, hot in methods.items()]
    return bare_profile("016", groups)


def app_profile(methods):
    return bare_profile("015", [("base.apk", 2, methods, [])])


def flat_app_profile(calls, other_checksum):
    """Version 010. `calls` has, for each hot method, its receivers in the app's second dex file."""
    methods, previous = b"", 0
    for method, types in sorted(calls.items()):
        site = struct.pack(f"<HBBB{len(types)}H", 0, 1, 1, len(types), *sorted(types))
        methods += struct.pack("<HH", method - previous, 1) + site
        previous = method
    groups = [(b"base.apk", 2, methods), (b"base.apk!classes2.dex", other_checksum, b"")]
    plain = b"".join(
        struct.pack("<HHIII", len(key), 0, len(hot), checksum, 64) + key
        for key, checksum, hot in groups
    )
    plain += b"".join(hot + bytes(16) for *_, hot in groups)
    packed = zlib.compress(plain)
    return b"pro\0" + b"010\0" + struct.pack("<BII", 2, len(plain), len(packed)) + packed


def stored_samples(daemon, device):
    """Each of the device's samples as it is stored. Equal items are stored as equal bytes."""
    rows = database.execute(
        daemon,
        "SELECT builds.name, package, key, checksum, items FROM devices"
        " JOIN members ON device = devices.id JOIN streams ON members.stream = streams.id"
        " JOIN builds ON build = builds.id JOIN slots ON slots.stream = streams.id"
        " JOIN samples ON samples.id = members.id * 16777216 + number WHERE devices.name = ?",
        device,
    )
    return {(build, app, bytes(key), crc): bytes(items) for build, app, key, crc, items in rows}


class AgentTest(MergeTest):
    def start_fleet(self, *options, **settings):
        """Starts the daemon and the relay, and gives the first phone."""
        self.start(*options, **settings)
        self.relay = Relay(self.daemon)
        self.addCleanup(self.relay.close)
        self.token_file = self.enrol_token("fleet")
        return self.phone()

    def enrol_token(self, name, *options):
        made = self.daemon.client("token", "add", name, "--role", "enrol", *options)
        return self.file(f"{name}.token", made.stdout)

    def phone(self, token_file=None):
        folder = self.folder / f"phone-{next(self.numbers)}"
        return Phone(folder, self.relay, token_file or self.token_file)

    def devices(self, **query):
        devices = self.daemon.request("GET", "/v1/devices", **query).json["devices"]
        return {device["name"]: device for device in devices}

    def attention(self, kind):
        items = self.daemon.request("GET", "/v1/attention").json["items"]
        return [item["message"] for item in items if item["kind"] == kind]

    def call(self, token, *words, **query):
        return self.daemon.request_as(token, *words, **query)

    def assert_stored(self, phone, *uploads):
        """The phone has what whole uploads give. Each is a profile, or that and its parameters."""
        twin = f"twin-{next(self.numbers)}"
        for upload in uploads:
            profile, query = upload if isinstance(upload, tuple) else (upload, {})
            self.send(profile, device=twin, **query)
        expected = stored_samples(self.daemon, twin)
        self.assertTrue(expected)
        self.assertEqual(stored_samples(self.daemon, phone.name), expected)

    def groups_of(self, profile):
        dump = model.dump(self.file(f"dumped-{next(self.numbers)}", profile))
        return {group["key"]: group for group in dump["groups"]}

    def back_up(self):
        backup = self.folder / f"backup-{next(self.numbers)}"
        tool("backup", self.daemon.place, "-o", backup)
        return backup

    def restore(self, backup):
        self.daemon.stop()
        shutil.rmtree(self.daemon.data)
        self.daemon.url = new_store(DATABASE)
        self.daemon.place = self.daemon.url or self.daemon.data
        tool("restore", backup, self.daemon.place)
        self.daemon.start()
