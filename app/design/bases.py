"""Bases: the several numbers that a piece such as `poly(x, 3)` makes of one variable.

    x        (rows,)          NaN is a gap
    values   (size, rows)     NaN for a gap

What a basis learns, it learns from training rows' x alone, and never from the target. So all folds
can share it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from app.arrays import Floats
from app.design.expression import Constant, Expression, Function, Product, picked, total

DAYS_A_YEAR = 365.2425

# From (bases, rows), the x of each basis, to the values of them all, one below the other.
Evaluator = Callable[[Floats], Floats]


class Basis(ABC):
    # Whether its numbers are sized so that a plain penalty suits them. The others are standardised.
    sizes_itself: ClassVar[bool] = False

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def values(self, x: Floats) -> Floats: ...

    @abstractmethod
    def expression(self, x: Expression, weights: Floats, level: Expression | None) -> Expression:
        """The functions' weighted sum, for an export.

        `weights` is (levels, size), and not all 0. `level` picks its row, if it has several.
        """

    @classmethod
    def evaluator(cls, bases: Sequence[Self]) -> Evaluator:
        """Evaluates several of this kind. A kind may do that in fewer steps than one by one."""
        return lambda xs: np.vstack([basis.values(x) for basis, x in zip(bases, xs, strict=True)])


@dataclass(frozen=True, eq=False)
class Polynomials(Basis):
    """Orthonormal on the training rows, as R's `poly` makes them, by Stieltjes' recurrence:

    norms[j] · p[j + 1] = (x − centres[j]) · p[j] − norms[j − 1] · p[j − 1],   p[0] = constant
    """

    constant: float
    centres: Floats
    norms: Floats

    @classmethod
    def learn(cls, x: Floats, degree: int) -> Self:
        """`x` has more than `degree` distinct values."""
        constant = float(1 / np.sqrt(len(x)))
        centres, norms = np.empty(degree), np.empty(degree)
        before, current = np.zeros(len(x)), np.full(len(x), constant)
        for at in range(degree):
            centres[at] = x @ np.square(current)
            following = (x - centres[at]) * current - before
            norms[at] = np.linalg.norm(following)
            before, current = norms[at] * current, following / norms[at]
        return cls(constant, centres, norms)

    @property
    def size(self) -> int:
        return len(self.centres)

    def values(self, x: Floats) -> Floats:
        values = np.empty((self.size, len(x)))
        before, current = np.zeros(len(x)), np.full(len(x), self.constant)
        for at, (centre, norm) in enumerate(zip(self.centres, self.norms, strict=True)):
            values[at] = ((x - centre) * current - before) / norm
            before, current = norm * current, values[at]
        return values

    def expression(self, x: Expression, weights: Floats, level: Expression | None) -> Expression:
        return _weighted_sum(lambda at: self._as_product(x, at + 1), weights, level)

    def _as_product(self, x: Expression, degree: int) -> Expression:
        """By its roots, which is as stable as the recurrence and takes one step.

        They are the eigenvalues of the recurrence's matrix (Golub and Welsch, 1969).
        """
        centre, unit = self.centres[0], self.norms[0]
        diagonal, norms = (self.centres[:degree] - centre) / unit, self.norms[:degree] / unit
        roots = np.linalg.eigvalsh(np.diag(diagonal) + np.diag(norms[:-1], -1))
        standardised = (x - centre) * (1 / unit)
        leading = Constant(float(self.constant / norms.prod()))
        return Product((leading, *(standardised - root for root in roots.tolist())))


@dataclass(frozen=True, eq=False)
class Harmonics(Basis):
    """A yearly cycle of a date: for j = 1, 2, …, sin and cos of 2π · j · days / a year, over j.

    Dividing by j makes a plain penalty one on the curve's slope.
    """

    sizes_itself: ClassVar[bool] = True
    count: int

    @property
    def size(self) -> int:
        return 2 * self.count

    def values(self, x: Floats) -> Floats:
        orders = np.arange(1, self.count + 1)[:, None]
        angles = orders * (2 * np.pi / DAYS_A_YEAR * x)
        pairs: Floats = np.stack([np.sin(angles), np.cos(angles)], axis=1) / orders[:, None]
        return pairs.reshape(self.size, len(x))

    def expression(self, x: Expression, weights: Floats, level: Expression | None) -> Expression:
        def function(at: int) -> Expression:
            pair, is_cosine = divmod(at, 2)
            angle = x * (2 * np.pi / DAYS_A_YEAR) * (pair + 1)
            return Function("sin", angle + np.pi / 2 if is_cosine else angle) * (1 / (pair + 1))

        return _weighted_sum(function, weights, level)


def _weighted_sum(
    function: Callable[[int], Expression], weights: Floats, level: Expression | None
) -> Expression:
    used = np.flatnonzero(weights.any(axis=0)).tolist()
    return total(function(at) * picked(level, weights[:, at]) for at in used)
