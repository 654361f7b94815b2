"""CSV and TSV, parsed by Arrow.

Columns that start with plain numbers or ISO dates are parsed straight to that type. Whenever that
could differ from what the rules make of their text, the file is read again as text.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from app.arrays import Bools
from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.tables.formats.buffers import from_numpy, from_texts, reading, to_flags, to_floats
from app.tables.formats.columnar import Columnar
from app.tables.formats.dialect import Dialect, regular
from app.tables.layout import Key, Layout
from app.tables.limits import MAX_CELLS, check_cells
from app.tables.table import Schema, Table
from app.tables.types.cells import Cells, cells_of
from app.tables.types.dates import ISO
from app.tables.types.evidence import Survey, proven_marks
from app.tables.types.numerals import GAPS, PLAIN, Mark, is_gap, parse_numeral

_NULLS = sorted(
    {"", "NaN", "NaT", "N/A", *(spelt for gap in GAPS for spelt in (gap, gap.upper(), gap.title()))}
)
_TEXT = pa.string()
_GUESS_ROWS = 3
_SCAN_BYTES = 1 << 20


class Delimited(Columnar):
    typed = False

    def __init__(
        self, body: pa.Buffer, dialect: Dialect, options: ReadOptions, max_bytes: int
    ) -> None:
        """`body` is the UTF-8 text below the header."""
        super().__init__(dialect.header)
        self._body, self._dialect, self._options = body, dialect, options
        self._max_bytes = max_bytes
        columns = list(
            zip(*(row for row in dialect.sample if len(row) == len(dialect.header)), strict=True)
        )
        self.mark: Mark = options.decimal or _likely_mark(columns)
        guesses = (self._guess(column[:_GUESS_ROWS]) for column in columns)
        self._types = {at: kind for at, kind in enumerate(guesses) if kind is not None}
        self._quoted, self._is_regular = _contains(body, b'"'), False
        if self._quoted and (dialect.delimiter + ' "').encode() in body[:_SCAN_BYTES].to_pybytes():
            self._make_regular()  # Arrow takes a quote after a space for a letter

    @property
    def names(self) -> tuple[str, ...]:
        """Without the columns that have neither a name nor a value."""
        return tuple(
            name
            for (name, at), given in zip(self.keys.items(), self._header, strict=True)
            if given.strip() or not _blanks(self.table.column(at)).all()
        )

    def cells(self, name: str, key: Key) -> Cells:
        if key in self._types:
            self._keep_as_text(list(self._types))
        return super().cells(name, key)

    def survey(
        self, names: Sequence[str], categorical: Collection[str], options: ReadOptions
    ) -> list[Survey | ColumnType]:
        self._keep_as_text([self.keys[name] for name in categorical if name in self.keys])
        return super().survey(names, categorical, options)

    def _read(self, schema: Schema, layout: Layout, options: ReadOptions) -> Table:
        self._keep_as_text([key for _, key in layout.categories])
        return super()._read(schema, layout, options)

    def _keep_as_text(self, keys: Sequence[Key]) -> None:
        """As a level, 007 is not 7."""
        for key in self._types.keys() & set(keys):
            del self._types[int(key)]
            self._table = None

    def _guess(self, cells: Sequence[str]) -> pa.DataType | None:
        filled = [cell for cell in map(str.strip, cells) if cell and not is_gap(cell)]
        if self.mark == ",":
            filled = [cell.replace(".", "?").replace(",", ".") for cell in filled]
        if all(map(PLAIN.fullmatch, filled)):
            return pa.float64() if filled or "".join(cells).strip() else None
        if not self._options.date_format and all(map(ISO.fullmatch, filled)):
            return pa.timestamp("us")
        return None

    def _load(self) -> pa.Table:
        with reading("CSV"):
            self._check_cells()
            table = self._parse_regular()
            if self._types and not self._options.decimal and self._shows_other_mark(table):
                self._types = {}
                table = self._parse_regular()
            return self._without_empty_rows(table)

    def _check_cells(self) -> None:
        """Counts delimiters, in a file that is long enough to hold too many."""
        if self._body.size > MAX_CELLS:
            width = len(self._header)
            sign = (self._dialect.delimiter if width > 1 else "\n").encode()
            count = sum(piece.count(sign) for piece in _pieces(self._body))
            check_cells(count // max(width - 1, 1), width)

    def _parse_regular(self) -> pa.Table:
        try:
            table = self._parse_typed()
            # A quote that is never closed swallows the rows after it without a complaint.
            if self._is_regular or not (self._quoted and _has_line_breaks(table)):
                return table
        except pa.ArrowInvalid:
            if self._is_regular:
                raise
        self._make_regular()
        return self._parse_typed()

    def _make_regular(self) -> None:
        self._body = regular(self._body, self._dialect, self._max_bytes)
        self._quoted = self._is_regular = True

    def _parse_typed(self) -> pa.Table:
        try:
            return self._read_csv(self._types)
        except pa.ArrowInvalid:
            if not self._types:
                raise
        table = self._read_csv({})
        columns, guesses, self._types = table.columns, self._types, {}
        for at, kind in guesses.items() if self.mark == "." else ():
            if (column := _cast(columns[at], kind)) is not None:
                columns[at], self._types[at] = column, kind
        return pa.Table.from_arrays(columns, table.column_names)

    def _read_csv(self, types: dict[int, pa.DataType]) -> pa.Table:
        width = len(self._header)
        names = list(map(str, range(width)))
        schema = pa.schema([(name, types.get(at, _TEXT)) for at, name in enumerate(names)])
        body = self._body if width > 1 else _without_blank_end(self._body)
        if not body.size:
            return pa.Table.from_batches([], schema)
        # Each block costs something for each column, and no row may be longer than one.
        block = body.size + 1 if self._is_regular else max(1 << 20, width << 11)
        return csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(
                column_names=names, block_size=min(block, 1 << 30), use_threads=body.size > block
            ),
            csv.ParseOptions(
                delimiter=self._dialect.delimiter,
                newlines_in_values=self._quoted,
                ignore_empty_lines=width > 1,  # in one column, that is how a gap is written
            ),
            csv.ConvertOptions(column_types=schema, null_values=_NULLS, decimal_point=self.mark),
        )

    def _shows_other_mark(self, table: pa.Table) -> bool:
        """Whether a column that was left as text changes what 1.234 means in the others."""
        texts = (table.column(at) for at in range(table.num_columns) if at not in self._types)
        distinct = (pc.unique(column).to_pylist() for column in filter(_starts_with_numbers, texts))
        return any(proven_marks(cells_of("", values)) - {self.mark} for values in distinct)

    def _without_empty_rows(self, table: pa.Table) -> pa.Table:
        if table.num_columns == 1 or not _may_have_empty_rows(table, self._types):
            return table
        # Only the text tells an empty row from a row of NA.
        texts = self._read_csv({}) if self._types else table
        empty = reduce(np.logical_and, map(_blanks, texts.columns))
        return table.filter(from_numpy(~empty)) if empty.any() else table


def _likely_mark(columns: list[tuple[str, ...]]) -> Mark:
    with_commas = (column for column in columns if "," in "".join(column))
    if any(proven_marks(cells_of("", column)) == {","} for column in with_commas):
        shown = (proven_marks(cells_of("", column)) for column in columns if "." in "".join(column))
        return "." if any("." in marks for marks in shown) else ","
    return "."


def _pieces(body: pa.Buffer) -> Iterator[bytes]:
    return (body[at : at + _SCAN_BYTES].to_pybytes() for at in range(0, body.size, _SCAN_BYTES))


def _contains(body: pa.Buffer, byte: bytes) -> bool:
    return any(byte in piece for piece in _pieces(body))


def _without_blank_end(body: pa.Buffer) -> pa.Buffer:
    return pa.py_buffer(body.to_pybytes().rstrip())


def _has_line_breaks(table: pa.Table) -> bool:
    texts = (column for column in table.columns if column.type == _TEXT)
    data = (chunk.buffers()[2] for column in texts for chunk in column.chunks)
    return any(_contains(each, b"\n") or _contains(each, b"\r") for each in data if each)


def _starts_with_numbers(column: pa.ChunkedArray) -> bool:
    cells = cells_of("", column[:_GUESS_ROWS].to_pylist())
    return all(is_gap(value) or parse_numeral(value) for value in cells.values)


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    column = pc.utf8_trim_whitespace(column)
    gaps = pc.is_in(column, from_texts(_NULLS))
    try:
        return pc.if_else(gaps, pa.nulls(1, _TEXT)[0], column).cast(kind)
    except pa.ArrowInvalid:
        return None


def _blanks(column: pa.ChunkedArray) -> Bools:
    if column.type != _TEXT:
        return to_flags(column.is_null())
    return np.logical_not(to_floats(pc.binary_length(pc.utf8_trim_whitespace(column))))


def _may_have_empty_rows(table: pa.Table, typed: Collection[int]) -> bool:
    if any(table.column(at).null_count == 0 for at in typed):
        return False
    empty = np.ones(table.num_rows, bool)
    for column in table.columns:
        empty &= _blanks(column)
        if not empty.any():
            return False
    return True
