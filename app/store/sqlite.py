"""The catalogue in a SQLite file, for the processes of one machine."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Insert, Table, create_engine, event
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.engine import ExceptionContext

from app.runtime.locks import locked
from app.store.database import Database
from app.store.migrating import migrate

CATALOGUE_FILE = "catalogue.db"

_LOCK_SECONDS = 10  # how long a write waits for another
_LOOP_LOCK_SECONDS = 0.05  # and how long the event loop does
_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Sqlite(Database):
    """SQLite goes on with a file that was deleted, and with cached pages of one that is damaged.

    So this class watches the file itself, and acknowledges nothing that a restart would not find.
    """

    def __init__(self, url: URL) -> None:
        arguments = {"timeout": _LOCK_SECONDS}
        super().__init__(create_engine(url, connect_args=arguments, hide_parameters=True))
        event.listen(self._engine, "connect", self._make_durable)
        event.listen(self._engine, "handle_error", self._note_damage)
        self._path = Path(str(url.database))
        self._inodes: dict[Path, int] = {}  # of the files that are open
        self._sound_at: int | None = None  # the file's time of change, when it was last checked
        with locked(self._path.parent), self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins none for DDL
            migrate(connection)
        # In WAL mode this reader never waits, so each request can afford to ask.
        self._reader = sqlite3.connect(
            self._path, timeout=_LOOP_LOCK_SECONDS, check_same_thread=False
        )
        self.revision()  # having read, it keeps the write-ahead log from being removed
        files = self._path.resolve(), Path(f"{self._path.resolve()}-wal")
        self._inodes = {file: file.stat().st_ino for file in files}

    def revision(self) -> int | None:
        try:
            return int(self._reader.execute("SELECT number FROM revision").fetchall()[0][0])
        except sqlite3.Error:
            return None

    def insert_new(self, table: Table) -> Insert:
        return insert(table).on_conflict_do_nothing()

    def close(self) -> None:
        self._reader.close()
        super().close()

    @contextmanager
    def _begin(self) -> Iterator[Connection]:
        self._check_files()  # or a new connection would make an empty file
        with super()._begin() as connection:
            yield connection
        self._check_files()

    def _probe(self) -> int:
        self._check_files()
        changed_at = self._path.stat().st_mtime_ns  # commits go to the log, so this seldom moves
        if changed_at != self._sound_at:
            self._check_pages()
            self._sound_at = changed_at
        return super()._probe()

    def _check_files(self) -> None:
        for file, inode in self._inodes.items():
            if not file.exists() or file.stat().st_ino != inode:
                raise OSError(f"{file.name} was removed or replaced while in use; restart")

    def _check_pages(self) -> None:
        try:
            with closing(sqlite3.connect(self._path, timeout=_LOCK_SECONDS)) as uncached:
                (verdict,) = uncached.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.Error as error:
            raise OSError(f"{self._path.name} cannot be read: {error}") from None
        if verdict != "ok":
            raise OSError(f"{self._path.name} is damaged: the database disk image is malformed")

    def _note_damage(self, context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlite_errorname", None) in _DAMAGE_CODES:
            self._sound_at = None
            context.is_disconnect = True  # drops the cached pages

    @staticmethod
    def _make_durable(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA synchronous = FULL")
