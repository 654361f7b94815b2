"""The two ways in which a model knows how far off its predictions may be."""

import math
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.design.encoding import Design, Encoded
from app.errors import InvalidError

_CELLS_AT_ONCE = 1 << 20


class StudentIntervals(NamedTuple):
    """Exact for OLS: a new row's error has variance `floor + |(deviations + origin) · root|²`."""

    root: Floats  # slots × rank; root · rootᵀ is the coefficients' covariance
    origin: Floats  # zeros with an intercept, else the slots' means
    floor: float
    degrees: int

    def half_widths(self, design: Design, rows: Encoded, coverage: float) -> Floats:
        from scipy.special import stdtrit  # here, so that serving starts without scipy

        variances = np.full(len(rows.deviations), self.floor)
        step = max(1, _CELLS_AT_ONCE // max(1, len(self.root)))
        for start in range(0, len(variances), step):
            some = slice(start, start + step)
            block = Encoded(rows.deviations[some], [levels[some] for levels in rows.levels])
            variances[some] += np.square((design.expand(block) + self.origin) @ self.root).sum(1)
        widths: Floats = -stdtrit(self.degrees, (1 - coverage) / 2) * np.sqrt(variances)
        return widths


class ConformalIntervals(NamedTuple):
    """Quantiles of the absolute errors on `rows` rows that their fit had not seen."""

    shares: Floats  # ascending to 1
    errors: Floats  # the error that each share of the rows stayed within
    rows: int

    def half_widths(self, design: Design, rows: Encoded, coverage: float) -> Floats:
        share = coverage * (self.rows + 1) / self.rows - 1e-12
        if share > 1:
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            detail = (
                f"A coverage of {coverage} needs {needed} held-out rows, and this model had "
                f"{self.rows}. Ask for a lower coverage, or train on more rows."
            )
            raise InvalidError("no_intervals", detail, "interval")
        return np.full(len(rows.deviations), self.errors[np.searchsorted(self.shares, share)])


Intervals = StudentIntervals | ConformalIntervals
