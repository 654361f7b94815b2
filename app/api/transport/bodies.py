"""Receives a body within its limits: a small one into memory, a large one into the spool."""

import asyncio
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from app.errors import TooLargeError, UnreadableError
from app.store.faults import disk_faults
from app.workers.reservation import MAX_BYTES_IN_MEMORY, SPOOL, Reservation

BODY_ARRIVED = "body_arrived"  # in a request's state, once no more of it is to be waited for

_MIN_BYTES_PER_SECOND = 500  # or a byte a minute could hold a place in the queue for ever


def bounded(scope: Scope, receive: Receive, max_bytes: int, fix: str) -> Receive:
    """Refuses a body whose stated length is too much, and counts one that states none."""
    if length := scope["fields"].get(b"content-length"):
        if int(length) > max_bytes:
            raise _too_large(max_bytes, fix)
        return receive
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise _too_large(max_bytes, fix)
        return message

    return counting


class Body:
    """A request's body, piece by piece. The client has a store of time, which its bytes refill."""

    __slots__ = ("_receive", "_seconds_left", "_state", "_timeout", "ended")

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.ended = False
        self._receive = receive
        self._state = scope["state"]
        self._timeout: float = self._state["service"].settings.client_timeout_seconds
        self._seconds_left = self._timeout

    async def next_piece(self) -> bytes:
        """Call it until the body has `ended`."""
        if BODY_ARRIVED in self._state:  # a timer would cost a tenth of a small prediction
            message = await self._receive()
        else:
            message = await self._receive_in_time()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self.ended = not message.get("more_body")
        piece: bytes = message.get("body", b"")
        return piece

    async def _receive_in_time(self) -> Message:
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._seconds_left
        try:
            async with asyncio.timeout_at(deadline):
                message = await self._receive()
        except TimeoutError:
            detail = f"The body stopped, or all but stopped, for {self._timeout:g} seconds."
            raise UnreadableError("incomplete_body", detail) from None
        earned = len(message.get("body", b"")) / _MIN_BYTES_PER_SECOND
        self._seconds_left = min(deadline - clock() + earned, self._timeout)
        return message

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while not self.ended:
            yield await self.next_piece()


class Collector:
    """Collects bytes, and never holds more than a few megabytes of them."""

    def __init__(self, room: Reservation) -> None:
        self._room = room
        self._path: Path | None = None
        self._held: list[bytes] = []
        self._held_bytes = 0
        self._writing: asyncio.Future[None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._written()  # or a late write could make the file anew after its removal

    async def add(self, piece: bytes) -> None:
        """Takes the next bytes."""
        self._held.append(piece)
        self._held_bytes += len(piece)
        if self._held_bytes > MAX_BYTES_IN_MEMORY:
            await self._write_behind()

    async def content(self) -> bytes | Path:
        """All that was added."""
        if self._path is None:
            return b"".join(self._held)
        await self._write_behind()
        await self._written()
        return self._path

    async def _write_behind(self) -> None:
        """A thread writes these pieces while the next ones arrive."""
        await self._written()
        mode = "r+b" if self._path else "xb"  # a file that was cleaned away must not begin anew
        self._path = self._path or await self._room.new_file()
        held, self._held, self._held_bytes = self._held, [], 0
        loop = asyncio.get_running_loop()
        self._writing = loop.run_in_executor(None, _append, self._path, mode, held)

    async def _written(self) -> None:
        if self._writing:
            await self._writing


def _append(path: Path, mode: str, pieces: list[bytes]) -> None:
    with disk_faults(SPOOL), path.open(mode) as file:
        file.seek(0, os.SEEK_END)
        file.writelines(pieces)


def _too_large(max_bytes: int, fix: str) -> TooLargeError:
    return TooLargeError("body_too_large", f"The body is over {max_bytes:,} bytes. {fix}")
