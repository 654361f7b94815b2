"""Work is spread over the cores by threads, each of which runs BLAS on one core."""

import operator
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the limit below reaches it)
from joblib import cpu_count
from threadpoolctl import threadpool_limits

CORES: int = cpu_count()
_NAME = "training"
_TASKS_AT_ONCE = 4 * CORES  # or finished summaries would pile up behind a slow one

threadpool_limits(1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, _NAME)


def spread[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], worthwhile: bool = True
) -> Iterator[Result]:
    """`map`, on all cores unless the work is small or is already one thread's share."""
    if not worthwhile or threading.current_thread().name.startswith(_NAME):
        return map(function, items)
    return _pool().map(function, items)


def run_here[Result](tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Runs tasks on this machine's threads, and yields their results in order."""
    for start in range(0, len(tasks), _TASKS_AT_ONCE):
        yield from spread(operator.call, tasks[start : start + _TASKS_AT_ONCE], len(tasks) > 1)
