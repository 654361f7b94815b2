"""OLS, ridge, lasso and elastic net."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.losses import Squared
from app.solvers.quadratic.quadratic import Quadratic
from app.solvers.quadratic.ridge import tall_path, wide_path
from app.solvers.quadratic.screening import screened_path
from app.training.fit.engines.base import BEYOND_ANY_PENALTY, Engine, Solution, Solutions, Task
from app.training.fit.problem import Problem

# Cross-products give coefficients to about the condition number times 1e-16.
FOLD_CONDITION, FINAL_CONDITION = 1e11, 1e6
_FOLD_TOLERANCE, _FINAL_TOLERANCE = 1e-6, 1e-14


@dataclass(frozen=True)
class SquaredEngine(Engine):
    loss: Squared

    def threshold(self, problem: Problem) -> float:
        if problem.penalty.factors.all() and not problem.penalty.rest().any():
            return problem.penalty.threshold(2 * problem.linear)
        quadratic, beyond = _quadratic(problem), np.array([BEYOND_ANY_PENALTY])
        rest = quadratic.path(problem.linear, beyond, 0 * beyond, problem.penalty.rest(), 0.0)[0][0]
        return problem.penalty.threshold(2 * (problem.linear - quadratic.times(rest)))

    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> list[Solutions]:
        paths = []
        for task in tasks:
            paths.append(_path(task, None, _FOLD_TOLERANCE, FOLD_CONDITION))
            advance(1.0)
        return paths

    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        task = Task(problem, np.array([l1]), np.array([l2]))
        condition = 1e3 * FINAL_CONDITION if l2 else FINAL_CONDITION
        path = _path(task, start, _FINAL_TOLERANCE, condition)
        return Solution(path.thetas[0], bool(path.converged[0]))


def _path(task: Task, start: Floats | None, tolerance: float, condition: float) -> Solutions:
    problem, l1s, l2s = task
    thetas = np.empty((len(l1s), problem.size + 1))
    thetas[:, 0] = problem.origin
    converged = np.ones(len(l1s), bool)
    if not problem.size:
        return Solutions(thetas, converged)
    penalty = problem.penalty
    kinked = len(l1s) if penalty.bounded else np.count_nonzero(l1s) * bool(penalty.factors.any())
    if kinked:
        beta = penalty.rest() if start is None else start[1:]
        thetas[:kinked, 1:], converged[:kinked] = _kinked_path(
            problem, l1s[:kinked], l2s[:kinked], beta, tolerance
        )
    if kinked < len(l1s) and problem.data.wide:
        columns, target = problem.weighted
        thetas[kinked:, 1:] = wide_path(columns.T, target, penalty.factors, l2s[kinked:], condition)
    elif kinked < len(l1s):
        thetas[kinked:, 1:] = tall_path(problem, penalty.factors, l2s[kinked:], condition)
    return Solutions(thetas, converged)


def _quadratic(problem: Problem) -> Quadratic:
    wide = problem.data.wide
    return Quadratic(problem.weighted[0] if wide else problem.gram, not wide, problem.penalty)


def _kinked_path(
    problem: Problem, l1s: Floats, l2s: Floats, start: Floats, tolerance: float
) -> tuple[Floats, Bools]:
    quadratic, linear = _quadratic(problem), problem.linear
    if quadratic.is_gram:
        return quadratic.path(linear, l1s, l2s, start, tolerance)

    def solve(among: Ints, l1s: Floats, l2s: Floats, start: Floats) -> tuple[Floats, Floats, Bools]:
        betas, converged = quadratic.path(linear, l1s, l2s, start, tolerance, among)
        return (
            betas,
            2 * (linear - quadratic.times(betas, np.flatnonzero(betas.any(axis=0)))),
            converged,
        )

    descent = 2 * (linear - quadratic.times(start, np.flatnonzero(start)))
    return screened_path(solve, problem.penalty, l1s, l2s, start, descent, len(problem.weighted[1]))
