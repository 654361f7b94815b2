"""The process that all workers are forked from. It imports the solvers once, for all of them.

This module imports only the standard library: it is started before the web stack is loaded.
"""

import atexit
import multiprocessing
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from multiprocessing import forkserver
from pathlib import Path

CONTEXT = multiprocessing.get_context("forkserver")


def start_origin() -> None:
    """Returns at once, while the process imports. A second call does nothing."""
    os.environ["PYTHONSAFEPATH"] = "1"  # or an `app` in the working folder would be imported
    _find_room_for_kernels()
    CONTEXT.set_forkserver_preload(["app.workers.preload"])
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


def _find_room_for_kernels() -> None:
    """Numba will not even read a cache that it cannot write to, and fails if it finds no other."""
    shipped = os.environ.get("NUMBA_CACHE_DIR")
    places = [Path(shipped)] if shipped else [Path(__file__).parent, Path("~/.cache")]
    if any(map(_is_writable, places)):
        return
    os.environ["NUMBA_CACHE_DIR"] = copy = tempfile.mkdtemp(prefix="ridgeline-kernels-")
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    for file in Path(shipped).glob("*/*") if shipped else ():
        Path(copy, file.parent.name).mkdir(exist_ok=True)
        shutil.copyfile(file, Path(copy, file.parent.name, file.name))


def _is_writable(folder: Path) -> bool:
    try:
        folder.expanduser().mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # the second is a user without a home
        return False
    return os.access(folder.expanduser(), os.W_OK)
