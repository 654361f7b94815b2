"""The loss of least squares."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.solvers.losses.base import SmoothLoss


@dataclass(frozen=True)
class Squared(SmoothLoss):
    """(y − linear)², with no factor of one half."""

    def link(self, mean: float) -> float:
        return mean

    def value(self, y: Floats, linear: Floats) -> Floats:
        return np.square(y - linear)

    def gradient(self, y: Floats, linear: Floats) -> Floats:
        return 2 * (linear - y)

    def hessian(self, y: Floats, linear: Floats) -> Floats:
        return np.full(linear.shape, 2.0)
