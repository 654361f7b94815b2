"""What the costliest requests under 1 MiB take of the serving process. Needs Linux."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.measuring import Wanted, header, row
from tests.costly_requests import costly_requests, train_models
from tests.servers import Server, exchange

_GOAL_MILLISECONDS, _GOAL_MEGABYTES = 50, 50
_SHOWN = 12
_SETTLE_SECONDS = 0.02  # for what the loop still does after it has answered


class Cost(NamedTuple):
    name: str
    status: int
    loop_milliseconds: float  # CPU time of the event loop's thread
    threads_milliseconds: float  # and of the serving process's other threads
    megabytes: float  # by which the serving process's peak passes its size before


def report(wanted: Wanted) -> Iterator[str]:
    costs = list(_measure(wanted))
    yield header("request", "status", "loop, ms", "other threads, ms", "memory, MB")
    worst_of_kind = {
        re.sub(r", \d+$", "", cost.name): cost
        for cost in sorted(costs, key=lambda cost: cost.loop_milliseconds)
    }
    slowest = sorted(worst_of_kind.values(), key=lambda cost: -cost.loop_milliseconds)[:_SHOWN]
    largest = max(costs, key=lambda cost: cost.megabytes)
    busiest = max(costs, key=lambda cost: cost.threads_milliseconds)
    for name, status, *figures in dict.fromkeys([*slowest, largest, busiest]):
        yield row(name, status, *(f"{figure:.0f}" for figure in figures))
    over = sum(
        cost.loop_milliseconds >= _GOAL_MILLISECONDS or cost.megabytes >= _GOAL_MEGABYTES
        for cost in costs
    )
    yield (
        f"\nOf {len(costs)} requests, {over} took {_GOAL_MILLISECONDS} ms of the loop "
        f"or {_GOAL_MEGABYTES} MB."
    )


def _measure(wanted: Wanted) -> Iterator[Cost]:
    """Each request is sent once, so that what a first use costs is counted too."""
    with Server(api_keys="full", predict_keys="public") as server:
        train_models(server.client)
        process = psutil.Process(server.process.pid)
        folder = Path(f"/proc/{process.pid}")
        for request in costly_requests("public"):
            if not wanted(request.name):
                continue
            (folder / "clear_refs").write_text("5")  # starts the peak anew
            size, (loop, threads) = process.memory_info().rss, _cpu_milliseconds(folder)
            status, _ = exchange(server, request.wire)
            time.sleep(_SETTLE_SECONDS)
            loop_after, threads_after = _cpu_milliseconds(folder)
            peak = int((folder / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
            if status not in request.statuses:
                raise RuntimeError(f"{request.name} was answered {status}")
            yield Cost(
                request.name,
                status,
                loop_after - loop,
                threads_after - threads,
                (peak - size) / 1e6,
            )


def _cpu_milliseconds(folder: Path) -> tuple[float, float]:
    """Of the main thread, and of the others together."""
    used = {
        thread.name: int((thread / "schedstat").read_text().split()[0]) / 1e6
        for thread in (folder / "task").iterdir()
    }
    return used.pop(folder.name), sum(used.values())
