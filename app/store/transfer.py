"""Copies one store into another: the move to replicas, a backup, or a restore."""

from typing import NamedTuple

from app.errors import ConflictError, NotFoundError
from app.store.format import Packed, read_entry
from app.store.store import Store


class Transfer(NamedTuple):
    models: int
    aliases: int
    faults: list[str]


def copy_store(source: Store, target: Store) -> Transfer:
    """Adds what `target` lacks, so a second run finishes a first. `source` may be in use."""
    source.list_stray_files()
    aliases = source.catalogue.aliases()  # first, so that each one's model is among those copied
    faults: list[str] = []
    copied = 0
    for model_id in source.catalogue.ids():
        try:
            copied += _copy_model(source, target, model_id)
        except ConflictError as error:
            faults.append(error.detail)
        except NotFoundError:
            continue  # deleted meanwhile
    pointed = 0
    for alias in aliases:
        try:
            target.catalogue.set_alias(alias["alias"], alias["model_id"])
            pointed += 1
        except NotFoundError:
            faults.append(f"The alias {alias['alias']!r} points at a model that was not copied.")
    source.ledger.copy_ended(target.ledger)
    return Transfer(copied, pointed, faults)


def _copy_model(source: Store, target: Store, model_id: str) -> bool:
    if _holds_sound(target, model_id):
        return False
    content = source.read(model_id)
    return target.save(Packed(read_entry(model_id, content), content))


def _holds_sound(store: Store, model_id: str) -> bool:
    try:
        read_entry(model_id, store.read(store.catalogue.resolve(model_id)))
    except (ConflictError, NotFoundError):
        return False
    return True
