"""What restrains the coefficients, and how far a point is from satisfying it."""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints


class Penalty(NamedTuple):
    """λ1 Σ factor·|β| + λ2 Σ factor·β², with low ≤ β ≤ high."""

    factors: Floats
    low: Floats
    high: Floats

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.low).any() or np.isfinite(self.high).any())

    def rest(self) -> Floats:
        """The allowed point that is nearest to zero."""
        return np.minimum(np.maximum(self.low, 0.0), self.high)

    def select(self, terms: Ints) -> "Penalty":
        return Penalty(self.factors[terms], self.low[terms], self.high[terms])

    def value(self, beta: Floats, l1: float, l2: float) -> float:
        return float((l1 * np.abs(beta) + l2 * beta * beta) @ self.factors)

    def violation(self, beta: Floats, descent: Floats, l1: float, l2: float) -> Floats:
        """How fast each coefficient could lower the objective: all zero at the optimum.

        `descent` is minus the gradient of the loss.
        """
        smooth, kink = descent - 2 * l2 * self.factors * beta, l1 * self.factors
        up = np.where(beta < self.high, smooth - np.where(beta >= 0, kink, -kink), 0.0)
        down = np.where(beta > self.low, -smooth - np.where(beta <= 0, kink, -kink), 0.0)
        return np.maximum(np.maximum(up, down), 0.0)

    def threshold(self, descent: Floats) -> float:
        """The smallest λ1 that holds every penalised coefficient at zero against `descent`."""
        held = self.factors > 0
        return float(np.max(np.abs(descent[held]) / self.factors[held], initial=0.0))
