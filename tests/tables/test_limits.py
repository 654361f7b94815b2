"""Small files that stand for huge tables are refused before they are unpacked."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter

from tests.tables.sending import (
    ARROW,
    CSV,
    LIMIT,
    LINES,
    PARQUET,
    XLSX,
    accepted,
    as_arrow,
    as_json,
    as_parquet,
    as_workbook,
    post,
    refused,
)

ZEROS = {"y": np.zeros(LIMIT)}
LONG_TEXT = {"y": [1, 2], "t": ["a" * LIMIT, "b" * LIMIT]}
SPARSE = [{f"c{at}": 1} for at in range(2000)]


def far_cell():
    book, sink = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(sink)
    return sink.getvalue()


def padded_workbook():
    sink = io.BytesIO(as_workbook(data=[["x", "y"], [1, 2]]))
    with zipfile.ZipFile(sink, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2 * LIMIT)
    return sink.getvalue()


def repeated_text():
    with xlsxwriter.Workbook(sink := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["y", *["a" * 30_000] * 100])
    return sink.getvalue()


def long_run(value, rows):
    return as_arrow({"y": pa.RunEndEncodedArray.from_arrays([rows], [value])})


def shared_views():
    views = np.zeros((8000, 4), np.int32)
    views[:, 0], views[:, 1], views[:, 3] = 90_000, 0x61616161, np.arange(8000)
    buffers = [None, pa.py_buffer(views), pa.py_buffer(b"a" * 100_000)]
    return as_arrow({"x": pa.Array.from_buffers(pa.string_view(), 8000, buffers), "y": views[:, 3]})


def growing_dictionary():
    texts = pa.array(["a" * 100_000, *map(str, range(500))])
    schema = pa.schema({"y": pa.dictionary(pa.int32(), pa.string())})
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    with pa.ipc.new_stream(sink := io.BytesIO(), schema, options=options) as writer:
        for at in range(500):
            column = pa.DictionaryArray.from_arrays(pa.array([at], pa.int32()), texts[: at + 1])
            writer.write_batch(pa.record_batch([column], schema))
    return sink.getvalue()


BOMBS = {
    "arrow views": (ARROW, shared_views),
    "arrow deltas": (ARROW, growing_dictionary),
    "gzip": (CSV, lambda: gzip.compress(b"x,y\n" + b"1,2\n" * LIMIT)),
    "parquet runs": (PARQUET, lambda: as_parquet(ZEROS)),
    "parquet text": (PARQUET, lambda: as_parquet(LONG_TEXT, compression="zstd")),
    "parquet shared prefixes": (
        PARQUET,
        lambda: as_parquet(
            {"x": ["a" * 5000] * 5000, "y": ["1"] * 5000},
            use_dictionary=False,
            column_encoding="DELTA_BYTE_ARRAY",
        ),
    ),
    "arrow stream": (ARROW, lambda: as_arrow(LONG_TEXT, compression="zstd")),
    "arrow file": (ARROW, lambda: as_arrow(LONG_TEXT, pa.ipc.new_file, compression="lz4")),
    "arrow nulls": (ARROW, lambda: as_arrow({"y": pa.nulls(10**7)})),
    "arrow runs": (ARROW, lambda: long_run(1.0, 10**9)),
    "sparse records": ("application/json", lambda: as_json({"data": SPARSE})),
    "sparse lines": (LINES, lambda: b"\n".join(map(as_json, SPARSE))),
    "xlsx far cell": (XLSX, far_cell),
    "xlsx padding": (XLSX, padded_workbook),
    "xlsx shared text": (XLSX, repeated_text),
    "short rows": (CSV, lambda: b"x,y" + b"," * 5000 + b"\n1,2" * 5000),
    "columns": (CSV, lambda: b"y" + b"," * 100_000 + b"\n1" + b",1" * 100_000),
}


@pytest.mark.parametrize("name", BOMBS)
def test_the_limit_holds_after_unpacking(confined, name):
    media_type, write = BOMBS[name]
    content = write()
    assert len(content) < LIMIT
    assert "limit" in refused(post(confined, "/fit", content, media_type, target="y"), 413)


def test_a_file_just_under_the_limit_is_read(confined):
    rows = (LIMIT - 4) // 8
    content = gzip.compress(b"x,y\n" + b"1,2\n2,5\n" * rows)
    assert accepted(post(confined, "/fit", content, target="y"))["rows"]["train"] == 2 * rows


@pytest.mark.parametrize(
    "encode",
    [
        pa.DictionaryArray.from_arrays,
        lambda _, texts: pa.RunEndEncodedArray.from_arrays([20_000, 40_000], texts),
    ],
    ids=["dictionary", "runs"],
)
def test_a_long_level_is_not_spelt_out_for_each_row(confined, encode):
    codes = np.repeat(np.int8([0, 1]), 20_000)
    columns = {"t": encode(codes, ["a" * 100_000, "b" * 100_000]), "y": codes}
    model = accepted(post(confined, "/fit", as_arrow(columns), ARROW, target="y", model="ols"))
    assert list(model["coefficients"].values()) == pytest.approx([1])
