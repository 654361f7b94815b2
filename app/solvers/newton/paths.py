"""The paths of several fits, which all take their answers in one compiled call.

Twice a path's model is βᵀHβ − 2(Hβ₀ − g)ᵀβ, which is the form that `Quadratic` minimises, with the
penalties doubled too. Where its active set does all of that work, no interpreter runs between two
passes over the rows.
"""

from typing import NamedTuple

import numpy as np
from numba.typed import List

from app.arrays import Bools, Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.newton import steps
from app.solvers.newton.operator import Gram
from app.solvers.newton.steps import HESSIAN, MINIMUM, NOTHING, Path
from app.solvers.penalty import Penalty
from app.solvers.quadratic.active_set import ActiveSet, times, walk_path
from app.solvers.quadratic.quadratic import Quadratic
from app.solvers.solutions import Solutions
from app.solvers.sparse.gram import SparseGram
from app.solvers.sparse.quadratic import SparseQuadratic
from app.solvers.structs import Matrix, compiled_as_annotated, numba_type
from app.solvers.vectors import add_multiple, assign

_MAX_STEPS = 120
_MODEL_TOLERANCE = 1e-8  # of the quadratic solver
# The sparse solver's follows the path's own: it stops there, and each digit costs it passes.
_SPARSE_SLACK, _LEAST_SPARSE_TOLERANCE = 1e4, 1e-12
_PATH = numba_type(Path)


class NewtonTask(NamedTuple):
    """One path to solve."""

    penalty: Penalty
    l1s: Floats
    l2s: Floats
    start: Floats  # theta
    hessian: Gram | None = None  # one to begin with, which need not be exact


class Question(NamedTuple):
    """Some of the fits want Hessians, or else evaluations, at these thetas."""

    wants_hessian: bool
    fits: Ints
    thetas: Floats  # (fits, 1 + terms), where a fit with fewer terms than another ends in zeros


class Paths:
    """A path for each task, each of a single output."""

    def __init__(self, tasks: list[NewtonTask], tolerance: float) -> None:
        self._tasks, self._paths = tasks, _no_paths()
        self._width = max(len(task.start) for task in tasks)
        self._tolerance = tolerance
        self._quadratics: dict[int, Quadratic | SparseQuadratic] = {}
        self._solutions: list[Solutions] = []
        self.done = 0.0  # the shares of the tasks that are, added up
        for task in tasks:
            count = len(task.l1s)
            found = Solutions(np.empty((count, len(task.start))), np.zeros(count, bool))
            self._solutions.append(found)
            l1s, l2s, start = map(np.ascontiguousarray, (task.l1s, task.l2s, task.start))
            factors = task.penalty.factors
            _add_path(self._paths, factors, l1s, l2s, start, tolerance, _MAX_STEPS, *found)
        for fit, task in enumerate(tasks):
            if task.hessian is not None:
                self.take_hessian(fit, task.hessian)

    def question(self) -> Question | None:
        """What the paths need of the rows, or None once all are solved."""
        while True:
            wants, fits, thetas, self.done = _advance(self._paths, self._width)
            if wants != MINIMUM:
                return None if wants == NOTHING else Question(wants == HESSIAN, fits, thetas)
            for fit in fits.tolist():
                self._minimise(fit)

    def take_evaluations(self, fits: Ints, losses: Floats, gradients: Floats) -> None:
        """`gradients` is in the shape of the question's thetas."""
        _take_evaluations(self._paths, fits, losses, gradients)

    def take_hessian(self, fit: int, hessian: Gram) -> None:
        """Renews a fit's model."""
        task = self._tasks[fit]
        _take_hessian(self._paths, fit, hessian.weight, hessian.mean)
        if isinstance(hessian.matrix, SparseGram):
            self._quadratics[fit] = SparseQuadratic(hessian.matrix, task.penalty)
            return
        quadratic = Quadratic(hessian.matrix, task.penalty, is_root=hessian.is_root)
        self._quadratics[fit] = quadratic
        if not (quadratic.has_dual and task.l2s.any()):
            _take_active_set(self._paths, fit, quadratic.active_set)

    def solutions(self) -> list[Solutions]:
        """Each task's, once there is no question left."""
        return self._solutions

    def _minimise(self, fit: int) -> None:
        quadratic = self._quadratics[fit]
        beta, gradient, l1s, l2s, warm_start = _model_of(self._paths, fit)
        xty = quadratic.times(beta) - gradient
        tolerance = _MODEL_TOLERANCE
        if isinstance(quadratic, SparseQuadratic):
            tolerance = max(_SPARSE_SLACK * self._tolerance, _LEAST_SPARSE_TOLERANCE)
        minimum = quadratic.path(xty, l1s, l2s, warm_start, tolerance)
        gradient_change = quadratic.times(minimum.betas[0] - beta)
        _take_minimum(self._paths, fit, minimum.betas[0], gradient_change, minimum.converged[0])


