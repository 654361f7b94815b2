"""The memory and the time of predicting from a source, which should not hold its rows."""

import http.client
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import JSON, Wanted, duration, header, peak_memory, row, to_json
from tests.servers import Server

ROWS = (5_000_000, 50_000_000)
_GROUP_ROWS, _NUMBERS = 1_000_000, 8
_ANSWERS = {"Parquet": "application/vnd.apache.parquet", "CSV": "text/csv", "JSON": JSON}


def _table(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    columns = {f"x{at}": random.normal(size=rows).astype(np.float32) for at in range(_NUMBERS)}
    towns = random.choice(["Lynn", "Salem", "Acton"], rows)
    return pa.table({"id": np.arange(rows), "town": towns, **columns})


def _write(path: Path, rows: int) -> None:
    group = _table(_GROUP_ROWS)
    with pq.ParquetWriter(path, group.schema, compression="none") as writer:
        for _ in range(rows // _GROUP_ROWS):
            writer.write_table(group)


def _answer_bytes(server: Server, request: dict[str, str], accept: str) -> int:
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        headers = {"Content-Type": JSON, "Accept": accept}
        connection.request("POST", "/predict", to_json(request), headers)
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"/predict answered {response.status}: {response.read()[:500]!r}")
        return sum(map(len, iter(lambda: response.read(1 << 20), b"")))


def report(wanted: Wanted) -> Iterator[str]:
    yield header("source, and answer", "time", "answer", "largest process", "growth of all")
    with tempfile.TemporaryDirectory() as root, Server(data_root=root) as server:
        data = _table(1000).to_pydict()
        training = {"data": data, "target": "x0", "exclude": "id"}
        model_id = server.client.post("/fit", json=training).raise_for_status().json()["id"]
        for rows in ROWS:
            path = Path(root, f"{rows}.parquet")
            for kind, accept in _ANSWERS.items():
                if not wanted(name := f"{rows:,} rows of Parquet, as {kind}"):
                    continue
                if not path.exists():
                    _write(path, rows)
                request = {"model_id": model_id, "source": path.name, "keep": "id"}
                with peak_memory(server.family(), interval=0.02) as sizes:
                    started = time.perf_counter()
                    answer = _answer_bytes(server, request, accept)
                    seconds = time.perf_counter() - started
                largest = max(peak for _, peak in sizes.values())
                growth = sum(peak - first for first, peak in sizes.values())
                megabytes = (f"{size / 1e6:,.0f} MB" for size in (answer, largest, growth))
                yield row(name, duration(seconds), *megabytes)
