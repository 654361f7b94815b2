"""Logs as JSON lines on standard error. They hold no user data: no name, value, URL or key.

One thread writes them, so that a reader who stops reading loses lines and stalls no request.
"""

import atexit
import logging
import os
import select
import sys
import threading
import time
import traceback
from collections import deque
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson
from cachetools import TTLCache

from app.errors import RidgelineError

_MAX_WAITING_LINES = 10_000  # about 2 MB
_BATCH_SECONDS = 0.1  # lines gather for this long, so that a busy server seldom changes threads
_FLUSH_SECONDS, _FLUSH_POLL_SECONDS = 1, 0.01
_FAULT_QUIET_SECONDS = 60  # a fault that returns after this long is a new one

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_log = logging.getLogger("ridgeline")
_recent_faults: TTLCache[tuple[str, str], bool] = TTLCache(100, _FAULT_QUIET_SECONDS)
_recent_faults_lock = threading.Lock()


class _Writer:
    """A bounded queue of lines, and the thread that empties it."""

    def __init__(self) -> None:
        self.dropped = 0
        self._lines: deque[bytes] = deque()
        self._has_lines = threading.Event()
        self._writing = threading.Lock()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="log", daemon=True)
            self._thread.start()
            atexit.register(self.flush)

    def add(self, line: dict[str, Any]) -> None:
        if len(self._lines) >= _MAX_WAITING_LINES:
            self.dropped += 1
            return
        self._lines.append(orjson.dumps(line, default=str, option=orjson.OPT_APPEND_NEWLINE))
        if not self._has_lines.is_set():
            self._has_lines.set()

    def flush(self) -> None:
        deadline = time.monotonic() + _FLUSH_SECONDS
        while (self._lines or self._writing.locked()) and time.monotonic() < deadline:
            time.sleep(_FLUSH_POLL_SECONDS)

    def _run(self) -> None:
        while self._has_lines.wait():
            time.sleep(_BATCH_SECONDS)
            self._has_lines.clear()
            with self._writing:
                while self._lines:
                    self._write_batch()

    def _write_batch(self) -> None:
        """A pipe takes `PIPE_BUF` bytes whole, even when several processes share it."""
        batch = self._lines.popleft()
        while self._lines and len(batch) + len(self._lines[0]) <= select.PIPE_BUF:
            batch += self._lines.popleft()
        try:
            os.write(sys.stderr.fileno(), batch)
        except OSError:  # the log is closed, or its disk is full
            self.dropped += batch.count(b"\n")


_writer = _Writer()


class _JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage().encode(errors="replace").decode(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Where it happened, but not its message, which may quote a table.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        _writer.add(line)


def configure_logs(level: str) -> None:
    """Sends this process's logs, the libraries' too, to standard error."""
    _writer.start()
    logging.basicConfig(handlers=[_JsonHandler()], level=logging.WARNING, force=True)
    for name in ("ridgeline", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())


def report(event: str, level: int = logging.INFO, **fields: Any) -> None:
    """Logs an event with its fields."""
    _log.log(level, event, extra={"fields": fields})


def report_bug(error: BaseException) -> None:
    """Logs an error that Ridgeline did not foresee."""
    _log.error("unexpected error", exc_info=error)


def internal_error(bug: BaseException) -> RidgelineError:
    """Logs a bug, and gives the error that its client is told of."""
    report_bug(bug)
    detail = "Ridgeline has a fault. Its log has the details, under this answer's X-Request-ID."
    return RidgelineError("internal_error", detail)


def report_fault(part: str, cause: str) -> None:
    """Logs why a disk or a service fails: once, however many requests meet the fault."""
    with _recent_faults_lock:
        is_new = (part, cause) not in _recent_faults
        _recent_faults[part, cause] = True
    if is_new:
        report("fault", logging.ERROR, part=part, cause=cause)


def report_request(request: str, method: str, route: str, status: int, seconds: float) -> None:
    """Logs an answered request. Going through `logging` would cost a fifth of a prediction."""
    _writer.add(
        {
            "time": datetime.now(UTC),
            "level": "info",
            "event": "request",
            "request_id": request,
            "method": method,
            "route": route,
            "status": status,
            "ms": int(seconds * 1e6) / 1e3,
        }
    )


def flush_logs() -> None:
    """Waits a moment for the lines to be written, before this process may end."""
    _writer.flush()


def dropped_lines() -> int:
    """How many lines this process could not write."""
    return _writer.dropped
