"""The pass that a formula needs before its slots exist: a sample of the plain training rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.functions import Variable
from app.design.inputs import Cells, Inputs
from app.design.learning import Counted, Crossing
from app.errors import TooLargeError
from app.tables.table import Table
from app.training.data.roles import Roles
from app.training.data.rows import random_places
from app.training.data.slots import Placement
from app.training.data.statistics import kept_rows
from app.training.data.table import TrainingTable
from app.training.data.target import Target
from app.training.limits import MAX_LEVELS

_MOST_ROWS, _FEWEST_ROWS = 25_000, 2_000
_MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class PlainSample:
    """Training rows, in the table's order."""

    cells: Cells
    y: Floats  # without any transform or shift; with an exposure, the rate
    weights: Floats  # times any exposure
    parts: Ints

    def take(self, rows: Ints) -> PlainSample:
        return PlainSample(
            self.cells.take(rows), self.y[rows], self.weights[rows], self.parts[rows]
        )


@dataclass(frozen=True)
class Findings:
    sample: PlainSample
    gaps: Bools  # whether each number has a gap in any training row
    distinct: dict[Counted, Floats]  # of all kept rows


@dataclass(frozen=True)
class _Look:
    """What to find in each chunk."""

    roles: Roles
    missing: str
    inputs: Inputs
    target: Target
    checked: list[Variable]
    counted: list[Counted]
    share: float
    test_part: int


def look_at_rows(table: TrainingTable, checked: list[Variable], counted: list[Counted]) -> Findings:
    """Refuses a kept row outside the domain of a `checked` variable, and lists the `counted`."""
    columns = len(table.inputs.schema.fields)
    rows = np.clip(_MOST_CELLS // columns, _FEWEST_ROWS, _MOST_ROWS)
    share, test_part = rows / table.split.train_rows, table.split.test_part
    look = _Look(
        table.roles, table.missing, table.inputs, table.target, checked, counted, share, test_part
    )
    found, distinct = [], dict.fromkeys(counted, np.empty(0))
    for own in table.chunks.map(partial(_in_chunk, look), table.placements):
        for each, values in own.distinct.items():
            distinct[each] = _few(each, np.append(distinct[each], values))
        found.append(replace(own, distinct={}))
    samples = [each.sample for each in found]
    by_category = zip(*(sample.cells.levels for sample in samples), strict=True)
    sample = PlainSample(
        Cells(
            np.concatenate([sample.cells.numbers for sample in samples]),
            [np.concatenate(positions) for positions in by_category],
        ),
        y=np.concatenate([sample.y for sample in samples]),
        weights=np.concatenate([sample.weights for sample in samples]),
        parts=np.concatenate([sample.parts for sample in samples]),
    )
    return Findings(sample, np.asarray(np.any([each.gaps for each in found], axis=0)), distinct)


def _in_chunk(look: _Look, table: Table, placement: Placement) -> Findings:
    is_kept = kept_rows(table, look.roles, look.missing)
    for variable in look.checked:
        cells = np.where(is_kept, table.number(variable.column), np.nan)
        variable.check_domain(cells, placement.first_row)
    kept, columns = np.flatnonzero(is_kept), look.inputs.number_columns(table)
    levels = look.inputs.level_positions(table)

    def cells_of(rows: Ints) -> Cells:
        return Cells(table.numbers[np.ix_(rows, columns)], [each[rows] for each in levels])

    distinct: dict[Counted, Floats] = {}
    for each in look.counted:
        if isinstance(each, Crossing):
            distinct[each] = _few(each, each.combinations(cells_of(kept)))
        else:
            distinct[each] = _few(each, each.values(table.number(each.column)[is_kept]))
    trains = placement.parts != look.test_part
    gaps = look.inputs.gaps.copy()
    gaps[gaps] = np.isnan(table.numbers[np.ix_(kept[trains], columns[gaps])]).any(axis=0)
    sampled = trains & (random_places(placement.first_row + kept) < look.share)
    rows = kept[sampled]
    observed = look.target.observed(table, is_kept, rows, look.roles.weights)
    sample = PlainSample(
        cells_of(rows),
        y=observed.y,
        weights=observed.weights,
        parts=placement.parts[sampled],
    )
    return Findings(sample, gaps, distinct)


def _few(counted: Counted, values: Floats) -> Floats:
    """The distinct ones, if they are few enough to be levels."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= MAX_LEVELS:
        return distinct
    if isinstance(counted, Variable):
        detail = f"C({counted.name}) has over {MAX_LEVELS:,} levels, the limit. Use bins."
        raise TooLargeError("too_many_levels", detail, "formula", counted.column)
    (feature,) = counted.of_all.features
    detail = (
        f"The rows have over {MAX_LEVELS:,} combinations of {feature.name!r:.200}, the limit. "
        "Merge its rare levels, or leave it out."
    )
    raise TooLargeError("too_many_levels", detail, "formula", feature.columns[0])
