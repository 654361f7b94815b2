"""The figures that have a budget and no peer: small requests, start-up, memory and growth."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

import psutil

from app.tables.writing import ARROW, CSV, PARQUET
from benchmarks.measuring import JSON, Wanted, duration, fastest, header, peak_memory, post, row
from benchmarks.tables import body_of, generated, untidy
from tests.servers import Server

_NOISE = {"lad": "t", "logistic": "binary"}
_FORMATS = {"Arrow": ARROW, "Parquet": PARQUET, "CSV": CSV}


def report(wanted: Wanted) -> Iterator[str]:
    yield header("what", "measured", "budget")
    for part in (small, start, memory, growth):
        if wanted(part.__name__):
            yield from part()


def small() -> Iterator[str]:
    body = body_of(generated(500, 13), JSON)
    with Server() as server:
        for route, budget in (("/fit", "15 ms"), ("/cv", "100 ms")):
            call = partial(post, server, route, body, JSON, target="y")
            median = statistics.median(fastest(call, most=1)[0] for _ in range(50))
            yield row(f"default `{route}`, 500 × 13, JSON (median)", duration(median), budget)


def start() -> Iterator[str]:
    with Server() as server:
        times = []
        for _ in range(5):
            server.stop()
            started = time.perf_counter()
            server.start()
            times.append(time.perf_counter() - started)
    yield row("warm start to ready (median)", duration(statistics.median(times)), "3 s")


def memory() -> Iterator[str]:
    """What the request adds to the processes' memory, each at its own peak."""
    jobs = [("/cv", "lasso", name) for name in _FORMATS]
    for route, model, name in (*jobs, ("/fit", "lad", "Arrow"), ("/fit", "logistic", "Arrow")):
        table = generated(1_000_000, 20, noise=_NOISE.get(model, "normal"))
        peaks = _peaks(route, body_of(table, _FORMATS[name]), _FORMATS[name], model=model)
        whole, own = (sum(top - first for first, top in each) / table.size / 8 for each in peaks)
        what = f"memory of `{route}` {model}, 1,000,000 × 20, {name}"
        yield row(what, f"{whole:.1f}x the table; {own:.1f}x without mapped files", "3x")
    body = body_of(untidy(1_000_000, 20, (500,)), PARQUET)
    peaks, _ = _peaks("/cv", body, PARQUET, model="ridge", weights="w")
    what = "largest process in `/cv` ridge, 1,000,000 × 20 and a 500-level category"
    yield row(what, f"{max(map(max, peaks)) / 1e9:.2f} GB", "2 GB")


def _peaks(route: str, body: bytes, media_type: str, **options: str) -> list[list[tuple[int, int]]]:
    with (
        Server(fit_workers=1, helper_workers=1) as server,
        peak_memory(server.family()) as whole,
        peak_memory(server.family(), size=_own_bytes) as own,
    ):
        post(server, route, body, media_type, target="y", **options)
    return [list(whole.values()), list(own.values())]


def _own_bytes(process: psutil.Process) -> int:
    """Without pages of files, such as the spooled upload, which the kernel can drop at will."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def growth() -> Iterator[str]:
    with Server() as server:
        for route, model in (("/cv", "lasso"), ("/fit", "lad"), ("/cv", "logistic")):
            times = []
            for rows in (100_000, 1_000_000):
                body = body_of(generated(rows, 20, noise=_NOISE.get(model, "normal")), ARROW)
                times.append(
                    fastest(partial(post, server, route, body, ARROW, target="y", model=model))[0]
                )
            what = f"`{route}` {model}, from 100,000 to 1,000,000 rows × 20"
            yield row(what, f"{times[1] / times[0]:.1f}x the time", "12x")
