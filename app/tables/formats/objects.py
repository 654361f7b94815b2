"""Tables of Python values, as JSON and worksheets give them. No dataframe library is involved."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, compress, starmap
from math import nan
from operator import itemgetter
from struct import Struct
from struct import error as StructError
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.contract.documents import ColumnType
from app.errors import InvalidError, TooLargeError
from app.tables.formats.json_keys import refuse_repeated_keys
from app.tables.layout import Block, Key, match_keys
from app.tables.limits import check_cells
from app.tables.names import column_names, positional_names
from app.tables.raw import PEEK_LENGTH, RawTable
from app.tables.table import Schema
from app.tables.types.cells import Cells, Value, cells_of, clean

_NUMBERS = {int, float, type(None)}
_ALL = slice(None)
_ROWS_AT_ONCE = 2048
_MANY_RECORDS = 32
_FIRST_RECORD_BYTES, _CELL_BYTES = 4096, 100  # how far into a request its first record may end


class Columns(RawTable):
    """A list of values for each column."""

    def __init__(
        self,
        keys: dict[str, Key],
        columns: dict[Key, Sequence[Any]],
        rows: int,
        truths: bool = True,
    ) -> None:
        """`truths` is false if no cell can be true or false, which `struct` takes for numbers."""
        self._keys, self._columns, self._rows, self._truths = keys, columns, rows, truths

    @property
    def keys(self) -> dict[str, Key]:
        return self._keys

    @property
    def rows(self) -> int:
        return self._rows

    def column(self, key: Key, rows: slice = _ALL) -> Sequence[Any]:
        """A column's values, or some of them."""
        return self._columns[key] if rows is _ALL else self._columns[key][rows]

    def peek(self, key: Key, rows: range) -> list[Value | None]:
        return list(map(_peeked, self.column(key, slice(rows.start, rows.stop))))

    def as_sent(self, name: str, key: Key) -> Sequence[Any]:
        return self.column(key)

    def _keep_rows(self, kept: Bools) -> None:
        self._columns = {key: list(compress(cells, kept)) for key, cells in self._columns.items()}
        self._rows = int(np.count_nonzero(kept))
        self._numbers.clear()

    def cells(self, name: str, key: Key) -> Cells:
        if key not in self._cells:
            self._cells[key] = cells_of(name, self.column(key))
        return self._cells[key]

    def stored_types(self, keys: Sequence[Key]) -> list[ColumnType | None]:
        self._numbers.update({key: self._packed_column(key) for key in keys})
        return [None if self._numbers[key] is None else "number" for key in keys]

    def block(self, keys: Block) -> Floats | None:
        check_cells(self.rows, len(keys))
        block = np.empty((self.rows, len(keys)), order="F")
        return block if self._fill(block, enumerate(keys)) else None

    def _fill(self, block: Floats, places: Iterable[tuple[int, Key | None]]) -> bool:
        for at, key in places:
            if key is not None:
                if (numbers := self._packed_column(key)) is None:
                    return False
                block[:, at] = numbers
        return True

    @cached_property
    def _numbers(self) -> dict[Key, Floats | None]:
        """What `stored_types` has packed, until `block` takes it."""
        return {}

    def _packed_column(self, key: Key) -> Floats | None:
        """The column, if it holds only numbers and gaps."""
        if key in self._numbers:
            return self._numbers.pop(key)
        column = self.column(key)
        try:
            packer = _Packer(iter, Struct(f"{len(column)}d").pack)
            return np.frombuffer(self._pack_some([column], packer))
        except StructError:
            return None

    def _pack_some(self, rows: list[Any], packer: _Packer) -> bytearray:
        if self._truths and bool in set(map(type, chain.from_iterable(packer.pick(rows)))):
            raise StructError
        try:
            return bytearray().join(starmap(packer.pack, packer.pick(rows)))
        except StructError:
            return bytearray().join(starmap(packer.pack, map(_with_nan, packer.pick(rows))))


class Rows(Columns):
    """A list or an object for each row, and perhaps some columns beside them, such as `y`.

    Numbers go from the rows straight into a matrix, which is several times as fast as turning the
    rows into columns first.
    """

    _width: int | None = None  # of a row that is a list
    _packed: tuple[Block, Floats] | None = None  # by stored_types, for the next call of block

    def __init__(self, rows: list[Any], beside: dict[Key, Sequence[Any]], truths: bool) -> None:
        self._row_values, self._columns, self._rows, self._truths = rows, beside, len(rows), truths

    def column(self, key: Key, rows: slice = _ALL) -> Sequence[Any]:
        if key in self._columns:
            return super().column(key, rows)
        return [row[key] for row in self._row_values[rows]]

    def _keep_rows(self, kept: Bools) -> None:
        super()._keep_rows(kept)
        self._row_values, self._packed = list(compress(self._row_values, kept)), None

    def stored_types(self, keys: Sequence[Key]) -> list[ColumnType | None]:
        # The first row nearly always tells which columns are numbers.
        first = self._first(keys)
        likely = tuple(key for key, cell in zip(keys, first, strict=True) if type(cell) in _NUMBERS)
        block = self.block(likely)
        if block is None:
            return super().stored_types(keys)
        self._packed = likely, block
        return ["number" if type(cell) in _NUMBERS else None for cell in first]

    def block(self, keys: Block) -> Floats | None:
        if self._packed and self._packed[0] == keys:
            block, self._packed = self._packed[1], None
            return block
        beside = self._columns
        if not beside:
            return self._pack(keys)
        inner = self._pack(tuple(None if key in beside else key for key in keys))
        places = ((at, key) for at, key in enumerate(keys) if key in beside)
        return inner if inner is not None and self._fill(inner, places) else None

    def _first(self, keys: Sequence[Key]) -> list[Any]:
        row, beside = self._row_values[0] if self._row_values else {}, self._columns
        cell = row.get if isinstance(row, dict) else row.__getitem__
        return [next(iter(beside[key]), None) if key in beside else cell(key) for key in keys]

    def _pack(self, keys: Block) -> Floats | None:
        packer, rows = self._packer(keys), self._row_values
        try:
            packed = self._pack_some(rows[:_ROWS_AT_ONCE], packer)
            for start in range(_ROWS_AT_ONCE, self._rows, _ROWS_AT_ONCE):
                packed += self._pack_some(rows[start : start + _ROWS_AT_ONCE], packer)
        except StructError, KeyError:
            return None
        return np.ndarray((self._rows, len(keys)), np.float64, packed)

    def _packer(self, keys: Block) -> _Packer:
        return _remembered_packer(keys, self._width)


