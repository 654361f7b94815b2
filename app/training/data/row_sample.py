"""A random sample of the rows as they were read, the same however the table is cut into chunks."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.tables.table import Category, Schema, Table
from app.training.data import loops

_PROFILE_STREAM = 7  # of random numbers, which no other sample shares
_CELLS = 40_000
_FEWEST_ROWS = 500  # enough to see a shift of half a standard deviation among 10,000 columns
_MOST_ROWS = 5_000

Texts = np.ndarray  # of levels, with None for a gap


class RowSample(NamedTuple):
    """The rows that have the lowest random places, in the order of those."""

    places: Floats
    numbers: Floats  # (the table's numbers, rows)
    levels: Texts  # (the table's categories, rows)

    @classmethod
    def of(cls, table: Table, kept: Bools, first_row: int) -> RowSample:
        """Of a chunk's `kept` rows."""
        rows = np.flatnonzero(kept)
        places = loops.hashed_uniform(first_row + rows, _PROFILE_STREAM)
        lowest = _lowest(places, sample_size(table.schema))
        rows = rows[lowest]
        levels = np.empty((len(table.categories), len(rows)), object)
        for at, column in enumerate(table.categories):
            levels[at] = _texts(column, rows)
        if table.numbers.flags.f_contiguous:
            return cls(places[lowest], table.numbers.T.take(rows, axis=1), levels)
        return cls(places[lowest], np.ascontiguousarray(table.numbers[rows].T), levels)

    def joined(self, other: RowSample, size: int) -> RowSample:
        """The sample of both their chunks."""
        both = [np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)]
        lowest = _lowest(both[0], size)
        return RowSample(*(array.take(lowest, axis=-1) for array in both))


def sample_size(schema: Schema) -> int:
    """Fewer rows of a wide table, so that the sample costs next to nothing beside the fit."""
    return min(max(_CELLS // len(schema.fields), _FEWEST_ROWS), _MOST_ROWS)


def _lowest(places: Floats, count: int) -> Ints:
    if len(places) <= count:
        return np.argsort(places)
    among = np.flatnonzero(places <= np.partition(places, count - 1)[count - 1])
    return among[np.argsort(places[among])]


def _texts(column: Category, rows: Ints) -> Texts:
    present, places = np.unique(column.codes[rows], return_inverse=True)
    levels = [None if code < 0 else column.levels[code] for code in present.tolist()]
    return np.array(levels, object)[places]
