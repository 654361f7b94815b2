"""Runs Newton's method on several tasks side by side, so that one pass answers them all."""

from collections.abc import Callable

from app.solvers.losses import SmoothLoss
from app.solvers.newton.derivatives import evaluate, hessians
from app.solvers.newton.operator import Operator
from app.solvers.newton.paths import NewtonTask, Paths
from app.solvers.newton.stacked_paths import StackedPaths
from app.solvers.solutions import Solutions


def newton_paths(
    loss: SmoothLoss,
    operator: Operator,
    tasks: list[NewtonTask],
    tolerance: float,
    advance: Callable[[float], None] = lambda _: None,
) -> list[Solutions]:
    """Solves a task for each of the operator's fits. Calls `advance` with shares of a task."""
    paths = (
        StackedPaths(tasks, tolerance, operator.intercept)
        if loss.shape
        else Paths(tasks, tolerance)
    )
    unfinished, count, reported = operator, len(tasks), 0.0
    while question := paths.question():
        fits = question.fits
        if question.wants_hessian:
            grams = hessians(loss, operator.select(fits), question.thetas)
            for fit, gram in zip(fits.tolist(), grams, strict=True):
                paths.take_hessian(fit, gram)
            continue
        if len(fits) < count:
            unfinished, count = operator.select(fits), len(fits)
        paths.take_evaluations(fits, *evaluate(loss, unfinished, question.thetas))
        advance(paths.done - reported)
        reported = paths.done
    advance(len(tasks) - reported)
    return paths.solutions()
