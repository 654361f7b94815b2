"""The room that one request holds: a place in a pool's queue, and files in the spool.

The *spool* is the folder for uploads and answers that are too large for the serving process's
memory. Only a request that has a place gets a file there, so the queues bound the spool.
"""

import asyncio
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from app.runtime.temporary import HeldFolder
from app.store.faults import disk_faults
from app.workers.pool import Pool

MAX_BYTES_IN_MEMORY = 1 << 20  # of one upload or answer
SPOOL = "folder of the uploads"  # as errors call it


class Reservation:
    """Holds nothing at first. Whoever made it must `release` it."""

    __slots__ = ("_files", "_helpers", "_pool", "_spool")

    def __init__(self, spool: HeldFolder, helpers: Pool) -> None:
        self._spool = spool
        self._helpers = helpers
        self._pool: Pool | None = None
        self._files: tuple[Path, ...] = ()

    def take_place(self, pool: Pool) -> None:
        """Does nothing if it has a place already, in whichever pool."""
        if self._pool is None:
            pool.take_place()
            self._pool = pool

    async def new_file(self) -> Path:
        """A path in the spool. A request that needs one, and is no fit, will need a helper."""
        self.take_place(self._helpers)
        with disk_faults(SPOOL):
            await asyncio.to_thread(self._spool.restore)
        path = self._spool.path / uuid4().hex
        self._files += (path,)
        return path

    def hand_over(self) -> Reservation:
        """Moves all that is held to a new reservation, for a job that outlives its request."""
        heir = Reservation(self._spool, self._helpers)
        heir._pool, heir._files = self._pool, self._files
        self._pool, self._files = None, ()
        return heir

    def release(self) -> None:
        """Gives the place back, and removes the files."""
        if self._pool is None:
            return
        self._pool.leave_place()
        for path in self._files:  # on a thread, since removing a gigabyte takes a while
            asyncio.get_running_loop().run_in_executor(None, _remove, path)
        self._pool, self._files = None, ()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
