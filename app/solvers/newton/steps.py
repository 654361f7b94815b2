"""Proximal Newton steps along a path of penalties (Lee, Sun and Saunders, 2014).

A step minimises the penalty plus a quadratic model of the loss around the best point so far. A
Hessian costs as much as many gradients, so it is kept, also from one penalty to the next, for as
long as the steps shrink fast.

The method never touches the rows. It is a generator that yields a `Question` and is sent the
answer, so that the driver can answer many paths in one pass.
"""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Floats
from app.solvers.newton.derivatives import Evaluation
from app.solvers.newton.operator import Gram
from app.solvers.penalty import Penalty
from app.solvers.quadratic.quadratic import Quadratic
from app.solvers.solutions import Solutions

_MAX_STEPS = 120  # for each penalty, halved ones included
_SLOW_SHRINKAGE = 0.05  # a decrement above this share of the last calls for a new Hessian
_MODEL_TOLERANCE = 1e-8  # of the quadratic solver
_OBJECTIVE_ROUNDING = 1e-13  # a rise of the objective by this share is no rise
_DECREMENT_ROUNDING = 1e-16  # of the objective: a smaller decrement may be all rounding
_PERFECT_FIT = 1e-14  # of the loss at the start: nothing is left to gain


class NewtonTask(NamedTuple):
    """One path to solve."""

    penalty: Penalty
    l1s: Floats
    l2s: Floats
    start: Floats  # theta


class Question(NamedTuple):
    """Asks for the Hessian at `theta` as a `Gram`, or else for the `Evaluation` there."""

    theta: Floats
    wants_hessian: bool
    penalties_done: int


class _Point(NamedTuple):
    theta: Floats
    gradient: Floats  # of the loss: measured, or as a model expects it


class _Step(NamedTuple):
    end: _Point
    decrement: float  # dᵀHd for the step d: about twice what the objective can still fall
    exact: bool  # whether the quadratic solver converged


class _QuadraticModel:
    """The loss near a point, by one Hessian."""

    def __init__(self, hessian: Gram, penalty: Penalty) -> None:
        self._weight, self._mean = hessian.weight, hessian.mean
        self._quadratic = Quadratic(hessian.matrix, penalty, is_root=hessian.is_root)

    def step(self, around: _Point, l1: float, l2: float, warm_start: Floats) -> _Step:
        """The step to the minimum of the penalty plus the model `around` a point.

        Measured from the terms' weighted mean m, the intercept is a problem of its own: it moves
        by −g₀ / weight. That leaves the terms the gradient g − g₀m and the centred Hessian H.
        Twice their model is βᵀHβ − 2(Hβ₀ − g)ᵀβ, which is the form that `Quadratic` minimises,
        with the penalties doubled too.
        """
        intercept_gradient, intercept_move = 0.0, 0.0
        if self._weight:
            intercept_gradient = around.gradient[0]
            intercept_move = -intercept_gradient / self._weight
        beta = around.theta[1:]
        gradient = around.gradient[1:] - intercept_gradient * self._mean
        minimum = self._quadratic.path(
            xty=self._quadratic.times(beta) - gradient,
            l1s=np.array([2 * l1]),
            l2s=np.array([2 * l2]),
            start=warm_start[1:],
            tolerance=_MODEL_TOLERANCE,
        )
        move = minimum.betas[0] - beta
        gradient_change = self._quadratic.times(move)
        intercept = around.theta[0] + intercept_move - self._mean @ move
        end = _Point(
            theta=np.concatenate(([intercept], minimum.betas[0])),
            gradient=np.concatenate(([0.0], gradient + gradient_change)),
        )
        decrement = move @ gradient_change - intercept_move * intercept_gradient
        return _Step(end, float(decrement), bool(minimum.converged[0]))


