"""The paths of a loss of several outputs, which the method itself sees as stacked into one."""

import numpy as np

from app.arrays import Floats, Ints
from app.solvers.newton.paths import NewtonTask, Paths, Question
from app.solvers.newton.stacking import centred, stacked, stacked_penalty, unstacked
from app.solvers.solutions import Solutions


class StackedPaths(Paths):
    """Its thetas and gradients have an axis of outputs. A Hessian is by the stacked theta."""

    def __init__(self, tasks: list[NewtonTask], tolerance: float, intercept: bool) -> None:
        self._unstacked_tasks, self._outputs = tasks, len(tasks[0].start)
        # Where each value is in its stacked theta. Beyond a fit's terms, that is the leading 0.
        sizes = [task.start.shape[1] for task in tasks]
        self._places = np.zeros((len(tasks), self._outputs, max(sizes)), np.intp)
        for places, size in zip(self._places, sizes, strict=True):
            places[:, :size] = unstacked(np.arange(1 + self._outputs * size), self._outputs)
        super().__init__([self._stacked(task, intercept) for task in tasks], tolerance)

    def question(self) -> Question | None:
        question = super().question()
        return question and question._replace(thetas=question.thetas[self._index(question.fits)])

    def take_evaluations(self, fits: Ints, losses: Floats, gradients: Floats) -> None:
        stacked_gradients = np.empty((len(fits), self._width))
        stacked_gradients[self._index(fits)] = gradients
        stacked_gradients[:, 0] = 0.0
        super().take_evaluations(fits, losses, stacked_gradients)

    def solutions(self) -> list[Solutions]:
        solutions = []
        for task, found in zip(self._unstacked_tasks, super().solutions(), strict=True):
            thetas = unstacked(found.thetas, self._outputs)
            thetas = centred(thetas, task.penalty, task.l1s, task.l2s)
            solutions.append(Solutions(thetas, found.converged))
        return solutions

    def _stacked(self, task: NewtonTask, intercept: bool) -> NewtonTask:
        penalty = stacked_penalty(task.penalty, self._outputs, intercept)
        return task._replace(penalty=penalty, start=stacked(task.start))

    def _index(self, fits: Ints) -> tuple[Ints, Ints]:
        return np.arange(len(fits))[:, None, None], self._places[fits]
