"""Logistic regression: answers the solver's questions from the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.arrays import Bools, Floats
from app.errors import InvalidError
from app.solvers.logistic import Curvature, Point, logistic_path
from app.solvers.losses import SmoothLoss
from app.solvers.quadratic.quadratic import Quadratic
from app.solvers.wide_logistic import WideLogistic
from app.training.data.dataset import Dataset
from app.training.data.moments import Moments, measure
from app.training.data.rows import Rows
from app.training.fit.engines.base import BEYOND_ANY_PENALTY, Engine, Solution, Solutions, Task
from app.training.fit.problem import Problem, term_columns

_FOLD_TOLERANCE, _NEAR_TOLERANCE, _FINAL_TOLERANCE = 1e-9, 1e-12, 1e-24
_HESSIAN_CELLS = 1 << 24


@dataclass(frozen=True)
class NewtonEngine(Engine):
    loss: SmoothLoss

    def relative_hessian(self, problem: Problem) -> float:
        return self.loss.typical_hessian(problem.moments.mean[-1]) / 2

    def folds_at_once(self, data: Dataset) -> int:
        return 1 if data.wide else int(np.clip(_HESSIAN_CELLS // (data.layout.slots**2 + 1), 1, 16))

    def threshold(self, problem: Problem) -> float:
        theta = _solve(
            self.loss, problem, BEYOND_ANY_PENALTY, 0.0, _start(problem), _NEAR_TOLERANCE
        ).theta
        return problem.penalty.threshold(_points(self.loss, [problem], [theta])[0].descent[1:]) * (
            1 + 1e-9
        )

    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> list[Solutions]:
        return _paths(
            self.loss, tasks, [_start(task.problem) for task in tasks], _FOLD_TOLERANCE, advance
        )

    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        free = problem.penalty.factors * (l1 + l2) == 0
        near = _start(problem) if start is None else start
        if free.any():
            near = _solve(self.loss, problem, l1, l2, near, _NEAR_TOLERANCE).theta
            _refuse_separation(problem, near, free)
        theta, converged = _solve(self.loss, problem, l1, l2, near, _FINAL_TOLERANCE)
        if free.any():
            _refuse_separation(problem, theta - near, free)
        return Solution(theta, converged)


def _start(problem: Problem) -> Floats:
    share, target = problem.moments.mean[-1], problem.data.layout.target
    if not problem.moments.squares[-1] > 1e-14 * problem.weight:
        rows = (
            "The training rows"
            if problem.fold == problem.data.split.whole
            else "A fold's training rows"
        )
        detail = (
            f"{rows} have no row of the class {target.class_name(share < 0.5)}, which is too rare "
            "for this split. Use fewer folds or another test_size, or add rows of that class."
        )
        raise InvalidError("rare_class", detail, column=target.field.name)
    intercept = np.log(share / (1 - share)) if problem.setting.intercept else 0.0
    return np.append(intercept, problem.penalty.rest())


def _solve(
    loss: SmoothLoss, problem: Problem, l1: float, l2: float, start: Floats, tolerance: float
) -> Solution:
    task = Task(problem, np.array([l1]), np.array([l2]))
    path = _paths(loss, [task], [start], tolerance, lambda _: None)[0]
    return Solution(path.thetas[0], bool(path.converged[0]))


def _paths(
    loss: SmoothLoss,
    tasks: list[Task],
    starts: list[Floats],
    tolerance: float,
    advance: Callable[[float], None],
) -> list[Solutions]:
    if not tasks[0].problem.data.wide:
        return _in_step(loss, tasks, starts, tolerance, advance)
    paths, problem, solver = [], None, None
    for task, start in zip(tasks, starts, strict=True):
        if solver is None or task.problem is not problem:
            problem, solver = task.problem, _wide_solver(loss, task.problem)
        paths.append(Solutions(*solver.path(task.l1s, task.l2s, start, tolerance)))
        advance(1.0)
    return paths


def _wide_solver(loss: SmoothLoss, problem: Problem) -> WideLogistic:
    blocks = problem.training_rows()
    y, weights = (
        np.concatenate(part) for part in zip(*((b.y, b.weights) for b in blocks), strict=True)
    )
    columns = term_columns(problem.terms, blocks, np.ones(problem.size))
    return WideLogistic(loss, columns, y, weights, problem.setting.intercept, problem.penalty)


def _in_step(
    loss: SmoothLoss,
    tasks: list[Task],
    starts: list[Floats],
    tolerance: float,
    advance: Callable[[float], None],
) -> list[Solutions]:
    """Runs all the fits side by side, so that one pass over the rows answers every one."""
    fits = [
        logistic_path(problem.penalty, l1s, l2s, start, tolerance)
        for (problem, l1s, l2s), start in zip(tasks, starts, strict=True)
    ]
    asking = {at: next(fit) for at, fit in enumerate(fits)}
    paths: dict[int, Solutions] = {}
    while asking:
        # Hessians are answered first, so that the others wait for their gradients together.
        curved = [at for at, question in asking.items() if question.curvature]
        turn = curved or list(asking)
        problems, thetas = [tasks[at].problem for at in turn], [asking[at].theta for at in turn]
        answers: list[Any] = (curvatures if curved else _points)(loss, problems, thetas)
        for at, answer in zip(turn, answers, strict=True):
            before, count = asking[at].solved, len(tasks[at].l1s)
            try:
                asking[at] = fits[at].send(answer)
            except StopIteration as finished:
                paths[at] = Solutions(*finished.value)
                del asking[at]
            if (solved := asking[at].solved if at in asking else count) > before:
                advance((solved - before) / count)
    return [paths[at] for at in range(len(tasks))]


def _over_folds(
    look: Callable[..., Any], problems: list[Problem], thetas: list[Floats], crossed: bool
) -> Any:
    planes = np.vstack(
        [p.terms.planes(theta[None]) for p, theta in zip(problems, thetas, strict=True)]
    )
    data, skipped = problems[0].data, [problem.fold[:2] for problem in problems]
    return data.sum(partial(look, planes, skipped), data.split.whole.training, crossed)


def _fold_weights(rows: Rows, skipped: list[tuple[int, int]]) -> Floats:
    weights = np.tile(rows.weights, (len(skipped), 1))
    for fold, (start, stop) in enumerate(rows.labels.searchsorted(np.array(skipped, np.int32))):
        weights[fold, start:stop] = 0.0
    return weights


def _points(loss: SmoothLoss, problems: list[Problem], thetas: list[Floats]) -> list[Point]:
    losses, sums = _over_folds(partial(_losses, loss), problems, thetas, False)
    return [
        Point(theta, float(value), problem.terms.products(row))
        for problem, theta, value, row in zip(problems, thetas, losses, sums, strict=True)
    ]


def _losses(
    loss: SmoothLoss, planes: Floats, skipped: list[tuple[int, int]], rows: Rows
) -> tuple[Floats, Floats]:
    weights = _fold_weights(rows, skipped)
    losses, descents = loss.value_and_gradient(rows.y, rows.predict(planes))
    descents *= -weights
    return np.vecdot(losses, weights), rows.sum_slots(descents, planes.shape[1] - 1)


def curvatures(loss: SmoothLoss, problems: list[Problem], thetas: list[Floats]) -> list[Curvature]:
    answers = []
    for problem, moments in zip(
        problems, _over_folds(partial(_hessians, loss), problems, thetas, True), strict=True
    ):
        quadratic = Quadratic(problem.cross_products(moments), True, problem.penalty)
        centred = problem.setting.intercept
        answers.append(
            Curvature(moments.weight * centred, problem.mean_terms(moments) * centred, quadratic)
        )
    return answers


def _hessians(
    loss: SmoothLoss, planes: Floats, skipped: list[tuple[int, int]], rows: Rows
) -> tuple[Moments | None, ...]:
    return tuple(
        measure(rows._replace(weights=weights), planes.shape[1] - 1) if weights.any() else None
        for weights in _fold_weights(rows, skipped) * loss.hessian(rows.y, rows.predict(planes))
    )


def _refuse_separation(problem: Problem, direction: Floats, free: Bools) -> None:
    """No optimum exists if unpenalised terms can grow while every row's loss falls or stays."""
    terms, (_, low, high) = problem.terms, problem.penalty
    endless = free & np.where(direction[1:] > 0, high == np.inf, low == -np.inf)
    direction = direction * np.append(True, endless)
    margins = problem.data.sum(
        partial(_margins, terms.planes(direction[None])), problem.fold.training
    )
    if max(margins) > 0.5 and min(margins) >= -1e-7 * max(margins):
        effects = np.abs(direction[1:]) * terms.sizes
        names = terms.layout.columns_of(terms.slots[effects > 1e-3 * effects.max()])
        detail = (
            f"The classes are separated, wholly or in part, by {names!r:.300}, so without a "
            "penalty the coefficients grow without end. "
            "Add a penalty: set alpha above 0, or use /cv."
        )
        raise InvalidError("separation", detail, "alpha", names[0])


def _margins(plane: Floats, rows: Rows) -> list[float]:
    margins = (2 * rows.y - 1) * rows.predict(plane)[0]
    return [margins.min(), margins.max()]
