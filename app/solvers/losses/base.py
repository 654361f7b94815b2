"""What the solvers ask of a loss.

A loss is a frozen dataclass whose fields are its parameters, so equal losses compare equal.
Its methods work row by row and know no weights:

    y        (rows,)                    the target
    linear   (rows,) or (fits, rows)    the linear predictor: intercept + terms · coefficients
    result   the shape of `linear`      a new array, which the caller may overwrite

A loss of several *outputs*, such as classes, has a linear predictor for each. Their axis comes
just before the last, here and in every theta: `linear` is (outputs, rows) or (fits, outputs, rows).
Its `value` is still one number for each row.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats

_ROUNDING = 1e-14  # of a weighted mean


@dataclass(frozen=True)
class Domain:
    """The interval in which a target must lie."""

    low: float = -np.inf
    high: float = np.inf
    includes_low: bool = False
    includes_high: bool = False

    def contains(self, y: Floats) -> Bools:
        """Which of the values lie in the interval."""
        above_low = y >= self.low if self.includes_low else y > self.low
        below_high = y <= self.high if self.includes_high else y < self.high
        return above_low & below_high

    def __str__(self) -> str:
        """For messages, such as "0 or more"."""
        ends = []
        if self.low > -np.inf:
            ends.append(f"{self.low:g} or more" if self.includes_low else f"above {self.low:g}")
        if self.high < np.inf:
            ends.append(f"{self.high:g} or less" if self.includes_high else f"below {self.high:g}")
        return " and ".join(ends) or "a number"

    def is_at_an_end(self, mean: float) -> bool:
        """Whether targets with this mean all lie at one end of the interval, but for rounding."""
        width = self.high - self.low
        margin = _ROUNDING * width if np.isfinite(width) else 0.0
        return mean <= self.low + margin or mean >= self.high - margin


class Loss(ABC):
    """A convex function of each row's linear predictor."""

    @property
    def domain(self) -> Domain:
        """The targets for which the loss is defined."""
        return Domain()

    @property
    def shape(self) -> tuple[int, ...]:
        """(outputs,) if there are several, and else ()."""
        return ()

    @abstractmethod
    def value(self, y: Floats, linear: Floats) -> Floats:
        """Each row's loss, measured from that of a perfect prediction, as a deviance is.

        The solvers' tolerances are shares of the total, so no constant may be added to it.
        """

    @abstractmethod
    def intercept_only(self, y: Floats, weights: Floats) -> float | Floats:
        """The one linear predictor for all rows that has the least weighted loss."""


class SmoothLoss(Loss):
    """The loss of a generalised linear model: twice differentiable, and least at the mean."""

    @property
    def fixes_dispersion(self) -> bool:
        """Whether the loss is minus a log-likelihood, in which y's mean settles its variance."""
        return False

    @abstractmethod
    def link(self, mean: float) -> float:
        """The linear predictor that predicts this mean; infinite at an end of the domain."""

    @abstractmethod
    def gradient(self, y: Floats, linear: Floats) -> Floats:
        """The derivative of each row's loss by its linear predictor."""

    @abstractmethod
    def hessian(self, y: Floats, linear: Floats) -> Floats:
        """The second derivative of each row's loss by its linear predictor; always positive."""

    def value_and_gradient(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        """Both at once. A loss overrides this if the two share costly work."""
        return self.value(y, linear), self.gradient(y, linear)

    def intercept_only(self, y: Floats, weights: Floats) -> float | Floats:
        return self.link(float(np.average(y, weights=weights)))

    def typical_hessian(self, mean: float) -> float:
        """The size of `hessian` for a target with this mean. It scales grids and tolerances.

        This is its value at the intercept-only fit. A loss whose Hessian is bounded gives the
        bound instead.
        """
        return float(self.hessian(np.array([mean]), np.array([self.link(mean)]))[0])

    def falling_side(self, y: Floats) -> Floats:
        """For each row, the way in which its loss falls for ever: 1, −1, or 0 if there is none.

        A target at an end of the domain, such as a count of 0, is met only by an infinite linear
        predictor. Any other row's loss rises in the end on both sides.
        """
        sides = np.zeros(len(y))
        sides[y == self.domain.high] = 1.0
        sides[y == self.domain.low] = -1.0
        return sides

    def gains(self, y: Floats, moves: Floats) -> Floats:
        """How far one fit's `moves` take each row to its falling side. With none, a move loses."""
        sides = self.falling_side(y)
        return np.where(sides == 0, -np.abs(moves), sides * moves)


def run_loop(
    loop: Callable[..., None], y: Floats, linear: Floats, *arguments: float, outputs: bool = False
) -> tuple[Floats, Floats]:
    """The values and the gradients that `loop(y, linear, values, gradients, *arguments)` writes.

    The loop gets contiguous arrays: y, and the others with an axis of fits first. `outputs` says
    whether `linear` has an axis of those, which the values then lack.
    """
    is_one_fit = linear.ndim == (2 if outputs else 1)
    by_fit = np.ascontiguousarray(linear[None] if is_one_fit else linear, float)
    values, gradients = np.empty((len(by_fit), len(y))), np.empty(by_fit.shape)
    loop(np.ascontiguousarray(y, float), by_fit, values, gradients, *arguments)
    return (values[0], gradients[0]) if is_one_fit else (values, gradients)
