"""Copies one store into another: the move to replicas, a backup, or a restore."""

from dataclasses import dataclass, field

from app.errors import ConflictError, NotFoundError
from app.store.format import Packed
from app.store.records import Alias
from app.store.store import Store, checked_entry


@dataclass
class Transfer:
    """What a copy did. `notes` and `faults` are sentences for the operator."""

    models: int = 0
    aliases: int = 0  # that now point where the source's do
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def copy_store(source: Store, target: Store, *, move_aliases: bool) -> Transfer:
    """Adds what `target` lacks, so a second run finishes a first. `source` may be in use."""
    done = Transfer(faults=source.list_stray_files())
    aliases = source.catalogue.aliases()  # first, so that each one's model is among those copied
    model_ids = source.catalogue.ids()
    present = {model_id for model_id in model_ids if _holds_sound(target, model_id)}
    for model_id in model_ids - present:
        _copy_model(source, target, model_id, done)
    for alias in aliases:
        _copy_alias(source, target, alias, move_aliases, done)
    source.jobs.copy_ended(target.jobs)
    if not model_ids:
        done.faults.append("The source holds no models. Check its path.")
    if present:
        done.notes.append(f"{len(present)} models were there already.")
    return done


def _holds_sound(store: Store, model_id: str) -> bool:
    try:
        checked_entry(model_id, store.read(store.catalogue.resolve(model_id)))
    except ConflictError, NotFoundError:
        return False
    return True


def _copy_model(source: Store, target: Store, model_id: str, done: Transfer) -> None:
    try:
        content = source.read(model_id)
        target.save(Packed(checked_entry(model_id, content), content))
        done.models += 1
    except ConflictError as error:
        done.faults.append(error.detail)
    except NotFoundError:
        pass  # it was deleted meanwhile


def _copy_alias(source: Store, target: Store, alias: Alias, move: bool, done: Transfer) -> None:
    name, wanted = alias["alias"], alias["model_id"]
    try:
        before = target.catalogue.alias(name)["model_id"]
    except NotFoundError:
        before = None
    if before not in (None, wanted) and not move:
        done.notes.append(
            f"The alias {name!r} stays at {before}. --move-aliases would move it to {wanted}."
        )
        return
    try:
        target.catalogue.set_alias(name, wanted, copied=source.catalogue.moves(name))
    except NotFoundError:
        done.faults.append(f"The alias {name!r} points at a model that was not copied.")
        return
    done.aliases += 1
    if before not in (None, wanted):
        done.notes.append(f"The alias {name!r} moved from {before} to {wanted}.")
