"""One training fold as the solvers see it: scaled terms, a target and a penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.contract.options import TrainOptions
from app.solvers.penalty import Penalty
from app.solvers.sparse.gram import SparseGram
from app.training import limits
from app.training.data.dataset import Dataset
from app.training.data.level_sums import LevelSums
from app.training.data.moments import Moments
from app.training.data.references import References
from app.training.data.rows import Rows
from app.training.data.slots import SlotLayout
from app.training.data.splits import Fold
from app.training.data.terms import Coding, Terms
from app.training.fit.matrices import term_columns, triangle_of, y_and_weights
from app.training.fit.sparse_products import products_with_y, sparse_gram

_EPSILON = float(np.finfo(np.float64).eps)


class Setting(NamedTuple):
    """The options that shape every fold's problem."""

    scale: str
    intercept: bool
    penalty: Penalty  # of each slot, in the units sent
    references: References

    @classmethod
    def of(cls, layout: SlotLayout, options: TrainOptions) -> Setting:
        """The setting that the options give. Refuses the name of a column that is no feature."""
        penalty = Penalty.unbounded(np.ones(layout.slots))
        for name, factor in (options.penalty_factors or {}).items():
            penalty.factors[layout.slots_named(name, "penalty_factors")] = factor
        for name, (lowest, highest) in (options.bounds or {}).items():
            slots = layout.slots_named(name, "bounds")
            penalty.low[slots] = -np.inf if lowest is None else lowest
            penalty.high[slots] = np.inf if highest is None else highest
        return cls(
            options.scale, options.fit_intercept, penalty, References.of(layout, options.reference)
        )

    def coding(self, layout: SlotLayout, penalised: bool) -> Coding:
        """Levels that no penalty holds apart need a reference."""
        factors = self.penalty.factors
        free = (not (penalised and factors[slots.start]) for slots in layout.category_slots)
        contrasts = not penalised and bool(layout.expansion.references(penalised, {}).any())
        return Coding(self.scale, self.intercept, tuple(free), contrasts, self.references)


class WeightedRows(NamedTuple):
    """The training rows, each times √weight, so that plain least squares applies."""

    columns: Floats  # (terms, rows)
    y: Floats  # (rows,), less the problem's `y_centre`


@dataclass(frozen=True)
class Problem:
    """A fold's training rows, in its own terms. Its solution is a theta.

    It is also the `System` that least squares solves: X is the terms and y the target less
    `y_centre`, both times √weight.
    """

    data: Dataset
    fold: Fold
    setting: Setting
    moments: Moments  # of the fold's training rows
    terms: Terms
    level_sums: Callable[[], LevelSums]  # of the same rows, for the sparse method

    @property
    def weight(self) -> float:
        """The total weight of the training rows."""
        return self.moments.weight

    @property
    def size(self) -> int:
        """The number of terms."""
        return len(self.terms.slots)

    @cached_property
    def penalty(self) -> Penalty:
        """The penalty on the terms, with its bounds in their scaled units."""
        sent = self.setting.penalty.select(self.terms.slots)
        return Penalty(sent.factors, sent.low * self.terms.scale, sent.high * self.terms.scale)

    @property
    def y_mean(self) -> float:
        """The weighted mean of y, as the rows hold it."""
        return self.moments.y_mean

    @property
    def y_centre(self) -> float:
        """What least squares measures y from: its mean, or without an intercept its true zero."""
        return self.y_mean if self.setting.intercept else -self.data.layout.target.shift

    def effects(self, theta: Floats) -> Floats:
        """How far each term moves a linear predictor, (terms,): the most over any outputs."""
        effects: Floats = np.abs(np.atleast_2d(theta)[:, 1:]).max(axis=0) * self.terms.sizes
        return effects

    def cross_products(self, moments: Moments) -> Floats:
        """Those of the terms, (terms, terms), from the slots' `moments` under any weights.

        They are about the terms' mean under those weights, or without an intercept about 0.
        """
        gram = self.terms.gather(self.terms.gather(moments.cross[:-1]).T)
        if not self.setting.intercept:
            mean = self.mean_terms(moments)
            gram += np.outer(moments.weight * mean, mean)
        return gram

    def mean_terms(self, moments: Moments) -> Floats:
        """The terms' mean, (terms,), from the slots' `moments` under any weights."""
        return self.terms.gather(moments.mean) - self.terms.centre / self.terms.scale

    @cached_property
    def gram(self) -> Floats:
        """XᵀX, under the dense method."""
        return self.cross_products(self.moments)

    @cached_property
    def sparse_gram(self) -> SparseGram:
        """XᵀX, under the sparse method."""
        return sparse_gram(self.terms, self.level_sums(), self.setting.intercept)

    @cached_property
    def xty(self) -> Floats:
        """Xᵀy: the centred products, plus weight · mean of x · mean of y."""
        if self.data.wide:
            return self.weighted.columns @ self.weighted.y
        if self.data.sparse:
            return products_with_y(self.terms, self.level_sums(), self.y_centre)[1:]
        centred = self.terms.gather(self.moments.cross[-1])
        xty: Floats = centred + self.weight * (self.y_mean - self.y_centre) * self.terms.offsets
        return xty

    @property
    def rounding(self) -> Floats:
        """The length of each term's rounding error, which follows its size before centring."""
        magnitudes = np.abs(self.terms.means_as_sent[self.terms.slots]) / self.terms.scale
        rounding: Floats = 2 * _EPSILON * np.sqrt(self.weight) * magnitudes
        return rounding

    def lengths(self, directions: Floats) -> Floats:
        """|Xd| for each d in `directions` (terms, count), by a pass over the rows."""
        thetas = np.insert(directions.T, 0, 0.0, axis=1)
        summarise = partial(_squared_lengths, self.terms.slot_coefficients(thetas))
        return np.sqrt(self.data.sum(summarise, self.fold.training))

    def root(self) -> tuple[Floats, Floats]:
        """R and Qᵀy for X = QR, by a pass over the rows."""
        return self._triangle[:, :-1], self._triangle[:, -1]

    @cached_property
    def _triangle(self) -> Floats:
        # A column of ones takes up what rounding left of the means, and is then dropped.
        summarise = partial(triangle_of, self.terms, self.y_centre, self.setting.intercept)
        upper = self.data.sum(summarise, self.fold.training, crossed=True).upper
        return upper[1:, 1:] if self.setting.intercept else upper

    def training_rows(self) -> list[Rows]:
        """All of them, in large blocks; for solvers that hold their own copy."""
        limits.check_dense(self.data.split.train_rows, self.size)
        return self.data.sum(_listed, self.fold.training, crossed=True)

    @cached_property
    def weighted(self) -> WeightedRows:
        """X and y themselves, which a wide table is solved from."""
        blocks = self.training_rows()
        y, weights = y_and_weights(blocks)
        columns = term_columns(self.terms, blocks, weighted=True)
        return WeightedRows(columns, (y - self.y_centre) * np.sqrt(weights))


def _listed(rows: Rows) -> list[Rows]:
    return [rows]


def _squared_lengths(slot_coefficients: Floats, rows: Rows) -> Floats:
    return np.square(rows.predict(slot_coefficients)) @ rows.weights
