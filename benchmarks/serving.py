"""Predictions: each server on one core, and wrk with 16 connections on another."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import orjson
import pandas as pd

from app.tables.writing import ARROW
from benchmarks.measuring import JSON, Wanted, header, post, row, to_json
from benchmarks.peers import INSTALLED
from benchmarks.tables import body_of, generated
from tests.servers import Process, Server, free_port

_SECONDS, _ROUNDS = 3, 3
_MLSERVER = INSTALLED / "mlserver/bin"
_INFER = "/v2/models/{}/infer"
_SAVE = """
import joblib, numpy, sklearn.linear_model as models
table = numpy.load("table.npy")
joblib.dump(models.LinearRegression().fit(table[:, :-1], table[:, -1]), "model.joblib")
"""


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
        for name, count, route, body, media_type, goal in _requests(x, model_id):
            if wanted(name):
                ours, peer = _rate(server, route, body, media_type, expected[:count]), theirs[count]
                beside = (f"{peer:,.0f}", f"{ours / peer:.1f}x") if peer else ("absent", "")
                yield row(name, f"{ours:,.0f}", *beside, goal)


def _requests(x: pd.DataFrame, model_id: str) -> Iterator[tuple[str, int, str, bytes, str, str]]:
    for label, count, goal in (("one row", 1, "4x"), ("1,000 rows", 1000, "1.5x")):
        rows = x[:count]
        for name, table in (
            ("`X`", {"X": rows.to_numpy().tolist()}),
            ("records", {"data": rows.to_dict("records")}),
        ):
            body = to_json({"model_id": model_id, **table})
            yield (
                f"{label}, JSON {name}",
                count,
                "/predict",
                body,
                JSON,
                goal * (count == 1 or "X" in table),
            )
        yield f"{label}, Open Inference", count, _INFER.format(model_id), _tensor(rows), JSON, ""
    yield (
        "1,000 rows, Arrow",
        count,
        f"/predict?model_id={model_id}",
        body_of(rows, ARROW),
        ARROW,
        "10x",
    )


def _mlserver_rate(table: pd.DataFrame, expected: np.ndarray) -> float | None:
    if not _MLSERVER.exists():
        return None
    body, rates = _tensor(table.drop(columns="y")[: len(expected)]), []
    for batch in (0, 16) if len(expected) == 1 else (0,):
        with MLServer(table, batch) as server:
            rates.append(_rate(server, _INFER.format("m"), body, JSON, expected))
    return max(rates)


def _tensor(rows: pd.DataFrame) -> bytes:
    data = rows.to_numpy().ravel().tolist()
    return to_json(
        {"inputs": [{"name": "x", "shape": rows.shape, "datatype": "FP64", "data": data}]}
    )


def _rate(server: Process, route: str, body: bytes, media_type: str, expected: np.ndarray) -> float:
    """Rows a second in the best round, after a check of the answer."""
    url, headers = server.url + route, {"Content-Type": media_type}
    answer = httpx.post(url, content=body, headers=headers, trust_env=False).json()
    predictions = answer.get("predictions") or answer["outputs"][0]["data"]
    np.testing.assert_allclose(predictions, expected, atol=1e-9)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "post.lua").write_text(
            f'wrk.method = "POST"; wrk.headers["Content-Type"] = "{media_type}"\n'
            'wrk.body = io.open("body", "rb"):read("*a")'
        )
        wrk = ["taskset", "-c", "1", "wrk", "-t1", "-c16", f"-d{_SECONDS}", "-s", "post.lua", url]
        rounds = [subprocess.check_output(wrk, cwd=folder, text=True) for _ in range(_ROUNDS)]
    if failed := [text for text in rounds if "Non-2xx" in text or "Socket errors" in text]:
        raise RuntimeError(failed[0])
    return len(expected) * max(
        float(re.findall(r"Requests/sec:\s*(\S+)", text)[0]) for text in rounds
    )
