"""Proximal Newton steps along a path of penalties (Lee, Sun and Saunders, 2014).

A step minimises the penalty plus a quadratic model of the loss around the best point so far. A
Hessian costs as much as many gradients, so it is kept, also from one penalty to the next, for as
long as the steps shrink fast.

The method touches neither the rows nor the Hessian. A `Path` says what it `wants`, and is given it
by a `take_…` function, which leaves it wanting the next thing:

    wants         of                          and then
    EVALUATION    the loss at `trial`         MINIMUM; if the objective rose, HESSIAN or half a step
    MINIMUM       the model `around` a point  EVALUATION there; HESSIAN if slow; or the next penalty
    HESSIAN       the loss at `best`          MINIMUM
"""

import numpy as np

from app.arrays import Bools, Floats
from app.solvers.compiled import compiled
from app.solvers.extrapolation import MOST_POINTS, extrapolation_weights
from app.solvers.quadratic.active_set import ActiveSet
from app.solvers.structs import Matrix, Struct
from app.solvers.vectors import add_multiple, assign, dot

# In the order in which they are answered, so that all paths then wait for a pass together.
MINIMUM, HESSIAN, EVALUATION, NOTHING = range(4)

_SLOW_SHRINKAGE = 0.05  # a decrement above this share of the last calls for a new Hessian
_OBJECTIVE_ROUNDING = 1e-13  # a rise of the objective by this share is no rise
_DECREMENT_ROUNDING = 1e-16  # of the objective: a smaller decrement may be all rounding
_PERFECT_FIT = 1e-14  # of the loss at the start: nothing is left to gain


class Point(Struct):
    """A theta, with the gradient of the loss there: measured, or as a model expects it."""

    theta: Floats
    gradient: Floats


class Path(Struct):
    """Solves each penalty to within `tolerance` (relative) of its least objective."""

    factors: Floats
    l1s: Floats
    l2s: Floats
    tolerance: float
    max_steps: int  # for each penalty, halved ones included
    negligible_loss: float

    done: int  # penalties
    thetas: Matrix  # their solutions
    converged: Bools
    gradients: Matrix  # at the last few solutions, each in row `index % MOST_POINTS`

    wants: int
    has_begun: bool  # whether the start has been measured
    steps: int  # taken at this penalty
    last_decrement: float
    trial: Floats
    best: Point  # the last that was measured and accepted
    best_loss: float

    # The model. Its Hessian is a `Gram`, whose matrix is with whoever finds the minimum.
    around: Point
    warm_start: Floats  # a theta near the minimum
    weight: float
    mean: Floats
    has_hessian: bool
    hessian_is_fresh: bool  # whether it was taken at `best`
    finds_minimum: bool  # whether compiled code does, by `active_set`
    active_set: ActiveSet


@compiled()
def new_path(
    factors: Floats,
    l1s: Floats,
    l2s: Floats,
    start: Floats,
    tolerance: float,
    max_steps: int,
    thetas: Matrix,
    converged: Bools,
) -> Path:
    """One that begins at the theta `start`, and fills in `thetas` and `converged`."""
    path = Path()
    path.factors, path.l1s, path.l2s = factors, l1s, l2s
    path.tolerance, path.max_steps = tolerance, max_steps
    path.thetas, path.converged = thetas, converged
    path.gradients = np.empty((min(MOST_POINTS, len(l1s)), len(start)))
    path.trial, path.wants = start, EVALUATION
    return path


@compiled()
def take_evaluation(path: Path, loss: float, gradient: Floats) -> None:
    """Accepts the trial unless the objective rose."""
    measured = _point(path.trial, gradient)
    if not path.has_begun:
        path.best, path.best_loss, path.has_begun = measured, loss, True
        path.negligible_loss = _PERFECT_FIT * loss
        if path.has_hessian:
            _ask_for_minimum(path, measured, measured.theta)
        else:
            path.wants = HESSIAN
    elif _is_no_worse(path, measured, loss):
        path.best, path.best_loss, path.hessian_is_fresh = measured, loss, False
        _ask_for_minimum(path, measured, measured.theta)
    elif path.hessian_is_fresh:  # so the direction is right, and the step too long
        halfway = np.zeros(len(gradient))
        add_multiple(halfway, 0.5, path.trial)
        add_multiple(halfway, 0.5, path.best.theta)
        _try(path, halfway)
    else:
        path.wants = HESSIAN


@compiled()
def take_hessian(path: Path, weight: float, mean: Floats) -> None:
    """Of the `Gram`, all but its matrix. The first may be given before it is wanted."""
    path.weight, path.mean, path.has_hessian = weight, mean, True
    if path.wants == HESSIAN:
        path.hessian_is_fresh = True
        _ask_for_minimum(path, path.best, path.best.theta)


