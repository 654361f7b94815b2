"""The connection to SQLite or PostgreSQL. All that differs between the two is here."""

import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Insert,
    Table,
    create_engine,
    event,
    exc,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from app.runtime.locks import locked
from app.settings import SetupError
from app.store import schema
from app.store.faults import disk_full, store_down

_TRUSTED_SECONDS = 0.9  # a change is promised to be seen everywhere within a second
_MIGRATION_LOCK = int.from_bytes(b"ridgelin")
_POSTGRES_DEFAULTS = {"connect_timeout": "3", "tcp_user_timeout": "5000", "keepalives_idle": "5"}


class Database(ABC):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @abstractmethod
    def revision(self) -> int | None:
        """The count of changes, at once; None while the database is out of reach."""

    @abstractmethod
    def insert_new(self, table: Table) -> Insert:
        """An insert that passes over rows whose key is there already."""

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", None)
            code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
            full = code in ("SQLITE_FULL", "53100")
            raise (disk_full() if full else store_down("database")) from cause or error

    def poll(self) -> int:
        """Asks the database for the count of changes."""
        with self.transaction() as connection:
            return int(connection.execute(select(schema.revision)).scalar_one())

    def close(self) -> None:
        self._engine.dispose()


class Sqlite(Database):
    def __init__(self, url: URL) -> None:
        super().__init__(create_engine(url, connect_args={"timeout": 10}, hide_parameters=True))
        event.listen(self._engine, "connect", self._make_durable)
        path = Path(str(url.database))
        with locked(path.parent), self.transaction() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins none for DDL
            _migrate(connection)
        # In WAL mode this reader never waits, so each request can afford to ask.
        self._reader = sqlite3.connect(path, timeout=0.05, check_same_thread=False)

    @staticmethod
    def _make_durable(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA synchronous = FULL")

    def revision(self) -> int | None:
        try:
            return int(self._reader.execute("SELECT number FROM revision").fetchall()[0][0])
        except sqlite3.Error:
            return None

    def insert_new(self, table: Table) -> Insert:
        return sqlite.insert(table).on_conflict_do_nothing()

    def close(self) -> None:
        self._reader.close()
        super().close()


class Postgres(Database):
    def __init__(self, url: URL) -> None:
        url = url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
        super().__init__(
            create_engine(url, pool_pre_ping=True, pool_timeout=5, hide_parameters=True)
        )
        with self.transaction() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            _migrate(connection)
        self.poll()

    def poll(self) -> int:
        asked_at = time.monotonic()
        number = super().poll()
        self._polled = number, asked_at + _TRUSTED_SECONDS
        return number

    def revision(self) -> int | None:
        number, trusted_until = self._polled
        return number if time.monotonic() < trusted_until else None

    def insert_new(self, table: Table) -> Insert:
        return postgresql.insert(table).on_conflict_do_nothing()


def open_database(address: str | None, folder: str) -> Database:
    if address is None:
        return Sqlite(URL.create("sqlite", database=str(Path(folder, "catalogue.db").absolute())))
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return Postgres(url)
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return Sqlite(url)
    raise SetupError(
        "RIDGELINE_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///file."
    )


def _migrate(connection: Connection) -> None:
    if inspect(connection).has_table("alembic_version"):
        version = connection.execute(text("SELECT version_num FROM alembic_version")).scalar_one()
        if version == schema.VERSION:
            return
        if version > schema.VERSION:
            raise SetupError("The catalogue was made by a newer Ridgeline. Upgrade this one.")
    from alembic import command, config  # slow to import, and seldom needed

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", "app.store:migrations")
    command.upgrade(setup, schema.VERSION)
