"""Rows in the form that every fold shares, whatever it learns about means, scales and levels.

    slots = numbers (shifted, and 0 in a gap) | a flag for each number with gaps | levels

`slot_coefficients` are (fits, slots + 1): a coefficient for each slot, and then a constant. With
several outputs they are (fits, outputs, slots + 1), and what follows from them has that axis too.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from app.arrays import Bools, Floats, Ints
from app.solvers import thin_products
from app.training.data import level_loops, loops
from app.training.data.splits import Spans

_SAMPLING_STREAM = 0


class Rows(NamedTuple):
    """In the order of their parts, so that a fold is a slice."""

    dense: Floats  # (rows, width): the slots of numbers and flags
    levels: Ints  # (rows, categories): each row's level, counted through all categories
    y: Floats
    weights: Floats
    parts: Ints
    row_numbers: Ints  # in the table
    clusters: Ints  # all 0 if there are none
    exposures: Floats | None = None  # by which y was divided, and the weights multiplied

    @property
    def size(self) -> int:
        return len(self.y)

    @property
    def sent_weights(self) -> Floats:
        """Without the exposures."""
        return self.weights if self.exposures is None else self.weights / self.exposures

    def times_exposure(self, rates: Floats) -> Floats:
        """Such as y, or the means that are predicted for it, in the target's own units."""
        return rates if self.exposures is None else rates * self.exposures

    @classmethod
    def join(cls, pieces: Sequence[Rows]) -> Rows:
        """All their rows, in the order of their parts."""
        if len(pieces) == 1:
            return pieces[0]
        joined = cls._make(
            np.concatenate(each) if each[0] is not None else None
            for each in zip(*pieces, strict=True)
        )
        in_order = (joined.parts[1:] >= joined.parts[:-1]).all()
        return joined if in_order else joined.take(np.argsort(joined.parts, kind="stable"))

    def take(self, which: slice | Ints | Bools) -> Rows:
        if not isinstance(which, slice) and which.dtype == bool:
            which = np.flatnonzero(which)
        return Rows._make([None if array is None else array[which] for array in self])

    def between(self, first: int, stop: int) -> slice:
        """Where the parts from `first` up to `stop` are."""
        start, end = self.parts.searchsorted(np.array([first, stop], np.int32)).tolist()
        return slice(start, end)

    def within(self, spans: Spans, most: int | None = None) -> Iterator[Rows]:
        """Views of the rows in `spans`, in blocks of even size with at `most` so many rows."""
        for first, stop in spans:
            run = self.between(first, stop)
            length = run.stop - run.start
            blocks = -(-length // (most or max(length, 1)))  # rounded up
            for block in range(blocks):
                start, end = (run.start + length * at // blocks for at in (block, block + 1))
                yield self.take(slice(start, end))

    def predict(self, slot_coefficients: Floats) -> Floats:
        """(fits, rows): the linear predictors."""
        width = self.dense.shape[1]
        by_fit = slot_coefficients.reshape(-1, slot_coefficients.shape[-1])
        linear = thin_products.times_transposed(by_fit[:, :width], self.dense)
        linear += by_fit[:, -1:]
        if self.levels.size:
            level_loops.add_level_effects(self.levels, by_fit[:, width:], linear)
        return linear.reshape(*slot_coefficients.shape[:-1], self.size)

    def sum_slots(self, values: Floats, slots: int) -> Floats:
        """The transpose of `predict`: from (fits, rows) to Σ value · slot, and then Σ value."""
        width, leading = self.dense.shape[1], values.shape[:-1]
        by_fit = values.reshape(math.prod(leading), self.size)
        sums = np.zeros((len(by_fit), slots + 1))
        sums[:, :width] = thin_products.times(by_fit, self.dense)
        sums[:, -1] = by_fit.sum(axis=1)
        if self.levels.size:
            level_loops.sum_by_level(self.levels, by_fit, sums[:, width:])
        return sums.reshape(*leading, slots + 1)

    def as_sparse(self, slots: int) -> sparse.csr_array:
        """(rows, slots + 1): the slots, and last a 1 for the constant."""
        width = self.dense.shape[1]
        values = np.hstack([self.dense, np.ones((self.size, self.levels.shape[1] + 1))])
        columns = np.empty(values.shape, np.int32)
        columns[:, :width], columns[:, -1] = np.arange(width), slots
        columns[:, width:-1] = width + self.levels
        starts = np.arange(self.size + 1) * values.shape[1]
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), (self.size, slots + 1))

    def random_share(self, share: float | Floats) -> Rows:
        """The same rows however the table is cut into chunks."""
        return self.take(random_places(self.row_numbers) < share)


def random_places(row_numbers: Ints) -> Floats:
    """For each row a number from 0 to 1. A sample takes the rows with the lowest."""
    return loops.hashed_uniform(row_numbers, _SAMPLING_STREAM)