@compiled()
def _model(path: Path) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """β₀ and g; λ1 and λ2, doubled, as paths of one; and coefficients near the minimum."""
    l1s, l2s = np.full(1, 2 * path.l1s[path.done]), np.full(1, 2 * path.l2s[path.done])
    return path.around.theta[1:], steps.centred_gradient(path), l1s, l2s, path.warm_start[1:]


@compiled()
def _minimise_by_active_set(path: Path) -> None:
    beta, gradient, l1s, l2s, warm_start = _model(path)
    state, among, minimum = path.active_set, np.arange(len(beta)), warm_start.copy()
    xty = times(state, beta, among)
    add_multiple(xty, -1.0, gradient)
    betas, converged = np.empty((1, len(beta))), np.zeros(1, np.bool_)
    walk_path(state, xty, among, l1s, l2s, _MODEL_TOLERANCE, len(beta), minimum, betas, converged)
    move = betas[0]
    add_multiple(move, -1.0, beta)
    steps.take_minimum(path, minimum, times(state, move, among), converged[0])


@compiled_as_annotated
def _advance(paths: list[Path], width: int) -> tuple[int, Ints, Matrix, float]:
    """Finds the minima that it can. Returns what is wanted next, by whom, where, and `done`."""
    wants, done = NOTHING, 0.0
    for path in paths:
        while path.wants == MINIMUM and path.finds_minimum:
            _minimise_by_active_set(path)
        wants = min(wants, path.wants)
        done += path.done / len(path.l1s)
    fits, thetas, count = np.empty(len(paths), np.int64), np.zeros((len(paths), width)), 0
    for fit, path in enumerate(paths):
        if path.wants == wants:
            fits[count] = fit
            assign(thetas[count], path.best.theta if wants == HESSIAN else path.trial)
            count += 1
    return wants, fits[:count], thetas[:count], done


# Python cannot reach into a path, so it goes through these.


@compiled_as_annotated
def _no_paths() -> list[Path]:
    paths: list[Path] = List.empty_list(_PATH)
    return paths


@compiled_as_annotated
def _add_path(
    paths: list[Path],
    factors: Floats,
    l1s: Floats,
    l2s: Floats,
    start: Floats,
    tolerance: float,
    max_steps: int,
    thetas: Matrix,
    converged: Bools,
) -> None:
    paths.append(steps.new_path(factors, l1s, l2s, start, tolerance, max_steps, thetas, converged))


@compiled_as_annotated
def _take_evaluations(paths: list[Path], fits: Ints, losses: Floats, gradients: Matrix) -> None:
    for at, fit in enumerate(fits):
        steps.take_evaluation(paths[fit], losses[at], gradients[at, : len(paths[fit].trial)])


@compiled_as_annotated
def _take_hessian(paths: list[Path], fit: int, weight: float, mean: Floats) -> None:
    paths[fit].finds_minimum = False
    steps.take_hessian(paths[fit], weight, mean)


@compiled_as_annotated
def _take_active_set(paths: list[Path], fit: int, active_set: ActiveSet) -> None:
    paths[fit].active_set, paths[fit].finds_minimum = active_set, True


@compiled_as_annotated
def _model_of(paths: list[Path], fit: int) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    return _model(paths[fit])


@compiled_as_annotated
def _take_minimum(paths: list[Path], fit: int, beta: Floats, change: Floats, exact: bool) -> None:
    steps.take_minimum(paths[fit], beta, change, exact)
