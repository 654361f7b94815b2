"""Starts the fork server: the process that loads the solvers once, and forks each worker.

`multiprocessing` has one too, but it listens at a path in TMPDIR, which may be too long for a
socket and may be cleaned away. This one is reached through a socket pair, which has no path.

This module imports only the standard library: it is used before the web stack is loaded.
"""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

# It takes our import path, or an `app` in the working folder could be imported in place of ours.
_PROGRAM = """
import sys
sys.path[:] = sys.argv[3:]
from app.workers.fork_server_main import serve_forks
serve_forks(int(sys.argv[1]), int(sys.argv[2]))
"""


class ForkServer:
    """The serving process's handle on its fork server."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        # Nothing is written to this pipe. It closes however this process ends, `kill -9` included.
        self._lifeline, self._our_end_of_lifeline = os.pipe()

    def start(self) -> None:
        """Returns at once, while the process imports. Does nothing if it is running."""
        with self._lock:
            if self._process is not None and self._process.poll() is None:
                return
            _make_kernel_cache_writable()
            self._socket, theirs = socket.socketpair()
            with theirs:
                descriptors = [theirs.fileno(), self._lifeline]
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _PROGRAM, *map(str, descriptors), *sys.path],
                    stdin=subprocess.DEVNULL,
                    pass_fds=descriptors,
                    process_group=0,  # Ctrl-C is for us, who end the workers in good order
                )

    def fork_worker(self) -> Connection:
        """The connection to a new worker, whose first message is its process id."""
        ours, theirs = Pipe()
        with self._lock, theirs:
            self.start()
            socket.send_fds(self._socket, [b"!"], [theirs.fileno()])
        return ours


FORK_SERVER = ForkServer()


def _make_kernel_cache_writable() -> None:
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
    except OSError, RuntimeError:  # the second is a user without a home
        return False
    return os.access(folder.expanduser(), os.W_OK)
