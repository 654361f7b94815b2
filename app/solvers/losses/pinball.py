"""The loss of quantile regression (Koenker and Bassett, 1978)."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.solvers.losses.base import Loss


@dataclass(frozen=True)
class Pinball(Loss):
    """Twice the pinball loss, so that at the median it is the absolute residual."""

    quantile: float = 0.5

    @property
    def cost_above(self) -> float:
        """The loss for each unit by which y lies above the prediction."""
        return 2 * self.quantile

    @property
    def cost_below(self) -> float:
        """The loss for each unit by which y lies below the prediction."""
        return 2 * (1 - self.quantile)

    def value(self, y: Floats, linear: Floats) -> Floats:
        residuals = y - linear
        return np.maximum(self.cost_above * residuals, -self.cost_below * residuals)

    def intercept_only(self, y: Floats, weights: Floats) -> float:
        return float(np.quantile(y, self.quantile, weights=weights, method="inverted_cdf"))
