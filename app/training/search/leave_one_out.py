"""Each row's ridge or OLS prediction from the other rows, without a fit for each."""

import numpy as np

from app.arrays import Floats
from app.solvers.quadratic.row_space import principal_axes
from app.training import limits
from app.training.data.dataset import Resident
from app.training.fit.engines.base import Task
from app.training.fit.problem import Problem
from app.training.parallel.threads import spread

_LEAST_ROOM = 1e-7  # 1 − leverage; below it, the row alone decides something
_STACKED_TERMS = 40
_CELLS_AT_ONCE = 1 << 19


def left_out_predictions(task: Task) -> Floats | None:
    """alphas × rows, or None where leaving a row out changes more than these formulas follow."""
    problem, l1s, l2s = task
    data, penalty = problem.data, problem.penalty
    if not isinstance(data, Resident) or l1s.any() or penalty.bounded or not problem.size:
        return None
    rows = data.rows.take(data.rows.between(0, data.split.test))
    learns_more = len(data.layout.flagged) or (np.bincount(rows.levels.ravel()) == 1).any()
    too_large = rows.size * problem.size > limits.MAX_DENSE_CELLS
    if learns_more or too_large or not penalty.factors.all():
        return None
    rescales = problem.setting.scale != "none" and l2s.any() and data.layout.scaled.any()
    if not rescales:
        residuals = _by_leverage(problem, rows.weights, l2s)
    elif problem.size <= _STACKED_TERMS and problem.setting.intercept:
        residuals = _by_downdating(problem, rows.weights, l2s)
    else:
        return None
    return None if residuals is None else rows.y - residuals / np.sqrt(rows.weights)


def _by_leverage(problem: Problem, weights: Floats, l2s: Floats) -> Floats | None:
    """residual / (1 − leverage), which is exact when every fold has the same penalty."""
    columns, target = problem.weighted
    units = np.sqrt(problem.penalty.factors) if l2s.any() else problem.terms.sizes
    vectors, values = principal_axes(columns.T / units, 1e8)
    kept = values / (values + l2s[:, None])
    room = 1 - problem.setting.intercept * weights / problem.weight - kept @ np.square(vectors).T
    return (
        None
        if room.min() < _LEAST_ROOM
        else (target - kept * (target @ vectors) @ vectors.T) / room
    )


def _by_downdating(problem: Problem, weights: Floats, l2s: Floats) -> Floats | None:
    """Each fold has its own scales, so each row gets a small eigendecomposition, in stacks."""
    (columns, target), gram, layout = problem.weighted, problem.gram, problem.data.layout
    scaled = np.isin(problem.terms.slots, np.flatnonzero(layout.scaled))
    boosts = problem.weight / (problem.weight - weights)  # the row's distance from the others' mean
    squares = gram.diagonal() - boosts[:, None] * np.square(columns.T)
    if (squares < 1e-3 * gram.diagonal()).any():
        return None
    shares = (
        squares / gram.diagonal() * (boosts[:, None] if problem.setting.scale == "standard" else 1)
    )
    units = np.sqrt(np.where(scaled, shares, 1.0) * problem.penalty.factors)

    def residuals(start: int) -> Floats:
        some = slice(start, start + step)
        unit, boost, y = units[some], boosts[some, None], target[some, None]
        x = columns.T[some] / unit
        grams = gram / unit[:, None] / unit[:, :, None] - (boost * x)[:, None] * x[:, :, None]
        values, vectors = np.linalg.eigh(grams)
        if ((values[:, 0] + l2s.min()) * 1e11 < values[:, -1]).any():
            return np.full((len(x), len(l2s)), np.nan)
        linear = problem.xty / unit - boost * x * y
        products = (linear[:, None] @ vectors) * (x[:, None] @ vectors)
        left_out: Floats = boost * (y - (products / (values[:, None] + l2s[:, None])).sum(axis=2))
        return left_out

    step = _CELLS_AT_ONCE // (problem.size * max(problem.size, len(l2s))) + 1
    stacked = np.vstack(list(spread(residuals, range(0, len(target), step))))
    return None if np.isnan(stacked).any() else stacked.T
