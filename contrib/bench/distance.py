"""Puts a server further away: a relay on loopback that holds back all that is sent to it."""

import asyncio
import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast


class End(asyncio.Protocol):
    """One of a connection's two sockets. What it receives goes to the other after the delay."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.other: End = self
        self.transport: asyncio.Transport

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, self.other.send, data)
        else:
            self.other.send(data)

    def send(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    def connection_lost(self, _: Exception | None) -> None:
        asyncio.get_running_loop().call_later(self.delay, lambda: self.other.transport.close())


async def join(client: socket.socket, port: int, delay: float) -> None:
    loop = asyncio.get_running_loop()
    near, far = End(delay), End(0)
    near.other, far.other = far, near
    # PostgreSQL says nothing before its client does, so the far end can come first.
    await loop.create_connection(lambda: far, "127.0.0.1", port)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    await loop.connect_accepted_socket(lambda: near, client)


async def serve(listener: socket.socket, port: int, delay: float) -> None:
    listener.setblocking(False)
    while True:
        client, _ = await asyncio.get_running_loop().sock_accept(listener)
        await join(client, port, delay)


@contextmanager
def at_a_distance(port: int, round_trip_seconds: float) -> Iterator[int]:
    """Yields the relay's port. It has a process of its own, so that senders do not hold it up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relay = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(serve(listener, port, round_trip_seconds))
        )
        relay.start()
        try:
            yield listener.getsockname()[1]
        finally:
            relay.kill()
            relay.join()
