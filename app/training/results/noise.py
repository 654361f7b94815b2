"""What standard errors need to know of how the target varies about a fit."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.arrays import Floats
from app.contract.families import Link
from app.design.links import INVERSE_LINKS
from app.solvers.losses import Loss, Pinball, SmoothLoss, Squared
from app.training.data.rows import Rows
from app.training.fit.final import Fit
from app.training.results.density import residual_density

# Counts are overdispersed if Poisson's errors would be 5% too small, and that is so many standard
# errors from chance.
_NOTABLE_DISPERSION, _SURE = 1.1, 2.0


@dataclass(frozen=True)
class Noise:
    """Sums are over the training rows, with their weights as sent."""

    loss: SmoothLoss  # whose derivatives make the errors: the fit's own, or that smoothed
    weight: float
    # The dispersion is the variance of a row's gradient over its expected Hessian. It is `known`,
    # or else estimated from `pearson`, the weighted sum of the squared gradients over those.
    known: float = 1.0
    pearson: float | None = None
    constant_hessian: float | None = None  # what is expected, if that is the same for every row
    refutes_classical: bool = False  # the rows clearly do not vary as classical errors assume

    def dispersion(self, rows: float, rank: int) -> float:
        """The classical middle. Relative weights count as rows once their mean is 1."""
        if self.pearson is None:
            return self.known * self.weight / rows
        return self.pearson / (rows - rank)


def measure_noise(fit: Fit, loss: Loss, counts_rows: bool) -> Noise | None:
    """None if no noise is left to measure. If `counts_rows`, a weight stands for so many rows."""
    problem, link = fit.plain, fit.request.family.link
    if isinstance(loss, Squared):
        return Noise(loss, problem.weight, pearson=2 * fit.loss, constant_hessian=2.0)
    if isinstance(loss, Pinball):
        if (found := residual_density(fit, loss, counts_rows)) is None:
            return None
        hessian = 2 * found.at_zero
        known = loss.cost_above * loss.cost_below / hessian
        return Noise(found.loss, problem.weight, known, None, hessian, found.varies)
    assert isinstance(loss, SmoothLoss)
    if loss.fixes_dispersion and link != "log":  # classes cannot vary more than their chances say
        return Noise(loss, problem.weight)
    summarise = partial(_sums, loss, link, fit.slot_coefficients, counts_rows)
    weight, pearson, *by_test = problem.data.sum(summarise, problem.fold.training)
    if not loss.fixes_dispersion:
        return Noise(loss, weight, pearson=pearson)
    overdispersed = any(
        excess > (_NOTABLE_DISPERSION - 1) * expected and excess > _SURE * np.sqrt(variance)
        for excess, expected, variance in by_test
    )
    return Noise(loss, weight, refutes_classical=overdispersed)


def _sums(
    loss: SmoothLoss, link: Link, slot_coefficients: Floats, counts_rows: bool, rows: Rows
) -> tuple[Any, ...]:
    """The weight and Pearson's sum; for counts, then the sums of two tests."""
    linear, weights = rows.predict(slot_coefficients[None])[0], rows.sent_weights
    means = INVERSE_LINKS[link](linear)
    standardised = loss.gradient(rows.y, linear) / np.sqrt(loss.hessian(means, linear))
    sums = float(weights.sum()), float(rows.weights @ np.square(standardised))
    if not loss.fixes_dispersion:
        return sums
    # Under Poisson, (y − mean)² − y has the expectation 0 and the variance 2·mean². Its sum, and
    # its sum over the means, test for a variance of mean + c·mean² and of c·mean (Dean, 1992).
    counts, means = rows.times_exposure(rows.y), np.maximum(rows.times_exposure(means), 1e-100)
    excess = np.square(counts - means) - counts
    squared_weights = weights if counts_rows else np.square(weights)
    return (
        *sums,
        np.array([weights @ excess, weights @ means, 2 * squared_weights @ np.square(means)]),
        np.array([weights @ (excess / means), weights.sum(), 2 * squared_weights.sum()]),
    )
