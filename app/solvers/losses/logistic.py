"""The loss of logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from app.arrays import Floats
from app.solvers.compiled import compiled
from app.solvers.losses.base import Domain, SmoothLoss, run_loop
from app.solvers.losses.elementary import exp, log1p

# Beyond these log-odds the Hessian is held constant, so that it cannot underflow to zero.
_LARGEST_LOG_ODDS = 200.0


@dataclass(frozen=True)
class Logistic(SmoothLoss):
    """Minus the log-likelihood of a y that is 0 or 1, where `linear` is the log-odds of 1.

    With the margin m = ±linear, positive on the row's own side, and e = exp(−|linear|):

        loss     = log(1 + exp(−m))  = log(1 + e) − min(m, 0)
        gradient = probability − y   = ∓ (e if m > 0 else 1) / (1 + e)
        hessian  = p · (1 − p)       = e / (1 + e)²

    The forms on the right neither overflow nor cancel (Mächler, 2012).
    """

    @property
    def domain(self) -> Domain:
        return Domain(0.0, 1.0, includes_low=True, includes_high=True)

    @property
    def fixes_dispersion(self) -> bool:
        return True

    def link(self, mean: float) -> float:
        return float(logit(mean))

    def value(self, y: Floats, linear: Floats) -> Floats:
        return self.value_and_gradient(y, linear)[0]

    def gradient(self, y: Floats, linear: Floats) -> Floats:
        return self.value_and_gradient(y, linear)[1]

    def value_and_gradient(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return run_loop(_values_and_gradients, y, linear)

    def hessian(self, y: Floats, linear: Floats) -> Floats:
        odds = np.exp(-np.minimum(np.abs(linear), _LARGEST_LOG_ODDS))
        hessians: Floats = odds / (1 + odds) ** 2
        return hessians

    def typical_hessian(self, mean: float) -> float:
        return 0.25  # the bound of p · (1 − p)


@compiled("f8[::1], f8[:,::1], f8[:,::1], f8[:,::1]")
def _values_and_gradients(y: Floats, linear: Floats, values: Floats, gradients: Floats) -> None:
    for fit in range(len(linear)):
        log_odds, value, gradient = linear[fit], values[fit], gradients[fit]
        # Short loops let the processor work on several rows at once. `value` first holds e.
        for row in range(len(y)):
            value[row] = exp(-abs(log_odds[row]))
        for row in range(len(y)):
            sign, e = 2 * y[row] - 1, value[row]
            margin = sign * log_odds[row]
            value[row] = log1p(e) - min(margin, 0.0)
            gradient[row] = -sign * (e if margin > 0 else 1.0) / (1 + e)
