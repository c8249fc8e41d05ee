"""A scripted server in place of the daemon, and a test case that runs the client against it."""

import contextlib
import dataclasses
import http.server
import json
import os
import pathlib
import socketserver
import subprocess
import tempfile
import threading
import time
import unittest
import urllib.parse

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("FLEETPROF_BUILD_DIR", SOURCE))
CLIENT = BUILD / "client/fleetprof"


@dataclasses.dataclass
class Request:
    method: str
    route: str
    query: dict
    headers: dict
    body: bytes
    time: float


@dataclasses.dataclass
class Answer:
    body: object  # bytes, or else JSON
    status: int = 200
    headers: dict = dataclasses.field(default_factory=dict)


HANG_UP = Answer(None)
ACCEPTED = Answer({"kind": "boot", "version": "016", "samples": 3, "changed_samples": 2})


def error(status, code, message="no", retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return Answer({"error": {"code": code, "message": message}}, status, headers)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        self.server.connections.append(self.client_address)
        with contextlib.suppress(OSError):
            super().handle()

    def serve(self):
        url = urllib.parse.urlsplit(self.path)
        pairs = urllib.parse.parse_qs(url.query, keep_blank_values=True)
        query = {key: values if key == "label" else values[0] for key, values in pairs.items()}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, query, dict(self.headers), body, time.monotonic())
        self.server.requests.append(request)
        answer = self.server.respond(request)
        if answer is HANG_UP:
            self.close_connection = True
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *args):
        pass


class Script(socketserver.ThreadingMixIn):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, address):
        super().__init__(address, Handler)
        self.requests, self.connections = [], []
        self.answer(ACCEPTED)

    def answer(self, *answers):
        """Gives these in turn, and the last one from then on."""
        rest = iter(answers)
        self.respond = lambda request: next(rest, answers[-1])


class UnixServer(Script, socketserver.UnixStreamServer):
    pass


class TcpServer(Script, socketserver.TCPServer):
    tls = None

    def get_request(self):
        connection, peer = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, peer


class ClientTest(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = self.serve(UnixServer(str(self.folder / "socket")))
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("FLEETPROF_") and not name.lower().endswith("_proxy")
        }
        self.environment["FLEETPROF_SERVER"] = f"unix:{self.folder}/socket"

    def serve(self, server):
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def write(self, name, content="profile"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run_program(self, *command, status=0, stdin=""):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def client(self, *arguments, **options):
        return self.run_program(CLIENT, *arguments, **options)

    def client_json(self, *arguments, **options):
        return json.loads(self.client(*arguments, "--json", **options).stdout)

    def on_terminal(self, *arguments, typed=""):
        """All that the client shows on a terminal."""
        ours, theirs = os.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        command = [CLIENT, *arguments]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment, **streams):
            os.close(theirs)
            os.write(ours, typed.encode())
            shown = b""
            with contextlib.suppress(OSError):  # EIO, once the client has closed its side
                while chunk := os.read(ours, 4096):
                    shown += chunk
        os.close(ours)
        return shown.decode()

    def uploads(self):
        """The query of each request, by its body."""
        return {request.body.decode(): request.query for request in self.server.requests}
