"""What each alias has pointed at. All of this runs within the catalogue's transactions."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from app.store.records import AliasMove
from app.store.schema import alias_history

MAX_MOVES = 1000  # of one alias; older ones are forgotten
_UNKNOWN_TIME = 0  # of an alias that was set before histories were kept
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Move(NamedTuple):
    since: int  # microseconds since 1970
    model_id: str

    def document(self) -> AliasMove:
        moment = (_EPOCH + timedelta(microseconds=self.since)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"model_id": self.model_id, "since": None if self.since == _UNKNOWN_TIME else moment}


def moves(connection: Connection, alias: str) -> list[Move]:
    """Newest first."""
    columns = alias_history.c
    query = select(columns.since, columns.model_id).where(columns.alias == alias)
    return [Move(*row) for row in connection.execute(query.order_by(columns.since.desc()))]


def note(connection: Connection, alias: str, model_id: str, copied: Iterable[Move] = ()) -> None:
    """Makes this model the newest of the history, which takes in the `copied` moves too."""
    known = dict(moves(connection, alias))
    history = dict(copied) | known
    newest = max(history, default=_UNKNOWN_TIME)
    if history.get(newest) != model_id:
        # Replicas' clocks differ, and the order must not.
        history[max(time.time_ns() // 1000, newest + 1)] = model_id
    kept = sorted(history)[-MAX_MOVES:]
    rows = [
        {"alias": alias, "since": at, "model_id": history[at]} for at in kept if at not in known
    ]
    if rows:
        connection.execute(insert(alias_history), rows)
    older = alias_history.c.since < kept[0]
    connection.execute(delete(alias_history).where(alias_history.c.alias == alias, older))


def forget(connection: Connection, alias: str) -> None:
    """Removes an alias's history."""
    connection.execute(delete(alias_history).where(alias_history.c.alias == alias))
