"""Receives a body within its limits: a small one into memory, a large one into the spool."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self
from uuid import uuid4

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from app.errors import TooLargeError, UnreadableError
from app.store.faults import disk_faults
from app.workers.cost import LIGHT_BYTES

_SILENT_SECONDS = 60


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


async def pieces(message: Message, receive: Receive) -> AsyncIterator[bytes]:
    """The body that begins with `message`."""
    while True:
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        yield message.get("body", b"")
        if not message.get("more_body"):
            return
        try:
            async with asyncio.timeout(_SILENT_SECONDS):
                message = await receive()
        except TimeoutError:
            detail = f"The body stopped for {_SILENT_SECONDS} seconds before its end."
            raise UnreadableError("incomplete_body", detail) from None


class Sink:
    """Collects bytes, and never holds more than a few megabytes of them."""

    def __init__(self, spool: Path) -> None:
        self._spool = spool
        self._path: Path | None = None
        self._held: list[bytes] = []
        self._held_bytes = 0
        self._writing: asyncio.Future[None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure and self._path:
            try:
                await self._written()
            finally:
                self._path.unlink(missing_ok=True)

    def add(self, piece: bytes) -> None:
        self._held.append(piece)
        self._held_bytes += len(piece)

    async def drain(self) -> None:
        if self._held_bytes > LIGHT_BYTES:
            await self._write_behind()

    async def content(self) -> bytes | Path:
        if self._path is None and self._held_bytes <= LIGHT_BYTES:
            return b"".join(self._held)
        path = await self._write_behind()
        await self._written()
        return path

    async def _write_behind(self) -> Path:
        """A thread writes these pieces while the next ones arrive."""
        await self._written()
        self._path = self._path or self._spool / uuid4().hex
        held, self._held, self._held_bytes = self._held, [], 0
        self._writing = asyncio.get_running_loop().run_in_executor(None, _append, self._path, held)
        return self._path

    async def _written(self) -> None:
        if self._writing:
            await self._writing


def _append(path: Path, pieces: list[bytes]) -> None:
    with disk_faults("folder of the uploads"), path.open("ab") as file:
        file.writelines(pieces)


def _too_large(max_bytes: int, fix: str) -> TooLargeError:
    return TooLargeError("body_too_large", f"The body is over {max_bytes:,} bytes. {fix}")
