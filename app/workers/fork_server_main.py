"""The inside of the fork server. It only imports and forks: a fork cannot copy running threads."""

import os
import signal
import socket
import traceback
from multiprocessing.connection import Connection
from typing import NoReturn

import app.training.train
import app.workers.helpers
import app.workers.tasks  # noqa: F401
from app.runtime.heap import settle_heap
from app.runtime.resources import limit_threads
from app.workers.worker_main import work


def serve_forks(socket_descriptor: int, lifeline: int) -> None:
    """Forks a worker for each connection that it is sent, until the serving process ends."""
    limit_threads()
    settle_heap()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that dead workers leave no zombies
    with socket.socket(fileno=socket_descriptor) as requests:
        while True:
            _, descriptors, _, _ = socket.recv_fds(requests, bufsize=1, maxfds=1)
            if not descriptors:
                return
            if os.fork() == 0:
                requests.close()
                _become_worker(Connection(descriptors[0]), lifeline)
            os.close(descriptors[0])


def _become_worker(connection: Connection, lifeline: int) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        work(connection, lifeline)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)  # the fork server's exit handlers are not this process's to run
