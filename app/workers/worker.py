"""The serving process's handle on one worker process. Its calls block, so they run on threads."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from app.errors import TooLargeError, UnavailableError
from app.runtime.logs import report
from app.workers import worker_main as child
from app.workers.fork_server import CONTEXT

_WATCH_SECONDS = 0.05  # how often limits are checked; a result is noticed at once
_MAX_IDLE_BYTES = 1 << 30  # a worker that holds on to more is replaced


class Limits(NamedTuple):
    seconds: float
    seconds_setting: str
    memory: int


class Worker:
    def __init__(self, prepare: Callable[[], None]) -> None:
        self._connection, theirs = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=child.work, args=(theirs, prepare), daemon=True)
        self._spent = False
        with theirs:
            self._process.start()
        self._usage = psutil.Process(self._process.pid)

    @property
    def usable(self) -> bool:
        with suppress(psutil.Error):
            return not self._spent and self._usage.status() != psutil.STATUS_ZOMBIE
        return False

    def wait_until_warm(self) -> None:
        self._connection.recv()

    def run(self, call: bytes, answer: Callable[[Any], bytes], limits: Limits) -> Any:
        """The call, and the answers to its questions, come pickled."""
        try:
            self._connection.send_bytes(call)
            kind, value = self._converse(answer, limits)
            if self._usage.memory_info().rss > min(_MAX_IDLE_BYTES, limits.memory):
                self.kill()
        except (EOFError, OSError, psutil.Error):
            raise self._lost() from None
        except BaseException:
            self.kill()
            raise
        if kind == "error":
            raise value
        return value

    def kill(self) -> None:
        self._spent = True
        with suppress(psutil.Error):
            self._usage.kill()  # psutil makes sure that the id has not passed to another process

    def _converse(self, answer: Callable[[Any], bytes], limits: Limits) -> tuple[str, Any]:
        deadline = time.monotonic() + limits.seconds
        while True:
            if self._connection.poll(_WATCH_SECONDS):
                kind, value = self._connection.recv()
                if kind != "question":
                    return kind, value
                self._connection.send_bytes(answer(value))
            if time.monotonic() > deadline:
                raise _out_of_time(limits)
            if self._usage.memory_info().rss > limits.memory:
                raise child.out_of_memory()

    def _lost(self) -> UnavailableError:
        if not self._spent:
            report("worker lost", logging.WARNING, pid=self._usage.pid)
        self.kill()
        detail = (
            "The process that ran this request was killed, most likely for want of memory. "
            "Try again, with a smaller table if it recurs."
        )
        return UnavailableError("worker_lost", detail)


def _out_of_time(limits: Limits) -> TooLargeError:
    detail = (
        f"This request was stopped at the limit of {limits.seconds:g} seconds. "
        f"Ask for less, or raise RIDGELINE_{limits.seconds_setting}."
    )
    return TooLargeError("time_limit", detail)
