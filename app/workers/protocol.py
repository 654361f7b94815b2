"""What a serving process and a worker send each other.

serving process                      worker
Call                  ───────▶
                      ◀───────       Question, any number of times
its answer            ───────▶
                      ◀───────       Success or Failure
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from app.errors import RidgelineError, TooLargeError

Ask = Callable[[Any], Any]  # puts a question to the serving process, and waits for the answer


class Call(NamedTuple):
    """Has a worker run `function(ask, *arguments)`. The function must be a module's own."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    request_id: str | None


class Question(NamedTuple):
    """Its answer is a value, or a `RidgelineError` for the call to raise."""

    content: Any


class Success(NamedTuple):
    """The call returned."""

    result: Any


class Failure(NamedTuple):
    """The call raised."""

    error: RidgelineError


def detached(error: RidgelineError) -> RidgelineError:
    """The error alone. Importing Dask makes pickle take its causes too, which may be huge."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


def out_of_memory(setting: str = "MAX_WORKER_BYTES") -> TooLargeError:
    """The error for a call that passes a limit of memory by itself."""
    detail = (
        "This request needs more memory than a worker may use. Send fewer rows or columns, "
        f"or raise RIDGELINE_{setting}."
    )
    return TooLargeError("memory_limit", detail)
