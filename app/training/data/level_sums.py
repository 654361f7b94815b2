"""The slots' weighted products where most slots are levels: sums that hold no levels² array."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.arrays import Bools, Floats, Ints
from app.training.data import level_loops
from app.training.data.rows import Rows


@dataclass(frozen=True)
class Categories:
    """Their levels are counted through all of them, as in `Rows.levels`."""

    sizes: Ints

    @classmethod
    def of(cls, slots: list[slice]) -> Categories:
        """From each category's slots."""
        return cls(np.array([run.stop - run.start for run in slots]))

    @property
    def levels(self) -> int:
        return int(self.sizes.sum())

    @property
    def largest(self) -> int:
        return int(self.sizes.argmax())

    def beyond(self, levels: int) -> list[int]:
        """All but the smallest, which have at most so many `levels` in all. The largest first."""
        descending = np.argsort(-self.sizes, kind="stable")
        with_smaller = np.cumsum(self.sizes[descending][::-1])[::-1]
        return [int(each) for each in descending[: max(np.sum(with_smaller > levels), 1)]]

    def has(self, categories: list[int]) -> Bools:
        """(levels,): whether each is of one of these categories."""
        return np.repeat(np.isin(np.arange(len(self.sizes)), categories), self.sizes)


@dataclass(frozen=True)
class LevelSums:
    """A row's *values* are its dense slots, then 1, then y."""

    among_values: Floats  # (values, values)
    by_level: Floats  # (levels, values)
    # (levels, levels): the weight of the rows that have both. The largest category's levels have
    # rows here, but no columns.
    pairs: sparse.csr_array

    def __add__(self, other: LevelSums) -> LevelSums:
        return LevelSums(
            self.among_values + other.among_values,
            self.by_level + other.by_level,
            self.pairs + other.pairs,
        )


def level_sums(categories: Categories, rows: Rows) -> LevelSums:
    """Those of one block, which should have at least as many rows as there are levels."""
    width = rows.dense.shape[1]
    among_values, by_level = np.zeros((width + 2,) * 2), np.zeros((categories.levels, width + 2))
    level_loops.value_products(
        rows.dense, rows.y, rows.weights, rows.levels, among_values, by_level
    )
    shape = categories.levels, categories.levels
    others = np.delete(rows.levels, categories.largest, axis=1)
    if not others.size:
        return LevelSums(among_values, by_level, sparse.csr_array(shape))
    indicators = _by_level(rows.levels, np.ones(rows.size), categories.levels)
    pairs = indicators.T.tocsr() @ _by_level(others, rows.weights, categories.levels)
    return LevelSums(among_values, by_level, pairs)


def _by_level(levels: Ints, values: Floats, count: int) -> sparse.csr_array:
    """(rows, levels), with each row's value at each of its levels."""
    starts = np.arange(0, levels.size + 1, levels.shape[1], dtype=np.int32)
    cells = np.repeat(values, levels.shape[1]), levels.ravel(), starts
    return sparse.csr_array(cells, (len(levels), count))
