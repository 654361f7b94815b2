"""Prometheus metrics, added up over all the serving processes that share a folder."""

import asyncio
import os
import secrets
import threading
from functools import cache
from multiprocessing import parent_process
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

from app.runtime.logs import dropped_lines
from app.runtime.temporary import HeldFolder

_BUCKETS = (0.0002, 0.001, 0.005, 0.02, 0.1, 0.5, 2, 10, 60, 600)
_RESERVED_BYTES = 1 << 18
_MAX_ALIASES = 100  # in one process; their series take half of the reserved bytes at most
_OTHER_ALIASES = "(other)"  # which is no alias's name
_multiprocess: Any = multiprocess  # neither has annotations
_values: Any = values


class PoolMetrics(NamedTuple):
    """Of one pool of workers."""

    waiting: Gauge
    running: Gauge
    seconds: Histogram


class Metrics:
    """Labels are our own names and a bounded number of aliases, so no client can flood them."""

    def __init__(self, folder: HeldFolder) -> None:
        self._folder = folder
        self._refreshing = threading.Lock()
        self._files_name = self._make_files()
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder.path)
        _values.ValueClass = _values.MultiProcessValue(lambda: self._files_name)
        self._requests = _counter(
            "ridgeline_requests", "Requests answered.", "method", "route", "status"
        )
        self._dropped = _counter("ridgeline_log_lines_dropped", "Log lines that nobody read.")
        self._counted_as_dropped = 0
        self._seconds = _histogram("ridgeline_request_seconds", "Time to answer.", "route")
        self._waiting = _gauge("ridgeline_tasks_waiting", "Tasks that wait for a worker.", "pool")
        self._running = _gauge("ridgeline_tasks_running", "Tasks in a worker.", "pool")
        self._cached = _gauge("ridgeline_model_cache_bytes", "Estimated size of cached models.")
        self._series = cache(self._find_series)
        self._row_counters = (
            _counter("ridgeline_predicted_rows", "Rows that were answered.", "alias"),
            _counter("ridgeline_unknown_rows", "Those with an unseen level or gap.", "alias"),
            _counter("ridgeline_far_out_rows", "Those with a value far out of range.", "alias"),
        )
        self._by_alias: dict[str, list[Counter]] = {}
        self._uncounted: dict[Counter, int] = {}

    def count_rows(self, alias: str, rows: int, unknown: int, far_out: int) -> None:
        """Notes predicted rows. `alias` is empty if the model was asked for by its id."""
        all_rows, unknown_rows, far_rows = self._by_alias.get(alias) or self._new_alias(alias)
        self._count(all_rows, rows)
        if unknown:
            self._count(unknown_rows, unknown)
        if far_out:
            self._count(far_rows, far_out)

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        """Notes an answered request."""
        count, duration = self._series(method, route, status)
        self._count(count, 1)
        duration.observe(seconds)

    def pool(self, name: str) -> PoolMetrics:
        """The metrics for a new pool."""
        seconds = _histogram(f"ridgeline_{name}_seconds", "Time in a worker.", "outcome")
        return PoolMetrics(self._waiting.labels(name), self._running.labels(name), seconds)

    def note_cache_size(self, size: float) -> None:
        """Notes the bytes of the cached models."""
        self._cached.set(size)

    def refresh(self) -> None:
        """Counts dropped log lines. If the files were cleaned away, all counts start anew."""
        with self._refreshing:
            self._folder.restore()
            if not (self._folder.path / f"counter_{self._files_name}.db").exists():
                self._files_name = self._make_files()
            dropped = dropped_lines()
            self._dropped.inc(dropped - self._counted_as_dropped)
            self._counted_as_dropped = dropped

    def render(self) -> bytes:
        """All the metrics in Prometheus's text format."""
        self.refresh()
        for path in self._folder.path.glob("gauge_*.db"):
            name = path.stem.rpartition("_")[2]
            if not psutil.pid_exists(int(name.partition("-")[0])):
                _multiprocess.mark_process_dead(name, self._folder.path)
        registry = CollectorRegistry()
        _multiprocess.MultiProcessCollector(registry, self._folder.path)
        return generate_latest(registry)

    def _count(self, counter: Counter, amount: int) -> None:
        """The requests of one turn of the event loop share one write to a counter's file."""
        if not self._uncounted:
            asyncio.get_running_loop().call_soon(self._write_counts)
        self._uncounted[counter] = self._uncounted.get(counter, 0) + amount

    def _write_counts(self) -> None:
        uncounted, self._uncounted = self._uncounted, {}
        for counter, amount in uncounted.items():
            counter.inc(amount)

    def _make_files(self) -> str:
        """Returns the name that they share. The library opens them when it sees a new name."""
        name = f"{os.getpid()}-{secrets.token_hex(4)}"
        # The library maps sparse files, and growing one on a full disk would kill the process.
        for kind in ("counter", "histogram"):
            unfinished = self._folder.path / f"{kind}_{os.getpid()}.part"
            unfinished.write_bytes(bytes(_RESERVED_BYTES))
            unfinished.replace(self._folder.path / f"{kind}_{name}.db")
        return name

    def _new_alias(self, alias: str) -> list[Counter]:
        if alias and len(self._by_alias) >= _MAX_ALIASES:
            alias = _OTHER_ALIASES
        if alias not in self._by_alias:
            self._by_alias[alias] = [counter.labels(alias) for counter in self._row_counters]
        return self._by_alias[alias]

    def _find_series(self, method: str, route: str, status: int) -> tuple[Counter, Histogram]:
        return self._requests.labels(method, route, status), self._seconds.labels(route)


def metrics_folder_name() -> str:
    """The same in all serving processes of one server, and in no other."""
    parent = parent_process()
    return f"metrics-{parent.pid if parent else os.getpid()}"


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, registry=None)


def _histogram(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(name, meaning, labels, buckets=_BUCKETS, registry=None)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(name, meaning, labels, multiprocess_mode="livesum", registry=None)
