"""A Parquet file as runs of rows, each of which can be read alone."""

from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa

from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.tables.formats.arrow_cells import nested_column, stored_type
from app.tables.formats.columnar import Loaded, header_keys, piece_rows
from app.tables.formats.parquet import flat_columns, open_parquet
from app.tables.layout import Key, match_keys
from app.tables.roots import File

_STREAMING = {"buffer_size": 1 << 16, "pre_buffer": False}  # never a whole column at once
_MOST_PAUSED = 4


class Run(NamedTuple):
    """Some columns of neighbouring row groups, which can only be read from their start."""

    file: File
    columns: tuple[int, ...]
    groups: tuple[int, ...]
    rows: int
    piece_rows: int
    plan: str  # tells this reading of the file from one before it was rewritten

    def pieces(self) -> Generator[pa.RecordBatch, None, None]:
        with self.file.open() as stream:
            reader = open_parquet(stream, **_STREAMING)
            yield from reader.iter_batches(self.piece_rows, list(self.groups), list(self.columns))


@dataclass(eq=False)
class _Cursor:
    run: Run
    pieces: Generator[pa.RecordBatch, None, None]
    row: int = 0


# Without these, each part of a large row group would decode all the rows before its own.
_paused: list[_Cursor] = []
_lock = Lock()


class ParquetPart(NamedTuple):
    run: Run
    rows: range  # within the run
    header: tuple[str, ...]

    @property
    def file(self) -> File:
        return self.run.file

    def narrowed(self, names: Collection[str]) -> "ParquetPart":
        kept = [
            pair for pair in zip(self.run.columns, self.header, strict=True) if pair[1] in names
        ]
        columns, header = zip(*kept, strict=True)
        return ParquetPart(self.run._replace(columns=columns), self.rows, header)

    def open(self, options: ReadOptions) -> Loaded:
        return Loaded(self.header, pa.Table.from_batches(list(self._pieces())))

    def _pieces(self) -> Iterator[pa.RecordBatch]:
        cursor = self._resume()
        for piece in cursor.pieces:
            start, cursor.row = cursor.row, cursor.row + len(piece)
            if cursor.row > self.rows.start:
                yield piece[max(self.rows.start - start, 0) : self.rows.stop - start]
            if self.rows.stop <= cursor.row < self.run.rows:
                with _lock:
                    _paused[:] = [*_paused, cursor][-_MOST_PAUSED:]
                return

    def _resume(self) -> _Cursor:
        with _lock:
            behind = [c for c in _paused if c.run == self.run and c.row <= self.rows.start]
            if not behind:
                return _Cursor(self.run, self.run.pieces())
            cursor = max(behind, key=lambda cursor: cursor.row)
            _paused.remove(cursor)
            return cursor


class ParquetFile:
    def __init__(self, file: File) -> None:
        self.file = file
        with file.open() as stream:
            reader = open_parquet(stream)
            self._types = reader.schema_arrow.types
            self._keys = header_keys(reader.schema_arrow.names)
            self._leaves = flat_columns(reader)
            groups = map(reader.metadata.row_group, range(reader.num_row_groups))
            self._sizes: list[int] = [group.num_rows for group in groups]
        self.names = tuple(self._keys)

    def stored_types(self, names: Sequence[str]) -> list[ColumnType | None]:
        return [stored_type(self._types[key]) for key in match_keys(names, self._keys)]

    def parts(self, names: Sequence[str], cells: int) -> Iterator[ParquetPart]:
        """Of the named columns, with at most about so many cells each."""
        leaves = sorted(
            (self._leaf(name, key), name)
            for name, key in zip(names, match_keys(names, self._keys), strict=True)
        )
        columns, header = zip(*leaves, strict=True)
        most = max(cells // len(names), 1)
        piece = min(piece_rows(len(names)), most)
        step = most - most % piece
        for groups in self._runs(step):
            rows = sum(self._sizes[group] for group in groups)
            run = Run(self.file, columns, groups, rows, piece, uuid4().hex)
            for start in range(0, rows, step):
                yield ParquetPart(run, range(start, min(start + step, rows)), header)

    def _leaf(self, name: str, key: Key) -> int:
        if key not in self._leaves:
            raise nested_column(name)
        return self._leaves[int(key)]

    def _runs(self, most: int) -> Iterator[tuple[int, ...]]:
        """Small row groups together, and each large one alone."""
        start = rows = 0
        for group, size in enumerate(self._sizes):
            if rows and rows + size > most:
                yield tuple(range(start, group))
                start, rows = group, 0
            rows += size
        yield tuple(range(start, len(self._sizes)))
