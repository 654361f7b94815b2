"""Runs the tasks of a fit on a Dask cluster."""

import operator
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError

from app.errors import UnavailableError
from app.tables.table import Map
from app.training.parallel.threads import run_here

_ANSWER_SECONDS = 10  # for the scheduler, to connect or to say how many workers it has
_NO_WORKERS_SECONDS = 15  # long enough for a worker that died to be started again
_LOAD_SECONDS = 60  # for the workers to import Ridgeline
_CHECK_SECONDS = 1
_TASKS_AHEAD_PER_THREAD = 4


@contextmanager
def runner(scheduler: str | None) -> Iterator[Map]:
    """A function that runs tasks and yields their results in order: on Dask, or else here."""
    if scheduler is None:
        yield run_here
        return
    try:
        client = Client(scheduler, timeout=_ANSWER_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except OSError:
        raise _scheduler_down() from None
    try:
        with _cluster_faults():
            _check_installed(client)
        yield partial(_run_on, client)
    finally:
        with suppress(TimeoutError):
            client.close(timeout=_CHECK_SECONDS)  # type: ignore[no-untyped-call]


def _run_on[Summary](client: Any, tasks: Sequence[Callable[[], Summary]]) -> Iterator[Summary]:
    """Dask runs again whatever a lost worker held, and the order of summing stays the same."""
    with _cluster_faults():
        ahead = _TASKS_AHEAD_PER_THREAD * _wait_for_threads(client)
        futures: deque[Any] = deque()
        for task in tasks:
            futures.append(client.submit(operator.call, task, pure=False))
            if len(futures) > ahead:
                yield _result(client, futures.popleft())
        while futures:
            yield _result(client, futures.popleft())


def _check_installed(client: Any) -> None:
    """A worker that is sent a task which it cannot load ends, so each loads a function first."""
    _wait_for_threads(client)
    outcomes = client.run(
        pickle.loads, pickle.dumps(run_here), on_error="return", callback_timeout=_LOAD_SECONDS
    )
    for outcome in outcomes.values():
        if isinstance(outcome, ImportError):
            raise outcome


@contextmanager
def _cluster_faults() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        detail = "One chunk killed several Dask workers in turn. Give each of them more memory."
        raise UnavailableError("worker_lost", detail) from None
    except CancelledError, ClosedClientError, OSError:  # tasks raise only errors of ours
        raise _scheduler_down() from None
    except (ImportError, RuntimeError) as error:
        if not _failed_to_load(error):
            raise
        detail = (
            "The Dask scheduler or a worker cannot load Ridgeline's code. "
            "Install this version of Ridgeline on each of them."
        )
        raise UnavailableError("scheduler_unavailable", detail) from None


def _result(client: Any, future: Any) -> Any:
    while True:
        with suppress(TimeoutError):
            return future.result(timeout=_CHECK_SECONDS)
        _wait_for_threads(client)


def _wait_for_threads(client: Any) -> int:
    """How many threads the workers have, once there are any."""
    deadline = time.monotonic() + _NO_WORKERS_SECONDS
    while not (threads := sum(client.nthreads(callback_timeout=_ANSWER_SECONDS).values())):
        if time.monotonic() > deadline:
            detail = (
                f"The Dask scheduler has had no workers for {_NO_WORKERS_SECONDS} seconds. "
                "Start one, and try again."
            )
            raise UnavailableError("scheduler_unavailable", detail)
        time.sleep(_CHECK_SECONDS)
    return int(threads)


def _failed_to_load(error: Exception) -> bool:
    """A worker raises the `ImportError` itself. The scheduler words it as a `RuntimeError`."""
    return isinstance(error, ImportError) or "deserialization" in str(error)


def _scheduler_down() -> UnavailableError:
    detail = "The Dask scheduler does not answer. Try again when it is back."
    return UnavailableError("scheduler_unavailable", detail)
