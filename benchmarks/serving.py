"""Predictions: each server on one core, and wrk with 16 connections on another."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from app.tables.writing import ARROW
from benchmarks.measuring import JSON, Wanted, header, post, row, to_json
from benchmarks.peers import INSTALLED
from benchmarks.tables import body_of, generated
from tests.servers import Process, Server, free_port

_SECONDS, _ROUNDS = 3, 3
_MLSERVER = INSTALLED / "mlserver/bin"
_SAVE = """
import joblib, numpy, sklearn.linear_model as models
table = numpy.load("table.npy")
joblib.dump(models.LinearRegression().fit(table[:, :-1], table[:, -1]), "model.joblib")
"""


class _Request(NamedTuple):
    route: str
    body: bytes
    media_type: str = JSON
    accept: str = JSON


class _Case(NamedTuple):
    name: str
    rows: int
    goal: str
    request: _Request


class MLServer(Process):
    """At its fastest: no worker pool, log, metrics or gzip, and batching if it is asked for."""

    def __init__(self, table: pd.DataFrame, batch: int) -> None:
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        np.save(self.folder / "table.npy", table.to_numpy())
        subprocess.run([_MLSERVER / "python", "-c", _SAVE], cwd=self.folder, check=True)
        ports = {"host": "127.0.0.1", "http_port": self.port, "grpc_port": free_port()}
        off = {
            "parallel_workers": 0,
            "debug": False,
            "metrics_endpoint": None,
            "gzip_enabled": False,
        }
        model = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel"}
        batching = {"max_batch_size": batch, "max_batch_time": 0.002} if batch else {}
        (self.folder / "settings.json").write_bytes(to_json(ports | off))
        (self.folder / "model-settings.json").write_bytes(to_json(model | batching))

    def start(self) -> None:
        self.launch(["taskset", "-c", 0, _MLSERVER / "mlserver", "start", "."], cwd=self.folder)
        self.wait_until(self._is_ready)

    def _is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/v2/models/m/ready", trust_env=False).is_success
        return False


def report(wanted: Wanted) -> Iterator[str]:
    if not shutil.which("wrk") or sys.platform != "linux":
        yield "This part needs Linux and wrk."
        return
    table = generated(2000, 20)
    x = table.drop(columns="y")
    design = np.column_stack([np.ones(len(x)), x])
    expected = design @ np.linalg.lstsq(design, table["y"])[0]
    theirs = {count: _mlserver_rate(table, expected[:count]) for count in (1, 1000)}
    yield header("request", "Ridgeline, rows/s", "MLServer, rows/s", "ratio", "goal")
    with Server(prefix=["taskset", "-c", 0]) as server:
        fitted = post(server, "/fit", body_of(table, ARROW), ARROW, target="y", model="ols")
        model_id = orjson.loads(fitted)["id"]
        for name, rows, goal, request in _cases(x, model_id):
            if wanted(name):
                ours, peer = _rate(server, request, expected[:rows]), theirs[rows]
                beside = (f"{peer:,.0f}", f"{ours / peer:.1f}x") if peer else ("absent", "")
                yield row(name, f"{ours:,.0f}", *beside, goal)
        if wanted(name := "one row, JSON `X`, with ten splines and five pairs"):
            yield row(name, f"{_shaped_rate(server, table):,.0f}", "", "", "")


def _shaped_rate(server: Server, table: pd.DataFrame) -> float:
    """The one row must get the prediction that it has in the whole table."""
    curves = [f"spline(x{at})" for at in range(10)]
    pairs = [f"spline(x{at}):spline(x{at + 5})" for at in range(5)]
    send = partial(post, server, body=body_of(table, ARROW), media_type=ARROW)
    model_id = orjson.loads(send("/fit", formula=" + ".join(["y ~ .", *curves, *pairs])))["id"]
    expected = orjson.loads(send("/predict", model_id=model_id))["predictions"][:1]
    one = table.drop(columns="y")[:1]
    request = {"model_id": model_id, "X": one.to_numpy().tolist()}
    return _rate(server, _Request("/predict", to_json(request)), np.array(expected))


def _cases(x: pd.DataFrame, model_id: str) -> Iterator[_Case]:
    def in_json(**table: object) -> _Request:
        return _Request("/predict", to_json({"model_id": model_id, **table}))

    one, many = x[:1], x[:1000]
    yield _Case("one row, JSON `X`", 1, "4x", in_json(X=one.to_numpy().tolist()))
    yield _Case("one row, JSON records", 1, "4x", in_json(data=one.to_dict("records")))
    yield _Case("one row, Open Inference", 1, "3x", _inference(model_id, one))
    yield _Case("1,000 rows, JSON `X`", 1000, "2x", in_json(X=many.to_numpy().tolist()))
    yield _Case("1,000 rows, JSON records", 1000, "1.5x", in_json(data=many.to_dict("records")))
    yield _Case("1,000 rows, Open Inference", 1000, "", _inference(model_id, many))
    arrow = _Request(f"/predict?model_id={model_id}", body_of(many, ARROW), ARROW)
    yield _Case("1,000 rows, Arrow in, JSON out", 1000, "", arrow)
    yield _Case("1,000 rows, Arrow in and out", 1000, "10x", arrow._replace(accept=ARROW))


def _mlserver_rate(table: pd.DataFrame, expected: np.ndarray) -> float | None:
    if not _MLSERVER.exists():
        return None
    request, rates = _inference("m", table.drop(columns="y")[: len(expected)]), []
    for batch in (0, 16) if len(expected) == 1 else (0,):
        with MLServer(table, batch) as server:
            rates.append(_rate(server, request, expected))
    return max(rates)


def _inference(model: str, rows: pd.DataFrame) -> _Request:
    data = rows.to_numpy().ravel().tolist()
    tensor = {"name": "x", "shape": rows.shape, "datatype": "FP64", "data": data}
    return _Request(f"/v2/models/{model}/infer", to_json({"inputs": [tensor]}))


def _predictions(response: httpx.Response) -> list[float]:
    if response.headers["Content-Type"] == ARROW:
        return list(pa.ipc.open_stream(response.content).read_all()["predictions"].to_pylist())
    answer = response.json()
    return list(answer.get("predictions") or answer["outputs"][0]["data"])


def _rate(server: Process, request: _Request, expected: np.ndarray) -> float:
    """Rows a second in the best round, after a check of the answer."""
    url, body = server.url + request.route, request.body
    headers = {"Content-Type": request.media_type, "Accept": request.accept}
    predictions = _predictions(httpx.post(url, content=body, headers=headers, trust_env=False))
    np.testing.assert_allclose(predictions, expected, atol=1e-9)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "post.lua").write_text(
            "".join(f'wrk.headers["{name}"] = "{value}"\n' for name, value in headers.items())
            + 'wrk.method = "POST"; wrk.body = io.open("body", "rb"):read("*a")'
        )
        wrk = ["taskset", "-c", "1", "wrk", "-t1", "-c16", f"-d{_SECONDS}", "-s", "post.lua", url]
        rounds = [subprocess.check_output(wrk, cwd=folder, text=True) for _ in range(_ROUNDS)]
    if failed := [text for text in rounds if "Non-2xx" in text or "Socket errors" in text]:
        raise RuntimeError(failed[0])
    return len(expected) * max(
        float(re.findall(r"Requests/sec:\s*(\S+)", text)[0]) for text in rounds
    )
