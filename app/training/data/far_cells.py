"""Cells so far from the rest of their column that one row can decide a fit, as a typo does."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Floats, Ints
from app.training.data.dataset import Dataset
from app.training.data.rows import Rows
from app.training.data.splits import Spans

# A cell is far if it holds this share of its column's squared deviations, so that at most twenty
# are, and lies this many standard deviations from the other cells, as no normal value does.
_FAR_SHARE, _FAR_DEVIATIONS = 0.05, 6.0
# It is glaring if it outweighs all the others together, from this far.
_GLARING_SHARE, _GLARING_DEVIATIONS = 0.5, 12.0
_FEWEST_ROWS = 10  # fewer do not show how a column is spread


@dataclass(frozen=True)
class FarCell:
    row: int  # of the table
    part: int
    column: str
    name: str  # of what holds the `value`: the column, or a formula's term of it
    value: float
    glaring: bool


@dataclass(frozen=True)
class _Suspects:
    """Columns whose range reaches far enough: some of the numbers, and last the target."""

    numbers: Ints
    means: Floats
    reach: Floats  # the distance from the mean at which a cell is far

    def values(self, rows: Rows) -> Floats:
        """With exposures, a target is measured by how far it is from what the mean rate gives."""
        y = rows.y
        if rows.exposures is not None:
            y = self.means[-1] + (y - self.means[-1]) * rows.exposures
        return np.column_stack([rows.dense[:, self.numbers], y])


def find_far_cells(data: Dataset) -> list[FarCell]:
    """The training rows' far cells, farthest first. Most tables need no pass over the rows."""
    rows = data.split.train_rows
    far = _least_share(rows, _FAR_SHARE, _FAR_DEVIATIONS)
    glaring = _least_share(rows, _GLARING_SHARE, _GLARING_DEVIATIONS)
    return _cells_beyond(data, data.split.whole.training, far, glaring)


def find_glaring_test_cells(data: Dataset) -> list[FarCell]:
    """Those that would be glaring among the training rows, and so decide the test metrics."""
    if not data.split.test_rows:
        return []
    glaring = max(1.0, _GLARING_DEVIATIONS**2 / data.split.train_rows)
    return _cells_beyond(data, data.split.whole.validation, glaring, glaring)


def _cells_beyond(data: Dataset, spans: Spans, far: float, glaring: float) -> list[FarCell]:
    """`far` and `glaring` are shares of the training rows' squared deviations."""
    layout, moments, rows = data.layout, data.moments, data.split.train_rows
    target = layout.target
    slots = np.append(np.arange(layout.numbers), layout.slots)
    shifts = np.append(layout.shift, target.shift)
    means, squares = moments.mean[slots], moments.squares[slots] / moments.weight * rows
    farthest = np.fmax(
        np.append(layout.highest, target.highest) - shifts - means,
        means + shifts - np.append(layout.lowest, target.lowest),
    )
    if layout.roles.exposure:
        farthest[-1] = np.inf
        squares[-1] = data.sum(partial(_exposed_squares, means[-1]), data.split.whole.training)
    reach = np.sqrt(squares * far)
    reaches = (
        (farthest >= reach) & (squares > 0) & np.append(layout.standardised, not target.classes)
    )
    if rows < _FEWEST_ROWS or not reaches.any():
        return []

    columns = np.append(np.flatnonzero(reaches[:-1]), len(slots) - 1)
    suspects = _Suspects(columns[:-1], means[columns], np.where(reaches, reach, np.inf)[columns])
    pieces, lowest, highest = data.sum(partial(_far_rows, suspects), spans)
    found = Rows.join(pieces)
    values = suspects.values(found)
    distances = np.abs(values - suspects.means)
    values[:, -1] = found.times_exposure(found.y)
    shares = np.square(distances) / np.where(reaches, squares, np.inf)[columns]
    others_vary = np.min(lowest, axis=0) < np.max(highest, axis=0)  # else it marks a rare event
    expansion = layout.expansion
    slot_names = dict(zip(expansion.slots_by_feature.tolist(), expansion.slot_names, strict=True))
    names = [*(slot_names[slot] for slot in suspects.numbers.tolist()), target.variable.name]
    owners = [*(layout.columns_of(slot[None])[0] for slot in suspects.numbers), target.field.name]
    is_far = (distances >= suspects.reach) & others_vary
    is_far[is_far[:, -1], :-1] = False  # with its target far too, the row is large, not mistyped
    places = np.argwhere(is_far)
    return [
        FarCell(
            row=int(found.row_numbers[row]),
            part=int(found.parts[row]),
            column=owners[at],
            name=names[at],
            value=float(values[row, at] + shifts[columns[at]]),
            glaring=bool(shares[row, at] >= glaring),
        )
        for row, at in sorted(places.tolist(), key=lambda place: -shares[tuple(place)])
    ]


def _exposed_squares(mean_rate: float, rows: Rows) -> float:
    return float(np.square(rows.times_exposure(rows.y - mean_rate)).sum())


def _least_share(rows: int, share: float, deviations: float) -> float:
    """The share of all squared deviations that a cell holds if it meets both conditions.

    A cell z standard deviations from the n − 1 others holds about z² / (z² + n) · (n − 1) / n.
    """
    return max(share, deviations**2 / (deviations**2 + rows - 2) * (rows - 1) / rows)


def _far_rows(suspects: _Suspects, rows: Rows) -> tuple[list[Rows], list[Floats], list[Floats]]:
    """The rows with a far cell, and the lowest and highest of each column's other cells."""
    values = suspects.values(rows)
    is_far = np.abs(values - suspects.means) >= suspects.reach
    lowest = np.where(is_far, np.inf, values).min(axis=0)
    highest = np.where(is_far, -np.inf, values).max(axis=0)
    return [rows.take(np.flatnonzero(is_far.any(axis=1)))], [lowest], [highest]
