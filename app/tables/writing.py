"""Predictions as a file, and kept columns as JSON."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import repeat
from operator import is_not
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyarrow import csv

from app.errors import UnsupportedError
from app.tables.formats.arrow_cells import TEXTS, arrow_cells
from app.tables.formats.buffers import damaged, from_numpy, from_texts, reading
from app.tables.types.numerals import PLAIN

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
ARROW = "application/vnd.apache.arrow.stream"
WRITTEN_TYPES = (CSV, PARQUET, ARROW)

_ARROW_OPTIONS = pa.ipc.IpcWriteOptions()  # or pyarrow would search the environment each time
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MAY_BE_FORMULA = r"^[-=+@\t\r]"
_PLAIN_NUMBER = f"^(?:{re.sub(r'(?<=[+*])[+]', '', PLAIN.pattern)})$"  # RE2 has no possessives
_DTYPES = {bool: np.bool_, int: np.int64, float: np.float64}

type Column = Sequence[Any] | NDArray[Any] | pa.ChunkedArray


class SentColumn:
    """A column that is returned as it came. Only an answer in JSON needs it as a list."""

    def __init__(self, cells: Column) -> None:
        self.cells = cells

    def tolist(self) -> Sequence[Any]:
        """As JSON's kinds of value. Dates are ISO text."""
        return _json_values(self.cells)


class TableWriter:
    """Writes named columns to a file, some rows at a time. It must be closed.

    Parquet and Arrow keep the `metadata`. In CSV, no text is left that a spreadsheet would run.
    """

    def __init__(self, sink: Any, media_type: str, metadata: Mapping[str, str]) -> None:
        if media_type not in WRITTEN_TYPES:
            detail = f"A table is written as one of {', '.join(WRITTEN_TYPES)}."
            raise UnsupportedError("unsupported_media_type", detail)
        self._sink, self._media_type, self._metadata = sink, media_type, metadata
        self._writer: Any = None
        self._schema: pa.Schema = None

    def write(self, columns: Mapping[str, Column]) -> None:
        """Later rows take the types of the first."""
        names, arrays = list(columns), list(map(_array, columns.values()))
        with reading("columns to keep"):
            if self._media_type == CSV:
                names, arrays = list(map(_inert, names)), list(map(_for_sheet, arrays))
            table = pa.Table.from_arrays(arrays, names, metadata=self._metadata)
            if self._writer is None:
                self._schema = table.schema
                self._writer = self._open(table.schema)
            elif table.schema != self._schema:
                table = table.cast(self._schema)
        try:
            self._writer.write_table(table)
        except pa.ArrowException as error:  # and not OSError, which is the disk's
            raise damaged("columns to keep", error) from None

    def close(self) -> None:
        """Ends the file."""
        if self._writer is not None:
            self._writer.close()

    def _open(self, schema: pa.Schema) -> Any:
        if self._media_type == ARROW:
            return pa.ipc.new_stream(self._sink, schema, options=_ARROW_OPTIONS)
        if self._media_type == CSV:
            return csv.CSVWriter(self._sink, schema)
        # Predictions seldom repeat, and finding that out takes longer than writing them.
        repeating = [field.name for field in schema if not pa.types.is_float64(field.type)]
        return pq.ParquetWriter(self._sink, schema, use_dictionary=repeating)


def write_table(
    columns: Mapping[str, Column], media_type: str, metadata: Mapping[str, str] | None = None
) -> bytes:
    """Named columns as a whole file."""
    sink = pa.BufferOutputStream()
    with closing(TableWriter(sink, media_type, metadata or {})) as writer:
        writer.write(columns)
    return bytes(sink.getvalue().to_pybytes())


def nullable(values: Column, like: Any) -> pa.ChunkedArray:
    """An array with null for NaN, or a list with null for None and the type of the value `like`."""
    if isinstance(values, np.ndarray):
        return pa.chunked_array([from_numpy(values, ~np.isnan(values))])
    return pa.chunked_array([_array([like, *values])[1:]])


def _json_values(column: Column) -> Sequence[Any]:
    if not isinstance(column, pa.ChunkedArray):
        return list(column)
    kind = column.type
    with reading("columns to keep"):
        if kind in TEXTS or pa.types.is_decimal(kind):
            return list(column.cast(pa.large_string()).to_pylist())
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_float64(kind):
            return list(column.to_pylist())
        cells = arrow_cells("", column, typed=True)
    by_code: list[Any] = [*cells.values, None]
    if pa.types.is_timestamp(kind):
        by_code[:-1] = (_iso(str(text), in_utc=kind.tz is not None) for text in cells.values)
    return [by_code[code] for code in cells.codes.tolist()]


def _iso(moment: str, in_utc: bool) -> str:
    day, _, time = moment.partition(" ")
    return f"{day}T{time or '00:00:00'}{'Z' if in_utc else ''}"


def _array(values: Column) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.ChunkedArray):
        return values
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return from_numpy(values)
    kinds = set(map(type, values))
    is_valid = None
    if type(None) in kinds:
        is_valid = np.frombuffer(bytes(map(is_not, values, repeat(None))), bool)
        kinds.discard(type(None))
    if kinds <= {int, float} or kinds == {bool}:
        dtype = _DTYPES[next(iter(kinds)) if len(kinds) == 1 else float]
        filled = values if is_valid is None else [cell or 0 for cell in values]
        largest_exact = 2**63 - 1 if dtype is np.int64 else 2**53
        whole_numbers = [cell for cell in filled if type(cell) is int] if int in kinds else []
        if max(map(abs, whole_numbers), default=0) <= largest_exact:
            return from_numpy(np.fromiter(filled, dtype, len(filled)), is_valid)
    are_texts = kinds == {str} and is_valid is None
    return from_texts(list(values if are_texts else map(_as_text, values)), is_valid)


def _as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else orjson.dumps(cell).decode()


def _for_sheet(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_fixed_size_binary(column.type):
        return _array(_json_values(column))
    if column.type not in TEXTS:
        return column
    column = column.cast(pa.large_string())
    suspects = column.filter(pc.match_substring_regex(column, _MAY_BE_FORMULA))
    if not len(suspects) or pc.all(pc.match_substring_regex(suspects, _PLAIN_NUMBER)).as_py():
        return column
    return _array([text and _inert(text) for text in column.to_pylist()])


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, which quotes alone do not prevent."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not PLAIN.fullmatch(text) else text
