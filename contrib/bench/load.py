"""Uploads over TCP from many connections, cheaply enough to leave the cores to the daemon."""

import selectors
import socket
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bench.daemon import PATIENCE, Daemon


@dataclass(frozen=True)
class Upload:
    query: str
    body: bytes


class Sender:
    """One connection, with one upload under way."""

    def __init__(self, daemon: Daemon, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.token = daemon.token
        self.began = 0.0
        self.answer = b""

    def send_next(self, uploads: Iterator[Upload]) -> bool:
        if not (upload := next(uploads, None)):
            return False
        head = (
            f"POST /v1/uploads?{upload.query} HTTP/1.1\r\nHost: fleetprof\r\n"
            f"Authorization: Bearer {self.token}\r\nContent-Length: {len(upload.body)}\r\n\r\n"
        )
        self.began, self.answer = time.monotonic(), b""
        self.socket.sendall(head.encode() + upload.body)
        return True

    def is_acknowledged(self) -> bool:
        if not (more := self.socket.recv(4096)):
            raise ConnectionError("the daemon closed a connection")
        self.answer += more
        if not self.answer.endswith(b"}\n"):
            return False
        if not self.answer.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"an upload was refused: {self.answer.decode()}")
        return True


def send(
    daemon: Daemon, uploads: Iterable[Upload], connections: int, relay_port: int | None = None
) -> list[float]:
    """Returns each upload's seconds from its first byte to its acknowledgement."""
    waiting = iter(uploads)
    senders = [Sender(daemon, relay_port or daemon.port) for _ in range(connections)]
    times = []
    try:
        with selectors.DefaultSelector() as selector:
            for sender in senders:
                if sender.send_next(waiting):
                    selector.register(sender.socket, selectors.EVENT_READ, sender)
            while selector.get_map():
                if not (ready := selector.select(PATIENCE)):
                    raise TimeoutError("the daemon does not answer")
                for key, _ in ready:
                    if key.data.is_acknowledged():
                        times.append(time.monotonic() - key.data.began)
                        if not key.data.send_next(waiting):
                            selector.unregister(key.fileobj)
    finally:
        for sender in senders:
            sender.socket.close()
    return times
