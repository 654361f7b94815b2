"""New rows are read as the model's own table was, and their answers line up with them."""

import csv
import datetime as dt
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.tables import open_file, open_json
from app.tables.conforming import conform
from app.tables.table import Field, Schema
from tests.tables.sending import (
    ARROW,
    CSV,
    FILES,
    FORMATS,
    PARQUET,
    SHAPES,
    XLSX,
    accepted,
    as_arrow,
    as_json,
    as_workbook,
    fitted,
    post,
    predicted,
    refused,
    send,
)


@pytest.mark.parametrize("form", FORMATS)
def test_na_values_are_kept(client, form):
    columns = {"x": [1, 2, -999, 3], "t": ["a", "b", "-999", "a"], "y": [2, 4, 4, -999]}
    model = fitted(client, columns, form, na_values="-999")
    gaps = {"x": [1, 2, None, 3], "t": ["a", "b", None, "a"]}
    expected = predicted(send(client, "/predict", gaps, model_id=model["id"]))
    assert predicted(send(client, "/predict", columns, form, model_id=model["id"])) == expected
    scored = accepted(send(client, f"/models/{model['id']}/score", columns, form))
    assert scored["metrics"] == pytest.approx(model["metrics"]["train"])


def test_a_request_may_name_other_gaps(client):
    model = fitted(client, {"x": [1, -999, 3], "y": [1, 2, 3]}, model="ols", na_values="-999")["id"]
    for options, expected in (({}, 2), ({"na_values": []}, -999), ({}, 2)):
        answer = send(client, "/predict", {"x": [-999]}, model_id=model, **options)
        assert predicted(answer) == pytest.approx([expected])
    tensor = {"name": "x", "shape": [1], "datatype": "FP64", "data": [-999]}
    answer = accepted(client.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}))
    assert answer["outputs"][0]["data"] == pytest.approx([2])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x;z\n1,250;1\n", {}, 1.25),
        ("x;z\n1.250;1\n", {}, 1250),
        ("x;z\n1.250;1\n", {"decimal": "."}, 1.25),
        ("x;z\n1,250;0.5\n", {}, 1250),
        ("x;z\n1.25;1\n", {}, 1.25),
        ("x,z\n1.250,1\n", {}, 1.25),
    ],
)
def test_the_decimal_mark_is_kept_unless_the_new_file_shows_another(
    client, text, options, expected
):
    model = accepted(post(client, "/fit", b"x;y\n1,5;1,5\n2;2\n4;4\n", target="y", model="ols"))
    answer = post(client, "/predict", text.encode(), model_id=model["id"], **options)
    assert predicted(answer) == pytest.approx([expected])


@pytest.mark.parametrize("form", ["records", "t.csv"])
@pytest.mark.parametrize("date_format", ["%Y%m%d", "%Y-%d-%m"])
def test_the_date_format_is_kept(client, form, date_format):
    days = [dt.date(2021, 2, day).strftime(date_format) for day in (1, 2, 3, 9)]
    options = {"model": "ols", "date_format": date_format}
    model = fitted(client, {"x": days[:3], "y": [1, 2, 3]}, form, **options)["id"]
    answer = send(client, "/predict", {"x": days[3:]}, form, model_id=model)
    assert predicted(answer) == pytest.approx([9])


@pytest.mark.parametrize("form", ["records", "t.csv"])
def test_a_score_uses_the_models_weights(client, form):
    columns = {"x": [1, 2, 3, 4], "w": [1, 9, 1, 9], "y": [5, 2, 0, 4]}
    model = fitted(client, columns, model="ols", weights="w")

    def score(table, **options):
        return accepted(send(client, f"/models/{model['id']}/score", table, form, **options))

    assert score(columns)["metrics"] == pytest.approx(model["metrics"]["train"])
    without = score({"x": columns["x"], "y": columns["y"]})
    assert without == score(columns, weighted=False) != score(columns)


def answered(client, content, media_type, accept, **options):
    headers = {"Content-Type": media_type, "Accept": accept}
    response = client.post("/predict", content=content, params=options, headers=headers)
    assert response.is_success, response.text
    if accept == CSV:
        return list(csv.DictReader(io.StringIO(response.text)))
    if accept == PARQUET:
        return pq.read_table(io.BytesIO(response.content)).to_pylist()
    return pa.ipc.open_stream(response.content).read_all().to_pylist()


KEPT = {"code": ["007", "=1+1", None], "x": [1, 2, 3], "predictions": ["a", "b", "c"]}


@pytest.mark.parametrize("form", FORMATS)
def test_kept_columns_come_back_as_sent(client, number_echo, form):
    columns = KEPT | {"code": ["007", "@a", None]}
    answer = accepted(send(client, "/predict", columns, form, model_id=number_echo, keep="*"))
    as_text, text = form in ("t.csv", "t.tsv"), {"code": ["007", "@a", ""], "x": ["1", "2", "3"]}
    assert answer["kept"] == columns | (text if as_text else {})
    answer = send(client, "/predict", columns, form, model_id=number_echo, keep="cdoe")
    refused(answer, code="missing_column", option="keep")


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
@pytest.mark.parametrize("accept", [CSV, PARQUET, ARROW])
def test_kept_columns_in_a_file(client, number_echo, name, accept):
    media_type, write = FILES[name]
    options = {"model_id": number_echo, "keep": ["code", "predictions"]}
    rows = answered(client, write(KEPT), media_type, accept, **options)
    assert list(rows[0]) == ["code", "kept.predictions", "predictions"]
    formula = "'=1+1" if accept == CSV else "=1+1"
    gap = "" if CSV in (accept, media_type) else None
    assert [row["code"] for row in rows] == ["007", formula, gap]


