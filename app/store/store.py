"""The files and the catalogue together, changed in an order that a crash cannot spoil.

A model is written, then listed. It is marked as deleted, then removed, then forgotten.
Every method blocks, so the service calls them on threads.
"""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from app.errors import ConflictError, NotFoundError, UnavailableError
from app.model.model import Model
from app.runtime.logs import report
from app.store.catalogue import Catalogue
from app.store.database import Database
from app.store.files import Files
from app.store.format import Packed, damaged, read_entry, unpack
from app.store.job_table import JobTable
from app.store.records import Alias, Entry

_FILES_AT_ONCE = 8  # hides a bucket's latency


class Store:
    """Models, aliases and jobs, wherever they are kept."""

    def __init__(self, files: Files, database: Database) -> None:
        self.files = files
        self.database = database
        self.catalogue = Catalogue(database)
        self.jobs = JobTable(database)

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
        """The file of a model that is listed."""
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

    def set_alias(self, alias: str, reference: str, expect: str | None = None) -> Alias:
        """An alias only moves to a model that every process will be able to load."""
        model_id = self.catalogue.resolve(reference)
        checked_model(model_id, self.read(model_id))
        return self.catalogue.set_alias(alias, model_id, expect)

    def delete_alias(self, alias: str, expect: str | None = None) -> None:
        """Removes an alias. Like every write, it is refused while the files are out of reach."""
        self.files.check()
        self.catalogue.delete_alias(alias, expect)

    def check(self) -> None:
        """Raises unless both the database and the files answer."""
        self.database.poll()
        self.files.check()

    def finish_deletes(self) -> None:
        """Removes the files that a crash or an outage left behind."""
        for model_id in self.catalogue.ids(deleted=True):
            self._remove(model_id)

    def list_stray_files(self) -> list[str]:
        """Lists each file that the catalogue lacks, which also rebuilds a lost catalogue.

        Returns what is wrong with the files that could not be listed.
        """
        faults = []
        for model_id in self.files.ids() - self.catalogue.ids():
            try:
                if (content := self.files.read(model_id)) is not None:
                    self._list(checked_entry(model_id, content))
            except ConflictError as error:
                report("file passed over", logging.WARNING, model_id=model_id, code=error.code)
                faults.append(error.detail)
            if not self.files.exists(model_id):  # another process was deleting it
                self.catalogue.forget(model_id)
        return faults

    def renew_entries(self) -> None:
        """Gives the models that an earlier Ridgeline listed today's summaries, from their files."""
        outdated = self.catalogue.outdated_ids()
        with ThreadPoolExecutor(_FILES_AT_ONCE) as threads:
            entries = list(filter(None, threads.map(self._entry_if_sound, outdated)))
        self.catalogue.renew(entries)

    def close(self) -> None:
        """Closes the database."""
        self.database.close()

    def _entry_if_sound(self, model_id: str) -> Entry | None:
        with suppress(ConflictError, NotFoundError), _refusing_malformed(model_id):
            return read_entry(model_id, self.read(model_id))
        return None

    def _list(self, entry: Entry, job_id: str | None = None) -> bool:
        with self.database.transaction() as connection:
            wanted = job_id is None or self.jobs.succeed(connection, job_id, entry.id)
            if wanted:
                self.catalogue.add(connection, entry)
        return wanted

    def _remove(self, model_id: str) -> None:
        self.files.remove(model_id)
        self.catalogue.forget(model_id)


def checked_model(model_id: str, content: bytes) -> Model:
    """The model in a file. Whatever else a file holds, it is refused as `model_damaged`."""
    with _refusing_malformed(model_id):
        return unpack(model_id, content)


def checked_entry(model_id: str, content: bytes) -> Entry:
    """The catalogue's row for a file, once the whole model is known to load."""
    checked_model(model_id, content)
    with _refusing_malformed(model_id):
        return read_entry(model_id, content)


@contextmanager
def _refusing_malformed(model_id: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(model_id, "holds something other than a model's plain data") from error
