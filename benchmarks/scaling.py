"""A lasso CV on files under the data root: alone, and on Dask workers of one thread each."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from benchmarks.measuring import Wanted, duration, header, peak_memory, row
from tests.servers import Server
from tests.services import Dask

_FILE_ROWS, _FILES, _COLUMNS = 1_000_000, 50, 20
_SLOPES = np.linspace(-1, 1, _COLUMNS) * (np.arange(_COLUMNS) % 2)
_RUNS = [(5, 0), (50, 0), (50, 1), (5, 2), (50, 2)]  # files, Dask workers


def report(wanted: Wanted) -> Iterator[str]:
    yield header("rows", "on", "time", "largest process", "tasks", "kB to a task", "kB from it")
    with tempfile.TemporaryDirectory() as root:
        for files, workers in _RUNS:
            name = f"{files * _FILE_ROWS:,}", f"Dask, {workers}" if workers else "one machine"
            if wanted(" ".join(name)):
                _write(Path(root), files)
                yield row(*name, *_measure(root, files, workers))


def _write(root: Path, files: int) -> None:
    """A folder for each size, whose files are links to one set."""
    (root / str(files)).mkdir(exist_ok=True)
    for at in range(files):
        original, link = root / f"{at:02}.parquet", root / f"{files}/{at:02}.parquet"
        if not original.exists():
            rng = np.random.default_rng(at)
            x = rng.normal(size=(_COLUMNS, _FILE_ROWS))
            columns = {f"x{place}": column for place, column in enumerate(x)}
            table = pa.table(columns | {"y": _SLOPES @ x + rng.normal(size=_FILE_ROWS)})
            pq.write_table(table, original, use_dictionary=False, row_group_size=250_000)
        if not link.exists():
            os.link(original, link)
    os.sync()


def _measure(root: str, files: int, workers: int) -> list[str]:
    with ExitStack() as running:
        dask = running.enter_context(Dask(workers)) if workers else None
        settings = {"scheduler": dask.address} if dask else {}
        server = running.enter_context(Server(data_root=root, fit_workers=1, **settings))
        request = {"target": "y", "model": "lasso"}
        server.client.post("/cv", json=request | {"source": "0[01].parquet"}).raise_for_status()
        parts = [server, *(dask.parts if dask else [])]
        before = _traffic(dask) if dask else None
        with peak_memory([process for part in parts for process in part.family()], 0.02) as sizes:
            started = time.perf_counter()
            answer = server.client.post("/cv", json=request | {"source": f"{files}/*.parquet"})
            seconds = time.perf_counter() - started
        model = answer.raise_for_status().json()
        np.testing.assert_allclose(list(model["coefficients"].values()), _SLOPES, atol=5e-3)
        cells = [duration(seconds), f"{max(map(max, sizes.values())) / 1e6:.0f} MB"]
        if not dask:
            return [*cells, "", "", ""]
        tasks, *moved = _traffic(dask) - before
        return [*cells, str(tasks), *(f"{size / tasks / 1e3:.1f}" for size in moved)]


def _traffic(dask: Dask) -> np.ndarray:
    """Tasks done so far, and the bytes that the kernel counted into and out of the workers."""
    with Client(dask.address, set_as_default=False) as client:
        return np.sum(list(client.run(_worker_traffic).values()), axis=0)


def _worker_traffic(dask_worker) -> tuple[int, int, int]:
    import socket
    import struct

    import psutil

    received = sent = 0
    for connection in psutil.Process().net_connections("tcp"):
        with socket.socket(fileno=os.dup(connection.fd)) as each:
            info = each.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
        acked, got = struct.unpack_from("QQ", info, 120)  # Linux's tcpi_bytes_acked and _received
        received, sent = received + got, sent + acked
    return dask_worker.state.executed_count, received, sent
