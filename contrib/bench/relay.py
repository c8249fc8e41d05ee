"""Stands between senders and a daemon on loopback, and counts the bytes that pass."""

import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bench.daemon import PATIENCE


@dataclass
class Traffic:
    """All that TCP carries, and so with HTTP's headers but without those of TCP and IP."""

    sent: int = 0
    received: int = 0
    connections: int = 0


class Relay(socketserver.ThreadingTCPServer):
    def __init__(self, daemon_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.port = self.server_address[1]
        self.daemon_port = daemon_port
        self.traffic = Traffic()
        self.lock = threading.Lock()


class Connection(socketserver.BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        with self.server.lock:
            self.server.traffic.connections += 1
        with socket.create_connection(("127.0.0.1", self.server.daemon_port), PATIENCE) as daemon:
            for end in self.request, daemon:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.pass_on(daemon):
                pass

    def pass_on(self, daemon: socket.socket) -> bool:
        """Counts first, so that the count is complete once a sender has its answer."""
        ready, _, _ = select.select([self.request, daemon], [], [], PATIENCE)
        if not ready or not (data := ready[0].recv(1 << 20)):
            return False
        is_answer = ready[0] is daemon
        with self.server.lock:
            if is_answer:
                self.server.traffic.received += len(data)
            else:
                self.server.traffic.sent += len(data)
        (self.request if is_answer else daemon).sendall(data)
        return True


@contextmanager
def relay_to(daemon_port: int) -> Iterator[Relay]:
    with Relay(daemon_port) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,)).start()
        try:
            yield relay
        finally:
            relay.shutdown()