def test_kept_columns_keep_their_types(client, number_echo):
    columns = {"x": [1.0], "id": [2**62 + 1], "on": [True], "day": [dt.date(2024, 1, 31)]}
    options = {"model_id": number_echo, "keep": "*"}
    (row,) = answered(client, FILES["t.parquet"][1](columns), PARQUET, ARROW, **options)
    assert [[row[name]] for name in columns] == list(columns.values())
    answer = accepted(send(client, "/predict", columns, "t.arrows", **options))
    assert answer["kept"] == columns | {"day": ["2024-01-31"]}
    zoned = {"x": [1], "at": [dt.datetime(2024, 1, 31, 6, tzinfo=dt.UTC)]}
    answer = accepted(send(client, "/predict", zoned, "t.arrows", **options))
    assert answer["kept"]["at"] == ["2024-01-31T06:00:00Z"]
    assert accepted(client.post("/predict", json={"X": [[4]]} | options))["kept"] == {"x": [4]}


@pytest.mark.parametrize(
    ("content", "media_type"),
    [
        (b"x,z\n1,1\n\n2,2\n,\n3,3\n", CSV),
        (as_workbook(data=[["x", "z"], [1, 1], [], [2, 2], [], [3, 3]]), XLSX),
        (b'\n{"x": 1}\n\n{"x": 2}\n\n{"x": 3}\n', "application/x-ndjson"),
    ],
    ids=["csv", "xlsx", "lines"],
)
def test_lines_tell_where_empty_rows_were(client, number_echo, content, media_type):
    answer = accepted(post(client, "/predict", content, media_type, model_id=number_echo))
    assert answer["lines"] == [2, 4, 6]
    for accept in (CSV, PARQUET, ARROW):
        rows = answered(client, content, media_type, accept, model_id=number_echo)
        assert [(int(row["line"]), round(float(row["predictions"]))) for row in rows] == [
            (2, 1),
            (4, 2),
            (6, 3),
        ]


@pytest.mark.parametrize("content", [b"x,z\n1,1\n2,2\n\n\n", b'x,z\n\n1,"a\n\nb"\n2,c\n'])
def test_no_lines_where_the_rows_line_up(client, number_echo, content):
    assert "lines" not in accepted(post(client, "/predict", content, model_id=number_echo))


def test_what_pandas_calls_split_is_a_body(client, number_echo):
    split = {"columns": ["z", "x"], "index": [0, 1], "data": [[0, 4], [0, 5]]}
    for answer in (
        client.post("/predict", json=split, params={"model_id": number_echo}),
        client.post("/predict", json=split | {"model_id": number_echo}),
        client.post("/predict", json={"data": split, "model_id": number_echo}),
    ):
        assert predicted(answer) == pytest.approx([4, 5])


def conformed(columns, form, schema):
    if form in SHAPES:
        raw, _ = open_json(as_json(SHAPES[form](columns)), 1 << 20)
    else:
        raw = open_file(FILES[form][1](columns), None, form, ReadOptions(), 1 << 20)
    return conform(raw, schema, ReadOptions())


@pytest.mark.parametrize("form", FORMATS)
def test_only_some_of_a_models_columns(form):
    assert conformed({"b": [1, 2]}, form, Schema((), ("a",))).numbers.shape == (2, 0)
    some = Schema((Field("a"),), ("A", "a"))
    assert conformed({"A": [1], "a": [2]}, form, some).numbers.tolist() == [[2]]
    with pytest.raises(InvalidError, match="no column 'a'"):
        conformed({"A": [1]}, form, some)


def test_streams_of_one_schema_are_each_read_for_themselves(client):
    model = fitted(client, {"x": [0, 1, 2], "y": [1, 3, 5]}, model="ols")["id"]

    def answer(*batches, cut=0, tail=b""):
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, pa.schema({"x": pa.float64()})) as writer:
            for cells in batches:
                writer.write_batch(pa.record_batch({"x": pa.array(cells, pa.float64())}))
        return post(
            client, "/predict", sink.getvalue()[: -cut or None] + tail, ARROW, model_id=model
        )

    assert predicted(answer([1, 2])) == pytest.approx([3, 5])
    assert predicted(answer([3], [4, 5])) == pytest.approx([7, 9, 11])
    assert predicted(answer([6], cut=8)) == pytest.approx([13])  # the mark of the end is optional
    assert predicted(answer([7], tail=b"anything")) == pytest.approx([15])
    refused(answer([1, None]), code="unexpected_gap", row=1)
    refused(answer([1, 2], cut=12), code="unreadable_file")

    labels = b'{"index_columns": [{"name": "row", "start": 0, "step": 1}]}'
    stream = as_arrow(pa.table({"x": [1.0], "other": [1.0]}, metadata={"pandas": labels}))
    not_utf8 = stream.replace(b"other", b"\xffther")
    refused(post(client, "/predict", not_utf8, ARROW, model_id=model), code="unreadable_file")