class NewtonPath:
    """Solves a task, each penalty to within `tolerance` (relative) of its least objective."""

    def __init__(self, task: NewtonTask, tolerance: float) -> None:
        self._task, self._tolerance = task, tolerance
        self._done = 0
        self._best: _Point  # the last point that was measured and accepted
        self._best_loss: float
        self._negligible_loss: float
        self._model: _QuadraticModel

    def questions(self) -> Generator[Question, Any, Solutions]:
        """Yields questions, is sent their answers, and returns the solutions."""
        task = self._task
        first: Evaluation = yield Question(task.start, False, 0)
        self._best, self._best_loss = _Point(task.start, first.gradient), first.value
        self._negligible_loss = _PERFECT_FIT * first.value
        yield from self._renew_model()

        thetas = np.empty((len(task.l1s), len(task.start)))
        converged = np.zeros(len(task.l1s), bool)
        strengths = task.l1s + task.l2s
        older = latest = self._best
        for index, (l1, l2) in enumerate(zip(task.l1s, task.l2s, strict=True)):
            guess = latest
            if index >= 2:
                guess = _extrapolate(older, latest, strengths[index - 2 : index + 1])
            step = self._model.step(guess, l1, l2, warm_start=latest.theta)
            solved, converged[index] = yield from self._descend(step.end.theta, l1, l2)
            thetas[index] = solved.theta
            older, latest = latest, solved
            self._done += 1
        return Solutions(thetas, converged)

    def _descend(
        self, trial: Floats, l1: float, l2: float
    ) -> Generator[Question, Any, tuple[_Point, bool]]:
        """Steps on from the theta `trial`. Returns where it ends, and whether it converged."""
        penalty = self._task.penalty
        least = self._best_loss + penalty.value(self._best.theta[1:], l1, l2)
        last_decrement, hessian_is_fresh = np.inf, False
        for _ in range(_MAX_STEPS):
            measured: Evaluation = yield Question(trial, False, self._done)
            objective = measured.value + penalty.value(trial[1:], l1, l2)
            no_rise = _OBJECTIVE_ROUNDING * least
            if objective <= least + no_rise or self._most_rise(trial, measured, l1, l2) <= no_rise:
                self._best, self._best_loss = _Point(trial, measured.gradient), measured.value
                least = objective
                step = self._model.step(self._best, l1, l2, warm_start=trial)
                enough = max(_SLOW_SHRINKAGE * last_decrement, self._tolerance * least)
                hessian_serves = step.decrement <= enough
            elif hessian_is_fresh:  # so the direction is right, and the step too long
                trial = (trial + self._best.theta) / 2
                continue
            else:
                hessian_serves = False

            hessian_is_fresh = not hessian_serves
            if not hessian_serves:
                yield from self._renew_model()
                step = self._model.step(self._best, l1, l2, warm_start=self._best.theta)

            close = step.decrement <= self._tolerance * least
            at_rounding = last_decrement <= step.decrement < _DECREMENT_ROUNDING * least
            if close or at_rounding or least <= self._negligible_loss:
                return step.end, step.exact
            trial, last_decrement = step.end.theta, step.decrement
        return self._best, False

    def _most_rise(self, trial: Floats, measured: Evaluation, l1: float, l2: float) -> float:
        """A bound on the objective's rise: a convex loss gains at most its last slope · the step.

        This sees a fall that is lost in the loss's rounding, as in the deviance of large counts.
        """
        if measured.value == np.inf:
            return np.inf
        penalty, best = self._task.penalty, self._best.theta
        penalty_rise = penalty.value(trial[1:], l1, l2) - penalty.value(best[1:], l1, l2)
        return float(measured.gradient @ (trial - best) + penalty_rise)

    def _renew_model(self) -> Generator[Question, Gram, None]:
        hessian = yield Question(self._best.theta, True, self._done)
        self._model = _QuadraticModel(hessian, self._task.penalty)


def _extrapolate(older: _Point, latest: _Point, strengths: Floats) -> _Point:
    """Where the path is heading, from its last two solutions. This costs no pass over the rows.

    `strengths` are the penalties of those two, and the next one.
    """
    older_strength, latest_strength, next_strength = strengths
    if next_strength <= 0 or older_strength <= latest_strength:
        return latest
    ratio = min((latest_strength - next_strength) / (older_strength - latest_strength), 1.0)
    return _Point(
        theta=latest.theta + ratio * (latest.theta - older.theta),
        gradient=latest.gradient + ratio * (latest.gradient - older.gradient),
    )
