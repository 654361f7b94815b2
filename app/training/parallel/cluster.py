"""Runs the tasks of a fit on a Dask cluster."""

import operator
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from app.errors import UnavailableError
from app.tables.table import Map
from app.training.parallel.threads import run_here

Summary = TypeVar("Summary")


@contextmanager
def runner(scheduler: str | None) -> Iterator[Map]:
    if scheduler is None:
        yield run_here
        return
    from distributed import Client  # an optional extra

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except OSError:
        raise _cluster_down() from None
    with client:
        yield partial(_run_on, client)


def _run_on(client: Any, tasks: Sequence[Callable[[], Summary]]) -> Iterator[Summary]:
    """Dask runs again whatever a lost worker held, and the order of summing stays the same."""
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    def submit(task: Callable[[], Summary]) -> Any:
        return client.submit(operator.call, task, pure=False)

    try:
        ahead = 4 * max(1, sum(client.nthreads().values()))
        futures = deque(map(submit, tasks[:ahead]))
        for at in range(len(tasks)):
            futures.extend(map(submit, tasks[at + ahead : at + ahead + 1]))
            yield futures.popleft().result()
    except KilledWorker:
        detail = "One chunk killed several Dask workers in turn. Give each of them more memory."
        raise UnavailableError("worker_lost", detail) from None
    except (CancelledError, ClosedClientError, OSError):  # tasks raise only errors of ours
        raise _cluster_down() from None


def _cluster_down() -> UnavailableError:
    detail = "The Dask scheduler does not answer. Try again when it is back."
    return UnavailableError("scheduler_unavailable", detail)
