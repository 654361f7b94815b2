"""The catalogue in PostgreSQL, for replicas. This module needs the extra `cluster`."""

import time
from typing import Any

import psycopg
from sqlalchemy import URL, Insert, Table, create_engine, event, func, select
from sqlalchemy.dialects.postgresql import insert

from app.store.database import Database
from app.store.migrating import is_current, migrate

_TRUSTED_SECONDS = 0.9  # a change is promised to be seen everywhere within a second
_ANSWER_SECONDS = 4.0
_MIGRATION_SECONDS = 300.0  # a replica may have to wait for another's migration
_POOL_SECONDS = 4
_MIGRATION_LOCK = int.from_bytes(b"ridgelin")
_DEFAULTS = {"connect_timeout": "3", "tcp_user_timeout": "5000", "keepalives_idle": "5"}


class _ConnectionWithDeadline(psycopg.Connection[Any]):
    """TCP's own timeouts miss a server, or a proxy, that takes a query and never answers."""

    answer_seconds = _ANSWER_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.answer_seconds)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                self.close()  # the answer is still owed, so the connection is of no more use
            raise


class Postgres(Database):
    """Keeps no state in a session, so that PgBouncer may pool its connections by transaction."""

    def __init__(self, url: URL) -> None:
        url = url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query})
        super().__init__(
            create_engine(url, pool_pre_ping=True, pool_timeout=_POOL_SECONDS, hide_parameters=True)
        )
        event.listen(self._engine, "do_connect", _connect)
        try:
            self._migrate()
            self.poll()
        except BaseException:
            self.close()
            raise

    def poll(self) -> int:
        asked_at = time.monotonic()
        number = super().poll()
        self._polled = number, asked_at + _TRUSTED_SECONDS
        return number

    def revision(self) -> int | None:
        number, trusted_until = self._polled
        return number if time.monotonic() < trusted_until else None

    def insert_new(self, table: Table) -> Insert:
        return insert(table).on_conflict_do_nothing()

    def _migrate(self) -> None:
        with self.transaction() as connection:
            if is_current(connection):
                return
            driver: Any = connection.connection.driver_connection
            driver.answer_seconds = _MIGRATION_SECONDS
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            migrate(connection)
            driver.answer_seconds = _ANSWER_SECONDS


def _connect(_dialect: Any, _record: Any, arguments: Any, options: Any) -> _ConnectionWithDeadline:
    # A prepared statement belongs to a session, which PgBouncer hands to others.
    return _ConnectionWithDeadline.connect(*arguments, **options, prepare_threshold=None)
