"""What training asks of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from app.arrays import Floats
from app.training.data.dataset import Dataset
from app.training.fit.problem import Problem

BEYOND_ANY_PENALTY = 1e250


class Task(NamedTuple):
    """A problem, and the penalties at which to solve it, strongest first."""

    problem: Problem
    l1s: Floats
    l2s: Floats


class Solution(NamedTuple):
    theta: Floats
    proved: bool = True  # False if the solver knows that it fell short


class Engine(ABC):
    curvature = 1.0  # of the loss, relative to least squares: it places a ridge grid
    grid_size = 100
    metric: str  # the loss is this, times `multiple`, times the weight of the rows
    multiple = 1.0

    def folds_at_once(self, data: Dataset) -> int:
        """How many folds share each pass over the rows."""
        return 1

    @abstractmethod
    def threshold(self, problem: Problem) -> float:
        """The smallest λ1 that leaves every penalised term at zero."""

    @abstractmethod
    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> list[Floats]:
        """For each task, a row of θ for each penalty. Calls `advance` with shares of a task."""

    @abstractmethod
    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        """One solution, as exact as the arithmetic allows."""

    def row_descents(self, y: Floats, fitted: Floats) -> Floats | None:
        """Minus each row's derivative, by which a fit is checked; None if the loss has none."""
        return None
