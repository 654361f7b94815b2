"""The default alphas: from where everything is shrunk away to where the penalty stops mattering."""

import numpy as np

from app.arrays import Floats
from app.contract.families import Family
from app.training.fit.engines.base import Engine
from app.training.fit.problem import Problem

_EXTENSION = np.logspace(-0.1, -2, 20)
_STILL_MATTERS = 1e-3  # of the error, over the grid's last decade


def default_grid(problem: Problem, family: Family, engine: Engine, l1_ratio: float) -> Floats:
    if not family.penalised:
        return np.zeros(1)
    wide = problem.size >= problem.data.split.train_rows
    held = problem.penalty.factors > 0
    l1, l2 = family.lambdas(1.0, l1_ratio, problem.weight)
    if not held.any():
        return np.ones(1)
    sizes, factors = problem.terms.sizes[held], problem.penalty.factors[held]
    # The λ2 that halves each coefficient on its own.
    halving = engine.relative_hessian(problem) * problem.weight * sizes**2 / factors
    if not l1:
        return np.geomspace(1e3 * halving.sum() / l2, 1e-5 * halving.min() / l2, engine.grid_size)
    top = engine.threshold(problem) / l1 * (1 + 1e-12) or 1.0
    if wide:
        bottom = 1e-2 * top
        weak_ridge = 1e-2 * halving.sum() / problem.data.split.train_rows
    else:
        # Unscaled columns enter at penalties as far apart as their units.
        entry = sizes / factors
        bottom, weak_ridge = (
            1e-4 * top * min(1, 10 * entry.min() / entry.max()),
            1e-4 * halving.min(),
        )
    return np.geomspace(top, min(bottom, weak_ridge / l2) if l2 else bottom, engine.grid_size)


def extension(alphas: Floats, errors: Floats, best: int) -> Floats:
    """Two more decades past the edge where the best alpha lies, if the error still falls there."""
    if len(alphas) == 1 or 0 < best < len(alphas) - 1:
        return np.empty(0)
    last_decade = errors[np.abs(np.log10(alphas / alphas[best])) <= 1]
    if np.ptp(last_decade) <= _STILL_MATTERS * abs(errors[best]):
        return np.empty(0)
    more: Floats = alphas[best] * _EXTENSION if best else alphas[best] / _EXTENSION[::-1]
    return more
