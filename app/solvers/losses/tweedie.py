"""The loss of Poisson, gamma and Tweedie regression, under a log link."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled
from app.solvers.losses.base import Domain, SmoothLoss, run_loop
from app.solvers.losses.elementary import exp

# Beyond this linear predictor the Hessian is held constant, so that it stays finite and positive.
_LARGEST_LINEAR = 450.0
_CLOSE = 1e-3  # |log(mean / y)|, below which three terms of the loss's series beat its formula


@dataclass(frozen=True)
class Tweedie(SmoothLoss):
    """Half the deviance of a y whose variance is proportional to meanᵖ, for p from 1 to 2.

    With rising = mean²⁻ᵖ and falling = y · mean¹⁻ᵖ, where mean = exp(linear):

        loss     = rising / (2 − p) + falling / (p − 1) − y²⁻ᵖ / ((2 − p)(p − 1))
        gradient = rising − falling
        hessian  = (2 − p) · rising + (p − 1) · falling

    The loss's limits at p = 1 and p = 2 are Poisson's and the gamma distribution's. Outside that
    range it is not convex. Near a perfect prediction its parts cancel, so with r = log(mean / y),
    a = 2 − p and b = 1 − p it is then taken as

        loss     = yᵃ · (r² / 2 + (a + b) · r³ / 6 + (a² + ab + b²) · r⁴ / 24)
    """

    power: float = 1.5

    @property
    def domain(self) -> Domain:
        return Domain(low=0.0, includes_low=self.power < 2)

    @property
    def fixes_dispersion(self) -> bool:
        return self.power == 1

    def link(self, mean: float) -> float:
        return float(np.log(mean)) if mean else -np.inf

    def value(self, y: Floats, linear: Floats) -> Floats:
        return self.value_and_gradient(y, linear)[0]

    def gradient(self, y: Floats, linear: Floats) -> Floats:
        return self.value_and_gradient(y, linear)[1]

    def value_and_gradient(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return run_loop(_values_and_gradients, y, linear, float(self.power))

    def hessian(self, y: Floats, linear: Floats) -> Floats:
        power, linear = self.power, np.clip(linear, -_LARGEST_LINEAR, _LARGEST_LINEAR)
        if power == 1:
            return np.exp(linear)
        hessians: Floats = (power - 1) * y * np.exp((1 - power) * linear)
        if power < 2:
            hessians += (2 - power) * np.exp((2 - power) * linear)
        return hessians


@compiled("f8[::1], f8[:,::1], f8[:,::1], f8[:,::1], f8")
def _values_and_gradients(
    y: Floats, linear: Floats, values: Floats, gradients: Floats, power: float
) -> None:
    a, b = 2 - power, 1 - power
    cubic, quartic = (a + b) / 6, (a * a + a * b + b * b) / 24
    log_y, y_to_the_a = np.zeros(len(y)), np.zeros(len(y))
    for row in range(len(y)):
        if y[row] > 0:
            log_y[row] = np.log(y[row])
            y_to_the_a[row] = y[row] if power == 1 else exp(a * log_y[row])

    for fit in range(len(linear)):
        log_mean, value, gradient = linear[fit], values[fit], gradients[fit]
        if power == 1:
            for row in range(len(y)):
                gradient[row] = exp(log_mean[row]) - y[row]
                value[row] = gradient[row] - y[row] * (log_mean[row] - log_y[row])
        elif power == 2:
            for row in range(len(y)):
                gradient[row] = 1 - exp(log_y[row] - log_mean[row])
                value[row] = log_mean[row] - log_y[row] - gradient[row]
        else:
            over_a, over_b = 1 / a, 1 / b
            for row in range(len(y)):
                rising, falling = exp(a * log_mean[row]), y[row] * exp(b * log_mean[row])
                gradient[row] = rising - falling
                value[row] = rising * over_a - falling * over_b + y_to_the_a[row] * over_a * over_b
        for row in range(len(y)):
            r = log_mean[row] - log_y[row]
            series = y_to_the_a[row] * r * r * (0.5 + r * (cubic + r * quartic))
            value[row] = series if (abs(r) < _CLOSE) & (y[row] > 0) else value[row]
