"""Temporary folders that are cleaned up even after `kill -9`.

Whoever uses a folder holds a lock on it, so one that can be locked has been abandoned.
"""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from app.runtime.locks import locked
from app.settings import Settings, SetupError


class Scratch:
    """The temporary space of all the processes on this machine that share a store."""

    def __init__(self, settings: Settings) -> None:
        store = settings.database_url or str(Path(settings.models_dir).resolve())
        name = hashlib.sha256(f"{os.getuid()} {store}".encode()).hexdigest()[:16]
        try:
            self._root = Path(tempfile.gettempdir(), f"ridgeline-{name}")
            self._root.mkdir(mode=0o700, exist_ok=True)
            if self._root.lstat().st_uid != os.getuid():
                raise PermissionError(f"{self._root} belongs to another user")
        except OSError as error:
            raise SetupError(f"There is no place for uploads: {error}. Set TMPDIR.") from None

    @contextmanager
    def folder(self, name: str) -> Iterator[Path]:
        """Several processes may hold one folder. The last to let go removes it."""
        path = self._root / name
        try:
            with ExitStack() as held:
                with locked(self._root):
                    path.mkdir(exist_ok=True)
                    held.enter_context(locked(path, fcntl.LOCK_SH))
                yield path
        finally:
            with locked(self._root):
                _remove_if_abandoned(path)

    def sweep(self) -> list[str]:
        """Removes the abandoned folders, and returns their names."""
        with locked(self._root):
            return [path.name for path in self._root.iterdir() if _remove_if_abandoned(path)]


def _remove_if_abandoned(path: Path) -> bool:
    with suppress(OSError), locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
        shutil.rmtree(path)
        return True
    return False
