"""Each limit, on a server whose workers may use 600 MB: it must refuse before it allocates."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.journeys import CSV, fit, refused, slope_of
from tests.servers import Server

pytestmark = pytest.mark.slow

MAX_BODY, MAX_MEMORY = 100_000_000, 600_000_000
MEGABYTE = b"1,2\n" * 250_000


@pytest.fixture(scope="module")
def capped():
    with Server(max_body_bytes=MAX_BODY, max_worker_bytes=MAX_MEMORY) as server:
        yield server


def peak_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def gzip_bomb():
    return gzip.compress(b"x,y\n") + gzip.compress(MEGABYTE) * 2000


def parquet_bomb():
    group, file = pa.table({"x": np.zeros(2_000_000), "y": np.zeros(2_000_000)}), io.BytesIO()
    with pq.ParquetWriter(file, group.schema, write_statistics=False) as writer:
        for _ in range(25):
            writer.write_table(group)
    return file.getvalue()


def workbook(cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for place, value in cells.items():
        book.active[place] = value
    book.save(file)
    return file


def xlsx_bomb():
    file = io.BytesIO()
    with (
        zipfile.ZipFile(workbook({"A1": "x"})) as plain,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as padded,
    ):
        for name in plain.namelist():
            with padded.open(name, "w") as part:
                part.write(plain.read(name))
                part.writelines([b" " * 1_000_000] * (150 if "sheet1" in name else 0))
    return file.getvalue()


def sparse_xlsx():
    return workbook({"A1": "x", "B1": "y", "XFD1048576": 1}).getvalue()


@pytest.mark.parametrize("path", ["/fit", "/predict", "/v2/models/{}/infer", "/models/{}/score"])
def test_a_body_past_the_limit_is_refused_and_not_held(capped, path):
    path, before = path.format(fit(capped.client)), peak_bytes(capped)
    for length in ({"Content-Length": "101000000"}, {}):
        response = capped.client.post(path, content=iter([MEGABYTE] * 101), headers=CSV | length)
        assert "RIDGELINE_MAX_BODY_BYTES" in refused(response, 413, "body_too_large")["detail"]
    assert peak_bytes(capped) - before < MAX_BODY / 3


@pytest.mark.parametrize("bomb", [gzip_bomb, parquet_bomb, xlsx_bomb, sparse_xlsx])
def test_a_small_file_that_unpacks_past_the_limit_is_refused(capped, bomb):
    files = {"file": bomb()}
    for path, data in (("/fit", {"target": "y"}), ("/predict", {"model_id": fit(capped.client)})):
        response = capped.client.post(path, files=files, data=data)
        assert response.status_code == 413, response.text
        assert response.json()["code"] in ("body_too_large", "too_many_cells")


@pytest.mark.parametrize("path", ["/fit", "/predict"])
def test_deep_nesting_is_unreadable(capped, path):
    body = b'{"data":' + b"[" * 200_000 + b"]" * 200_000 + b"}"
    headers = {"Content-Type": "application/json"}
    refused(capped.client.post(path, content=body, headers=headers), 400, "invalid_json")


def test_too_many_levels_are_refused_by_name(capped):
    rows = range(200_000)
    data = {"code": [f"c{row % 90_000}" for row in rows], "y": [row % 7 for row in rows]}
    response = capped.client.post("/fit", json={"data": data, "target": "y", "model": "lad"})
    assert (response.status_code, response.json().get("column")) == (413, "code"), response.text


def test_too_large_a_search_is_refused(capped):
    x = np.random.default_rng(0).normal(size=(50_000, 3))
    request = {"X": x[:, 1:].tolist(), "y": x[:, 0].tolist(), "model": "lad", "folds": "loo"}
    response = capped.client.post("/cv", json=request | {"alphas": list(range(1, 1001))})
    assert response.status_code == 413, response.text
    assert response.json()["code"] not in ("memory_limit", "time_limit")


def test_a_fit_past_the_memory_limit_fails_alone(capped):
    rows = b"[1.5]," * 1_000_000  # a few bytes each, and over a hundred as Python objects
    body = [b'{"X": [', *[rows] * 12, b'[1]], "y": [1]}']
    response = capped.client.post(
        "/fit", content=iter(body), headers={"Content-Type": "application/json"}
    )
    assert "RIDGELINE_MAX_WORKER_BYTES" in refused(response, 413, "memory_limit")["detail"]
    assert slope_of(capped.client, fit(capped.client)) == 2
