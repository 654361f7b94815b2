"""How much a target varies about a fit, as a multiple of what its loss takes for granted."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.arrays import Floats
from app.contract.families import Link
from app.design.links import INVERSE_LINKS
from app.solvers.losses import SmoothLoss
from app.training.data.rows import Rows
from app.training.fit.final import Fit

# Counts are overdispersed if Poisson's errors would be 5% too small, and that is so many standard
# errors from chance.
_NOTABLE_DISPERSION, _SURE = 1.1, 2.0


@dataclass(frozen=True)
class Dispersion:
    """Sums over the training rows, with their weights as sent."""

    weight: float
    pearson: float  # Σ weight · (y − mean)² / the variance that the loss expects
    overdispersed: bool  # of counts: they vary clearly more than Poisson's do


def measure_dispersion(fit: Fit, loss: SmoothLoss, counts_rows: bool) -> Dispersion:
    """By one pass. If `counts_rows`, a weight stands for so many rows."""
    problem, link = fit.plain, fit.request.family.link
    summarise = partial(_sums, loss, link, fit.slot_coefficients, counts_rows)
    weight, pearson, *by_test = problem.data.sum(summarise, problem.fold.training)
    overdispersed = False
    if link == "log" and loss.fixes_dispersion:
        overdispersed = any(
            excess > (_NOTABLE_DISPERSION - 1) * expected and excess > _SURE * np.sqrt(variance)
            for excess, expected, variance in by_test
        )
    return Dispersion(weight, pearson, overdispersed)


def _sums(
    loss: SmoothLoss, link: Link, slot_coefficients: Floats, counts_rows: bool, rows: Rows
) -> tuple[Any, ...]:
    """The weight and Pearson's sum; for counts, then the sums of two tests."""
    linear, weights = rows.predict(slot_coefficients[None])[0], rows.sent_weights
    means = INVERSE_LINKS[link](linear)
    standardised = loss.gradient(rows.y, linear) / np.sqrt(loss.hessian(means, linear))
    sums = float(weights.sum()), float(rows.weights @ np.square(standardised))
    if not (link == "log" and loss.fixes_dispersion):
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
