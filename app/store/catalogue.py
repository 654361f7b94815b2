"""Which models there are, and which aliases point at them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import orjson
from sqlalchemy import Connection, delete, false, insert, select, true, tuple_, update

from app.errors import ConflictError, InvalidError, NotFoundError
from app.store import alias_history
from app.store.alias_history import Move
from app.store.database import Database
from app.store.records import ALIAS, ID, Alias, AliasWithHistory, Entry, ModelPage
from app.store.schema import aliases, models, revision
from app.store.summaries import searchable

_CURSOR = re.compile(rf"([0-9]{{1,18}})-({ID.pattern})")
_IDS_AT_ONCE = 500
_LIVE = models.c.deleted == false()


def _unknown_model(reference: str) -> NotFoundError:
    detail = f"There is no model or alias {reference[:100]!r}. GET /models lists the models."
    return NotFoundError("model_not_found", detail)


class Catalogue:
    """The tables of models and aliases. A *reference* is a model's id, or an alias."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, connection: Connection, entry: Entry) -> None:
        """Lists a model, within the caller's transaction."""
        connection.execute(self._database.insert_new(models), entry._asdict())

    def resolve(self, reference: str) -> str:
        """The id of the model that an id or an alias stands for."""
        with self._database.transaction() as connection:
            return _resolve(connection, reference)

    def ids(self, *, deleted: bool = False) -> set[str]:
        """Of the live models, or of those that are marked as deleted."""
        query = select(models.c.id).where(models.c.deleted == (true() if deleted else false()))
        with self._database.transaction() as connection:
            return set(connection.scalars(query))

    def live_among(self, ids: list[str]) -> set[str]:
        """Those of the ids whose models have not been deleted."""
        live: set[str] = set()
        with self._database.transaction() as connection:
            for start in range(0, len(ids), _IDS_AT_ONCE):
                some = models.c.id.in_(ids[start : start + _IDS_AT_ONCE])
                live.update(connection.scalars(select(models.c.id).where(some, _LIVE)))
        return live

    def page(
        self,
        limit: int,
        cursor: str | None,
        name: str | None,
        model: str | None,
        q: str | None = None,
    ) -> ModelPage:
        """The summaries after `cursor`, newest first, of this name and this kind of model.

        Each word of `q` must be somewhere in a model's name, its target or its file's name.
        """
        order = models.c.stored_at, models.c.id
        query = select(*order, models.c.summary).where(_LIVE)
        if cursor:
            query = query.where(tuple_(*order) < _position(cursor))
        for column, wanted in ((models.c.name, name), (models.c.model, model)):
            if wanted is not None:
                query = query.where(column == wanted)
        for word in searchable(q or "").split():
            query = query.where(models.c.search_text.contains(word, autoescape=True))
        query = query.order_by(*(column.desc() for column in order)).limit(limit + 1)
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
            pointing = select(aliases).where(aliases.c.model_id.in_([row.id for row in rows]))
            names = defaultdict(list)
            for alias, model_id in sorted(map(tuple, connection.execute(pointing))):
                names[model_id].append(alias)
        last = rows[limit - 1] if len(rows) > limit else None
        return {
            "models": [
                orjson.loads(row.summary) | {"aliases": names[row.id]} for row in rows[:limit]
            ],
            "next_cursor": f"{last.stored_at}-{last.id}" if last else None,
        }

    def outdated_ids(self) -> list[str]:
        """Of the models that an earlier Ridgeline listed, with less in their rows."""
        query = select(models.c.id).where(models.c.search_text.is_(None), _LIVE)
        with self._database.transaction() as connection:
            return list(connection.scalars(query))

    def renew(self, entries: Iterable[Entry]) -> None:
        """Brings these models' rows up to date."""
        with self._database.transaction() as connection:
            for entry in entries:
                values = {"summary": entry.summary, "search_text": entry.search_text}
                connection.execute(update(models).where(models.c.id == entry.id).values(values))

    def mark_deleted(self, reference: str) -> str:
        """Hides a model that no alias points at, and returns its id."""
        with self._change() as connection:
            model_id = _resolve(connection, reference)
            pointing = select(aliases.c.alias).where(aliases.c.model_id == model_id).limit(10)
            if names := ", ".join(map(repr, connection.scalars(pointing))):
                detail = f"Model {model_id} is in use as {names}. Move or delete each alias first."
                raise ConflictError("model_in_use", detail)
            connection.execute(update(models).where(models.c.id == model_id).values(deleted=True))
        return model_id

    def forget(self, model_id: str) -> None:
        """Removes the row of a model whose file is gone."""
        with self._database.transaction() as connection:
            connection.execute(delete(models).where(models.c.id == model_id))

    def aliases(self) -> list[Alias]:
        """All aliases, by name."""
        with self._database.transaction() as connection:
            rows = sorted(map(tuple, connection.execute(select(aliases))))
        return [Alias(alias=alias, model_id=model_id) for alias, model_id in rows]

    def alias(self, alias: str) -> Alias:
        """One alias, or a `NotFoundError`."""
        with self._database.transaction() as connection:
            return _alias(connection, alias)

    def moves(self, alias: str) -> list[Move]:
        """An alias's history, newest first."""
        with self._database.transaction() as connection:
            return alias_history.moves(connection, alias)

    def alias_with_history(self, alias: str) -> AliasWithHistory:
        """One alias, or a `NotFoundError`."""
        found, moves = self.alias(alias), self.moves(alias)
        if moves:  # it may have moved between the two queries
            found["model_id"] = moves[0].model_id
        return {**found, "history": [move.document() for move in moves]}

    def set_alias(
        self, alias: str, reference: str, expect: str | None = None, copied: Iterable[Move] = ()
    ) -> Alias:
        """Makes or moves an alias, if it is where it is expected. See `alias_history.note`."""
        if not ALIAS.fullmatch(alias) or ID.fullmatch(alias):
            detail = (
                "An alias is up to 100 letters, digits, dots, dashes and underscores, starts with "
                "a letter or a digit, and does not look like a model's id."
            )
            raise InvalidError("invalid_alias", detail)
        with self._change() as connection:
            _check_unmoved(connection, alias, expect)
            record = Alias(alias=alias, model_id=_resolve(connection, reference))
            connection.execute(delete(aliases).where(aliases.c.alias == alias))
            connection.execute(insert(aliases), record)
            alias_history.note(connection, alias, record["model_id"], copied)
        return record

    def delete_alias(self, alias: str, expect: str | None = None) -> None:
        """Removes an alias and its history, if it is where it is expected."""
        with self._change() as connection:
            _alias(connection, alias)
            _check_unmoved(connection, alias, expect)
            alias_history.forget(connection, alias)
            connection.execute(delete(aliases).where(aliases.c.alias == alias))

    @contextmanager
    def _change(self) -> Iterator[Connection]:
        """Counting a change first also locks out every other, so none acts on what it saw late."""
        with self._database.transaction() as connection:
            connection.execute(update(revision).values(number=revision.c.number + 1))
            yield connection


