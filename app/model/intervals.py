"""The two ways in which a model knows how far off its predictions may be."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.encoding import Design, Encoded
from app.errors import InvalidError

_CELLS_AT_ONCE = 1 << 20
_ROUNDING = 1e-12  # so that a coverage of 0.9 finds the 0.9 of a grid


class Limits(NamedTuple):
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class StudentIntervals:
    """Exact for OLS with normal errors. A new row's error has the variance

        floor + |(deviations + origin) · root|² + level_variances[its level of the `category`]

    The last part holds what depends on the level of one large category alone, which keeps `root`
    narrow: it needs no column for each of those levels.
    """

    root: Floats  # slots × columns
    origin: Floats  # of each slot: 0 with an intercept, else its mean
    floor: float
    degrees: float
    category: int | None = None
    level_variances: Floats | None = None  # last, that of an unknown level

    def slots_in_use(self, design: Design) -> Bools:
        """Those on which the width depends, even if their coefficient happens to be zero."""
        used = np.asarray(self.root.any(axis=1))
        if self.category is not None:
            used[design.expansion.category_slots[self.category]] = True
        return used

    def select(self, design: Design, slots: Ints) -> "StudentIntervals":
        """For a design of only these of its slots, among which are all that are in use."""
        category = self.category
        if category is not None:
            earlier = [run.start for run in design.expansion.category_slots[:category]]
            category = int(np.isin(earlier, slots).sum())
        return replace(self, root=self.root[slots], origin=self.origin[slots], category=category)

    def limits(self, design: Design, rows: Encoded, predictions: Floats, coverage: float) -> Limits:
        from scipy.special import stdtrit  # here, so that serving starts without scipy

        variances = np.full(len(predictions), self.floor)
        step = max(1, _CELLS_AT_ONCE // max(1, len(self.root)))
        for start in range(0, len(variances), step):
            some = slice(start, start + step)
            block = Encoded(rows.deviations[some], [levels[some] for levels in rows.levels])
            variances[some] += np.square((design.as_matrix(block) + self.origin) @ self.root).sum(1)
        if self.category is not None and self.level_variances is not None:
            variances += self.level_variances[rows.levels[self.category]]
        half_widths = -stdtrit(self.degrees, (1 - coverage) / 2) * np.sqrt(variances)
        return Limits(predictions - half_widths, predictions + half_widths)


@dataclass(frozen=True)
class EmpiricalIntervals:
    """Quantiles of the errors on `rows` rows, at several predictions and linear between them."""

    coverages: Floats  # ascending
    knots: Floats  # predictions, ascending
    lower_errors: Floats  # coverages × knots, of actual − predicted
    upper_errors: Floats
    rows: int
    nonnegative: bool = False  # the target never was below zero

    def limits(self, design: Design, rows: Encoded, predictions: Floats, coverage: float) -> Limits:
        at = int(np.searchsorted(self.coverages, coverage - _ROUNDING))
        if at == len(self.coverages):
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            detail = (
                f"A coverage of {coverage} needs {needed} held-out rows, and this model had "
                f"{self.rows}. Ask for a lower coverage, or train on more rows."
            )
            raise InvalidError("no_intervals", detail, "interval")
        lower = predictions + np.interp(predictions, self.knots, self.lower_errors[at])
        upper = predictions + np.interp(predictions, self.knots, self.upper_errors[at])
        if self.nonnegative:
            # An interval wholly below zero belongs to a row unlike any that training saw.
            lower[(lower < 0) & (upper > 0)] = 0.0
        return Limits(lower, upper)


Intervals = StudentIntervals | EmpiricalIntervals
