"""The files and the catalogue together, changed in an order that a crash cannot spoil.

A model is written, then listed. It is marked as deleted, then removed, then forgotten.
Every method blocks, so the service calls them on threads.
"""

import logging
from contextlib import suppress
from pathlib import Path

from app.errors import ConflictError, UnavailableError
from app.runtime.logs import report
from app.settings import SetupError
from app.store.catalogue import Catalogue
from app.store.database import Database, open_database
from app.store.files import Files, Folder
from app.store.format import Packed, damaged, read_entry
from app.store.job_table import Ledger
from app.store.records import Alias, Entry


class Store:
    def __init__(self, files: Files, database: Database) -> None:
        self.files = files
        self.database = database
        self.catalogue = Catalogue(database)
        self.ledger = Ledger(database)

    def save(self, model: Packed, job_id: str | None = None) -> bool:
        """Stores a model for good, and ends its job in the same step. False if that has ended."""
        model_id = model.entry.id
        self.files.write(model_id, model.content)
        try:
            wanted = self._list(model.entry, job_id)
        except UnavailableError as error:
            # After any other fault the row may be there, so the file has to stay.
            if error.code == "disk_full":
                self.files.remove(model_id)
            raise
        if not wanted:
            self.files.remove(model_id)
        return wanted

    def read(self, model_id: str) -> bytes:
        content = self.files.read(model_id)
        if content is None:
            self.catalogue.resolve(model_id)  # it may just have been deleted
            raise damaged(model_id, "is missing")
        return content

    def delete(self, reference: str) -> str:
        """Returns the id that the reference stood for."""
        self.files.check()
        model_id = self.catalogue.mark_deleted(reference)
        with suppress(UnavailableError):  # `finish_deletes` will see to it
            self._remove(model_id)
        return model_id

    def set_alias(self, alias: str, reference: str) -> Alias:
        """An alias only moves to a model that every worker will be able to load."""
        model_id = self.catalogue.resolve(reference)
        read_entry(model_id, self.read(model_id))
        return self.catalogue.set_alias(alias, model_id)

    def delete_alias(self, alias: str) -> None:
        self.files.check()
        self.catalogue.delete_alias(alias)

    def check(self) -> None:
        self.database.poll()
        self.files.check()

    def finish_deletes(self) -> None:
        for model_id in self.catalogue.ids(deleted=True):
            self._remove(model_id)

    def list_stray_files(self) -> None:
        """Lists each file that the catalogue lacks, which also rebuilds a lost catalogue."""
        for model_id in self.files.ids() - self.catalogue.ids():
            try:
                if (content := self.files.read(model_id)) is not None:
                    self._list(read_entry(model_id, content))
            except ConflictError as error:
                report("file passed over", logging.WARNING, model_id=model_id, code=error.code)
            if not self.files.exists(model_id):  # another worker was deleting it
                self.catalogue.forget(model_id)

    def close(self) -> None:
        self.database.close()

    def _list(self, entry: Entry, job_id: str | None = None) -> bool:
        with self.database.transaction() as connection:
            wanted = job_id is None or self.ledger.succeed(connection, job_id, entry.id)
            if wanted:
                self.catalogue.add(connection, entry)
        return wanted

    def _remove(self, model_id: str) -> None:
        self.files.remove(model_id)
        self.catalogue.forget(model_id)


def open_store(models_dir: str, database_url: str | None = None) -> Store:
    """Opens a store, and makes or migrates its catalogue."""
    try:
        files = _open_files(models_dir)
        files.check()
        return Store(files, open_database(database_url, models_dir))
    except ImportError as error:
        detail = f"PostgreSQL and S3 need the extra ridgeline[cluster]; {error.name} is missing."
        raise SetupError(detail) from None
    except (UnavailableError, OSError) as error:
        raise SetupError(
            f"Cannot open the store: {error.__cause__ or error}. Check RIDGELINE_MODELS_DIR and "
            "RIDGELINE_DATABASE_URL. A damaged catalogue.db is rebuilt if you move it away."
        ) from None


def _open_files(models_dir: str) -> Files:
    if not models_dir.startswith("s3://"):
        return Folder(Path(models_dir))
    from app.store.bucket import Bucket  # needs the extra

    return Bucket(models_dir)
