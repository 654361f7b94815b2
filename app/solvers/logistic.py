"""Penalised logistic regression by proximal Newton steps (Lee, Sun and Saunders, 2014).

The solver is a generator that asks for what it needs of the rows, so a caller can answer many
folds in one pass, wherever the rows are. The Hessian is kept for as long as it serves.
"""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.solvers.penalty import Penalty
from app.solvers.quadratic.quadratic import Quadratic

_MAX_STEPS = 120
_SLOW = 0.02  # a squared step that shrank by less than this calls for a new Hessian
_INNER_TOLERANCE = 1e-8


class Point(NamedTuple):
    """`theta` is the intercept, then the coefficients; `descent` is minus the loss's gradient."""

    theta: Floats
    loss: float
    descent: Floats


class Curvature(NamedTuple):
    """The Hessian about the weighted `mean` of the terms, which separates the intercept."""

    weight: float  # 0 without an intercept
    mean: Floats
    quadratic: Quadratic


class Question(NamedTuple):
    """Asks for the `Curvature` at `theta`, or else for the `Point`."""

    theta: Floats
    curvature: bool
    solved: int  # how many penalties are done


Fit = Generator[Question, Any, tuple[Floats, Bools]]


def logistic_path(
    penalty: Penalty, l1s: Floats, l2s: Floats, start: Floats, tolerance: float
) -> Fit:
    """A row of θ for each penalty, each within `tolerance` (relative) of the least objective."""
    out = np.empty((len(l1s), len(start)))
    converged = np.zeros(len(l1s), bool)
    anchor: Point = yield Question(start, False, 0)
    hessian: Curvature = yield Question(start, True, 0)
    fresh, negligible = True, 1e-14 * anchor.loss
    solved = [anchor]
    for index, (l1, l2) in enumerate(zip(l1s, l2s, strict=True)):
        guess = _extrapolate(solved, (l1s + l2s)[max(index - 2, 0) : index + 1])
        trial, _ = _newton_step(guess, solved[-1].theta, hessian, l1, l2)
        best, last = anchor.loss + penalty.value(anchor.theta[1:], l1, l2), np.inf
        for _ in range(_MAX_STEPS):
            point: Point = yield Question(trial.theta, False, index)
            objective = point.loss + penalty.value(point.theta[1:], l1, l2)
            improved = objective <= best * (1 + 1e-13)
            if not improved and fresh and last < np.inf:
                trial = trial._replace(theta=(trial.theta + anchor.theta) / 2)
                continue
            if improved:
                anchor, best, fresh = point, objective, False
                trial, size = _newton_step(anchor, trial.theta, hessian, l1, l2)
            if not improved or size > max(_SLOW * last, tolerance * best):
                hessian, fresh = (yield Question(anchor.theta, True, index)), True
                trial, size = _newton_step(anchor, anchor.theta, hessian, l1, l2)
            at_rounding = size >= last and size < 1e-16 * best
            if size <= tolerance * best or best <= negligible or at_rounding:
                converged[index] = True
                break
            last = size
        else:
            trial = anchor
        out[index] = trial.theta
        solved = [solved[-1], trial]
    return out, converged


def _extrapolate(solved: list[Point], strengths: Floats) -> Point:
    """Where the path is heading. The gradient is extrapolated too, so this costs no pass."""
    if len(strengths) < 3 or strengths[-1] <= 0 or strengths[0] <= strengths[1]:
        return solved[-1]
    before, now = solved
    ratio = min((strengths[1] - strengths[2]) / (strengths[0] - strengths[1]), 1.0)
    theta = now.theta + ratio * (now.theta - before.theta)
    return Point(theta, now.loss, now.descent + ratio * (now.descent - before.descent))


def _newton_step(
    at: Point, start: Floats, hessian: Curvature, l1: float, l2: float
) -> tuple[Point, float]:
    """The minimum of the quadratic model around `at`, and the step's squared length in it."""
    weight, mean, quadratic = hessian
    lift, beta = at.descent[0] if weight else 0.0, at.theta[1:]
    descent = at.descent[1:] - lift * mean
    linear = quadratic.times(beta) + descent
    doubled = np.array([2 * l1]), np.array([2 * l2])
    new = quadratic.path(linear, *doubled, start[1:], _INNER_TOLERANCE)[0][0]
    step = new - beta
    bend = quadratic.times(step)
    rise = lift / weight if weight else 0.0
    theta = np.concatenate(([at.theta[0] + rise - mean @ step], new))
    expected = np.concatenate(([0.0], descent - bend))
    return Point(theta, at.loss, expected), float(step @ bend + rise * lift)
