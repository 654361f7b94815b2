"""The density of a quantile fit's errors at zero, which is what its loss has for a Hessian.

It is estimated as statsmodels does, by Epanechnikov's kernel with the bandwidth of Hall and
Sheather (1988). Taken row by row, the same kernel gives Powell's (1991) robust errors.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc, ndtri

from app.arrays import Floats
from app.solvers.losses import Pinball, SmoothLoss
from app.training.data.rows import Rows
from app.training.fit.final import Fit
from app.training.results.held_out import on_training_rows

_NORMAL_QUARTILES = 1.34  # the distance between them, in standard deviations
_Z = 1.959963984540054  # of limits that hold 95%, for which the bandwidth is best
_EXACT = 1e-9  # of the residuals' spread: a row this near the fit is one that it passes through
_NO_SPREAD = 1e-11  # of the target's: residuals that are spread no wider are rounding
_FAINT = 1e-6  # of the kernel's peak, beyond its reach, so that every term has some Hessian
_BY_CHANCE = 0.01  # a p-value below which the errors' size is taken to depend on the terms


@dataclass(frozen=True)
class SmoothedPinball(SmoothLoss):
    """A pinball loss whose Hessian, a spike at zero, is spread over a `bandwidth` either side."""

    pinball: Pinball
    bandwidth: float

    def link(self, mean: float) -> float:
        return mean

    def value(self, y: Floats, linear: Floats) -> Floats:
        return self.pinball.value(y, linear)

    def gradient(self, y: Floats, linear: Floats) -> Floats:
        """0 for the rows that the fit passes through, whose side only rounding would decide."""
        residuals = y - linear
        gradients = np.where(residuals > 0, -self.pinball.cost_above, self.pinball.cost_below)
        return np.where(np.abs(residuals) > _EXACT * self.bandwidth, gradients, 0.0)

    def hessian(self, y: Floats, linear: Floats) -> Floats:
        distances = np.minimum(np.abs(y - linear), self.bandwidth) / self.bandwidth
        return 2 * 0.75 / self.bandwidth * np.maximum(1 - distances**2, _FAINT)


@dataclass(frozen=True)
class Density:
    loss: SmoothedPinball
    at_zero: float
    varies: bool  # clearly, with the terms


def residual_density(fit: Fit, loss: Pinball, counts_rows: bool) -> Density | None:
    """None if the fit passes through nearly all rows."""
    problem, sample = fit.plain, on_training_rows(fit)
    rows = problem.weight if counts_rows else problem.data.split.train_rows
    residuals, y_deviation = (
        sample.y - sample.linear,
        np.sqrt(problem.moments.y_squares / problem.weight),
    )
    lower, upper = _quantiles(residuals, sample.weights, [0.25, 0.75])
    spread = min((upper - lower) / _NORMAL_QUARTILES, y_deviation)
    if spread <= _NO_SPREAD * y_deviation:  # most rows may be ties, such as zeros
        spread = np.average(np.abs(residuals), weights=sample.weights)
    if spread <= _NO_SPREAD * y_deviation or not y_deviation:
        return None
    smoothed = SmoothedPinball(loss, float(spread * _bandwidth(loss.quantile, rows)))
    rounding = _EXACT * spread  # a quartile is some row's own residual
    summarise = partial(
        _sums, smoothed, (lower - rounding, upper + rounding), fit.slot_coefficients
    )
    hessian, of_near_rows = problem.data.sum(summarise, problem.fold.training)
    return Density(smoothed, hessian / 2 / problem.weight, _depends(fit, of_near_rows, rows))


def _bandwidth(quantile: float, rows: float) -> float:
    """For errors of the spread 1."""
    z = ndtri(quantile)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    share = (_Z**2 * 1.5 * density**2 / (2 * z**2 + 1) / rows) ** (1 / 3)
    while share >= min(quantile, 1 - quantile):
        share /= 2
    return float(ndtri(quantile + share) - ndtri(quantile - share))


def _quantiles(values: Floats, weights: Floats, shares: list[float]) -> list[float]:
    quantiles: list[float] = np.quantile(
        values, shares, weights=weights, method="inverted_cdf"
    ).tolist()
    return quantiles


def _sums(
    loss: SmoothedPinball, quartiles: tuple[float, float], slot_coefficients: Floats, rows: Rows
) -> tuple[float, Floats]:
    """The weighted Hessians; and the slots of the rows whose residual is within `quartiles`."""
    linear = rows.predict(slot_coefficients[None])[0]
    residuals, (lower, upper) = rows.y - linear, quartiles
    near = rows.weights * ((lower <= residuals) & (residuals <= upper))
    by_slot = rows.sum_slots(near[None], len(slot_coefficients) - 1)[0]
    return float(rows.weights @ loss.hessian(rows.y, linear)), by_slot


def _depends(fit: Fit, of_near_rows: Floats, rows: float) -> bool:
    """Whether the terms tell which rows are middling, by Koenker's (1981) test: rows · R²."""
    problem = fit.plain
    assert fit.structure is not None
    sums = problem.terms.products(of_near_rows) / problem.weight
    share, inverse_root = sums[0], fit.structure.inverse_root
    if not (inverse_root.size and 0 < share < 1 - _EXACT):
        return False
    whitened = (sums[1:] - share * problem.terms.offsets) @ inverse_root
    explained = problem.weight * (whitened @ whitened) / (share * (1 - share))
    return bool(chdtrc(len(whitened), rows * explained) < _BY_CHANCE)
