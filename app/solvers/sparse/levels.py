"""Coefficients whose Hessian is diagonal, so that each is a problem of its own:

minimise   diagonal·β² − 2·pull·β + λ1·factor·|β| + λ2·factor·β²,   with low ≤ β ≤ high
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled
from app.solvers.penalty import Penalty

_LEAST_HESSIAN = 1e-300  # so that a level whose rows weigh nothing divides nothing by zero


class Levels(NamedTuple):
    """Each array is (levels,)."""

    pull: Floats
    beta: Floats
    inverse: Floats  # how far β follows its pull: 0 at a bound, or at zero under an L1 penalty


def solve_levels(pull: Floats, diagonal: Floats, penalty: Penalty, l1: float, l2: float) -> Levels:
    """By soft thresholding (Friedman, Hastie and Tibshirani, 2010, equation 5)."""
    return Levels(pull, *_solve(pull, diagonal, *penalty, l1, l2))


def rise_of_levels(
    old: Levels, new: Levels, diagonal: Floats, penalty: Penalty, l1: float, l2: float
) -> float:
    """The levels' share in the objective's rise, by the trapezoid rule."""
    return _rise(old.pull, old.beta, new.pull, new.beta, diagonal, penalty.factors, l1, l2)


@compiled("f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8, f8")
def _solve(
    pull: Floats, diagonal: Floats, factors: Floats, low: Floats, high: Floats, l1: float, l2: float
) -> tuple[Floats, Floats]:
    beta, inverse = np.empty(len(pull)), np.empty(len(pull))
    for j in range(len(pull)):
        kink = l1 * factors[j] / 2
        reciprocal = 1 / max(diagonal[j] + l2 * factors[j], _LEAST_HESSIAN)
        unbounded = (pull[j] - min(max(pull[j], -kink), kink)) * reciprocal
        beta[j] = min(max(unbounded, low[j]), high[j])
        follows = (abs(pull[j]) >= kink) & (low[j] < unbounded) & (unbounded < high[j])
        inverse[j] = reciprocal if follows else 0.0
    return beta, inverse


@compiled("f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8, f8")
def _rise(
    old_pull: Floats,
    old: Floats,
    new_pull: Floats,
    new: Floats,
    diagonal: Floats,
    factors: Floats,
    l1: float,
    l2: float,
) -> float:
    rise = 0.0
    for j in range(len(old)):
        slope = (diagonal[j] + l2 * factors[j]) * (old[j] + new[j]) - (old_pull[j] + new_pull[j])
        rise += slope * (new[j] - old[j]) + l1 * factors[j] * (abs(new[j]) - abs(old[j]))
    return rise
