"""How much of the machine, or of its container, this process may use."""

import resource

import pyarrow as pa
from joblib import cpu_count
from threadpoolctl import threadpool_limits

_WANTED_FILES = 10_240  # as many as macOS allows


def limit_threads() -> None:
    """Arrow and BLAS count the host's cores, where a container may use only a few of them."""
    pa.set_cpu_count(min(pa.cpu_count(), cpu_count()))
    threadpool_limits(1)


def allow_more_open_files() -> None:
    """Raises the soft limit, which is often 1,024, since each connection is an open file."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_WANTED_FILES, hard)), hard))


def max_open_files() -> int:
    """The limit in force."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return min(soft, _WANTED_FILES)
