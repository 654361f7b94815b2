"""A table in Arrow's memory: what CSV, Parquet and Arrow itself are read into."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from app.arrays import Bools, Floats
from app.contract.documents import ColumnType
from app.tables.formats.arrow_cells import arrow_cells, checked_column, days, few_cells, stored_type
from app.tables.formats.buffers import DAMAGE, constant_column, filter_rows, reading, to_floats
from app.tables.formats.dataframes import dictionary_columns
from app.tables.layout import Block, Key
from app.tables.names import column_names
from app.tables.raw import PEEK_LENGTH, RawTable
from app.tables.types.cells import Cells, Value

PIECE_CELLS = 1 << 19  # what is copied at a time stays in the processor's cache
_MIN_PIECE_ROWS = 512  # below this, a wide table's cost per column and piece outweighs that
_LARGE_CELLS = 1 << 22


class Columnar(RawTable):
    """A large table is let go while its numbers are copied; `_load` can fetch it again."""

    is_decoded = True  # `_load` makes a copy of its own, which is worth freeing

    def __init__(self, header: Sequence[str]) -> None:
        self._header = tuple(header)
        self._table: pa.Table | None = None
        self._rows: int | None = None
        self._kept: Bools | None = None  # of the rows as sent
        self._constants: Mapping[str, str | None] = {}

    @abstractmethod
    def _load(self) -> pa.Table:
        """The rows that are kept."""

    def _only_kept(self, table: pa.Table) -> pa.Table:
        return table if self._kept is None else filter_rows(table, self._kept)

    def add_constants(self, constants: Mapping[str, str | None]) -> None:
        """Adds columns that have one value in every row. This comes before any other use."""
        self._constants = {name: constants[name] for name in constants if name not in self._header}
        self._header = (*self._header, *self._constants)

    @cached_property
    def keys(self) -> dict[str, Key]:
        return header_keys(self._header)

    @property
    def table(self) -> pa.Table:
        """The kept rows of all columns, by their keys."""
        if self._table is None:
            table = self._load()
            for name, value in self._constants.items():
                table = table.append_column(name, constant_column(value, table.num_rows))
            self._table = table
        return self._table

    @property
    def rows(self) -> int:
        if self._rows is None:
            self._rows = int(self.table.num_rows)
        return self._rows

    def cells(self, name: str, key: Key) -> Cells:
        if key not in self._cells:
            with reading(f"a table, in its column {name!r}"):
                self._cells[key] = arrow_cells(name, self.table.column(key), self.is_typed)
        return self._cells[key]

    def peek(self, key: Key, rows: range) -> list[Value | None]:
        column = self.table.column(key).slice(rows.start, len(rows))
        try:
            return few_cells(column, PEEK_LENGTH)
        except DAMAGE:  # which is reported if the column is used
            return [None] * len(rows)

    def as_sent(self, name: str, key: Key) -> Any:
        with reading(f"a table, in its column {name!r}"):
            return checked_column(name, self.table.column(key))

    def _keep_rows(self, kept: Bools) -> None:
        if self._kept is None:
            self._kept = kept
        else:
            self._kept[self._kept.copy()] = kept
        self._table = self._rows = None

    def stored_types(self, keys: Sequence[Key]) -> list[ColumnType | None]:
        types = self.table.schema.types
        return [stored_type(types[key]) for key in keys]

    def stored(self, key: Key, kind: ColumnType) -> Floats | None:
        column = self.table.column(key)
        if stored_type(column.type) != kind:
            return None
        values = days(column) if kind == "date" else to_floats(column)
        return None if np.isinf(values).any() else values

    def block(self, keys: Block) -> Floats | None:
        table, rows = self.table, self.rows
        present, places = _split(keys)
        if not present or not rows:
            return np.empty((rows, len(keys)), order="F")
        if present != list(range(table.num_columns)):
            table = table.select(present)
        lets_go = self.is_decoded and rows * len(keys) > _LARGE_CELLS
        if len(present) == len(keys) and not lets_go:
            return _matrix(table)
        pieces = table.to_batches(piece_rows(len(present)))
        if lets_go and all(stored_type(kind) == "number" for kind in table.schema.types):
            self._table = table = None
            pa.default_memory_pool().release_unused()
        block = np.empty((rows, len(keys)), order="F")
        return block if _drain(pieces, block, places) else None

    def signature(self, schema: object) -> tuple[str, ...]:
        return self._header


class Loaded(Columnar):
    """A table that is in Arrow's memory already."""

    is_decoded = False

    def __init__(self, table: pa.Table, categories: Collection[str] | None = None) -> None:
        """Unless `categories` are named, they are the dictionary columns."""
        super().__init__(table.schema.names)
        self._whole, self._categories = table, categories

    @property
    def declared_categories(self) -> Collection[str]:
        if self._categories is None:
            return dictionary_columns(self._whole.schema)
        return self._categories

    def _load(self) -> pa.Table:
        with reading("a table"):
            return self._only_kept(self._whole)


def header_keys(header: Sequence[str]) -> dict[str, Key]:
    """Each column's name and position."""
    # pandas stores its row labels under this name, where its CSV has an empty header.
    given = ["" if name.startswith("__index_level_") else name for name in header]
    return {name: at for at, name in enumerate(column_names(given))}


def piece_rows(columns: int) -> int:
    """How many rows of so many columns to copy at a time."""
    return max(PIECE_CELLS // max(columns, 1), _MIN_PIECE_ROWS)


@lru_cache(maxsize=128)
def _split(keys: Block) -> tuple[list[Key], list[int] | slice]:
    """The keys that are there, and their places."""
    places = [at for at, key in enumerate(keys) if key is not None]
    present = [key for key in keys if key is not None]
    return present, slice(None) if len(present) == len(keys) else places


def _matrix(columns: pa.Table | pa.RecordBatch) -> Floats | None:
    """A copy, if all are finite numbers and gaps."""
    try:
        values = np.asarray(columns.to_tensor(null_to_nan=True, row_major=False))
    except pa.ArrowTypeError, pa.ArrowNotImplementedError:
        return None
    if values.dtype != np.float64:  # the type that Arrow found for them all may not hold each
        floats = pa.schema([(name, pa.float64()) for name in columns.schema.names])
        return _matrix(columns.cast(floats, safe=False))
    return None if np.isinf(values).any() else values


def _drain(pieces: list[pa.RecordBatch], block: Floats, places: list[int] | slice) -> bool:
    """Moves the pieces into the block, and frees each. False unless all are finite numbers."""
    pieces[:] = filter(len, reversed(pieces))
    start = unreleased = 0
    while pieces:
        if (values := _matrix(pieces.pop())) is None:
            return False
        stop = start + len(values)
        block[start:stop, places] = values
        unreleased += values.size
        if unreleased >= _LARGE_CELLS:
            pa.default_memory_pool().release_unused()
            unreleased = 0
        start = stop
    return True
