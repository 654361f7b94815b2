"""Each row's ridge or OLS prediction from the other rows, without a fit for each.

Rows are times √weight throughout, so the formulas are those of plain least squares.
"""

import numpy as np

from app.arrays import Floats
from app.solvers.quadratic.row_space import principal_axes
from app.training import limits
from app.training.data.dataset import Resident
from app.training.fit.engines.base import Task
from app.training.fit.problem import Problem
from app.training.parallel.threads import spread

_LEAST_ROOM = 1e-7  # 1 − leverage; below it, the row alone decides something
_LEAST_LEFT = 1e-3  # of a term's squares without the row; below it, the subtraction cancels
_AXES_CONDITION, _DOWNDATED_CONDITION = 1e8, 1e11  # up to which cross-products are trusted
_MOST_DOWNDATED_TERMS = 40  # beyond, an eigendecomposition a row is no faster than a fit
_CELLS_AT_ONCE = 1 << 19


def left_out_predictions(task: Task) -> Floats | None:
    """(alphas, rows), or None where leaving a row out changes more than these formulas follow."""
    problem = task.problem
    data, penalty = problem.data, problem.penalty
    if not isinstance(data, Resident) or task.l1s.any() or penalty.bounded or not problem.size:
        return None
    rows = data.rows.take(data.rows.between(0, data.split.test_part))
    has_lone_level = (np.bincount(rows.levels.ravel()) == 1).any()
    too_large = rows.size * problem.size > limits.MAX_DENSE_CELLS
    if len(data.layout.flagged) or has_lone_level or too_large or not penalty.factors.all():
        return None
    learns_scales = problem.setting.scale != "none" and data.layout.standardised.any()
    if not (learns_scales and task.l2s.any()):
        residuals = _by_leverage(problem, rows.weights, task.l2s)
    elif problem.size <= _MOST_DOWNDATED_TERMS and problem.setting.intercept:
        residuals = _by_downdating(problem, rows.weights, task.l2s)
    else:
        return None
    return None if residuals is None else rows.y - residuals / np.sqrt(rows.weights)


def _by_leverage(problem: Problem, weights: Floats, l2s: Floats) -> Floats | None:
    """residual / (1 − leverage), which is exact when every fold has the same penalty.

    With X = U·S·Vᵀ, a ridge keeps the share s² / (s² + λ) of y along each column of U, and a
    row's leverage is the sum of those shares times its squared entries of U (Golub, Heath and
    Wahba, 1979). An intercept adds the row's share of the weight.
    """
    columns, y = problem.weighted.columns, problem.weighted.y
    units = np.sqrt(problem.penalty.factors) if l2s.any() else problem.terms.sizes
    vectors, squares = principal_axes(columns.T / units, _AXES_CONDITION)
    kept = squares / (squares + l2s[:, None])
    room = 1 - kept @ np.square(vectors).T
    if problem.setting.intercept:
        room -= weights / problem.weight
    if room.min() < _LEAST_ROOM:
        return None
    residuals: Floats = (y - kept * (y @ vectors) @ vectors.T) / room
    return residuals


def _by_downdating(problem: Problem, weights: Floats, l2s: Floats) -> Floats | None:
    """Each fold has its own scales, so each row gets a small eigendecomposition, in stacks.

    Let x and y be a row's deviations from the means, and b = W / (W − its weight). Without it the
    centred products are G − b·x·xᵀ and Xᵀy − b·x·y, and it lies at b·x and b·y from the others'
    means. Its residual is then b·(y − xᵀβ), with β the ridge solution of those products.
    """
    columns, targets, gram = problem.weighted.columns, problem.weighted.y, problem.gram
    boosts = problem.weight / (problem.weight - weights)
    left = 1 - boosts[:, None] * np.square(columns.T) / gram.diagonal()  # (rows, terms)
    if (left < _LEAST_LEFT).any():
        return None
    if problem.setting.scale == "standard":
        left *= boosts[:, None]  # a variance is also divided by the smaller weight
    standardised = np.isin(problem.terms.slots, np.flatnonzero(problem.data.layout.standardised))
    units = np.sqrt(np.where(standardised, left, 1.0) * problem.penalty.factors)
    step = _CELLS_AT_ONCE // (problem.size * max(problem.size, len(l2s))) + 1

    def residuals(start: int) -> Floats:
        """(rows, alphas) of one stack; NaN if any of its folds is nearly singular."""
        some = slice(start, start + step)
        unit, boost, y = units[some], boosts[some, None], targets[some, None]
        x = columns.T[some] / unit
        grams = gram / unit[:, None] / unit[:, :, None] - (boost * x)[:, None] * x[:, :, None]
        values, vectors = np.linalg.eigh(grams)
        if ((values[:, 0] + l2s.min()) * _DOWNDATED_CONDITION < values[:, -1]).any():
            return np.full((len(x), len(l2s)), np.nan)
        xty = problem.xty / unit - boost * x * y
        products = (xty[:, None] @ vectors) * (x[:, None] @ vectors)
        predictions = (products / (values[:, None] + l2s[:, None])).sum(axis=2)
        left_out: Floats = boost * (y - predictions)
        return left_out

    stacked = np.vstack(list(spread(residuals, range(0, len(targets), step))))
    return None if np.isnan(stacked).any() else stacked.T
