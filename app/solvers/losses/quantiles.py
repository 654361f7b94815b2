"""The loss of several quantiles in one model."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.solvers.losses.base import Loss
from app.solvers.losses.pinball import Pinball


@dataclass(frozen=True)
class Quantiles(Loss):
    """The sum of the levels' losses, with an output for each. So each can be solved alone."""

    quantile: tuple[float, ...]  # ascending

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.quantile),)

    @property
    def levels(self) -> list[Pinball]:
        """The loss of each output."""
        return list(map(Pinball, self.quantile))

    def value(self, y: Floats, linear: Floats) -> Floats:
        total = np.zeros((*linear.shape[:-2], len(y)))
        for at, level in enumerate(self.levels):
            total += level.value(y, linear[..., at, :])
        return total

    def intercept_only(self, y: Floats, weights: Floats) -> Floats:
        return np.array([level.intercept_only(y, weights) for level in self.levels])
