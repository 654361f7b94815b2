"""Several quantiles in one model: each level is solved alone, at the same penalties."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.solvers.losses import Quantiles
from app.solvers.solutions import Solution, Solutions
from app.training.fit.engines.base import Engine, Task
from app.training.fit.engines.pinball import PinballEngine
from app.training.fit.problem import Problem


@dataclass(frozen=True)
class LevelsEngine(Engine):
    """Stacks the solutions of an engine for each level."""

    loss: Quantiles
    grid_size = PinballEngine.grid_size

    @property
    def _engines(self) -> list[PinballEngine]:
        return list(map(PinballEngine, self.loss.levels))

    def threshold(self, problem: Problem) -> float:
        return max(engine.threshold(problem) for engine in self._engines)

    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> list[Solutions]:
        share = 1 / len(self._engines)
        by_level = [each.paths(tasks, lambda done: advance(done * share)) for each in self._engines]
        return [
            Solutions(
                np.stack([path.thetas for path in paths], axis=1),
                np.logical_and.reduce([path.converged for path in paths]),
            )
            for paths in zip(*by_level, strict=True)
        ]

    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        solutions = [
            engine.fit(problem, l1, l2, None if start is None else start[at])
            for at, engine in enumerate(self._engines)
        ]
        thetas = np.array([solution.theta for solution in solutions])
        return Solution(thetas, all(solution.converged for solution in solutions))
