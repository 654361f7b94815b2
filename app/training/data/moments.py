"""Weighted means and centred cross-products, which add up and subtract without a new pass."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.training.data import level_loops, loops
from app.training.data.rows import Rows

_CANCELLED = 1e-3  # a difference this far below its parts has lost three digits


@dataclass(frozen=True)
class Moments:
    """Of the slots and, last, y."""

    weight: float
    mean: Floats  # (slots + 1,)
    # Σ weight · (value − mean)(value − mean)ᵀ; only its diagonal, unless the method is dense
    cross: Floats

    @property
    def is_diagonal(self) -> bool:
        return self.cross.ndim == 1

    @property
    def squares(self) -> Floats:
        return self.cross if self.is_diagonal else self.cross.diagonal()

    @property
    def slot_means(self) -> Floats:
        return self.mean[:-1]

    @property
    def slot_squares(self) -> Floats:
        return self.squares[:-1]

    @property
    def y_mean(self) -> float:
        return float(self.mean[-1])

    @property
    def y_squares(self) -> float:
        return float(self.squares[-1])

    def __add__(self, other: Moments) -> Moments:
        """By Chan, Golub and LeVeque (1979): add the products of the step between the means."""
        weight, step = self.weight + other.weight, other.mean - self.mean
        cross = self._products(step, self.weight / weight * other.weight)
        cross += self.cross
        cross += other.cross
        return Moments(weight, self.mean + step * (other.weight / weight), cross)

    def without(self, part: Moments) -> Moments | None:
        """The other rows' moments, or None if the subtraction would cancel their digits."""
        weight, step = self.weight - part.weight, self.mean - part.mean
        if weight < _CANCELLED * self.weight:
            return None
        cross = self._products(step, -self.weight / weight * part.weight)
        cross += self.cross
        cross -= part.cross
        rest = Moments(weight, self.mean + step * (part.weight / weight), cross)
        return None if (rest.squares < _CANCELLED * self.squares).any() else rest

    def _products(self, step: Floats, weight: float) -> Floats:
        return step * step * weight if self.is_diagonal else (step * weight)[:, None] * step


def measure(rows: Rows, slots: int, crossed: bool = True) -> Moments:
    """The moments of one block; unless `crossed`, only the diagonal.

    Levels are never spelt out as columns. With shares s, their products with each other are
    Σ weight · [both] − total · s·sᵀ, and with a centred value just the sum over their rows.
    """
    width, weight = rows.dense.shape[1], float(rows.weights.sum())
    mean = rows.sum_slots(rows.weights[None], slots)[0]
    mean[-1] = rows.weights @ rows.y
    mean /= weight
    levels, dense_and_y = slice(width, slots), np.append(np.arange(width), slots)
    shares = mean[levels]
    values = loops.centred(rows.dense, rows.y, rows.weights, mean[dense_and_y])
    if not crossed:
        squares = np.einsum("ij,ij->j", values, values)
        return Moments(weight, mean, np.insert(squares, width, weight * shares * (1 - shares)))
    if width == slots:
        return Moments(weight, mean, values.T @ values)
    with_values = np.zeros((len(shares), width + 1))
    with_levels = np.outer(shares, -weight * shares)
    level_loops.level_products(rows.levels, rows.weights, values, with_values, with_levels)
    cross = np.empty((slots + 1, slots + 1))
    cross[np.ix_(dense_and_y, dense_and_y)] = values.T @ values
    cross[levels, levels] = with_levels
    cross[levels, dense_and_y] = with_values
    cross[dense_and_y, levels] = with_values.T
    return Moments(weight, mean, cross)
