"""A table as a list of chunks, and the `map` that visits them: here, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple, cast

from app.tables.table import Chunk, Map, Schema, Table
from app.training.parallel.threads import run_here
from app.training.progress import Progress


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

    @property
    def in_memory(self) -> bool:
        return isinstance(self.pieces[0], Held)

    def map[Summary](
        self, function: Callable[..., Summary], *extras: Iterable[Any]
    ) -> Iterator[Summary]:
        """`function(table, *extra)` for each chunk, in order."""
        calls = zip(self.pieces, *extras, strict=True)
        for summary in self.run([partial(_visit, function, *call) for call in calls]):
            self.progress.chunk_done(len(self.pieces))
            yield summary


def _visit[Summary](function: Callable[..., Summary], chunk: Chunk, *extra: Any) -> Summary:
    return function(chunk.read(), *extra)


def add(first: Any, second: Any) -> Any:
    """Sums two summaries: plain tuples and dicts part by part, and the rest by `+`."""
    if first is None or second is None:
        return second if first is None else first
    if type(first) is tuple:
        return tuple(map(add, first, second, strict=True))
    if type(first) is dict:
        return first | {key: add(first.get(key), value) for key, value in second.items()}
    return first + second


def total[Summary](summaries: Iterable[Summary]) -> Summary:
    summed: Any = reduce(add, summaries, None)
    return cast(Summary, summed)
