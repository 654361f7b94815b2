"""Work is spread over the cores by threads, each of which runs BLAS on one core."""

import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the limit below reaches it)
from joblib import cpu_count
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES: int = cpu_count()
_NAME = "training"

threadpool_limits(1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, _NAME)


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], worthwhile: bool = True
) -> Iterator[Result]:
    """`map`, on all cores unless the work is small or is already one thread's share."""
    if not worthwhile or threading.current_thread().name.startswith(_NAME):
        return map(function, items)
    return _pool().map(function, items)


def run_here(tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    # A few at a time, so that finished summaries do not pile up behind a slow one.
    for start in range(0, len(tasks), 4 * CORES):
        yield from spread(operator.call, tasks[start : start + 4 * CORES], len(tasks) > 1)
