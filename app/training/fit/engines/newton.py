"""Any smooth loss but the squared one: hands the problems' rows to Newton's method."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats
from app.solvers.losses import SmoothLoss
from app.solvers.newton.dense import DenseOperator
from app.solvers.newton.derivatives import evaluate, flat_hessian
from app.solvers.newton.driver import newton_paths
from app.solvers.newton.paths import NewtonTask
from app.solvers.newton.separation import endless_direction
from app.solvers.newton.wide import wide_newton_path
from app.solvers.solutions import Solution, Solutions
from app.training.data.dataset import Dataset, Streamed
from app.training.data.method import Method
from app.training.fit import refusals
from app.training.fit.engines.base import BEYOND_ANY_PENALTY, Engine, Task
from app.training.fit.fold_operator import FoldOperator, gram_of
from app.training.fit.matrices import term_columns, y_and_weights
from app.training.fit.problem import Problem

# Shares of the objective. The coefficients are exact to about the square root of each.
_FOLD_TOLERANCE, _NEAR_TOLERANCE, _FINAL_TOLERANCE = 1e-9, 1e-12, 1e-24
_THRESHOLD_MARGIN = 1e-9  # so that rounding lets no term in at the threshold itself
_HESSIAN_CELLS, _MOST_FOLDS = 1 << 24, 16  # for the folds that share a pass


@dataclass(frozen=True)
class NewtonEngine(Engine):
    """For a generalised linear model. All that is particular to one comes from its `loss`."""

    loss: SmoothLoss

    def relative_hessian(self, problem: Problem) -> float:
        return self.loss.typical_hessian(problem.y_mean) / 2

    def folds_at_once(self, data: Dataset) -> int:
        if data.wide:
            return 1
        coefficients = math.prod(self.loss.shape) * data.layout.slots
        if data.sparse and isinstance(data, Streamed):  # its paths are larger than its Hessians
            return int(np.clip(_HESSIAN_CELLS // (coefficients * self.grid_size), 1, _MOST_FOLDS))
        if data.sparse:  # most of the work is then between the passes, and threads share it
            return 1
        return int(np.clip(_HESSIAN_CELLS // (coefficients**2 + 1), 1, _MOST_FOLDS))

    def threshold(self, problem: Problem) -> float:
        held = self._solve(problem, BEYOND_ANY_PENALTY, 0.0, None, _NEAR_TOLERANCE)
        gradient = evaluate(self.loss, FoldOperator([problem]), held.theta[None]).gradients[0]
        return problem.penalty.threshold(gradient[..., 1:]) * (1 + _THRESHOLD_MARGIN)

    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> list[Solutions]:
        newton_tasks = [self._newton_task(task, None) for task in tasks]
        return self._paths([task.problem for task in tasks], newton_tasks, _FOLD_TOLERANCE, advance)

    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        free = problem.penalty.factors * (l1 + l2) == 0
        if not free.any():
            return self._solve(problem, l1, l2, start, _FINAL_TOLERANCE)
        # If all the rows are separated, the solution itself points the way without end. If only
        # some are, the rest have settled by then, and the last stretch does.
        near = self._solve(problem, l1, l2, start, _NEAR_TOLERANCE)
        self._refuse_separation(problem, free, near.theta)
        final = self._solve(problem, l1, l2, near.theta, _FINAL_TOLERANCE)
        self._refuse_separation(problem, free, final.theta - near.theta)
        return final

    def _newton_task(self, task: Task, start: Floats | None) -> NewtonTask:
        """Without a `start` it begins at the intercept-only fit, whose Hessian the moments give."""
        problem, hessian = task.problem, None
        if start is None:
            start = self._start(problem)
            if problem.data.method is Method.DENSE:
                gram = gram_of(problem, problem.moments)
                hessian = flat_hessian(self.loss, start, problem.y_mean, gram)
        return NewtonTask(problem.penalty, task.l1s, task.l2s, start, hessian)

    def _start(self, problem: Problem) -> Floats:
        """The intercept-only fit."""
        means = [problem.y_mean]
        if self.loss.shape:
            weights = problem.data.class_sizes(problem.fold).weights
            if not weights.all():
                raise refusals.absent_class(problem, int(weights.argmin()))
            means = (weights / weights.sum()).tolist()
        elif self.loss.domain.is_at_an_end(problem.y_mean):
            raise refusals.target_at_an_end(problem)
        start = np.zeros((*self.loss.shape, 1 + problem.size))
        start[..., 1:] = problem.penalty.nearest_to_zero()
        if problem.setting.intercept:
            start[..., 0] = np.reshape(list(map(self.loss.link, means)), self.loss.shape)
        return start

    def _solve(
        self, problem: Problem, l1: float, l2: float, start: Floats | None, tolerance: float
    ) -> Solution:
        task = self._newton_task(Task(problem, np.array([l1]), np.array([l2])), start)
        return self._paths([problem], [task], tolerance, lambda _: None)[0].at(0)

    def _paths(
        self,
        problems: list[Problem],
        tasks: list[NewtonTask],
        tolerance: float,
        advance: Callable[[float], None],
    ) -> list[Solutions]:
        if not problems[0].data.wide:
            return newton_paths(self.loss, FoldOperator(problems), tasks, tolerance, advance)
        paths, previous = [], None
        for problem, task in zip(problems, tasks, strict=True):
            if problem is not previous:
                operator, previous = _dense_operator(problem), problem
            paths.append(wide_newton_path(self.loss, operator, task, tolerance))
            advance(1.0)
        return paths

    def _refuse_separation(self, problem: Problem, free: Bools, candidate: Floats) -> None:
        operator = FoldOperator([problem])
        direction = endless_direction(self.loss, operator, problem.penalty, free, candidate)
        if direction is not None:
            raise refusals.separation(problem, direction)


def _dense_operator(problem: Problem) -> DenseOperator:
    blocks = problem.training_rows()
    y, weights = y_and_weights(blocks)
    return DenseOperator(term_columns(problem.terms, blocks), y, weights, problem.setting.intercept)
