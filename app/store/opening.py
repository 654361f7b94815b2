"""From the settings to an open store. What stands in the way is a `SetupError`."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, exc, make_url

from app.errors import UnavailableError
from app.settings import SetupError
from app.store.database import Database
from app.store.files import Files, Folder
from app.store.sqlite import CATALOGUE_FILE, Sqlite
from app.store.store import Store


def open_store(models_dir: str, database_url: str | None = None) -> Store:
    """Opens a store, and makes it or migrates its catalogue if need be."""
    with _setup_faults():
        files = _open_files(models_dir)
        if isinstance(files, Folder):
            files.prepare_for_writing()
        files.check()
        return Store(files, open_database(database_url, models_dir))


@contextmanager
def reading_store(models_dir: str, database_url: str | None = None) -> Iterator[Store]:
    """Opens a store that must exist. Its folder may be read-only: its catalogue is copied."""
    with tempfile.TemporaryDirectory() as temporary:
        with _setup_faults():
            files = _open_files(models_dir)
            if isinstance(files, Folder) and not Path(models_dir).is_dir():
                raise SetupError(f"{models_dir} is not a folder, so there is nothing to copy.")
            if database_url is None:
                _copy_catalogue(Path(models_dir, CATALOGUE_FILE), Path(temporary, CATALOGUE_FILE))
            store = Store(files, open_database(database_url, temporary))
        with closing(store):
            yield store


def open_database(address: str | None, folder: str) -> Database:
    """The database at a URL; without one, a SQLite file in the folder."""
    if address is None:
        return Sqlite(URL.create("sqlite", database=str(Path(folder, CATALOGUE_FILE).absolute())))
    try:
        url = make_url(address)
    except exc.ArgumentError, ValueError:
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        from app.store.postgres import Postgres  # needs the extra

        return Postgres(url)
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return Sqlite(url)
    raise SetupError(
        "RIDGELINE_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///file."
    )


def _open_files(models_dir: str) -> Files:
    if not models_dir.startswith("s3://"):
        return Folder(Path(models_dir))
    from app.store.bucket import Bucket  # needs the extra

    return Bucket(models_dir)


def _copy_catalogue(original: Path, copy: Path) -> None:
    if not original.exists():
        return
    if os.access(original.parent, os.W_OK):  # a server may be writing, so SQLite must do it
        with closing(sqlite3.connect(original)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        return
    # SQLite cannot read a write-ahead log in a folder where it may make no files.
    for suffix in ("", "-wal"):
        if Path(f"{original}{suffix}").exists():
            shutil.copyfile(f"{original}{suffix}", f"{copy}{suffix}")


@contextmanager
def _setup_faults() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        detail = f'PostgreSQL and S3 need pip install ".[cluster]"; {error.name} is missing.'
        raise SetupError(detail) from None
    except (UnavailableError, OSError, sqlite3.Error) as error:
        raise SetupError(
            f"Cannot open the store: {error.__cause__ or error}. Check RIDGELINE_MODELS_DIR and "
            "RIDGELINE_DATABASE_URL. A damaged catalogue.db is rebuilt if you move it away."
        ) from None
