"""Predictions as a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyarrow import csv

from app.errors import UnsupportedError
from app.tables.formats.buffers import from_numpy, from_texts
from app.tables.types.numerals import PLAIN

CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
ARROW = "application/vnd.apache.arrow.stream"
WRITTEN_TYPES = (CSV, PARQUET, ARROW)

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(columns: Mapping[str, Sequence[Any] | NDArray[Any]], media_type: str) -> bytes:
    if media_type not in WRITTEN_TYPES:
        detail = f"A table is written as one of {', '.join(WRITTEN_TYPES)}."
        raise UnsupportedError("unsupported_media_type", detail)
    for_sheet = media_type == CSV
    names = list(map(_inert, columns) if for_sheet else columns)
    arrays = [_array(values, for_sheet) for values in columns.values()]
    batch, sink = pa.RecordBatch.from_arrays(arrays, names), pa.BufferOutputStream()
    if media_type == CSV:
        csv.write_csv(batch, sink)
    elif media_type == PARQUET:
        pq.write_table(pa.Table.from_batches([batch]), sink)
    else:
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
    return bytes(sink.getvalue().to_pybytes())


def _array(values: Sequence[Any] | NDArray[Any], for_sheet: bool) -> pa.Array:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return from_numpy(values)
    cells = list(values)
    if not any(isinstance(cell, str) for cell in cells):
        numbers = np.array(cells)
        if numbers.dtype.kind in "biuf":
            return from_numpy(numbers)
    texts = map(str, cells)
    return from_texts(list(map(_inert, texts) if for_sheet else texts))


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, which quotes alone do not prevent."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not PLAIN.fullmatch(text) else text
