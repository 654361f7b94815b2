"""Sending, timing and printing, as all the benchmarks do them."""

import http.client
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import urlencode

import orjson
import psutil

from tests.servers import Process

JSON = "application/json"
Wanted = Callable[[str], bool]  # whether to measure the row of this name


def post(server: Process, route: str, body: bytes, media_type: str, **options: Any) -> bytes:
    url = f"{route}?{urlencode(options, doseq=True)}"
    return _send(server, "POST", url, body, {"Content-Type": media_type})


def get(server: Process, url: str) -> bytes:
    return _send(server, "GET", url, None, {})


def _send(
    server: Process, method: str, url: str, body: bytes | None, headers: dict[str, str]
) -> bytes:
    """By the standard library's client, which adds the least time of its own."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(method, url, body, headers)
        response = connection.getresponse()
        answer = response.read()
    if response.status >= 300:
        raise RuntimeError(f"{url[:80]} answered {response.status}: {answer[:500]!r}")
    return answer


def to_json(document: Any) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def fastest(call: Callable[[], Any], seconds: float = 3, most: int = 15) -> tuple[float, Any]:
    """The shortest of the runs that start within `seconds`, and the last result."""
    times: list[float] = []
    while len(times) < most and sum(times) < seconds:
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return min(times), result


def resident(process: psutil.Process) -> int:
    return process.memory_info().rss


@contextmanager
def peak_memory(
    processes: list[psutil.Process],
    interval: float = 0.002,
    size: Callable[[psutil.Process], int] = resident,
) -> Iterator[dict[int, tuple[int, int]]]:
    """Each process's bytes at the start and at their highest."""
    sizes = {each.pid: (size(each),) * 2 for each in processes}
    done = threading.Event()

    def watch() -> None:
        while not done.wait(interval):
            for each in processes:
                with suppress(psutil.NoSuchProcess):
                    first, peak = sizes[each.pid]
                    sizes[each.pid] = first, max(peak, size(each))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def row(*cells: Any) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*names: str) -> str:
    return f"{row(*names)}\n{row(*['---'] * len(names))}"
