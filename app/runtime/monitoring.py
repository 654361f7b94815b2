"""Prometheus metrics, added up over all the serving processes that share a folder."""

import os
from functools import cache
from multiprocessing import parent_process
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
    values,
)

_BUCKETS = (0.0002, 0.001, 0.005, 0.02, 0.1, 0.5, 2, 10, 60, 600)
_RESERVED_BYTES = 1 << 18
_library: Any = multiprocess  # it has no annotations


class PoolMetrics(NamedTuple):
    waiting: Gauge
    running: Gauge
    seconds: Histogram


class Metrics:
    """Labels come from our own names alone, so no client can add a series."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        _share_through(folder)
        self._requests = Counter(
            "ridgeline_requests", "Requests answered.", ["method", "route", "status"], registry=None
        )
        self._seconds = _histogram("ridgeline_request_seconds", "Time to answer.", "route")
        self._waiting = _gauge("ridgeline_tasks_waiting", "Tasks that wait for a worker.", "pool")
        self._running = _gauge("ridgeline_tasks_running", "Tasks in a worker.", "pool")
        self._cached = _gauge("ridgeline_model_cache_bytes", "Estimated size of cached models.")
        self._series = cache(self._find_series)

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        count, duration = self._series(method, route, status)
        count.inc()
        duration.observe(seconds)

    def pool(self, name: str) -> PoolMetrics:
        seconds = _histogram(f"ridgeline_{name}_seconds", "Time in a worker.", "outcome")
        return PoolMetrics(self._waiting.labels(name), self._running.labels(name), seconds)

    def cached(self, size: float) -> None:
        self._cached.set(size)

    def render(self) -> bytes:
        for path in self._folder.glob("gauge_*.db"):
            if not psutil.pid_exists(pid := int(path.stem.rpartition("_")[2])):
                _library.mark_process_dead(pid, self._folder)
        registry = CollectorRegistry()
        _library.MultiProcessCollector(registry, self._folder)
        return generate_latest(registry)

    def _find_series(self, method: str, route: str, status: int) -> tuple[Counter, Histogram]:
        return self._requests.labels(method, route, status), self._seconds.labels(route)


def group_name() -> str:
    """The same in all workers of one server, and in no other."""
    parent = parent_process()
    return f"metrics-{parent.pid if parent else os.getpid()}"


def _share_through(folder: Path) -> None:
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
    # The library maps sparse files, and growing one on a full disk would kill the process.
    for kind in ("counter", "histogram"):
        unfinished = folder / f"{kind}_{os.getpid()}.part"
        unfinished.write_bytes(bytes(_RESERVED_BYTES))
        unfinished.replace(unfinished.with_suffix(".db"))


def _histogram(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(name, meaning, labels, buckets=_BUCKETS, registry=None)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(name, meaning, labels, multiprocess_mode="livesum", registry=None)
