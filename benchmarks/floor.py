"""The least that any server must do for a fit: receive the body, and flush a small file to disk."""

import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.measuring import post
from tests.servers import ROOT, Process

Message = dict[str, Any]


class Floor(Process):
    """Bare uvicorn, which throws the body away."""

    def start(self) -> None:
        options = ["--port", self.port, "--no-access-log", "--lifespan", "off", "--app-dir", ROOT]
        command = [sys.executable, "-m", "uvicorn", "benchmarks.floor:application", *options]
        self.launch(command, cwd=self.folder)
        self.wait_until(self._is_ready)

    def _is_ready(self) -> bool:
        with suppress(ConnectionError):
            return bool(post(self, "/", b"", "text/plain"))
        return False


async def application(
    _: Message,
    receive: Callable[[], Awaitable[Message]],
    send: Callable[[Message], Awaitable[None]],
) -> None:
    while (await receive()).get("more_body"):
        pass
    with Path("model").open("wb", buffering=0) as file:
        file.write(bytes(4096))
        os.fsync(file.fileno())
    await send({"type": "http.response.start", "status": 201, "headers": []})
    await send({"type": "http.response.body", "body": b"{}"})
