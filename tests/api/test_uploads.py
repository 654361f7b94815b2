"""The three ways of sending a table, and the ways of getting predictions back."""

import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.journeys import CSV, fit, line, noisy_csv, refused, spooled
from tests.servers import eventually

ARROW, PARQUET = "application/vnd.apache.arrow.stream", "application/vnd.apache.parquet"
JSON = {"Content-Type": "application/json"}
GZIP = {"Content-Encoding": "gzip"}
COLUMNS = {"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "c": [5, 1, 2, 9], "y": [6, 8, 12, 14]}
TABLE = b"a,b,c,y\n-1,-1,5,6\n-1,1,1,8\n1,-1,2,12\n1,1,9,14\n"
OPTIONS = {"target": "y", "model": "ols", "features": ["a", "b"], "bounds": {"a": [None, 2]}}
PAIRS = OPTIONS | {"bounds": json.dumps(OPTIONS["bounds"])}
BODY = json.dumps(OPTIONS | {"data": COLUMNS}).encode()

WAYS = {
    "json": {"content": BODY, "headers": JSON},
    "gzipped json": {"content": gzip.compress(BODY), "headers": JSON | GZIP},
    "json and query": {"json": {"data": COLUMNS}, "params": PAIRS},
    "form": {"files": {"file": ("q.csv", TABLE)}, "data": PAIRS},
    "form with empty fields": {"files": {"file": TABLE}, "data": PAIRS | {"alpha": ""}},
    "form with json": {"files": {"file": ("q.json", json.dumps(COLUMNS))}, "data": PAIRS},
    "form and query": {"files": {"file": ("q.csv.gz", gzip.compress(TABLE))}, "params": PAIRS},
    "raw": {"content": TABLE, "headers": CSV, "params": PAIRS},
    "raw in chunks": {"content": [TABLE[:9], TABLE[9:]], "headers": CSV, "params": PAIRS},
}


@pytest.mark.parametrize("way", WAYS)
def test_lists_and_objects_mean_the_same_every_way(client, way):
    response = client.post("/fit", **WAYS[way])
    assert response.status_code == 201, response.text
    assert response.json()["coefficients"] == pytest.approx({"a": 2, "b": 1})


@pytest.mark.parametrize(
    ("sent", "status", "code"),
    [
        ({"content": TABLE, "headers": CSV, "params": "target=y&target=a"}, 422, "repeated_option"),
        ({"json": line(), "params": "target=y"}, 422, "repeated_option"),
        ({"content": TABLE, "headers": CSV, "params": "bounds=a"}, 422, "invalid_option"),
        ({"content": TABLE, "headers": CSV, "params": "alpah="}, 422, "unknown_option"),
        ({"json": {"target": "y"}}, 422, "missing_table"),
        ({"files": {"target": (None, "y")}}, 422, "missing_table"),
        ({"files": {"data": ("q.csv", TABLE)}}, 422, "unknown_option"),
        ({"files": [("file", TABLE), ("file", TABLE)]}, 422, "repeated_option"),
        ({"files": {"file": TABLE, "target": (None, b"\xff")}}, 400, "invalid_form"),
        ({"files": {"target": (None, b"y" * 5_000_000)}}, 413, "form_too_large"),
        ({"content": b"{", "headers": JSON}, 400, "invalid_json"),
        ({"content": b"", "headers": JSON}, 400, "invalid_json"),
        (
            {"content": b"x", "headers": {"Content-Type": "multipart/form-data"}},
            400,
            "invalid_form",
        ),
        ({"data": {"target": "y"}}, 415, "unsupported_media_type"),
        ({"content": b"<a/>", "headers": {"Content-Type": "a/b"}}, 415, "unsupported_media_type"),
        ({"json": line(), "headers": {"Content-Encoding": "br"}}, 415, "unsupported_encoding"),
        ({"json": {"source": "a.csv", "target": "y"}}, 422, "source_disabled"),
        ({"json": line(source="a.csv")}, 422, "conflicting_options"),
    ],
)
def test_a_bad_request_names_its_cause(client, sent, status, code):
    refused(client.post("/fit", **sent), status, code)


def test_a_form_that_is_cut_short_is_no_shorter_table(client):
    request = client.build_request("POST", "/fit", files={"file": TABLE}, data={"target": "y"})
    whole, headers = request.read(), {"Content-Type": request.headers["content-type"]}
    cut = whole[: whole.index(b"1,1,9")]
    refused(client.post("/fit", content=cut, headers=headers), 400, "invalid_form")


def test_large_uploads_give_one_model_and_leave_nothing_behind(client, server):
    table, options = noisy_csv(30_000, 20), {"target": "y", "model": "ols"}
    assert len(table) > 4 << 20
    raw = client.post("/fit", content=table, headers=CSV, params=options).json()
    form = client.post("/fit", files={"file": ("t.csv", table)}, data=options).json()
    assert raw["rows"]["train"] == 30_000
    assert form["coefficients"] == raw["coefficients"]
    refused(client.post("/fit", content=table, headers=CSV, params="tar=y"), 422, "unknown_option")
    assert eventually(lambda: not spooled(server))


@pytest.mark.parametrize("rows", [3, 200_000])
@pytest.mark.parametrize("packed", [False, True])
def test_predictions_are_the_same_inline_and_in_a_helper(client, rows, packed):
    body = json.dumps({"model_id": fit(client), "X": [[x] for x in range(rows)]}).encode()
    response = client.post(
        "/predict", content=gzip.compress(body) if packed else body, headers=JSON
    )
    np.testing.assert_allclose(response.json()["predictions"], 1 + 2 * np.arange(rows), atol=1e-9)


def test_a_helper_reports_an_unknown_model(client):
    body = gzip.compress(b'{"model_id": "nobody", "X": [[1]]}')
    refused(client.post("/predict", content=body, headers=JSON), 404, "model_not_found")


def test_a_small_body_that_unpacks_to_many_rows_is_still_served(client):
    table, sink = pa.table({"x": np.ones(300_000)}), io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    sent = {"content": sink.getvalue(), "headers": {"Content-Type": ARROW}}
    response = client.post("/predict", params={"model_id": fit(client)}, **sent)
    assert response.json()["predictions"] == pytest.approx([3] * 300_000)


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("text/csv", pyarrow.csv.read_csv),
        ("application/json;q=0.5, text/*", pyarrow.csv.read_csv),
        (f"*/*, {PARQUET}", pyarrow.parquet.read_table),
        (ARROW, lambda file: pa.ipc.open_stream(file).read_all()),
    ],
)
def test_accept_chooses_the_format(client, accept, read):
    model = client.post(
        "/fit", json={"data": COLUMNS, "target": "c", "model": "ols", "features": "a"}
    )
    request = {"model_id": model.json()["id"], "data": COLUMNS, "interval": 0.9, "explain": True}
    expected = client.post("/predict", json=request).json()
    response = client.post("/predict", json=request, headers={"Accept": accept})
    table = read(pa.BufferReader(response.content)).to_pydict()
    for name in ("predictions", "lower", "upper"):
        assert table[name] == expected[name]
    assert table["baseline"] == [expected["baseline"]] * 4
    assert table["contributions.a"] == [row["a"] for row in expected["contributions"]]


def test_an_accept_that_cannot_be_met_is_refused(client):
    request = {"model_id": fit(client), "X": [[1]]}
    refused(
        client.post("/predict", json=request, headers={"Accept": "a/b"}), 415, "unsupported_accept"
    )
