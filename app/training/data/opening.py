"""Opens a table for training: its columns' roles, types and levels."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from app.contract.documents import Notice
from app.contract.notices import notice
from app.contract.options import TrainOptions
from app.errors import TooLargeError
from app.tables import RawTable, Source
from app.tables.levels import Levels
from app.tables.names import sort_levels
from app.tables.table import Map, Table
from app.training.data.chunks import Chunks, Held
from app.training.data.roles import Roles, assign_roles
from app.training.limits import MAX_LEVELS
from app.training.parallel.threads import run_here
from app.training.progress import Progress

_FEW_LEVELS = 20


@dataclass(frozen=True)
class OpenTable:
    """All that training needs to know of how a table was read."""

    roles: Roles
    chunks: Chunks
    levels: dict[str, Levels]  # of each category among the features
    notices: list[Notice]  # what reading left out or changed


def open_table(
    raw: RawTable | Source, options: TrainOptions, run: Map, progress: Progress
) -> OpenTable:
    roles = assign_roles(raw.names, options)
    if isinstance(raw, Source):
        chunks = Chunks(raw.chunks(roles.columns, roles.categorical, run), run, progress)
    else:
        table = raw.infer(roles.columns, roles.categorical, options)
        chunks = Chunks([Held(table)], run_here, progress)
    progress.stage(0.06 if chunks.in_memory else 0.15, one_pass=True)
    has_text = chunks.pieces[0].schema.categories
    levels, row_labels = find_levels(chunks, roles) if has_text else ({}, [])
    roles = roles.without(row_labels)
    notices = list(_similar_levels(levels))
    if roles.row_labels:
        message = "Left out as row labels: {}. To use one, name it in features or categorical."
        notices.insert(0, notice("row_labels", message, roles.row_labels))
    return OpenTable(roles, chunks, levels, notices)


def find_levels(chunks: Chunks, roles: Roles) -> tuple[dict[str, Levels], list[str]]:
    """Each category's levels, and the text columns that are row labels."""
    rows, found, counts = 0, dict[str, set[str | None]](), Counter[str]()
    for chunk_rows, columns in chunks.map(partial(_levels, names=set(roles.features))):
        rows += chunk_rows
        for name, (count, levels) in columns.items():
            known = found.setdefault(name, set())
            if len(known) <= MAX_LEVELS:
                count -= len(known & levels - {None})
                known |= levels
            counts[name] += count
    labels = [
        name
        for name, count in counts.items()
        if count > max(_FEW_LEVELS, rows / 2) and name not in roles.insisted
    ]
    for name in labels:
        del found[name]
    for name in found:
        if counts[name] > MAX_LEVELS:
            detail = (
                f"{name!r} has {counts[name]:,} levels, past the limit of {MAX_LEVELS:,}. "
                "Exclude it, or merge its rare levels."
            )
            raise TooLargeError("too_many_levels", detail, column=name)
    ordered: dict[str, Levels] = {
        name: (*sort_levels(level for level in levels if level is not None), *{None} & levels)
        for name, levels in found.items()
    }
    return ordered, labels


def _levels(table: Table, names: set[str]) -> tuple[int, dict[str, tuple[int, set[str | None]]]]:
    columns = {}
    for field, (codes, levels) in zip(table.schema.categories, table.categories, strict=True):
        if field.name in names:
            few: set[str | None] = set(levels) if len(levels) <= MAX_LEVELS else set()
            columns[field.name] = len(levels), few | {None} if (codes < 0).any() else few
    return table.rows, columns


def _similar_levels(levels_by_column: dict[str, Levels]) -> Iterator[Notice]:
    """`a` and `A` may be two codes or one word, and only the user knows which."""
    twins: dict[str, tuple[str, str]] = {}
    for name, levels in levels_by_column.items():
        spellings: dict[str, str] = {}
        for level in filter(None, levels):
            plain = " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())
            if (first := spellings.setdefault(plain, level)) != level:
                twins.setdefault(name, (first, level))
    if twins:
        one, other = next(iter(twins.values()))
        similar = notice("similar_levels", "Some levels of {} differ only in spelling", [*twins])
        similar["message"] += (
            f", such as {one[:80]!r} and {other[:80]!r}. They were fitted as different levels; "
            "if they mean the same, spell them alike."
        )
        yield similar
