"""The files of the models, `<id>.joblib`, in a local folder."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from app.runtime.locks import locked
from app.settings import SetupError
from app.store.faults import disk_faults
from app.store.records import ID

SUFFIX = ".joblib"
_PART = "folder of the models"


class Files(Protocol):
    """A file is there whole or not at all. Any method may raise `UnavailableError`."""

    def write(self, model_id: str, content: bytes) -> None:
        """Returns once the file would survive a crash."""

    def read(self, model_id: str) -> bytes | None:
        """None if there is no such file."""

    def exists(self, model_id: str) -> bool:
        """Whether there is such a file."""

    def remove(self, model_id: str) -> None:
        """Does nothing if there is no such file."""

    def ids(self) -> set[str]:
        """Of all the files."""

    def check(self) -> None:
        """Raises if the files are out of reach."""


def ids_among(names: Iterable[str]) -> set[str]:
    """The ids in those file names that are a model's."""
    stems = (name.removesuffix(SUFFIX) for name in names if name.endswith(SUFFIX))
    return set(filter(ID.fullmatch, stems))


class Folder:
    """`Files` on a local disk."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def prepare_for_writing(self) -> None:
        """Makes the folder, and removes what a crash left in it."""
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._path).close()
            self._remove_unfinished()
        except OSError as error:
            fix = "Give this user the right to, or set RIDGELINE_MODELS_DIR to another folder."
            raise SetupError(f"Cannot write to {self._path}: {error.strerror}. {fix}") from None

    def write(self, model_id: str, content: bytes) -> None:
        unfinished = self._path / f".{secrets.token_hex(8)}.part"
        with disk_faults(_PART), locked(self._path, fcntl.LOCK_SH) as folder:
            try:
                with unfinished.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                unfinished.replace(self._file(model_id))
            except OSError:
                unfinished.unlink(missing_ok=True)
                raise
            os.fsync(folder)

    def read(self, model_id: str) -> bytes | None:
        with disk_faults(_PART), suppress(FileNotFoundError):
            return self._file(model_id).read_bytes()
        return None

    def exists(self, model_id: str) -> bool:
        with disk_faults(_PART):
            return self._file(model_id).exists()

    def remove(self, model_id: str) -> None:
        with disk_faults(_PART), locked(self._path, fcntl.LOCK_SH) as folder:
            self._file(model_id).unlink(missing_ok=True)
            os.fsync(folder)

    def ids(self) -> set[str]:
        with disk_faults(_PART):
            return ids_among(path.name for path in self._path.iterdir())

    def check(self) -> None:
        with disk_faults(_PART):
            self._path.stat()

    def _file(self, model_id: str) -> Path:
        return self._path / f"{model_id}{SUFFIX}"

    def _remove_unfinished(self) -> None:
        """Writers share the lock, so what is unfinished while we hold it was left by a crash."""
        with locked(self._path):
            for path in self._path.glob(".*.part"):
                path.unlink()
