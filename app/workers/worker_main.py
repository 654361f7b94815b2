"""The inside of a worker: it runs the calls that the serving process sends, one at a time."""

import gc
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from app.errors import RidgelineError
from app.runtime.logs import configure_logs, flush_logs, internal_error, request_id
from app.workers.protocol import Call, Failure, Question, Success, detached, out_of_memory

_NICENESS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000  # a JSON table is very many lists, none of them garbage


def work(connection: Connection, lifeline: int) -> None:
    """Warms up with the function that it is sent first, if any, and then takes calls."""
    os.setpgid(0, 0)
    threading.Thread(target=_die_when_closed, args=[lifeline], name="lifeline", daemon=True).start()
    configure_logs("warning")
    with suppress(EOFError, ConnectionError):
        connection.send(os.getpid())
        if warm_up := connection.recv():
            warm_up()
        _yield_to_serving()
        connection.send(Success(None))
        while True:
            connection.send(_run(connection, connection.recv()))


class _Questions:
    """Lets a call ask the serving process, from any thread, for as long as the call runs."""

    def __init__(self, connection: Connection) -> None:
        self._connection: Connection | None = connection
        self._lock = threading.Lock()

    def ask(self, content: Any) -> Any:
        with self._lock:
            if self._connection is None:
                return None
            self._connection.send(Question(content))
            answer = self._connection.recv()
        if isinstance(answer, RidgelineError):
            raise answer
        return answer

    def close(self) -> None:
        with self._lock:
            self._connection = None


def _die_when_closed(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGKILL)


def _yield_to_serving() -> None:
    with suppress(OSError):  # the whole group, because Linux gives each thread its own priority
        os.setpriority(os.PRIO_PGRP, 0, _NICENESS)
    with suppress(OSError):  # out of memory, the kernel is to pick a worker before the server
        Path("/proc/self/oom_score_adj").write_text("1000")


def _run(connection: Connection, call: Call) -> Success | Failure:
    request_id.set(call.request_id)
    questions, usual_thresholds = _Questions(connection), gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        return Success(call.function(questions.ask, *call.arguments))
    except RidgelineError as error:
        return Failure(detached(error))
    except MemoryError:
        return Failure(out_of_memory())
    except Exception as error:
        failure = Failure(internal_error(error))
        flush_logs()  # this worker may be replaced as soon as it has answered
        return failure
    finally:
        gc.set_threshold(*usual_thresholds)
        questions.close()
