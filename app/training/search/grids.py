"""The default alphas: from where everything is shrunk away to where the penalty stops mattering."""

import math

import numpy as np

from app.arrays import Floats
from app.contract.families import Family
from app.training.fit.engines.base import Engine
from app.training.fit.problem import Problem

_RIDGE_TOP = 1e3  # times the penalty that halves all coefficients together
_RIDGE_BOTTOM = 1e-5  # times the one that halves the weakest
_FULL_SPAN, _SHORT_SPAN = 1e-4, 1e-2  # of an L1 grid, as in glmnet
_ROUNDING = 1e-12  # above the threshold, so that the first alpha surely leaves every term at zero
_PATH_CELLS, _FEWEST_ALPHAS = (
    40_000_000,
    25,
)  # a path holds alphas × terms, so vast ones are coarser
_EXTENSION = np.logspace(-0.1, -2, 20)
_STILL_MATTERS = 1e-3  # of the error, over the grid's last decade


def default_grid(problem: Problem, family: Family, engine: Engine, l1_ratio: float) -> Floats:
    """Descending, and evenly spaced in logarithm."""
    if not family.penalised:
        return np.zeros(1)
    penalised = problem.penalty.factors > 0
    if not penalised.any():
        return np.ones(1)
    l1, l2 = family.lambdas(1.0, l1_ratio, problem.weight)  # for each unit of alpha
    sizes, factors = problem.terms.sizes[penalised], problem.penalty.factors[penalised]
    # The λ2 that halves each coefficient on its own.
    halving = engine.relative_hessian(problem) * problem.weight * sizes**2 / factors
    coefficients = math.prod(engine.loss.shape) * problem.size
    size = min(engine.grid_size, max(_PATH_CELLS // coefficients, _FEWEST_ALPHAS))
    if not l1:
        return np.geomspace(
            _RIDGE_TOP * halving.sum() / l2, _RIDGE_BOTTOM * halving.min() / l2, size
        )

    top = engine.threshold(problem) / l1 * (1 + _ROUNDING) or 1.0
    rows = problem.data.split.train_rows
    if problem.size >= rows:  # a weak penalty would fit every row exactly
        bottom, weak_ridge = _SHORT_SPAN * top, _SHORT_SPAN * halving.sum() / rows
    else:
        # Unscaled columns enter at penalties as far apart as their units, beyond a decade's grace.
        entries = sizes / factors
        bottom = _FULL_SPAN * top * min(1, 10 * entries.min() / entries.max())
        weak_ridge = _FULL_SPAN * halving.min()
    if l2:
        bottom = min(bottom, weak_ridge / l2)
    return np.geomspace(top, bottom, size)


def extension(alphas: Floats, errors: Floats, best: int) -> Floats:
    """Two more decades past the edge where the best alpha lies, if the error still falls there."""
    if len(alphas) == 1 or 0 < best < len(alphas) - 1:
        return np.empty(0)
    last_decade = errors[np.abs(np.log10(alphas) - np.log10(alphas[best])) <= 1]
    if np.ptp(last_decade) <= _STILL_MATTERS * abs(errors[best]):
        return np.empty(0)
    more: Floats = alphas[best] * _EXTENSION if best else alphas[best] / _EXTENSION[::-1]
    return more
