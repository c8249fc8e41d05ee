"""Puts a server further away: a relay on loopback that holds back all that is sent to it.

It shares the cores with what is measured, so it does as little as it can for each message.
"""

import collections
import multiprocessing
import select
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Relay:
    def __init__(self, listener: socket.socket, port: int, delay: float) -> None:
        self.listener = listener
        self.port = port
        self.delay = delay
        self.poller = select.epoll()
        # By descriptor: the socket, its other end, and whether what it sends is held back.
        self.ends: dict[int, tuple[socket.socket, socket.socket, bool]] = {}
        # When each is due, and for whom. No bytes stand for the end of the connection.
        self.held: collections.deque[tuple[float, socket.socket, bytes]] = collections.deque()
        self.room = memoryview(bytearray(1 << 20))

    def accept(self) -> None:
        client, _ = self.listener.accept()
        server = socket.create_connection(("127.0.0.1", self.port))
        for end, other in (client, server), (server, client):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.ends[end.fileno()] = end, other, end is client
            self.poller.register(end, select.EPOLLIN)

    def receive(self, descriptor: int) -> None:
        end, other, is_held = self.ends[descriptor]
        size = 0
        with suppress(ConnectionError):
            size = end.recv_into(self.room)
        if not size:
            self.poller.unregister(descriptor)
            del self.ends[descriptor]
        if is_held:
            self.held.append((time.monotonic() + self.delay, other, bytes(self.room[:size])))
        else:
            pass_on(other, self.room[:size])

    def serve(self) -> None:
        self.poller.register(self.listener, select.EPOLLIN)
        while True:
            while self.held and self.held[0][0] <= time.monotonic():
                pass_on(*self.held.popleft()[1:])
            wait = max(0, self.held[0][0] - time.monotonic()) if self.held else None
            select.select([self.poller], [], [], wait)  # epoll's own waits are whole milliseconds
            for descriptor, _ in self.poller.poll(0):
                if descriptor == self.listener.fileno():
                    self.accept()
                else:
                    self.receive(descriptor)


def pass_on(end: socket.socket, data: bytes | memoryview) -> None:
    with suppress(OSError):  # that end has left
        if data:
            end.sendall(data)
        else:
            end.shutdown(socket.SHUT_WR)


@contextmanager
def at_a_distance(port: int, round_trip_seconds: float) -> Iterator[int]:
    """Yields the relay's port. It has a process of its own, so that senders do not hold it up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relay = multiprocessing.get_context("fork").Process(
            target=lambda: Relay(listener, port, round_trip_seconds).serve()
        )
        relay.start()
        try:
            yield listener.getsockname()[1]
        finally:
            relay.kill()
            relay.join()
