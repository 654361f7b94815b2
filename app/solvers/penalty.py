"""What restrains the coefficients, and how far a point is from satisfying it."""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints


class Penalty(NamedTuple):
    """λ1 Σ factor·|β| + λ2 Σ factor·β², with low ≤ β ≤ high. Each array is (terms,)."""

    factors: Floats  # 0 leaves a term unpenalised
    low: Floats
    high: Floats

    @classmethod
    def unbounded(cls, factors: Floats) -> Penalty:
        """A penalty with these factors and no bounds."""
        return cls(factors, np.full(len(factors), -np.inf), np.full(len(factors), np.inf))

    @property
    def bounded(self) -> bool:
        """Whether any coefficient has a bound."""
        return bool(np.isfinite(self.low).any() or np.isfinite(self.high).any())

    def nearest_to_zero(self) -> Floats:
        """The smallest coefficients that the bounds allow."""
        return np.minimum(np.maximum(self.low, 0.0), self.high)

    def select(self, terms: Ints) -> Penalty:
        """The penalty on some of the terms."""
        return Penalty(self.factors[terms], self.low[terms], self.high[terms])

    def with_intercept(self, intercept: bool) -> Penalty:
        """The penalty on a theta. Without an `intercept`, bounds hold that at 0."""
        reach = np.inf if intercept else 0.0
        return Penalty(
            np.append(0.0, self.factors), np.append(-reach, self.low), np.append(reach, self.high)
        )

    def value(self, beta: Floats, l1: float, l2: float) -> float:
        """What the penalty adds to the objective, for one output's `beta`."""
        return float((l1 * np.abs(beta) + l2 * beta * beta) @ self.factors)

    def subgradient(self, beta: Floats, gradient: Floats, l1: float, l2: float) -> Floats:
        """The objective's smallest subgradient, given the loss's `gradient`.

        It is the objective's slope in whichever direction a coefficient may move downhill, and 0
        if there is none. So it is all zero at the optimum (the Karush-Kuhn-Tucker conditions).
        """
        smooth = gradient + 2 * l2 * self.factors * beta
        kink = l1 * self.factors
        right_slope = smooth + np.where(beta >= 0, kink, -kink)
        left_slope = smooth + np.where(beta > 0, kink, -kink)
        should_rise = (right_slope < 0) & (beta < self.high)
        should_fall = (left_slope > 0) & (beta > self.low)
        return np.where(should_rise, right_slope, np.where(should_fall, left_slope, 0.0))

    def threshold(self, gradient: Floats) -> float:
        """The smallest λ1 that holds every penalised coefficient at zero against `gradient`."""
        penalised = self.factors > 0
        return float(
            np.max(np.abs(gradient[..., penalised]) / self.factors[penalised], initial=0.0)
        )
