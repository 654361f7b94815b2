"""Runs Newton's method on several tasks side by side, so that one pass answers them all."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from app.solvers.losses import SmoothLoss
from app.solvers.newton.derivatives import Evaluation, evaluate, hessians
from app.solvers.newton.operator import Gram, Operator
from app.solvers.newton.stacking import centred, stacked, stacked_penalty, unstacked
from app.solvers.newton.steps import NewtonPath, NewtonTask, Question
from app.solvers.solutions import Solutions


def newton_paths(
    loss: SmoothLoss,
    operator: Operator,
    tasks: list[NewtonTask],
    tolerance: float,
    advance: Callable[[float], None] = lambda _: None,
) -> list[Solutions]:
    """Solves a task for each of the operator's fits. Calls `advance` with shares of a task."""
    if loss.shape:
        paths = [_stacked_questions(task, tolerance, operator.intercept) for task in tasks]
    else:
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


def _stacked_questions(
    task: NewtonTask, tolerance: float, intercept: bool
) -> Generator[Question, Any, Solutions]:
    """Those of a task of several outputs, which the method itself sees as stacked into one."""
    outputs = len(task.start)
    penalty = stacked_penalty(task.penalty, outputs, intercept)
    path = NewtonPath(task._replace(penalty=penalty, start=stacked(task.start)), tolerance)
    questions, answer = path.questions(), None
    while True:
        try:
            question = questions.send(answer)
        except StopIteration as end:
            found = zip(unstacked(end.value.thetas, outputs), task.l1s, task.l2s, strict=True)
            thetas = [centred(theta, task.penalty, l1, l2) for theta, l1, l2 in found]
            return Solutions(np.array(thetas), end.value.converged)
        answer = yield question._replace(theta=unstacked(question.theta, outputs))
        if isinstance(answer, Evaluation):
            answer = answer._replace(gradient=stacked(answer.gradient))