@compiled()
def centred_gradient(path: Path) -> Floats:
    """The terms' gradient in the model, (terms,).

    Measured from the terms' weighted mean m, the intercept is a problem of its own: it moves by
    −g₀ / weight. That leaves the terms the gradient g − g₀m and the centred Hessian H.
    """
    gradient = path.around.gradient[1:].copy()
    if path.weight:
        add_multiple(gradient, -path.around.gradient[0], path.mean)
    return gradient


@compiled()
def take_minimum(path: Path, beta: Floats, gradient_change: Floats, exact: bool) -> None:
    """`gradient_change` is H times the move to `beta`, and `exact` whether its solver converged."""
    end, decrement = _step_to(path, beta, gradient_change)
    if not path.steps:  # the model was only around a guess
        path.last_decrement, path.hessian_is_fresh = np.inf, False
        _try(path, end.theta)
        return
    least = path.best_loss + _penalty(path, path.best.theta)
    close = decrement <= path.tolerance * least
    shrinks_fast = decrement <= _SLOW_SHRINKAGE * path.last_decrement
    at_rounding = path.last_decrement <= decrement < _DECREMENT_ROUNDING * least
    if not (close or shrinks_fast or path.hessian_is_fresh):
        path.wants = HESSIAN
    elif close or at_rounding or least <= path.negligible_loss:
        _finish_penalty(path, end, exact)
    else:
        path.last_decrement = decrement
        _try(path, end.theta)


@compiled()
def _step_to(path: Path, beta: Floats, gradient_change: Floats) -> tuple[Point, float]:
    """Where the step d ends; and its decrement dᵀHd, about twice what the objective can fall."""
    start, gradient = path.around.theta, centred_gradient(path)
    end = _point(start.copy(), np.zeros(len(start)))
    decrement = 0.0
    if path.weight:
        intercept_move = -path.around.gradient[0] / path.weight
        end.theta[0] += intercept_move
        decrement -= intercept_move * path.around.gradient[0]
    move = beta.copy()
    add_multiple(move, -1.0, start[1:])
    end.theta[0] -= dot(path.mean, move)
    assign(end.theta[1:], beta)
    add_multiple(gradient, 1.0, gradient_change)
    assign(end.gradient[1:], gradient)
    return end, decrement + dot(move, gradient_change)


@compiled()
def _is_no_worse(path: Path, trial: Point, loss: float) -> bool:
    """Whether the objective is as low as at the best point, by its value or else by its slope.

    A convex loss gains at most its last slope · the step. That sees a fall which is lost in the
    loss's rounding, as in the deviance of large counts.
    """
    best = path.best.theta
    penalty, best_penalty = _penalty(path, trial.theta), _penalty(path, best)
    least = path.best_loss + best_penalty
    no_rise = _OBJECTIVE_ROUNDING * least
    if loss + penalty <= least + no_rise:
        return True
    step = trial.theta.copy()
    add_multiple(step, -1.0, best)
    return loss < np.inf and dot(trial.gradient, step) + (penalty - best_penalty) <= no_rise


@compiled()
def _try(path: Path, theta: Floats) -> None:
    if path.steps == path.max_steps:
        _finish_penalty(path, path.best, False)
    else:
        path.trial, path.wants = theta, EVALUATION
        path.steps += 1


@compiled()
def _finish_penalty(path: Path, solution: Point, converged: bool) -> None:
    """Begins the next one where the path is heading, which costs no pass over the rows."""
    assign(path.thetas[path.done], solution.theta)
    assign(path.gradients[path.done % MOST_POINTS], solution.gradient)
    path.converged[path.done] = converged
    path.done, path.steps = path.done + 1, 0
    if path.done == len(path.l1s):
        path.wants = NOTHING
        return
    guess = _point(np.zeros(len(solution.theta)), np.zeros(len(solution.theta)))
    weights = extrapolation_weights(path.l1s, path.l2s, path.done)
    for index, weight in enumerate(weights, path.done - len(weights)):
        add_multiple(guess.theta, weight, path.thetas[index])
        add_multiple(guess.gradient, weight, path.gradients[index % MOST_POINTS])
    _ask_for_minimum(path, guess, solution.theta)


@compiled()
def _ask_for_minimum(path: Path, around: Point, warm_start: Floats) -> None:
    path.around, path.warm_start, path.wants = around, warm_start, MINIMUM


@compiled()
def _penalty(path: Path, theta: Floats) -> float:
    l1, l2, total = path.l1s[path.done], path.l2s[path.done], 0.0
    factors, beta = path.factors, theta[1:]
    for term in range(len(beta)):
        total += factors[term] * abs(beta[term]) * (l1 + l2 * abs(beta[term]))
    return total


@compiled()
def _point(theta: Floats, gradient: Floats) -> Point:
    point = Point()
    point.theta, point.gradient = theta, gradient
    return point