class Records(Rows):
    """An object for each row. A key that a record lacks is a gap."""

    def __init__(self, rows: list[Any], truths: bool, max_bytes: int, text: bytes) -> None:
        super().__init__(rows, {}, truths)
        self._max_bytes, self._text = max_bytes, text

    @cached_property
    def keys(self) -> dict[str, Key]:
        header = self._row_values[0] if self._row_values else {}
        if len(set().union(*self._row_values)) > len(header):
            header = dict.fromkeys(chain.from_iterable(self._row_values))
        self._check_sparse(len(header))
        return dict(zip(column_names(header), header, strict=True))

    def column(self, key: Key, rows: slice = _ALL) -> Sequence[Any]:
        return [row.get(key) for row in self._row_values[rows]]

    def check_names(self) -> None:
        # A table with two columns of one name has them in its first record.
        refuse_repeated_keys(self._text[: _FIRST_RECORD_BYTES + _CELL_BYTES * len(self.keys)])
        self._text = b""

    def signature(self, schema: Schema) -> Hashable:
        """None if the first record has the schema's own names, as is usual."""
        if self._row_values and not self._row_values[0].keys() >= schema.by_name.keys():
            return super().signature(schema)
        if self._rows > 1:
            self._check_sparse(len(schema.names))
        return None

    def locate(self, schema: Schema) -> Sequence[Key]:
        return schema.names if self.signature(schema) is None else super().locate(schema)

    def _packer(self, keys: Block) -> _Packer:
        if self._rows < _MANY_RECORDS:
            return super()._packer(keys)
        # The records share their keys, and the very same object is found without comparing text.
        own = {key: key for key in self._row_values[0]}
        return _new_packer(tuple(map(own.get, keys, keys, strict=True)), self._width)

    def _check_sparse(self, columns: int) -> None:
        """Records that lack most keys may stand for a table far larger than their bytes."""
        try:
            check_cells(self._rows, columns, self._max_bytes)
        except TooLargeError:
            if self._rows * columns > 2 * sum(map(len, self._row_values)):
                raise


class Matrix(Rows):
    """A list for each row, all of one length. Without `header`, columns go by position."""

    def __init__(
        self,
        rows: list[Any],
        beside: dict[Key, Sequence[Any]],
        truths: bool,
        header: list[str] | None,
    ) -> None:
        super().__init__(rows, beside, truths)
        self._header, self.is_positional = header, not header
        self._width: int = len(rows[0]) if rows else len(header or ())

    @cached_property
    def keys(self) -> dict[str, Key]:
        check_cells(self._rows, self._width)
        header = self._header or positional_names(self._width)
        names = column_names([*header, *map(str, self._columns)])
        return dict(zip(names, [*range(self._width), *self._columns], strict=True))

    def signature(self, schema: Schema) -> Hashable:
        return self._rows > 0, self._width, tuple(self._header or ()), tuple(self._columns)

    def locate(self, schema: Schema) -> Sequence[Key]:
        if self._header:
            return super().locate(schema)
        order = schema.among or schema.names
        if self._rows and self._width != len(order):
            detail = (
                f"X has {self._width} columns, and the model has {len(order)}: "
                f"{', '.join(order):.400}. Send them in this order, or name them in feature_names."
            )
            raise InvalidError("wrong_width", detail, "X")
        keys: dict[str, Key] = {name: at for at, name in enumerate(order)}
        others = [name for name in schema.names if name not in keys]
        beside = {str(key): key for key in self._columns}
        keys |= dict(zip(others, match_keys(others, beside), strict=True))
        return [keys[name] for name in schema.names]


def _peeked(cell: Any) -> Value | None:
    if isinstance(cell, list | dict):
        return None
    return clean(cell[:PEEK_LENGTH] if isinstance(cell, str) else cell)


def _with_nan(row: Sequence[Any]) -> Sequence[Any]:
    return [nan if cell is None else cell for cell in row]


class _Packer(NamedTuple):
    pick: Callable[[list[Any]], Iterable[Sequence[Any]]]  # the wanted cells of each row
    pack: Callable[..., bytes]  # makes a row of a matrix from them


def _new_packer(keys: Block, width: int | None) -> _Packer:
    present = [key for key in keys if key is not None]
    pack = Struct("".join("8x" if key is None else "d" for key in keys)).pack
    if len(present) == width and present == list(range(width)):
        return _Packer(iter, pack)
    if len(present) > 1:
        return _Packer(partial(map, itemgetter(*present)), pack)
    return _Packer(lambda rows: ([row[key] for key in present] for row in rows), pack)


_remembered_packer = lru_cache(maxsize=128)(_new_packer)
