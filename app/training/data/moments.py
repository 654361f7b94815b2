"""Weighted means and centred cross-products, which add up and subtract without a new pass."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.training.data import loops
from app.training.data.rows import Rows

_CANCELLED = 1e-3


@dataclass(frozen=True)
class Moments:
    """Of the slots and, last, y. For a wide table `cross` is only its diagonal."""

    weight: float
    mean: Floats
    cross: Floats

    @property
    def squares(self) -> Floats:
        return self.cross.diagonal() if self.cross.ndim == 2 else self.cross

    def __add__(self, other: "Moments") -> "Moments":
        """The update of Chan, Golub and LeVeque (1979)."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        cross = self._between(gap, self.weight / weight * other.weight)
        cross += self.cross
        cross += other.cross
        return Moments(weight, self.mean + gap * (other.weight / weight), cross)

    def without(self, part: "Moments") -> "Moments | None":
        """The other rows' moments, or None if the subtraction would cancel their digits."""
        weight, gap = self.weight - part.weight, self.mean - part.mean
        if weight < _CANCELLED * self.weight:
            return None
        cross = self._between(gap, -self.weight / weight * part.weight)
        cross += self.cross
        cross -= part.cross
        rest = Moments(weight, self.mean + gap * (part.weight / weight), cross)
        return None if (rest.squares < _CANCELLED * self.squares).any() else rest

    def _between(self, gap: Floats, weight: float) -> Floats:
        return (gap * weight)[:, None] * gap if self.cross.ndim == 2 else gap * gap * weight


def measure(rows: Rows, slots: int, crossed: bool = True) -> Moments:
    width, weight = rows.dense.shape[1], float(rows.weights.sum())
    mean = rows.sum_slots(rows.weights[None], slots)[0]
    mean[-1] = rows.weights @ rows.y
    mean /= weight
    shares = mean[width:-1]
    values = loops.centred(rows.dense, rows.y, rows.weights, np.append(mean[:width], mean[-1]))
    if not crossed:
        squares = np.einsum("ij,ij->j", values, values)
        return Moments(weight, mean, np.insert(squares, width, weight * shares * (1 - shares)))
    if width == slots:
        return Moments(weight, mean, values.T @ values)
    by_value, by_level = np.zeros((len(shares), width + 1)), np.outer(shares, -weight * shares)
    loops.level_products(rows.levels, rows.weights, values, by_value, by_level)
    cross, others = np.empty((slots + 1, slots + 1)), np.append(np.arange(width), slots)
    cross[np.ix_(others, others)], cross[width:-1, width:-1] = values.T @ values, by_level
    cross[width:-1, others], cross[others, width:-1] = by_value, by_value.T
    return Moments(weight, mean, cross)
