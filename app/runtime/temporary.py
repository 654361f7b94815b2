"""Temporary folders that are cleaned up even after `kill -9`, and come back if they are removed.

Whoever uses a folder holds a lock on it, so one that can be locked has been abandoned.
"""

import fcntl
import hashlib
import os
import shutil
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from app.runtime.locks import locked
from app.settings import Settings, SetupError


class TemporarySpace:
    """The folder in TMPDIR of all the processes on this machine that share a store."""

    def __init__(self, settings: Settings) -> None:
        store = settings.database_url or str(Path(settings.models_dir).resolve())
        name = hashlib.sha256(f"{os.getuid()} {store}".encode()).hexdigest()[:16]
        try:
            self.root = Path(tempfile.gettempdir(), f"ridgeline-{name}")
            self.make_root()
        except OSError as error:
            raise SetupError(f"There is no place for uploads: {error}. Set TMPDIR.") from None

    def make_root(self) -> None:
        """Makes the folder if it is missing."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.root.lstat().st_uid != os.getuid():
            raise PermissionError(f"{self.root} belongs to another user")

    def remove_abandoned(self) -> list[str]:
        """Removes the folders of processes that have died, and returns their names."""
        with locked(self.root):
            return [path.name for path in self.root.iterdir() if _remove_if_abandoned(path)]


class HeldFolder:
    """A folder in the temporary space. Several processes may hold it; the last one removes it."""

    def __init__(self, space: TemporarySpace, name: str) -> None:
        self.path = space.root / name
        self._space = space
        self._hold = ExitStack()
        self._inode: int | None = None
        self._restoring = threading.Lock()
        self.restore()

    def restore(self) -> None:
        """Makes the folder and locks it, unless it is the one that this process holds already."""
        with self._restoring:
            with suppress(FileNotFoundError):
                if self.path.stat().st_ino == self._inode:
                    return
            self._inode = None
            self._hold.close()
            self._space.make_root()
            with locked(self._space.root):
                self.path.mkdir(exist_ok=True)
                descriptor = self._hold.enter_context(locked(self.path, fcntl.LOCK_SH))
                self._inode = os.fstat(descriptor).st_ino

    def close(self) -> None:
        """Lets go of the folder."""
        self._hold.close()
        with suppress(OSError), locked(self._space.root):
            _remove_if_abandoned(self.path)


def _remove_if_abandoned(path: Path) -> bool:
    with suppress(OSError), locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
        shutil.rmtree(path)
        return True
    return False
