"""The first pass over the rows: which of them count, and what each column holds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Bools, Floats
from app.contract.families import ModelName
from app.errors import InvalidError
from app.solvers.losses import Domain
from app.tables.table import Category, Schema, Table
from app.training.data.chunks import Chunks
from app.training.data.roles import Roles
from app.training.data.row_sample import RowSample, sample_size
from app.training.limits import LARGEST, MAX_CLASSES, SMALLEST
from app.training.parallel.threads import spread

_ROWS_FOR_A_MEDIAN = 16
_ROWS_FOR_CLASSES = 200  # more than two values among these settle that there are more than two
_WORTH_THREADS = 1 << 20  # cells

Column = Category | Floats


@dataclass(frozen=True)
class TargetRules:
    """What the named models ask of the target."""

    domains: Mapping[ModelName, Domain]  # of those that take only some numbers
    are_classes: bool  # even if its values are numbers


@dataclass(frozen=True)
class RowFault:
    """A cell that stops training. Only the caller knows how many rows came before its chunk."""

    code: str
    column: str
    row: int
    complaint: str


@dataclass(frozen=True)
class ChunkStatistics:
    """Arrays have a value for each of `schema.numbers`, which is NaN if the column is empty."""

    schema: Schema
    rows: int
    kept: int
    fault: RowFault | None
    gaps: Bools
    lowest: Floats
    highest: Floats
    medians: Floats  # of a few rows only
    target_values: Counter[str | float]  # only some of them, unless they may be classes
    keys: dict[str, Column]  # the kept rows' groups, times and clusters, by column


@dataclass(frozen=True)
class TableStatistics:
    """The same for the whole table."""

    chunks: list[ChunkStatistics]
    sample: RowSample  # for the model's profile

    @property
    def schema(self) -> Schema:
        return self.chunks[0].schema

    @property
    def rows(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)

    @property
    def kept(self) -> int:
        return sum(chunk.kept for chunk in self.chunks)

    @property
    def gaps(self) -> Bools:
        return np.asarray(np.any([chunk.gaps for chunk in self.chunks], axis=0))

    @property
    def lowest(self) -> Floats:
        return np.asarray(np.fmin.reduce([chunk.lowest for chunk in self.chunks]))

    @property
    def highest(self) -> Floats:
        return np.asarray(np.fmax.reduce([chunk.highest for chunk in self.chunks]))

    @property
    def medians(self) -> Floats:
        """Those of the first chunk that has a value, or else 0."""
        medians = self.chunks[0].medians
        for chunk in self.chunks[1:]:
            medians = np.where(np.isnan(medians), chunk.medians, medians)
        return np.nan_to_num(medians)

    @property
    def target_values(self) -> Counter[str | float]:
        return sum((chunk.target_values for chunk in self.chunks), Counter())

    def key(self, name: str) -> list[Column]:
        """The kept rows of a column of groups, times or clusters, chunk by chunk."""
        return [chunk.keys[name] for chunk in self.chunks]


def table_statistics(
    chunks: Chunks,
    roles: Roles,
    missing: str,
    rules: TargetRules,
    first_rows: Sequence[int],
) -> TableStatistics:
    """Also refuses a table that cannot be trained on, or whose target breaks the `rules`."""
    found, rows_before = [], 0
    sample: RowSample | None = None
    for chunk, own in chunks.map(partial(_with_sample, roles, missing, rules), first_rows):
        sample = own if sample is None else sample.joined(own, sample_size(chunk.schema))
        if fault := chunk.fault:
            row = rows_before + fault.row
            detail = f"Row {row} of {fault.column!r} {fault.complaint}"
            raise InvalidError(fault.code, detail, column=fault.column, row=row)
        found.append(chunk)
        rows_before += chunk.rows
    assert sample is not None
    statistics = TableStatistics(found, sample)
    if not statistics.kept:
        raise _no_rows(statistics.rows, roles, missing)
    _check_magnitudes(statistics)
    return statistics


def kept_rows(table: Table, roles: Roles, missing: str) -> Bools:
    """The rows that have a target, a weight and an exposure, and under `missing=drop` no gap."""
    kept = ~_has_gap(table, [roles.target])
    if roles.weights:
        kept &= table.number(roles.weights) != 0
    if roles.exposure and table.schema.by_name[roles.target].type != "category":
        # A row that has a target without any exposure stays, to be refused.
        kept &= (table.number(roles.exposure) != 0) | (table.number(roles.target) != 0)
    if missing == "drop":
        kept &= ~_has_gap(table, roles.columns)
    return kept


def _has_gap(table: Table, names: list[str]) -> Bools:
    gaps = np.zeros(table.rows, bool)
    for name in names:
        if table.schema.by_name[name].type == "category":
            gaps |= table.category(name).codes < 0
        else:
            gaps |= np.isnan(table.number(name))
    return gaps


def _with_sample(
    roles: Roles, missing: str, rules: TargetRules, table: Table, first_row: int
) -> tuple[ChunkStatistics, RowSample]:
    """The sample keeps rows with gaps, which new tables will have whatever `missing` is."""
    statistics = _chunk_statistics(roles, missing, rules, table)
    return statistics, RowSample.of(table, kept_rows(table, roles, "mean"), first_row)


def _chunk_statistics(
    roles: Roles, missing: str, rules: TargetRules, table: Table
) -> ChunkStatistics:
    fields = table.schema.by_name
    if roles.weights and fields[roles.weights].type == "category":
        detail = f"The weights in {roles.weights!r} must be numbers."
        raise InvalidError("invalid_weight", detail, "weights", roles.weights)
    if roles.exposure and fields[roles.exposure].type != "number":
        detail = f"The exposures in {roles.exposure!r} must be numbers."
        raise InvalidError("invalid_exposure", detail, "exposure", roles.exposure)
    kept = kept_rows(table, roles, missing)
    gaps, lowest, highest = _ranges(table.numbers)
    return ChunkStatistics(
        schema=table.schema,
        rows=table.rows,
        kept=int(np.count_nonzero(kept)),
        fault=next(_faults(table, roles, missing, rules.domains, kept), None),
        gaps=gaps,
        lowest=lowest,
        highest=highest,
        medians=rough_medians(table.numbers, kept),
        target_values=_some_values(_column(table, roles.target, kept), rules.are_classes),
        keys={name: _column(table, name, kept) for name in _key_columns(roles)},
    )


def _key_columns(roles: Roles) -> list[str]:
    return list(dict.fromkeys(filter(None, [roles.groups, roles.time, roles.cluster])))


def _ranges(numbers: Floats) -> tuple[Bools, Floats, Floats]:
    """Whether each column has gaps, its lowest value and its highest."""
    if not len(numbers):
        nothing = np.full(numbers.shape[1], np.nan)
        return np.zeros(len(nothing), bool), nothing, nothing
    lowest, highest = spread(
        lambda extreme: extreme(numbers, axis=0), [np.min, np.max], numbers.size > _WORTH_THREADS
    )
    gaps = np.isnan(lowest)
    for at in np.flatnonzero(gaps):
        lowest[at], highest[at] = np.fmin.reduce(numbers[:, at]), np.fmax.reduce(numbers[:, at])
    return gaps, lowest, highest


def _column(table: Table, name: str, kept: Bools) -> Column:
    if table.schema.by_name[name].type != "category":
        return table.number(name)[kept]
    category = table.category(name)
    return Category(category.codes[kept], category.levels)


def _faults(
    table: Table, roles: Roles, missing: str, domains: Mapping[ModelName, Domain], kept: Bools
) -> Iterator[RowFault]:
    def first(code: str, column: str, faulty: Bools, complaint: str) -> Iterator[RowFault]:
        if (faulty := faulty & kept).any():
            yield RowFault(code, column, int(faulty.argmax()), complaint)

    if roles.weights:
        faulty = ~(table.number(roles.weights) > 0)
        yield from first("invalid_weight", roles.weights, faulty, "must be a weight of 0 or more.")
    if table.schema.by_name[roles.target].type != "category":  # else it is refused as text
        for model, domain in domains.items():
            faulty = ~domain.contains(table.number(roles.target))
            complaint = f"must be {domain} for a {model} model. Correct it, or use another model."
            yield from first("invalid_target", roles.target, faulty, complaint)
        if roles.exposure:
            faulty = ~(table.number(roles.exposure) > 0)
            complaint = "must be an exposure above 0, or 0 in a row whose target is 0."
            yield from first("invalid_exposure", roles.exposure, faulty, complaint)
    fixes = dict.fromkeys(_key_columns(roles), "drop")
    if missing == "error":
        fixes = dict.fromkeys(roles.features, "mean or drop") | fixes
    for name, fix in fixes.items():
        complaint = f"is empty. Fill it in, or set missing to {fix}."
        yield from first("missing_value", name, _has_gap(table, [name]), complaint)


def rough_medians(numbers: Floats, kept: Bools) -> Floats:
    """The median of a few rows. Sums measured from it lose no digits to an offset."""
    rows = np.flatnonzero(kept)
    if not len(rows):
        return np.full(numbers.shape[1], np.nan)
    few = np.sort(numbers[rows[:: len(rows) // _ROWS_FOR_A_MEDIAN + 1]], axis=0)  # gaps last
    filled = np.count_nonzero(~np.isnan(few), axis=0)
    medians: Floats = few[filled // 2, np.arange(few.shape[1])]
    for at in np.flatnonzero(np.isnan(medians)):
        column = numbers[rows, at]
        medians[at] = column[np.isnan(column).argmin()]
    return medians


def _some_values(target: Column, are_classes: bool) -> Counter[str | float]:
    """If there are too many classes, one more than may be."""
    values = target.codes if isinstance(target, Category) else target
    may_be_classes = are_classes or isinstance(target, Category)
    if not may_be_classes and len(set(values[:_ROWS_FOR_CLASSES].tolist())) > 2:
        values = values[:_ROWS_FOR_CLASSES]
    found = np.unique_counts(values)
    distinct = found.values[: MAX_CLASSES + 1].tolist()
    if isinstance(target, Category):
        distinct = [target.levels[code] for code in distinct]
    return Counter(dict(zip(distinct, found.counts.tolist(), strict=False)))


def _no_rows(rows: int, roles: Roles, missing: str) -> InvalidError:
    if not rows:
        return InvalidError("no_rows", "The table has no rows.")
    causes = [f"lacks {roles.target!r}"]
    if missing == "drop":
        causes.append("has a gap")
    if roles.weights:
        causes.append("has weight 0")
    if roles.exposure:
        causes.append("has exposure 0")
    return InvalidError("no_rows", f"None of the {rows} rows is left: each {' or '.join(causes)}.")


def _check_magnitudes(statistics: TableStatistics) -> None:
    magnitudes = np.fmax(np.abs(statistics.lowest), np.abs(statistics.highest))
    extreme = (magnitudes > LARGEST) | ((magnitudes < SMALLEST) & (magnitudes > 0))
    if extreme.any():
        at = int(extreme.argmax())
        name = statistics.schema.numbers[at].name
        detail = (
            f"The numbers in {name!r} are around {magnitudes[at]:.1e}, outside the range from "
            f"{SMALLEST} to {LARGEST} in which fits are exact. Change the column's units."
        )
        raise InvalidError("extreme_values", detail, column=name)
