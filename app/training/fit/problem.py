"""One training fold as the solvers see it: scaled terms, a target and a penalty."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.contract.options import TrainOptions
from app.errors import InvalidError
from app.solvers.penalty import Penalty
from app.solvers.quadratic.least_squares import triangular_factor
from app.tables.names import match_column
from app.training import limits
from app.training.data.dataset import Dataset
from app.training.data.moments import Moments
from app.training.data.rows import Layout, Rows
from app.training.data.splits import Fold
from app.training.data.terms import Coding, Terms, learn_terms

_EPSILON = float(np.finfo(np.float64).eps)


class Setting(NamedTuple):
    """The options that shape every fold's problem."""

    scale: str
    intercept: bool
    penalty: Penalty  # of each slot, in the units sent

    @classmethod
    def of(cls, layout: Layout, options: TrainOptions) -> "Setting":
        factors, low, high = (np.full(layout.slots, fill) for fill in (1.0, -np.inf, np.inf))
        for name, factor in (options.penalty_factors or {}).items():
            factors[_slots_of(layout, name, "penalty_factors")] = factor
        for name, (lowest, highest) in (options.bounds or {}).items():
            slots = _slots_of(layout, name, "bounds")
            low[slots] = -np.inf if lowest is None else lowest
            high[slots] = np.inf if highest is None else highest
        penalty = Penalty(factors, low, high)
        return cls(options.scale, options.fit_intercept, penalty)

    def coding(self, layout: Layout, penalised: bool) -> Coding:
        """Levels that no penalty holds apart need a reference."""
        factors = self.penalty.factors
        free = (not (penalised and factors[slots.start]) for slots in layout.category_slots)
        return Coding(self.scale, self.intercept, tuple(free))


def _slots_of(layout: Layout, name: str, option: str) -> slice:
    try:
        return layout.slots_of(match_column(name, layout.features.by_name, option))
    except InvalidError as error:
        detail = error.detail.replace(
            "The table has no column", f"In {option}, there is no feature"
        )
        raise InvalidError(error.code, detail, option, name) from None


@dataclass(frozen=True)
class Triangle:
    """R of a QR factorisation. Stacking two and factorising again gives that of all their rows."""

    upper: Floats

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle(triangular_factor(np.vstack([self.upper, other.upper])))


@dataclass(frozen=True)
class Problem:
    """A solution is θ: an intercept, then a coefficient for each term."""

    data: Dataset
    fold: Fold
    setting: Setting
    moments: Moments
    terms: Terms

    @classmethod
    def of(
        cls, data: Dataset, fold: Fold, setting: Setting, moments: Moments, coding: Coding
    ) -> "Problem":
        return cls(data, fold, setting, moments, learn_terms(data.layout, moments, coding))

    @property
    def weight(self) -> float:
        return self.moments.weight

    @property
    def size(self) -> int:
        return len(self.terms.slots)

    @cached_property
    def penalty(self) -> Penalty:
        factors, low, high = self.setting.penalty.select(self.terms.slots)
        return Penalty(factors, low * self.terms.scale, high * self.terms.scale)

    @property
    def origin(self) -> float:
        """What least squares measures y from: its mean, or without an intercept its true zero."""
        shift = self.data.layout.target.shift
        return float(self.moments.mean[-1]) if self.setting.intercept else -shift

    def cross_products(self, moments: Moments) -> Floats:
        """Of the terms: about their mean under these weights, or about 0 without an intercept."""
        gram = self.terms.gather(self.terms.gather(moments.cross[:-1]).T)
        if not self.setting.intercept:
            mean = self.mean_terms(moments)
            gram += np.outer(moments.weight * mean, mean)
        return gram

    def mean_terms(self, moments: Moments) -> Floats:
        return self.terms.gather(moments.mean) - self.terms.centre / self.terms.scale

    @cached_property
    def gram(self) -> Floats:
        return self.cross_products(self.moments)

    @cached_property
    def linear(self) -> Floats:
        if self.data.wide:
            columns, target = self.weighted
            return columns @ target
        lift = self.weight * (self.moments.mean[-1] - self.origin)
        linear: Floats = self.terms.gather(self.moments.cross[-1]) + lift * self.terms.offsets
        return linear

    @property
    def rounding(self) -> Floats:
        terms = self.terms
        magnitudes = np.abs(terms.origins[terms.slots]) / terms.scale
        rounding: Floats = 2 * _EPSILON * np.sqrt(self.weight) * magnitudes
        return rounding

    def lengths(self, directions: Floats) -> Floats:
        planes = self.terms.planes(np.insert(directions.T, 0, 0.0, axis=1))
        return np.sqrt(self.data.sum(partial(_squared_lengths, planes), self.fold.training))

    def root(self) -> tuple[Floats, Floats]:
        return self._triangle[:, :-1], self._triangle[:, -1]

    @cached_property
    def _triangle(self) -> Floats:
        factorise = partial(_triangle, self.terms, self.origin, self.setting.intercept)
        upper = self.data.sum(factorise, self.fold.training, crossed=True).upper
        return upper[1:, 1:] if self.setting.intercept else upper

    def training_rows(self) -> list[Rows]:
        """All of them, in large blocks; for solvers that hold their own copy."""
        limits.check_dense(self.data.split.train_rows, self.size)
        return self.data.sum(_listed, self.fold.training, crossed=True)

    @cached_property
    def weighted(self) -> tuple[Floats, Floats]:
        """For a wide table: √weight times the terms × rows, and times y."""
        blocks = self.training_rows()
        y, weights = (
            np.concatenate(part) for part in zip(*((b.y, b.weights) for b in blocks), strict=True)
        )
        columns = term_columns(self.terms, blocks, np.ones(self.size), weighted=True)
        return columns, (y - self.origin) * np.sqrt(weights)


def term_columns(
    terms: Terms, blocks: list[Rows], per_term: Floats, weighted: bool = False, ones: bool = False
) -> Floats:
    """Terms × rows, if `weighted` times √weight, after a first row of `ones` if asked."""
    columns = np.empty((ones + len(terms.slots), sum(block.size for block in blocks)))
    start = 0
    for block in blocks:
        per_row = np.sqrt(block.weights) if weighted else np.ones(block.size)
        part = columns[:, start : start + block.size]
        part[: int(ones)] = per_row
        terms.values(block, per_term, per_row, part[int(ones) :])
        start += block.size
    return columns


def _listed(rows: Rows) -> list[Rows]:
    return [rows]


def _squared_lengths(planes: Floats, rows: Rows) -> Floats:
    return np.square(rows.predict(planes)) @ rows.weights


def _triangle(terms: Terms, origin: float, intercept: bool, rows: Rows) -> Triangle:
    """The column of ones takes up what rounding left of the means."""
    size = len(terms.slots)
    triangle, step = Triangle(np.empty((0, intercept + size + 1))), max(4 * size, 2048)
    for start in range(0, rows.size, step):
        block = rows.take(slice(start, start + step))
        columns = term_columns(terms, [block], np.ones(size), weighted=True, ones=intercept)
        triangle += Triangle(np.vstack([columns, (block.y - origin) * np.sqrt(block.weights)]).T)
    return triangle
