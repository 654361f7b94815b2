"""What the catalogue asks of a database. `sqlite.py` and `postgres.py` hold all that differs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, Insert, Table, exc, select

from app.errors import UnavailableError
from app.store import schema
from app.store.faults import disk_full, store_down

_PART = "database"
_DISK_FULL_CODES = ("SQLITE_FULL", "53100")  # SQLite's and PostgreSQL's


class Database(ABC):
    """Transactions whose faults are `UnavailableError`s, and the revision of the catalogue."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._outage: str | None = None  # the cause, from a failed poll until one succeeds

    @abstractmethod
    def revision(self) -> int | None:
        """The count of changes, at once; None while the database is out of reach."""

    @abstractmethod
    def insert_new(self, table: Table) -> Insert:
        """An insert that passes over rows whose key is there already."""

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commits on leaving. During an outage it fails at once, and waits for no timeout."""
        if outage := self._outage:
            raise store_down(_PART, outage)
        with self._faults(), self._begin() as connection:
            yield connection

    def poll(self) -> int:
        """Asks for the count of changes. This is how an outage is seen to begin and to end."""
        try:
            with self._faults():
                number = self._probe()
        except UnavailableError as error:
            self._outage = _first_line(error.__cause__ or error)
            raise
        self._outage = None
        return number

    def close(self) -> None:
        """Closes the connections."""
        self._engine.dispose()

    @contextmanager
    def _begin(self) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            yield connection

    def _probe(self) -> int:
        with self._begin() as connection:
            return int(connection.execute(select(schema.revision)).scalar_one())

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError, OSError) as error:
            cause = getattr(error, "orig", None) or error
            code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
            if code in _DISK_FULL_CODES:
                raise disk_full(_PART) from cause
            raise store_down(_PART, _first_line(cause)) from cause


def _first_line(error: BaseException) -> str:
    """Later lines of a database's message may quote a row."""
    return str(error).partition("\n")[0] or type(error).__name__