def _resolve(connection: Connection, reference: str) -> str:
    if ID.fullmatch(reference):
        found = connection.scalar(select(models.c.id).where(models.c.id == reference, _LIVE))
    else:
        found = _aliased(connection, reference)
    if found is None:
        raise _unknown_model(reference)
    return str(found)


def _aliased(connection: Connection, alias: str) -> str | None:
    query = select(aliases.c.model_id).where(aliases.c.alias == alias)
    return connection.scalar(query) if ALIAS.fullmatch(alias) else None


def _alias(connection: Connection, alias: str) -> Alias:
    if model_id := _aliased(connection, alias):
        return Alias(alias=alias, model_id=model_id)
    detail = f"There is no alias {alias[:100]!r}. GET /aliases lists them."
    raise NotFoundError("alias_not_found", detail)


def _check_unmoved(connection: Connection, alias: str, expect: str | None) -> None:
    if expect is not None and (now := _aliased(connection, alias)) != expect:
        place = f"points at {now}" if now else "does not exist"
        detail = f"The alias {alias!r} {place}, and was expected at {expect}. Nothing was changed."
        raise ConflictError("alias_moved", detail, "expect")


def _position(cursor: str) -> tuple[int, str]:
    if match := _CURSOR.fullmatch(cursor):
        return int(match[1]), match[2]
    detail = "The cursor is not one of ours. Send the next_cursor of the page before, or none."
    raise InvalidError("invalid_option", detail, "cursor")
