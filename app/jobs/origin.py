"""The process that all workers are forked from. It imports the solvers once, for all of them.

This module imports only the standard library: it is started before the web stack is loaded.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable
from multiprocessing import forkserver

CONTEXT = multiprocessing.get_context("forkserver")


def start_origin() -> None:
    """Returns at once, while the process imports. A second call does nothing."""
    os.environ["PYTHONSAFEPATH"] = "1"  # or an `app` in the working folder would be imported
    CONTEXT.set_forkserver_preload(["app.jobs.preload"])
    forkserver.ensure_running()


def when_parent_dies(action: Callable[[], object]) -> None:
    """Watches a pipe that closes however the parent ends, `kill -9` included."""
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        parent.join()
        action()

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
