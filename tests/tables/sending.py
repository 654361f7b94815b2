"""A table in each format, written by other libraries than the ones that read it where possible."""

import csv
import datetime as dt
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LIMIT = 1 << 20  # of the `confined` server
CSV = "text/csv"
TSV = "text/tab-separated-values"
LINES = "application/x-ndjson"
PARQUET = "application/vnd.apache.parquet"
ARROW = "application/vnd.apache.arrow.stream"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def rows_of(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


def records_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in rows_of(columns)]


def as_json(document):
    return json.dumps(document, default=dt.date.isoformat).encode()


def as_csv(columns, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([list(columns), *rows_of(columns)])
    return text.getvalue().encode()


def as_lines(columns):
    return b"\n".join(map(as_json, records_of(columns)))


def as_parquet(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def as_arrow(columns, new=pa.ipc.new_stream, **options):
    table, sink = pa.table(columns), io.BytesIO()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def as_workbook(**sheets):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink)
    return sink.getvalue()


# By file name: the media type and the writer.
FILES = {
    "t.csv": (CSV, as_csv),
    "t.tsv": (TSV, lambda columns: as_csv(columns, "\t")),
    "t.jsonl": (LINES, as_lines),
    "t.parquet": (PARQUET, as_parquet),
    "t.arrows": (ARROW, as_arrow),
    "t.feather": (ARROW, lambda columns: as_arrow(columns, pa.ipc.new_file, compression="lz4")),
    "t.xlsx": (XLSX, lambda columns: as_workbook(data=[list(columns), *rows_of(columns)])),
}
SHAPES = {
    "records": lambda columns: {"data": records_of(columns)},
    "columns": lambda columns: {"data": columns},
    "matrix": lambda columns: {"X": rows_of(columns), "feature_names": list(columns)},
}
FORMATS = [*SHAPES, *FILES]


def post(client, route, content, media_type=CSV, **options):
    return client.post(route, content=content, params=options, headers={"Content-Type": media_type})


def send(client, route, columns, form="columns", **options):
    if form in SHAPES:
        return post(client, route, as_json(SHAPES[form](columns) | options), "application/json")
    media_type, write = FILES[form]
    return post(client, route, write(columns), media_type, **options)


def accepted(response):
    assert response.is_success, response.text
    return response.json()


def refused(response, status=422, **fields):
    """The problem's detail, once its status and fields are as expected."""
    assert response.status_code == status, response.text
    problem = response.json()
    assert {name: problem.get(name) for name in fields} == fields, problem
    return problem["detail"]


def fitted(client, columns, form="columns", **options):
    return accepted(send(client, "/fit", columns, form, **{"target": "y"} | options))


def predicted(response):
    return accepted(response)["predictions"]


def levels(model, name):
    return next(feature["levels"] for feature in model["features"] if feature["name"] == name)


def assert_same_model(model, expected):
    assert model["features"] == expected["features"]
    assert model["rows"] == expected["rows"]
    assert model["intercept"] == pytest.approx(expected["intercept"], rel=1e-9, abs=1e-9)
    assert model["coefficients"] == pytest.approx(expected["coefficients"], rel=1e-9, abs=1e-9)


def warning(model, code):
    return next(notice for notice in model["warnings"] if notice["code"] == code)


def damaged_footers():
    whole = as_parquet({"x": ["a", "b", "a"], "y": [1.0, 2.0, 4.0]})
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    for at in range(footer, footer + 250):
        for byte in (b"\0", b"\2"):
            yield whole[:at] + byte + whole[at + 1 :]
