"""The ways in which a model knows how far off its predictions may be."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.encoding import Design, Encoded
from app.errors import InvalidError

_CELLS_AT_ONCE = 1 << 15  # which stay in the processor's cache
_FEWEST_ROWS_AT_ONCE = 64
_ROUNDING = 1e-12  # so that a coverage of 0.9 finds the 0.9 of a grid
_NOTABLE_ZEROS = 0.5  # of the share of rows that may lie below an interval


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

    def select(self, design: Design, slots: Ints) -> StudentIntervals:
        """For a design of only these of its slots, among which are all that are in use."""
        category = self.category
        if category is not None:
            earlier = [run.start for run in design.expansion.category_slots[:category]]
            category = int(np.isin(earlier, slots).sum())
        return replace(self, root=self.root[slots], origin=self.origin[slots], category=category)

    def limits(self, design: Design, rows: Encoded, predictions: Floats, coverage: float) -> Limits:
        from scipy.special import stdtrit  # here, so that serving starts without scipy

        variances = np.full(len(predictions), self.floor)
        of_numbers, of_origin = self.root[: design.expansion.numbers], self.origin @ self.root
        of_levels = [design.by_level(self.root, at) for at in design.expansion.category_slots]
        step = _CELLS_AT_ONCE // (self.root.shape[1] + 1) + _FEWEST_ROWS_AT_ONCE
        for start in range(0, len(variances), step):
            some = slice(start, start + step)
            products = rows.deviations[some] @ of_numbers + of_origin
            for by_level, positions in zip(of_levels, rows.levels, strict=True):
                products += by_level[positions[some]]
            variances[some] += np.einsum("ij,ij->i", products, products)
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

    def errors(self, predictions: Floats, coverage: float) -> Limits:
        """The lowest and the highest error to expect of each prediction."""
        at = int(np.searchsorted(self.coverages, coverage - _ROUNDING))
        if at == len(self.coverages):
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            detail = (
                f"A coverage of {coverage} needs {needed} held-out rows, and this model had "
                f"{self.rows}. Ask for a lower coverage, or train on more rows."
            )
            raise InvalidError("no_intervals", detail, "interval")
        return Limits(
            np.interp(predictions, self.knots, self.lower_errors[at]),
            np.interp(predictions, self.knots, self.upper_errors[at]),
        )

    def limits(self, design: Design, rows: Encoded, predictions: Floats, coverage: float) -> Limits:
        errors = self.errors(predictions, coverage)
        lower, upper = predictions + errors.lower, predictions + errors.upper
        if self.nonnegative:
            # An interval wholly below zero belongs to a row unlike any that training saw.
            lower[(lower < 0) & (upper > 0)] = 0.0
        return Limits(lower, upper)


@dataclass(frozen=True, kw_only=True)
class RateIntervals(EmpiricalIntervals):
    """Under a log link. The errors are in units of `deviations`, which follow a row's exposure."""

    power: float
    whole_numbers: bool  # every target was one, and so are the limits
    zero_knots: Floats  # predictions, ascending
    zero_shares: Floats  # of the targets near each that are 0

    def rate_limits(self, predictions: Floats, rates: Floats, coverage: float) -> Limits:
        """`rates` are the predictions for an exposure of 1."""
        errors, units = (
            self.errors(predictions, coverage),
            deviations(predictions, rates, self.power),
        )
        lower = np.maximum(predictions + units * errors.lower, 0.0)
        upper = np.maximum(predictions + units * errors.upper, 0.0)
        if self.whole_numbers:
            lower, upper = np.round(lower), np.round(upper)
        # A limit just above zero would miss all the zeros. Past the last knot they grow rarer as
        # a Poisson count's do.
        zero_shares = np.interp(predictions, self.zero_knots, self.zero_shares)
        zero_shares **= np.maximum(predictions / self.zero_knots[-1], 1.0)
        lower[zero_shares >= _NOTABLE_ZEROS * (1 - coverage) / 2] = 0.0
        return Limits(lower, np.where(lower > 0, upper, np.maximum(upper, predictions)))


def deviations(predictions: Floats, rates: Floats, power: float) -> Floats:
    """√(exposure · rateᵖ), to which the standard deviation of a target is proportional."""
    return np.sqrt(predictions) * rates ** ((power - 1) / 2)


Intervals = StudentIntervals | EmpiricalIntervals
