"""A Parquet file as runs of rows, each of which can be read alone."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa

from app.contract.options import ReadOptions
from app.tables.formats.arrow_cells import nested_column, stored_type
from app.tables.formats.buffers import damaged
from app.tables.formats.columnar import Loaded, header_keys, piece_rows
from app.tables.formats.dataframes import RangeIndex, dictionary_columns
from app.tables.formats.parquet import Footer, joined, read_pieces
from app.tables.layout import match_keys
from app.tables.roots import File
from app.tables.sources.paths import partition_values, reading_file

_STREAMING = {"buffer_size": 1 << 16, "pre_buffer": False}  # never a whole column at once
_MOST_PAUSED = 4
_MOST_PARTS = 100_000  # of one file: over six terabytes of numbers
_MOST_PART_BYTES = 1 << 30  # a part of numbers takes a sixteenth of this


class Run(NamedTuple):
    """Some columns of neighbouring row groups, which can only be read from their start."""

    file: File
    leaves: tuple[int, ...]
    groups: tuple[int, ...]
    first_row: int  # within the file
    rows: int
    piece_rows: int
    plan: str  # tells this reading of the file from one before it was rewritten

    def pieces(self) -> Generator[pa.RecordBatch]:
        """All its rows, a few at a time."""
        with self.file.open() as stream:
            yield from read_pieces(stream, self.groups, self.leaves, self.piece_rows, **_STREAMING)


@dataclass(eq=False)
class _Cursor:
    run: Run
    pieces: Generator[pa.RecordBatch]
    row: int = 0


# Without these, each part of a large row group would decode all the rows before its own.
_paused: list[_Cursor] = []
_lock = Lock()


class ParquetPart(NamedTuple):
    """A `Part`: some rows of a run."""

    run: Run
    rows: range  # within the run
    header: tuple[str, ...]
    categories: frozenset[str]
    range_index: RangeIndex | None
    ends_file: bool

    @property
    def file_name(self) -> str:
        return self.run.file.name

    @property
    def first_row(self) -> int:
        """Within the file."""
        return self.run.first_row + self.rows.start

    @property
    def starts_file(self) -> bool:
        return self.first_row == 0

    def open(self, options: ReadOptions) -> Loaded:
        with reading_file(self.run.file):
            table = joined(self._pieces(), _MOST_PART_BYTES)
            if table is None or table.num_rows != len(self.rows):
                raise damaged("Parquet", "it has other rows than its footer says")
            table = table.rename_columns(list(self.header))
            if self.range_index is not None:
                table = self.range_index.added_to(table, self.first_row)
        loaded = Loaded(table, self.categories)
        loaded.add_constants(partition_values(self.run.file))
        return loaded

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
    """A Parquet file of a source, of which only the footer has been read."""

    doubted_names: tuple[str, ...] = ()

    def __init__(self, file: File) -> None:
        self.file = file
        with file.open() as stream:
            self._footer = Footer.of(stream)
        self._categories = frozenset(dictionary_columns(self._footer.schema))
        self._keys = header_keys(
            list(dict.fromkeys([*self._footer.names, *partition_values(file)]))
        )
        self.names = tuple(self._keys)

    def holds_only_numbers(self, names: Sequence[str]) -> bool:
        """Whether these columns are all stored as numbers, so that their types are known."""
        types = self._footer.schema.types
        keys = map(int, match_keys(names, self._keys))
        are_numbers = all(key < len(types) and stored_type(types[key]) == "number" for key in keys)
        return are_numbers and self._categories.isdisjoint(names)

    def parts(self, names: Sequence[str], cells: int) -> Iterator[ParquetPart]:
        """Of the named columns, with at most about so many cells each."""
        footer, own_names = self._footer, list(self._keys)
        keys = sorted(map(int, match_keys(names, self._keys)))
        # The others are in the metadata or the path. One column is read in any case, for its rows.
        keys = [key for key in keys if key < len(footer.schema)] or list(footer.leaves)[:1]
        for key in keys:
            if key not in footer.leaves:
                raise nested_column(own_names[key])
        leaves = tuple(footer.leaves[key] for key in keys)
        header = tuple(own_names[key] for key in keys)
        most_rows = max(cells // len(names), 1)
        piece = min(piece_rows(len(names)), most_rows)
        step = most_rows - most_rows % piece
        first_row, file_rows = 0, sum(footer.group_rows)
        footer.check_fixed_widths(min(step, file_rows), _MOST_PART_BYTES)
        if min(footer.group_rows, default=0) < 0 or file_rows > _MOST_PARTS * step:
            raise damaged("Parquet", f"its footer claims {file_rows:,} rows")
        for groups in self._runs(step):
            rows = sum(footer.group_rows[group] for group in groups)
            run = Run(self.file, leaves, groups, first_row, rows, piece, uuid4().hex)
            for start in range(0, rows, step):
                span = range(start, min(start + step, rows))
                is_last = first_row + span.stop == file_rows
                yield ParquetPart(run, span, header, self._categories, footer.range_index, is_last)
            first_row += rows

    def _runs(self, most_rows: int) -> Iterator[tuple[int, ...]]:
        """Small row groups together, and each large one alone."""
        start = rows = 0
        for group, size in enumerate(self._footer.group_rows):
            if rows and rows + size > most_rows:
                yield tuple(range(start, group))
                start, rows = group, 0
            rows += size
        yield tuple(range(start, len(self._footer.group_rows)))
