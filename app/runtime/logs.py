"""Logs as JSON lines on standard error. They hold no user data: no name, value, URL or key."""

import asyncio
import logging
import os
import sys
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

_LINES_AT_ONCE = 16  # under 4 KB, which a pipe takes whole even when workers share it

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_log = logging.getLogger("ridgeline")


def report(event: str, level: int = logging.INFO, **fields: Any) -> None:
    _log.log(level, event, extra={"fields": fields})


def report_bug(error: BaseException) -> None:
    _log.error("unexpected error", exc_info=error)


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in ("ridgeline", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Where it happened, but not its message, which may quote a table.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return orjson.dumps(line, default=str).decode()


class RequestLog:
    """A line for each request, written in batches: `logging` would cost a fifth of a prediction."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, request: str, method: str, route: str, status: int, seconds: float) -> None:
        line = {
            "time": datetime.now(UTC),
            "level": "info",
            "event": "request",
            "request_id": request,
            "method": method,
            "route": route,
            "status": status,
            "ms": int(seconds * 1e6) / 1e3,
        }
        self._lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
        if len(self._lines) >= _LINES_AT_ONCE:
            self.flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(0.05, self._flush_late)

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        with suppress(OSError):  # a full or closed log must not fail requests
            os.write(sys.stderr.fileno(), b"".join(lines))

    def _flush_late(self) -> None:
        self._timer = None
        self.flush()
