"""The serving process's handle on one worker process. Its calls block, so they run on threads."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from app.errors import TooLargeError, UnavailableError
from app.runtime.logs import report
from app.workers.fork_server import FORK_SERVER
from app.workers.protocol import Ask, Call, Failure, Question, Success, out_of_memory

_WATCH_SECONDS = 0.05  # how often limits are checked; a result is noticed at once
_MAX_IDLE_BYTES = 1 << 30  # a worker that holds on to more is replaced


class Limits(NamedTuple):
    """Of one call."""

    seconds: float
    seconds_setting: str  # the name of the setting, for the error
    resident_bytes: int
    budget: MemoryBudget


class Worker:
    """A process that runs one call at a time. Once it has been killed it is of no more use."""

    def __init__(self) -> None:
        self._connection = FORK_SERVER.fork_worker()
        self._process = psutil.Process(self._connection.recv())
        self._killed = False
        self._warm_bytes = 0
        self.busy = False

    @property
    def usable(self) -> bool:
        """Whether the process is alive, and is to stay so."""
        with suppress(psutil.Error):
            return not self._killed and self._process.status() != psutil.STATUS_ZOMBIE
        return False

    def warm_up(self, function: Callable[[], None] | None) -> None:
        """Runs the function in the worker, without limits. This comes before any call."""
        self._connection.send(function)
        self._connection.recv()
        self._warm_bytes = self._process.memory_info().rss

    def run(self, call: Call, answer: Ask, limits: Limits) -> Any:
        """The call's result. `answer` answers its questions."""
        self.busy = True
        try:
            self._connection.send(call)
            outcome = self._wait_for_outcome(answer, limits)
            if self._process.memory_info().rss > min(_MAX_IDLE_BYTES, limits.resident_bytes):
                self.kill()
        except EOFError, OSError, psutil.Error:
            raise self._lost() from None
        except BaseException:
            self.kill()
            raise
        finally:
            self.busy = False
        if isinstance(outcome, Failure):
            raise outcome.error
        return outcome.result

    def grown_bytes(self) -> int:
        """Its memory beyond that of a warm worker, most of which all workers share."""
        with suppress(psutil.Error):
            if self._warm_bytes and not self._killed:
                return max(0, self._process.memory_info().rss - self._warm_bytes)
        return 0

    def kill(self) -> None:
        """Ends the process at once."""
        self._killed = True
        with suppress(psutil.Error):
            self._process.kill()  # psutil makes sure that the id has not passed to another process

    def _wait_for_outcome(self, answer: Ask, limits: Limits) -> Success | Failure:
        started = checked_at = time.monotonic()
        while True:
            if self._connection.poll(_WATCH_SECONDS):
                message: Question | Success | Failure = self._connection.recv()
                if not isinstance(message, Question):
                    return message
                self._connection.send(answer(message.content))
            if time.monotonic() - checked_at < _WATCH_SECONDS:
                continue
            checked_at = time.monotonic()
            if checked_at - started > limits.seconds:
                raise _out_of_time(limits)
            if self._process.memory_info().rss > limits.resident_bytes:
                raise out_of_memory()
            limits.budget.check(self)

    def _lost(self) -> UnavailableError:
        if not self._killed:
            report("worker lost", logging.WARNING, pid=self._process.pid)
        self.kill()
        detail = (
            "The process that ran this request was killed, most likely for want of memory. "
            "Try again, with a smaller table if it recurs."
        )
        return UnavailableError("worker_lost", detail)


class MemoryBudget:
    """The memory that the workers of all pools may take together. One alone may take it all."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.workers: set[Worker] = set()

    def check(self, worker: Worker) -> None:
        """Past the limit, idle workers give their memory back; then the largest call is stopped."""
        sizes = {other: other.grown_bytes() for other in self.workers.copy()}
        if sum(sizes.values()) <= self._max_bytes:
            return
        if sizes.get(worker, 0) > self._max_bytes:
            raise out_of_memory("ALL_WORKERS_BYTES")
        if idle := [other for other, size in sizes.items() if size and not other.busy]:
            max(idle, key=sizes.__getitem__).kill()
        elif worker is max(sizes, key=sizes.__getitem__):
            detail = "Other requests hold the memory that this one needs. Try again soon."
            raise UnavailableError("memory_busy", detail)


def _out_of_time(limits: Limits) -> TooLargeError:
    detail = (
        f"This request was stopped at the limit of {limits.seconds:g} seconds. "
        f"Ask for less, or raise RIDGELINE_{limits.seconds_setting}."
    )
    return TooLargeError("time_limit", detail)
