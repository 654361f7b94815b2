"""CSV and its relatives, parsed by Arrow.

Columns that start with plain numbers or ISO dates are parsed straight to that type. Whenever that
could differ from what the rules make of their text, the file is read again as text.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from app.arrays import Bools
from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.tables.formats import csv_columns
from app.tables.formats.buffers import from_numpy, reading
from app.tables.formats.columnar import Columnar
from app.tables.formats.csv_columns import NULLS, TEXT, blanks
from app.tables.formats.dialect import Dialect, sniff
from app.tables.formats.splitting import ALIGNED, SPACES, make_regular, places_of, separator
from app.tables.formats.text import Text
from app.tables.layout import Key, Layout
from app.tables.limits import MAX_CELLS, check_cells
from app.tables.raw import Ragged
from app.tables.types.cells import Cells

_SCAN_BYTES = 1 << 20
_LARGEST_BLOCK = 1 << 30


def read_delimited(text: Text, options: ReadOptions, max_bytes: int) -> Delimited:
    """The table in a whole text file."""
    dialect = sniff(text.utf8, options.delimiter, options.header)
    table = Delimited(text.utf8[dialect.start :], dialect, options, max_bytes)
    table.origin = dialect.origin._replace(encoding=text.encoding)
    if dialect.origin.doubted_names:
        with_header = options.model_copy(update={"header": True})
        table.reopen_with_header = partial(read_delimited, text, with_header, max_bytes)
    return table


class Delimited(Columnar):
    is_typed = False
    is_laid_out = True

    def __init__(
        self, body: pa.Buffer, dialect: Dialect, options: ReadOptions, max_bytes: int
    ) -> None:
        """`body` is the UTF-8 text below the header."""
        super().__init__(dialect.header)
        self._body = self._body_as_sent = body
        self._dialect, self._options, self._max_bytes = dialect, options, max_bytes
        self._width = len(dialect.header)
        self.places = partial(places_of, body, dialect.delimiter, self._width, dialect.first_line)
        self._as_text: set[Key] = set()  # whatever their first cells look like
        self._all_text: pa.Table | None = None
        self._are_codes_checked = False
        self._guess_types(dialect.sample)
        self._has_quotes, self._is_regular = _contains(body, b'"'), False

    @property
    def names(self) -> tuple[str, ...]:
        """Without R's row names, and the columns that have neither a name nor a value."""
        if all(map(str.strip, self._header)):
            return tuple(self.keys)
        names = tuple(
            name
            for (name, at), given in zip(self.keys.items(), self._header, strict=True)
            if given.strip() or not blanks(self.table.column(at)).all()
        )
        return names[1:] if self._dialect.has_row_names else names

    @property
    def width(self) -> int:
        return self._width

    @property
    def ragged(self) -> Mapping[int, Ragged]:
        return super().ragged if self.rows else {}  # counting the rows parses them

    @property
    def is_plain(self) -> bool:
        return not self.ragged and len(self._types) == self._width

    @property
    def may_skip_lines(self) -> bool:
        text = np.frombuffer(self._body_as_sent, np.uint8)
        pieces = (text[at : at + _SCAN_BYTES] for at in range(0, len(text), _SCAN_BYTES))
        lines = sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)
        if len(text) and text[-1] != ord("\n"):
            lines += 1
        return self._width > 1 and lines != self.rows + len(self.removed)

    def cells(self, name: str, key: Key) -> Cells:
        if key in self._types:
            self.expect_levels(list(self._types))
        return super().cells(name, key)

    def as_sent(self, name: str, key: Key) -> Any:
        column = super().as_sent(name, key)
        if key not in self._types:
            return column
        # The typed columns stay, since numbers are many times as slow to make from their text.
        if self._all_text is None:
            with reading("CSV"):
                self._all_text = self._data_rows(self._read_csv({}))
        return self._all_text.column(key)

    def stored_types(self, keys: Sequence[Key]) -> list[ColumnType | None]:
        if not self._are_codes_checked:
            self._are_codes_checked = True
            self._reread_doubtful(keys)
        return super().stored_types(keys)

    def expect_levels(self, keys: Collection[Key]) -> None:
        """As a level, 007 is not 7."""
        self._as_text.update(keys)
        for key in self._types.keys() & set(keys):
            del self._types[int(key)]
            self._table = None

    def expect_layout(self, layout: Layout) -> None:
        as_text = [placed.key for placed in layout.categories]
        for _, field, key in layout.numbers if self._types else ():
            # The model's own spelling of a date, or its decimal comma, by which 1.250 is 1250.
            if field.date_format or (field.decimal == "," and self._may_group_by_points(key)):
                as_text.append(key)
        self.expect_levels(as_text)

    def _may_group_by_points(self, key: Key) -> bool:
        """Between commas, 1.250 has a decimal point."""
        is_settled = self._options.decimal or self._dialect.delimiter == ","
        return not is_settled and self.stored_mark == "." and key in self._types

    def _keep_rows(self, kept: Bools) -> None:
        super()._keep_rows(kept)
        self._all_text = None
        assert self._kept is not None
        sample = [row for row, keep in zip(self._dialect.sample, self._kept, strict=False) if keep]
        self._guess_types(sample)  # a row of units is no longer in the way

    def _guess_types(self, sample: list[list[str]]) -> None:
        rows = (row for row in sample if len(row) == self._width)
        self._sample_columns: list[tuple[str, ...]] = list(zip(*rows, strict=True))
        self.stored_mark = self._options.decimal or csv_columns.likely_mark(self._sample_columns)
        self._types: dict[int, pa.DataType] = {}
        for at, cells in enumerate(self._sample_columns):
            kind = csv_columns.likely_type(cells, self.stored_mark, self._options.date_format)
            if kind is not None and at not in self._as_text:
                self._types[at] = kind

    def _reread_doubtful(self, keys: Sequence[Key]) -> None:
        """Makes text of the columns in which parsing lost a leading zero, or words for gaps."""
        table = self.table
        numbers = [at for at in map(int, keys) if self._types.get(at) == pa.float64()]
        doubtful = [
            at for at in numbers if csv_columns.may_be_code(table, at, self._sample_columns[at])
        ]
        if not doubtful:
            return
        with reading("CSV"):
            texts = self._read_csv({}, only=doubtful)
        pairs = zip(doubtful, texts.columns, strict=True)
        self.expect_levels(
            [at for at, text in pairs if csv_columns.is_code(text, table.column(at))]
        )

    def _load(self) -> pa.Table:
        with reading("CSV"):
            self._check_cells()
            table = self._parse_regular()
            if self._types and not self._options.decimal and self._shows_other_mark(table):
                self._types = {}
                table = self._parse_regular()
            return table

    def _check_cells(self) -> None:
        """Counts delimiters, in a file that is long enough to hold too many."""
        if self._body.size > MAX_CELLS and self._dialect.delimiter not in (SPACES, ALIGNED):
            sign = (self._dialect.delimiter if self._width > 1 else "\n").encode()
            count = sum(piece.count(sign) for piece in _pieces(self._body))
            check_cells(count // max(self._width - 1, 1), self._width)

    def _parse_regular(self) -> pa.Table:
        if not self._is_regular and not self._would_be_misread():
            try:
                table = self._parse_typed()
                # A quote that is never closed swallows the rows after it without a complaint.
                if not (self._has_quotes and _has_line_breaks(table)):
                    return table
            except pa.ArrowInvalid:
                pass
        if not self._is_regular:
            dialect = self._dialect
            regular = make_regular(self._body, dialect.delimiter, dialect.header, self._max_bytes)
            self._body, self.ragged_as_sent = regular
            self._has_quotes = self._is_regular = True
        return self._parse_typed()

    def _would_be_misread(self) -> bool:
        """Arrow takes a quote after a space for a letter, and two spaces for an empty cell."""
        delimiter = self._dialect.delimiter
        if delimiter == ALIGNED:
            return True
        if delimiter == SPACES:
            return _contains(self._body, b"  ") or _contains(self._body, b"\t")
        return (
            self._has_quotes and f'{delimiter} "'.encode() in self._body[:_SCAN_BYTES].to_pybytes()
        )

    def _parse_typed(self) -> pa.Table:
        try:
            return self._data_rows(self._read_csv(self._types))
        except pa.ArrowInvalid:
            if not self._types:
                raise
        # Some cell is not of its column's type. The other columns may still be cast.
        table = self._data_rows(self._read_csv({}))
        columns, guesses, self._types = table.columns, self._types, {}
        for at, kind in guesses.items() if self.stored_mark == "." else ():
            if (column := csv_columns.cast(columns[at], kind)) is not None:
                columns[at], self._types[at] = column, kind
        return pa.Table.from_arrays(columns, table.column_names)

    def _read_csv(self, types: dict[int, pa.DataType], only: Sequence[int] = ()) -> pa.Table:
        names = list(map(str, range(self._width)))
        schema = pa.schema([(name, types.get(at, TEXT)) for at, name in enumerate(names)])
        body = self._body if self._width > 1 else pa.py_buffer(self._body.to_pybytes().rstrip())
        if not body.size:
            return pa.Table.from_batches([], schema).select(only or names)
        # Each block costs something for each column, and no row may be longer than one.
        block = body.size + 1 if self._is_regular else max(1 << 20, self._width << 11)
        return csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(
                column_names=names,
                block_size=min(block, _LARGEST_BLOCK),
                use_threads=body.size > block,
            ),
            csv.ParseOptions(
                delimiter=separator(self._dialect.delimiter),
                newlines_in_values=self._has_quotes,
                ignore_empty_lines=self._width > 1,  # in one column, that is how a gap is written
            ),
            csv.ConvertOptions(
                column_types=schema,
                null_values=NULLS,
                decimal_point=self.stored_mark,
                include_columns=[names[at] for at in only],
            ),
        )

    def _shows_other_mark(self, table: pa.Table) -> bool:
        """Whether a column that was left as text changes what 1.234 means in the others."""
        texts = (table.column(at) for at in range(table.num_columns) if at not in self._types)
        numbers = filter(csv_columns.starts_with_numbers, texts)
        distinct = [pc.unique(column).to_pylist() for column in numbers]
        return bool(csv_columns.shown_marks(distinct) - {self.stored_mark})

    def _data_rows(self, table: pa.Table) -> pa.Table:
        """Without the empty rows, and those that were left out."""
        if self._width > 1 and csv_columns.may_have_empty_rows(table):
            # Only the text tells an empty row from a row of NA.
            is_text = all(kind == TEXT for kind in table.schema.types)
            texts = table if is_text else self._read_csv({})
            empty = reduce(np.logical_and, map(blanks, texts.columns))
            if empty.any():
                table = table.filter(from_numpy(~empty))
        return self._only_kept(table)


def _pieces(body: pa.Buffer) -> Iterator[bytes]:
    return (body[at : at + _SCAN_BYTES].to_pybytes() for at in range(0, body.size, _SCAN_BYTES))


def _contains(body: pa.Buffer, sought: bytes) -> bool:
    return any(sought in piece for piece in _pieces(body))


def _has_line_breaks(table: pa.Table) -> bool:
    texts = (column for column in table.columns if column.type == TEXT)
    data = (chunk.buffers()[2] for column in texts for chunk in column.chunks)
    return any(_contains(each, b"\n") or _contains(each, b"\r") for each in data if each)
