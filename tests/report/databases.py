"""Runs an exported expression over a table, in each database that it is written for."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import psycopg

_TYPES = {"f": "double precision", "i": "bigint", "b": "boolean", "M": "timestamp"}


def _select(database, placeholder, expression, frame, types):
    """`types` declares some columns, to which the database converts the cells."""
    quoted = {name: '"' + name.replace('"', '""') + '"' for name in frame}
    types = {name: _TYPES.get(frame[name].dtype.kind, "text") for name in frame} | types
    database.execute(f"CREATE TEMP TABLE t ({', '.join(f'{quoted[n]} {types[n]}' for n in frame)})")
    rows = [[_stored(cell) for cell in row] for row in frame.astype(object).to_numpy()]
    row = f"({', '.join([placeholder] * frame.shape[1])})"
    cells = [cell for each in rows for cell in each]
    database.execute(f"INSERT INTO t VALUES {', '.join([row] * len(rows))}", cells)
    return [row[0] for row in database.execute(f"SELECT {expression} FROM t").fetchall()]


def _stored(cell):
    if pd.isna(cell):
        return None
    return str(cell) if isinstance(cell, pd.Timestamp) else cell


def in_sqlite(expression, frame, **types):
    with closing(sqlite3.connect(":memory:")) as database:
        return _select(database, "?", expression, frame, types)


def in_duckdb(expression, frame, **types):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        return _select(database, "?", expression, frame, types)


def in_postgres(url, expression, frame, **types):
    """The session's zone is not UTC, and had an offset with seconds in it until 1906."""
    if frame.shape[1] > 1000:  # so many bigints do not fit in one row
        types = dict.fromkeys(frame, "smallint")
    with psycopg.connect(url, options="-c timezone=Asia/Kolkata") as database:
        return _select(database, "%s", expression, frame, types)
