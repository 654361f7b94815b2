"""Runs Newton's method on several tasks side by side, so that one pass answers them all."""

from collections.abc import Callable, Sequence

from app.solvers.losses import SmoothLoss
from app.solvers.newton.derivatives import Evaluation, evaluate, hessians
from app.solvers.newton.operator import Gram, Operator
from app.solvers.newton.steps import NewtonPath, NewtonTask
from app.solvers.solutions import Solutions


def newton_paths(
    loss: SmoothLoss,
    operator: Operator,
    tasks: list[NewtonTask],
    tolerance: float,
    advance: Callable[[float], None] = lambda _: None,
) -> list[Solutions]:
    """Solves a task for each of the operator's fits. Calls `advance` with shares of a task."""
    paths = [NewtonPath(task, tolerance).questions() for task in tasks]
    waiting = {fit: next(path) for fit, path in enumerate(paths)}
    finished: dict[int, Solutions] = {}
    while waiting:
        # Hessians are answered first, so that all then wait for their gradients together.
        need_hessians = [fit for fit, question in waiting.items() if question.wants_hessian]
        fits = need_hessians or list(waiting)
        thetas = [waiting[fit].theta for fit in fits]
        answers: Sequence[Gram | Evaluation]
        if need_hessians:
            answers = hessians(loss, operator.select(fits), thetas)
        else:
            answers = evaluate(loss, operator.select(fits), thetas)

        for fit, answer in zip(fits, answers, strict=True):
            penalties, done_before = len(tasks[fit].l1s), waiting[fit].penalties_done
            try:
                waiting[fit] = paths[fit].send(answer)
                done = waiting[fit].penalties_done
            except StopIteration as end:
                finished[fit], done = end.value, penalties
                del waiting[fit]
            if done > done_before:
                advance((done - done_before) / penalties)
    return [finished[fit] for fit in range(len(tasks))]
