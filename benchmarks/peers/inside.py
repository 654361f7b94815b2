"""What the Python peers share."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.peers import Job

Answer = tuple[float, int, float, np.ndarray]  # score, best, intercept, coefficients


def read_job() -> Job:
    folder, loss, ratio, level = sys.argv[1:]
    x, y, *others = (np.fromfile(Path(folder, name)) for name in Job._fields[:5])
    return Job(x.reshape(-1, len(y)).T, y, *others, loss, float(ratio), float(level))


def splits(job: Job) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (np.flatnonzero(job.folds != k), np.flatnonzero(job.folds == k))
        for k in np.unique(job.folds)
    ]


def report(method: Callable[[], Answer]) -> None:
    """Prints a line for each run; as many start as fit in two seconds."""
    end = time.perf_counter() + 2
    for _ in range(10):
        started = time.perf_counter()
        score, best, intercept, beta = method()
        print(time.perf_counter() - started, score, best, intercept, *beta, flush=True)
        if time.perf_counter() > end:
            return
