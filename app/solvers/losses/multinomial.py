"""The loss of logistic regression with three classes or more."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled
from app.solvers.losses.base import SmoothLoss, run_loop
from app.solvers.losses.elementary import exp, log1p

_LEAST_PROBABILITY = 1e-100  # in the Hessian, so that a product of two cannot underflow to zero
_LEAST_SHARE = 1e-12  # of a class that no row has


@dataclass(frozen=True)
class Multinomial(SmoothLoss):
    """Minus the log-likelihood of a y that is 0, 1, 2, …, with an output for each class.

    The probabilities p are proportional to exp(linear), and with eₖ the indicator of class k

        loss     = −log p[y]
        gradient = p − e[y]
        Hessian  = diag(p) − p·pᵀ = Σ pₖ·pₗ · (eₖ − eₗ)(eₖ − eₗ)ᵀ over the pairs k < l

    The last form has only positive weights, so nothing in it cancels. Adding one number to all
    outputs changes nothing, which leaves that direction to the penalty.
    """

    classes: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.classes,)

    @property
    def fixes_dispersion(self) -> bool:
        return True

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Of classes, in the order of `pair_weights`."""
        return list(combinations(range(self.classes), 2))

    def link(self, mean: float) -> float:
        """Of a class with this share of the rows, but for a constant that all classes share."""
        return float(np.log(max(mean, _LEAST_SHARE)))

    def intercept_only(self, y: Floats, weights: Floats) -> Floats:
        shares = np.bincount(y.astype(np.intp), weights, self.classes) / weights.sum()
        return np.array(list(map(self.link, shares)))

    def value(self, y: Floats, linear: Floats) -> Floats:
        return self.value_and_gradient(y, linear)[0]

    def gradient(self, y: Floats, linear: Floats) -> Floats:
        return self.value_and_gradient(y, linear)[1]

    def value_and_gradient(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        return run_loop(_values_and_gradients, y, linear, outputs=True)

    def hessian(self, y: Floats, linear: Floats) -> Floats:
        """Only its diagonal. `pair_weights` gives all of it."""
        probabilities = _probabilities(linear)
        return np.maximum(probabilities * (1 - probabilities), _LEAST_PROBABILITY)

    def pair_weights(self, linear: Floats) -> Iterator[Floats]:
        """pₖ·pₗ for each of the `pairs`, each in the shape of a `value`."""
        probabilities = _probabilities(linear)
        for first, second in self.pairs:
            yield probabilities[..., first, :] * probabilities[..., second, :]

    def typical_hessian(self, mean: float) -> float:
        return 0.25  # the bound of p · (1 − p)

    def gains(self, y: Floats, moves: Floats) -> Floats:
        """By how much each row's own class gains on each class."""
        gains: Floats = moves[y.astype(np.intp), np.arange(len(y))] - moves
        return gains


def _probabilities(linear: Floats) -> Floats:
    odds = np.exp(linear - linear.max(axis=-2, keepdims=True))
    probabilities: Floats = np.maximum(odds / odds.sum(axis=-2, keepdims=True), _LEAST_PROBABILITY)
    return probabilities


@compiled("f8[::1], f8[:,:,::1], f8[:,::1], f8[:,:,::1]")
def _values_and_gradients(y: Floats, linear: Floats, values: Floats, gradients: Floats) -> None:
    """A row's own class is kept apart from the others, so that a sure row keeps its digits."""
    rows, classes = len(y), linear.shape[1]
    highest, own, others, scale = np.empty(rows), np.empty(rows), np.empty(rows), np.empty(rows)
    for fit in range(len(linear)):
        highest[:], own[:], others[:] = -np.inf, 0.0, 0.0
        for label in range(classes):
            output = linear[fit, label]
            for row in range(rows):
                highest[row] = max(highest[row], output[row])
                own[row] += output[row] if y[row] == label else 0.0
        for label in range(classes):
            output, odds = linear[fit, label], gradients[fit, label]
            for row in range(rows):
                odds[row] = exp(output[row] - highest[row])
                others[row] += 0.0 if y[row] == label else odds[row]
        value = values[fit]
        for row in range(rows):
            behind = highest[row] - own[row]
            beyond_highest = others[row] - 1 + exp(-behind) if behind > 0 else others[row]
            value[row] = behind + log1p(beyond_highest)
            scale[row] = 1 / (1 + beyond_highest)
        for label in range(classes):
            gradient = gradients[fit, label]
            for row in range(rows):
                gradient[row] = scale[row] * (-others[row] if y[row] == label else gradient[row])
