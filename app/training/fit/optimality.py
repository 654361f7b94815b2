"""Whether a fit under a smooth loss is optimal, judged by its gradient on the rows themselves.

Let v be the objective's smallest subgradient, which is zero at the optimum. The question is
whether the objective can still fall by more than a `slack`: a small share of itself, plus what
rounding leaves of it. The loss's Hessian is taken as h·XᵀWX, with h its typical size.

First, no coefficient may gain that much alone. Then the coefficients must not gain it together,
which they can where terms are nearly collinear. Any one of three bounds on that gain settles it
(Boyd and Vandenberghe, Convex Optimization, sections 5.5 and 9.1):

    an L1 penalty on every term    2 · max(|v| / (λ1·factor)) · objective
    an L2 penalty on every term    Σ v² / (4·λ2·factor)
    the terms' cross-products      vᵀ(h·XᵀWX)⁻¹v / 2
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.solvers.quadratic.least_squares import LeastSquares
from app.training.fit.problem import Problem

_OBJECTIVE_TOLERANCE = 1e-8
_PENALTY_TOLERANCE = 1e-4  # of a term's L1 penalty
_ROUNDING = 1e-13  # of a linear predictor, as a share of its parts' sizes


class Measurement(NamedTuple):
    """A solution, and what a pass over the training rows found at it."""

    theta: Floats
    l1: float
    l2: float
    loss: float
    gradient: Floats  # of the loss, (1 + terms,)
    hessian_size: float  # h


def is_optimal(
    problem: Problem, at: Measurement, plain: Problem, structure: LeastSquares | None
) -> bool:
    """`structure` factorises the cross-products of `plain`. A wide table has none."""
    penalty, sizes, beta = problem.penalty, problem.terms.sizes, at.theta[1:]
    subgradient = penalty.subgradient(beta, at.gradient[1:], at.l1, at.l2)
    violations = np.abs(subgradient)

    unit_hessian = at.hessian_size * problem.weight  # of a term of size 1
    residual_size = np.sqrt(2 * max(at.loss, 0.0) / unit_hessian)
    linear_rounding = _ROUNDING * (residual_size + abs(at.theta[0]) + np.abs(beta) @ sizes)
    objective = at.loss + penalty.value(beta, at.l1, at.l2)
    slack = _OBJECTIVE_TOLERANCE * objective + unit_hessian * linear_rounding**2 / 2

    # Alone, a coefficient gains v² / 2H. One under an L1 penalty is held to a share of that
    # penalty instead, unless that is less than the rounding of its gradient.
    kinks = at.l1 * penalty.factors
    allowed = np.where(
        kinks > 0,
        _PENALTY_TOLERANCE * kinks + sizes * unit_hessian * linear_rounding,
        sizes * np.sqrt(2 * unit_hessian * slack),
    )
    if not (violations <= allowed).all():
        return False

    if penalty.factors.all():
        if at.l1 and (2 * violations <= _OBJECTIVE_TOLERANCE * kinks).all():
            return True
        if at.l2 and _within(violations / np.sqrt(penalty.factors), np.sqrt(at.l2), 4 * slack):
            return True
    if structure is None:
        return True
    # `plain` has the same slots but for reference levels, so the subgradient passes through those.
    by_slot = np.zeros(problem.data.layout.slots)
    by_slot[problem.terms.slots] = subgradient * problem.terms.scale
    whitened = by_slot[plain.terms.slots] / plain.terms.scale @ structure.inverse_root
    return _within(whitened, np.sqrt(at.hessian_size), 2 * slack)


def _within(vector: Floats, unit: float, squared_limit: float) -> bool:
    """Whether |vector / unit|² ≤ squared_limit, without squaring what might overflow."""
    return bool(np.hypot.reduce(vector, initial=0.0) <= unit * np.sqrt(squared_limit))
