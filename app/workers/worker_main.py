"""The inside of a worker process: it runs the calls that its parent sends, one at a time."""

import gc
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from app.errors import RidgelineError, TooLargeError
from app.runtime.logs import configure_logs, report_bug, request_id
from app.workers.fork_server import when_parent_dies

_NICENESS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000  # a JSON table is very many lists, none of them garbage


def internal_error() -> RidgelineError:
    detail = "Ridgeline has a fault. Its log has the details, under this answer's X-Request-ID."
    return RidgelineError("internal_error", detail)


def out_of_memory() -> TooLargeError:
    detail = (
        "This request needs more memory than a worker may use. Send fewer rows or columns, "
        "or raise RIDGELINE_MAX_WORKER_BYTES."
    )
    return TooLargeError("memory_limit", detail)


class Parent:
    """Lets a call put questions to the serving process, from any thread, for as long as it runs."""

    def __init__(self, connection: Connection) -> None:
        self._connection: Connection | None = connection
        self._lock = threading.Lock()

    def ask(self, question: Any) -> Any:
        with self._lock:
            if self._connection is None:
                return None
            self._connection.send(("question", question))
            answer = self._connection.recv()
        if isinstance(answer, RidgelineError):
            raise answer
        return answer

    def close(self) -> None:
        with self._lock:
            self._connection = None


def work(connection: Connection, prepare: Callable[[], None]) -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the parent, which ends its workers in good order
    when_parent_dies(lambda: os.kill(os.getpid(), signal.SIGKILL))
    configure_logs("warning")
    prepare()
    _yield_to_serving()
    with suppress(EOFError, ConnectionError):
        connection.send(("result", None))
        while True:
            connection.send(_run(connection, *connection.recv()))


def _yield_to_serving() -> None:
    with suppress(OSError):  # the whole group, because Linux gives each thread its own priority
        os.setpriority(os.PRIO_PGRP, 0, _NICENESS)
    with suppress(OSError):  # out of memory, the kernel is to pick a worker before the server
        Path("/proc/self/oom_score_adj").write_text("1000")


def _run(
    connection: Connection,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    asks: bool,
    request: str | None,
) -> tuple[str, Any]:
    request_id.set(request)
    parent, usual = Parent(connection), gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        return "result", function(parent.ask, *arguments) if asks else function(*arguments)
    except RidgelineError as error:
        return "error", error
    except MemoryError:
        return "error", out_of_memory()
    except Exception as error:
        report_bug(error)
        return "error", internal_error()
    finally:
        gc.set_threshold(*usual)
        parent.close()
