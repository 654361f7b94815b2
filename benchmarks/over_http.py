"""Beside H2O, the one peer that also trains over HTTP. Both are sent the same CSV file."""

import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson

from app.tables.writing import CSV
from benchmarks.measuring import Wanted, duration, fastest, header, post, row
from benchmarks.peers import INSTALLED
from benchmarks.tables import body_of, generated
from tests.servers import ROOT, Process, Server, free_port

_DEPTH = 1e-4  # of Ridgeline's default grid
_PRIVATE = os.environ | {"DO_NOT_TRACK": "1"}


class H2O(Process):
    """One node on loopback, which looks for no other."""

    def __init__(self, jar: Path) -> None:
        super().__init__()
        self._jar = jar
        while not _is_free(self.port + 1):  # which it takes too
            self.port = free_port()

    def start(self) -> None:
        (self.folder / "nodes").write_text(f"127.0.0.1:{self.port}\n")
        place = ["-ip", "127.0.0.1", "-web_ip", "127.0.0.1", "-port", self.port]
        own = ["-flatfile", "nodes", "-ice_root", self.folder]
        self.launch(["java", "-jar", self._jar, *place, *own], cwd=self.folder, env=_PRIVATE)
        self.wait_until(lambda: "Cloud of size 1 formed" in self.log)


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.socket() as probe:
        probe.bind(("127.0.0.1", port))
        return True
    return False


def report(wanted: Wanted) -> Iterator[str]:
    jar = next(INSTALLED.glob("h2o/**/h2o.jar"), None)
    if jar is None or not shutil.which("java"):
        yield "This part needs H2O and Java."
        return
    yield header("job", "Ridgeline", "H2O", "ratio", "goal", "CV error", "H2O's")
    for rows, columns in ((500, 13), (100_000, 100)):
        if wanted(name := f"lasso CV from CSV, {rows:,} × {columns}"):
            body = body_of(generated(rows, columns), CSV)
            with Server() as server:
                seconds, answer = fastest(
                    partial(post, server, "/cv", body, CSV, target="y", model="lasso")
                )
            theirs, score = _h2o(jar, body)
            scores = (f"{each:.3f}" for each in (orjson.loads(answer)["cv"]["best_score"], score))
            yield row(
                name, duration(seconds), duration(theirs), f"{theirs / seconds:.1f}x", "2x", *scores
            )


def _h2o(jar: Path, body: bytes) -> list[float]:
    with H2O(jar) as server:
        (path := server.folder / "table.csv").write_bytes(body)
        client = [INSTALLED / "h2o/bin/python", "-m", "benchmarks.peers.with_h2o"]
        command = [*client, str(server.port), path, str(_DEPTH)]
        lines = subprocess.check_output(command, cwd=ROOT, env=_PRIVATE, text=True).splitlines()
    runs = [line.split()[1:] for line in lines if line.startswith("run ")]  # among its own remarks
    return min(list(map(float, run)) for run in runs)
