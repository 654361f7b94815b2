"""Brings a catalogue's tables up to date. The database may hold other applications' tables too."""

from sqlalchemy import Column, Connection, MetaData, Table, Text, inspect, select

from app.settings import SetupError
from app.store import schema

_versions = MetaData()
_OUR_VERSION = Table(schema.VERSION_TABLE, _versions, Column("version_num", Text, primary_key=True))
# Ridgeline 0.1.0 noted its version under Alembic's default name, which others use as well.
_SHARED_VERSION = Table("alembic_version", _versions, Column("version_num", Text))
_FIRST_VERSION = "0001"
_FIRST_TABLES = {"models", "aliases", "jobs", "revision"}


def is_current(connection: Connection) -> bool:
    """Whether there is nothing to migrate."""
    return _noted_in(connection, _OUR_VERSION) == [schema.VERSION]


def migrate(connection: Connection) -> None:
    """Makes or upgrades the tables. The caller holds a lock that keeps other processes out."""
    if not _noted_in(connection, _OUR_VERSION):
        _take_over_tables(connection)
    if is_current(connection):
        return
    if any(version > schema.VERSION for version in _noted_in(connection, _OUR_VERSION)):
        raise SetupError("The catalogue was made by a newer Ridgeline. Upgrade this one.")
    from alembic import command, config  # slow to import, and seldom needed

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", "app.store:migrations")
    command.upgrade(setup, schema.VERSION)


def _noted_in(connection: Connection, table: Table) -> list[str]:
    if not inspect(connection).has_table(table.name):
        return []
    return list(connection.scalars(select(table)))


def _take_over_tables(connection: Connection) -> None:
    """Moves the version of 0.1.0's tables to our own table, and refuses a stranger's tables."""
    present = set(inspect(connection).get_table_names()) & set(schema.metadata.tables)
    if present == _FIRST_TABLES and _noted_in(connection, _SHARED_VERSION) == [_FIRST_VERSION]:
        _OUR_VERSION.create(connection)
        connection.execute(_OUR_VERSION.insert().values(version_num=_FIRST_VERSION))
        _SHARED_VERSION.drop(connection)
    elif present:
        raise SetupError(
            f"Another application has the table {min(present)!r} in this database. Give Ridgeline "
            "a database of its own, or a schema: add ?options=-csearch_path=NAME to "
            "RIDGELINE_DATABASE_URL."
        )
