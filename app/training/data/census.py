"""The first look at the rows: which count, where the gaps are, and what the levels are."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.errors import InvalidError
from app.tables.table import Category, Schema, Table
from app.training.data.chunks import Chunks
from app.training.data.roles import Roles
from app.training.limits import LARGEST, SMALLEST

_CLASSES_SHOWN = 10


class Count(NamedTuple):
    """One chunk's part of the census."""

    schema: Schema
    rows: int
    kept: int
    fault: tuple[str, str, int, str] | None  # code, column, row, complaint
    gaps: Bools  # of each number column
    magnitudes: Floats
    typical: Floats  # a middling value of each number column, or NaN
    classes: Counter[str | float]  # the target's values; only some of them if they are many
    keys: Category | Floats | None  # the kept rows' groups or times


def take_census(chunks: Chunks, roles: Roles, missing: str) -> list[Count]:
    counts, before = [], 0
    for count in chunks.map(partial(_count, roles=roles, missing=missing)):
        if count.fault:
            code, column, row, complaint = count.fault
            detail = f"Row {before + row} of {column!r} {complaint}"
            raise InvalidError(code, detail, column=column, row=before + row)
        counts.append(count)
        before += count.rows
    if not any(count.kept for count in counts):
        detail = "The table has no rows."
        if before:
            detail = f"None of the {before} rows is left: each lacks {roles.target!r}"
            detail += ", has a gap" * (missing == "drop") + " or has weight 0." * bool(
                roles.weights
            )
        raise InvalidError("no_rows", detail.rstrip(".") + ".")
    _check_magnitudes(counts)
    return counts


def kept_rows(table: Table, roles: Roles, missing: str) -> Bools:
    kept = ~_gaps(table, [roles.target])
    if roles.weights:
        kept &= table.number(roles.weights) != 0
    if missing == "drop":
        kept &= ~_gaps(table, roles.columns)
    return kept


def _gaps(table: Table, names: list[str]) -> Bools:
    gaps = np.zeros(table.rows, bool)
    for name in names:
        text = table.schema.by_name[name].type == "category"
        gaps |= table.category(name).codes < 0 if text else np.isnan(table.number(name))
    return gaps


def _count(table: Table, roles: Roles, missing: str) -> Count:
    if roles.weights and table.schema.by_name[roles.weights].type == "category":
        detail = f"The weights in {roles.weights!r} must be numbers."
        raise InvalidError("invalid_weight", detail, "weights", roles.weights)
    kept = kept_rows(table, roles, missing)
    numbers, keys = table.numbers, None
    with np.errstate(over="ignore"):
        magnitudes = np.sqrt(np.einsum("ij,ij->j", numbers, numbers) / max(table.rows, 1))
    gaps = np.isnan(magnitudes)
    for at in np.flatnonzero(~((magnitudes > SMALLEST) & (magnitudes < LARGEST))):
        magnitudes[at] = np.fmax.reduce(np.abs(numbers[:, at]), initial=0.0)
    if roles.key:
        keys = _column(table, roles.key, kept)
    fault, typical = _first_fault(table, roles, missing, kept), _typical(numbers, kept)
    classes = _classes(_column(table, roles.target, kept))
    rows = table.rows, int(np.count_nonzero(kept))
    return Count(table.schema, *rows, fault, gaps, magnitudes, typical, classes, keys)


def _column(table: Table, name: str, kept: Bools) -> Category | Floats:
    if table.schema.by_name[name].type != "category":
        return table.number(name)[kept]
    codes, levels = table.category(name)
    return Category(codes[kept], levels)


def _first_fault(
    table: Table, roles: Roles, missing: str, kept: Bools
) -> tuple[str, str, int, str] | None:
    if roles.weights and (bad := kept & ~(table.number(roles.weights) > 0)).any():
        return "invalid_weight", roles.weights, int(bad.argmax()), "must be a weight of 0 or more."
    for name in [*filter(None, [roles.key]), *roles.features * (missing == "error")]:
        if (bad := kept & _gaps(table, [name])).any():
            fix = "drop" if name == roles.key else "mean or drop"
            complaint = f"is empty. Fill it in, or set missing to {fix}."
            return "missing_value", name, int(bad.argmax()), complaint
    return None


def _typical(numbers: Floats, kept: Bools) -> Floats:
    """The median of a few rows. Sums measured from it lose no digits to an offset."""
    rows = np.flatnonzero(kept)
    if not len(rows):
        return np.full(numbers.shape[1], np.nan)
    few = np.sort(numbers[rows[:: len(rows) // 16 + 1]], axis=0)
    typical: Floats = few[np.count_nonzero(few == few, axis=0) // 2, np.arange(few.shape[1])]
    for at in np.flatnonzero(np.isnan(typical)):
        column = numbers[rows, at]
        typical[at] = column[np.isnan(column).argmin()]
    return typical


def _classes(target: Category | Floats) -> Counter[str | float]:
    values = target.codes if isinstance(target, Category) else target
    if len(set(values[:200].tolist())) > 2:
        values = values[:200]
    distinct, counts = (part[:_CLASSES_SHOWN].tolist() for part in np.unique_counts(values))
    if isinstance(target, Category):
        distinct = [target.levels[code] for code in distinct]
    return Counter(dict(zip(distinct, counts, strict=True)))


def _check_magnitudes(counts: list[Count]) -> None:
    magnitudes = np.max([count.magnitudes for count in counts], axis=0)
    for at in np.flatnonzero((magnitudes > LARGEST) | ((magnitudes < SMALLEST) & (magnitudes > 0))):
        name = counts[0].schema.numbers[at].name
        detail = (
            f"The numbers in {name!r} are around {magnitudes[at]:.1e}, outside the range from "
            f"{SMALLEST} to {LARGEST} in which fits are exact. Change the column's units."
        )
        raise InvalidError("extreme_values", detail, column=name)
