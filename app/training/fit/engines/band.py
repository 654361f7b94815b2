"""The rows that can decide a quantile fit: those in a band around a guess of it.

A row's part in the optimality conditions depends only on its side of the fit. So the rows that lie
well above can be merged into one, their weighted mean, and likewise those well below. If the
solution of that small problem leaves every merged row on its side, it solves the whole problem.
This is the preprocessing of Portnoy and Koenker (1997).

The guess is less sure far from the centre of the data, so the band widens there. A row's *reach*,
√(1 + Σ slot² / variance), stands in for the standard error of its prediction.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.training.data import loops
from app.training.data.rows import Rows

_JITTER = 1e-12  # of y's size
_ROUNDING = _JITTER / 100  # a residual this small is on neither side
_JITTER_STREAM = 1  # of random numbers; samples are drawn from stream 0


def jitter(rows: Rows, y_scale: float) -> Floats:
    """What is added to y to break ties. A row gets the same in every pass, whatever its block."""
    return (
        (loops.hashed_uniform(rows.row_numbers, _JITTER_STREAM) - 0.5)
        * _JITTER
        * (y_scale + np.abs(rows.y))
    )


@dataclass(frozen=True)
class MergedRows:
    """Weighted sums over the rows above the band, and over those below it."""

    slots: Floats  # (2, slots + 1), as from `Rows.sum_slots`
    y: Floats  # (2,)
    jitter: Floats  # (2,)

    @property
    def weights(self) -> Floats:
        """The total weight of each side, (2,)."""
        return self.slots[:, -1]

    def __add__(self, other: MergedRows) -> MergedRows:
        return MergedRows(self.slots + other.slots, self.y + other.y, self.jitter + other.jitter)


class Band(NamedTuple):
    """Holds the rows near the guess, and those that any later solution puts on the other side."""

    slot_coefficients: Floats  # (1 + solutions, slots + 1): the guess, then the solutions
    inverse_variances: Floats  # (slots + 1,), ending in a 1
    width: float  # in residual for each unit of reach
    y_scale: float

    def with_solution(self, slot_coefficients: Floats) -> Band:
        """The band that also holds the rows which this solution puts on the other side."""
        stacked = np.vstack([self.slot_coefficients, slot_coefficients])
        return self._replace(slot_coefficients=stacked)

    def distances(self, rows: Rows) -> Floats:
        """The width at which each row would be near the guess."""
        distances: Floats = np.abs(self._residuals(rows)[0]) / self._reaches(rows)
        return distances

    def holds(self, rows: Rows) -> Bools:
        """Which rows are in the band."""
        return self._holds(rows, self._residuals(rows))

    def divide(self, rows: Rows) -> tuple[list[Rows], MergedRows]:
        """The rows in the band, and the others merged: a summary for `Dataset.sum`."""
        residuals = self._residuals(rows)
        inside, above = self._holds(rows, residuals), residuals[0] > 0
        weights = np.stack([~inside & above, ~inside & ~above]) * rows.weights
        merged = MergedRows(
            slots=rows.sum_slots(weights, len(self.inverse_variances) - 1),
            y=weights @ rows.y,
            jitter=weights @ jitter(rows, self.y_scale),
        )
        return [rows.take(inside)], merged

    def count_joining(self, rows: Rows) -> int:
        """How many rows only the latest solution brings into the band."""
        crossing = rows.take(self._crosses(rows, self._residuals(rows))[-1])
        before = self._replace(slot_coefficients=self.slot_coefficients[:-1])
        return int(np.count_nonzero(~before.holds(crossing)))

    def _holds(self, rows: Rows, residuals: Floats) -> Bools:
        inside: Bools = np.abs(residuals[0]) <= self.width * self._reaches(rows)
        if len(residuals) > 1:
            inside |= self._crosses(rows, residuals).any(axis=0)
        return inside

    def _crosses(self, rows: Rows, residuals: Floats) -> Bools:
        """(solutions, rows): whether the row is on the other side than under the guess."""
        across = residuals[1:] * (1.0 - 2.0 * (residuals[0] > 0))
        crosses: Bools = across > _ROUNDING * (self.y_scale + np.abs(rows.y))
        return crosses

    def _residuals(self, rows: Rows) -> Floats:
        return rows.y + jitter(rows, self.y_scale) - rows.predict(self.slot_coefficients)

    def _reaches(self, rows: Rows) -> Floats:
        squared = rows._replace(dense=np.square(rows.dense))  # an indicator is its own square
        reaches: Floats = np.sqrt(squared.predict(self.inverse_variances[None])[0])
        return reaches
