"""A table as a list of chunks, and the `map` that visits them: here, or on a Dask cluster."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar, cast

from app.errors import UnavailableError
from app.tables.table import Chunk, Map, Schema, Table
from app.training.progress import Progress
from app.training.threads import CORES, spread

Summary = TypeVar("Summary")


class Held(NamedTuple):
    """The single chunk of a table that was sent whole."""

    table: Table

    @property
    def schema(self) -> Schema:
        return self.table.schema

    def read(self) -> Table:
        return self.table


class Chunks(NamedTuple):
    pieces: list[Chunk]
    run: Map
    progress: Progress

    @property
    def remote(self) -> bool:
        return self.run is not run_here

    def map(self, function: Callable[..., Summary], *extras: Iterable[Any]) -> Iterator[Summary]:
        """`function(table, *extra)` for each chunk, in order."""
        calls = zip(self.pieces, *extras, strict=True)
        for summary in self.run([partial(_visit, function, *call) for call in calls]):
            self.progress.chunk_done(len(self.pieces))
            yield summary


def _visit(function: Callable[..., Summary], chunk: Chunk, *extra: Any) -> Summary:
    return function(chunk.read(), *extra)


def add(first: Any, second: Any) -> Any:
    """Sums two summaries: plain tuples and dicts part by part, and the rest by `+`."""
    if first is None or second is None:
        return second if first is None else first
    if type(first) is tuple:
        return tuple(map(add, first, second))
    if type(first) is dict:
        return first | {key: add(first.get(key), value) for key, value in second.items()}
    return first + second


def total(summaries: Iterable[Summary]) -> Summary:
    summed: Any = reduce(add, summaries, None)
    return cast(Summary, summed)


def run_here(tasks: Sequence[Callable[[], Summary]]) -> Iterator[Summary]:
    # A few at a time, so that finished summaries do not pile up behind a slow one.
    for start in range(0, len(tasks), 4 * CORES):
        yield from spread(operator.call, tasks[start : start + 4 * CORES], len(tasks) > 1)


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
