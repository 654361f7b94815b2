"""OLS, ridge, lasso and elastic net. A tall table is solved from its cross-products alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.solvers.losses import Squared
from app.solvers.quadratic.quadratic import Quadratic, QuadraticPath
from app.solvers.quadratic.ridge import tall_ridge_path, wide_ridge_path
from app.solvers.screening import Batch, screened_path
from app.solvers.solutions import Solution, Solutions
from app.solvers.sparse.quadratic import SparseQuadratic
from app.training.fit.engines.base import BEYOND_ANY_PENALTY, Engine, Task
from app.training.fit.problem import Problem

# The largest condition numbers at which cross-products are trusted. They give coefficients to
# about that number times 1e-16.
FOLD_CONDITION, FINAL_RIDGE_CONDITION, FINAL_OLS_CONDITION = 1e11, 1e9, 1e6
# Each optimality condition holds to this share of its penalty.
_FOLD_TOLERANCE, _FINAL_TOLERANCE = 1e-6, 1e-14
_SPARSE_FOLD_TOLERANCE = 1e-4  # there each digit costs passes; scores still agree to about 1e-8


@dataclass(frozen=True)
class SquaredEngine(Engine):
    """The terms are centred, so the intercept is always the problem's `y_centre`."""

    loss: Squared

    def threshold(self, problem: Problem) -> float:
        penalty, start = problem.penalty, problem.penalty.nearest_to_zero()
        if penalty.factors.all() and not start.any():
            return penalty.threshold(-2 * problem.xty)
        quadratic = _quadratic(problem)
        held = quadratic.path(problem.xty, np.array([BEYOND_ANY_PENALTY]), np.zeros(1), start, 0.0)
        return penalty.threshold(2 * (quadratic.times(held.betas[0]) - problem.xty))

    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> Iterator[Solutions]:
        for task in tasks:
            tolerance = _SPARSE_FOLD_TOLERANCE if task.problem.data.sparse else _FOLD_TOLERANCE
            yield _path(task, None, tolerance, FOLD_CONDITION)
            advance(1.0)

    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        task = Task(problem, np.array([l1]), np.array([l2]))
        max_condition = FINAL_RIDGE_CONDITION if l2 else FINAL_OLS_CONDITION
        return _path(task, start, _FINAL_TOLERANCE, max_condition).at(0)


def _path(task: Task, start: Floats | None, tolerance: float, max_condition: float) -> Solutions:
    """Iterates at the penalties with an L1 part or bounds, which come first. The rest are ridge.

    The sparse method iterates at all of them.
    """
    problem, penalty, count = task.problem, task.problem.penalty, len(task.l1s)
    thetas, converged = np.empty((count, 1 + problem.size)), np.ones(count, bool)
    thetas[:, 0] = problem.y_centre
    if not problem.size:
        return Solutions(thetas, converged)
    iterated = 0
    if penalty.bounded or problem.data.sparse:
        iterated = count
    elif penalty.factors.any():
        iterated = int(np.count_nonzero(task.l1s))

    if iterated:
        beta = penalty.nearest_to_zero() if start is None else start[1:]
        first = Task(problem, task.l1s[:iterated], task.l2s[:iterated])
        thetas[:iterated, 1:], converged[:iterated] = _iterated_path(first, beta, tolerance)
    if iterated < count:
        thetas[iterated:, 1:] = _ridge_path(problem, task.l2s[iterated:], max_condition)
    return Solutions(thetas, converged)


def _ridge_path(problem: Problem, l2s: Floats, max_condition: float) -> Floats:
    factors = problem.penalty.factors
    if problem.data.wide:
        weighted = problem.weighted
        return wide_ridge_path(weighted.columns, weighted.y, factors, l2s, max_condition)
    return tall_ridge_path(problem, factors, l2s, max_condition)


def _quadratic(problem: Problem) -> Quadratic | SparseQuadratic:
    if problem.data.sparse:
        return SparseQuadratic(problem.sparse_gram, problem.penalty)
    if problem.data.wide:
        return Quadratic(problem.weighted.columns, problem.penalty, is_root=True)
    return Quadratic(problem.gram, problem.penalty)


def _iterated_path(task: Task, start: Floats, tolerance: float) -> QuadraticPath:
    problem, quadratic = task.problem, _quadratic(task.problem)
    if isinstance(quadratic, SparseQuadratic) or not problem.data.wide:
        return quadratic.path(problem.xty, task.l1s, task.l2s, start, tolerance)

    def gradients(betas: Floats) -> Floats:
        product = quadratic.times(betas, np.flatnonzero((betas != 0).any(axis=0)))
        product -= problem.xty
        product *= 2
        return product

    def solve(working: Ints, l1s: Floats, l2s: Floats, theta: Floats) -> Batch:
        path = quadratic.path(problem.xty, l1s, l2s, theta[1:], tolerance, among=working)
        thetas = np.column_stack([np.full(len(l1s), problem.y_centre), path.betas])
        return Batch(Solutions(thetas, path.converged), gradients(path.betas))

    solutions = screened_path(
        solve,
        problem.penalty,
        task.l1s,
        task.l2s,
        start=np.append(problem.y_centre, start),
        gradient=gradients(start[None])[0],
        spare=len(problem.weighted.y),
    )
    return QuadraticPath(solutions.thetas[:, 1:], solutions.converged)
