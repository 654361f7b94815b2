"""What reading a table costs, beside the bare library call for the same bytes.

The bare call ends where Ridgeline does, with the numbers in one matrix.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from app.arrays import Floats
from app.contract.options import ReadOptions
from app.tables import RawTable, open_file, open_json, write_table
from app.tables.conforming import conform
from app.tables.inference import infer_whole
from app.tables.table import Field, Schema
from app.tables.types.fields import Wanted as WantedColumns
from app.tables.writing import ARROW, CSV, PARQUET
from benchmarks.measuring import Wanted, duration, fastest, header, row

TRAINING_SHAPES = [(500, 13), (500, 10_001), (100_000, 100), (1_000_000, 20)]
SERVING_SHAPES = [(1, 20), (1000, 20)]
MAX_BYTES = 1 << 30
OPTIONS = ReadOptions()


class Format(NamedTuple):
    write: Callable[[list[str], Floats], bytes]
    open: Callable[[bytes], RawTable | None]
    parse: Callable[[bytes], Any]
    to_matrix: Callable[[Any], Any]


def file_format(media_type: str, parse: Callable[[pa.BufferReader], pa.Table]) -> Format:
    return Format(
        lambda names, values: write_table(dict(zip(names, values.T, strict=True)), media_type),
        lambda body: open_file(body, media_type, None, OPTIONS, MAX_BYTES),
        lambda body: parse(pa.BufferReader(body)),
        lambda table: np.asarray(table.to_tensor(row_major=False)),
    )


def json_format(
    document: Callable[[list[str], Floats], Any], to_matrix: Callable[[Any], Any]
) -> Format:
    return Format(
        lambda names, values: orjson.dumps(document(names, values)),
        lambda body: open_json(body, MAX_BYTES)[0],
        orjson.loads,
        to_matrix,
    )


FORMATS = {
    "Arrow": file_format(ARROW, lambda source: pa.ipc.open_stream(source).read_all()),
    "Parquet": file_format(PARQUET, lambda source: pq.ParquetFile(source).read()),
    "CSV": file_format(CSV, csv.read_csv),
    "JSON `X`": json_format(
        lambda names, values: {"X": values.tolist()}, lambda document: np.array(document["X"])
    ),
    "JSON records": json_format(
        lambda names, values: {
            "data": [dict(zip(names, row, strict=True)) for row in values.tolist()]
        },
        lambda document: np.array([list(record.values()) for record in document["data"]]),
    ),
}


def measure(form: Format, rows: int, columns: int, serving: bool) -> tuple[float, float]:
    """Seconds for Ridgeline and for the bare call."""
    names = [f"x{at}" for at in range(columns)]
    values = np.random.default_rng(0).normal(size=(rows, columns))
    body, schema = form.write(names, values), Schema(tuple(map(Field, names)))

    def read() -> Floats:
        raw = form.open(body)
        assert raw is not None
        if serving:
            return conform(raw, schema, OPTIONS).numbers
        table = infer_whole(raw, WantedColumns(raw.names, set(raw.names)), OPTIONS).table
        assert table is not None
        return table.numbers

    np.testing.assert_array_equal(read(), values)
    calls = read, lambda: form.to_matrix(form.parse(body))
    ours, bare = (fastest(call, 1, 2000)[0] for call in calls)
    return ours, bare


def report(wanted: Wanted) -> Iterator[str]:
    yield header("use", "rows × columns", *FORMATS)
    for rows, columns in SERVING_SHAPES + TRAINING_SHAPES:
        serving, shape = (rows, columns) in SERVING_SHAPES, f"{rows:,} × {columns:,}"
        if wanted(shape):
            times = (measure(form, rows, columns, serving) for form in FORMATS.values())
            cells = (f"{duration(ours)}, {ours / bare:.2f}" for ours, bare in times)
            yield row("predict" if serving else "fit", shape, *cells)
