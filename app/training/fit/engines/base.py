"""What training asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

from app.arrays import Floats
from app.solvers.losses import Loss
from app.solvers.solutions import Solution, Solutions
from app.training.data.dataset import Dataset
from app.training.fit.problem import Problem

BEYOND_ANY_PENALTY = 1e250  # a λ1 above any gradient, since no value exceeds 1e100


class Task(NamedTuple):
    """A problem, and the penalties at which to solve it, strongest first."""

    problem: Problem
    l1s: Floats  # (penalties,)
    l2s: Floats  # (penalties,)


class Engine(ABC):
    """Solves problems under one loss. Engines of equal losses are equal."""

    loss: Loss
    grid_size = 100  # alphas in a default grid

    def relative_hessian(self, problem: Problem) -> float:
        """The size of the loss's Hessian, as a multiple of least squares'. It places a grid."""
        return 1.0

    def folds_at_once(self, data: Dataset) -> int:
        """How many folds share each pass over the rows."""
        return 1

    @abstractmethod
    def threshold(self, problem: Problem) -> float:
        """The smallest λ1 that leaves every penalised term at zero."""

    @abstractmethod
    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> Iterable[Solutions]:
        """Each task's solutions, exact enough to score. Calls `advance` with shares of a task."""

    @abstractmethod
    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        """One solution, as exact as the arithmetic allows. `start` is a theta near it."""
