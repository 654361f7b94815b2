"""Partitions: the levels into which a piece such as `bins(x, 25, 40)` sorts a variable."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.design.expression import Expression, Pick, Rank
from app.tables.levels import UNKNOWN

# In units of the last place. Libraries round logarithms differently, and SQLite its literals.
_SLACK = 4


class Partition(ABC):
    @abstractmethod
    def positions(self, x: Floats) -> Ints:
        """Each value's place among the levels, or UNKNOWN. A gap's place does not matter."""

    @abstractmethod
    def expression(self, x: Expression) -> Expression:
        """The same place. A value that has none is refused."""


@dataclass(frozen=True, eq=False)
class Bins(Partition):
    """A value on an edge belongs to the bin above it."""

    edges: Floats

    def positions(self, x: Floats) -> Ints:
        return self.edges.searchsorted(x, "right")

    def expression(self, x: Expression) -> Expression:
        return Rank(x, tuple(self.edges.tolist()))


@dataclass(frozen=True, eq=False)
class Distinct(Partition):
    """A level for each of some values."""

    values: Floats  # rising

    def positions(self, x: Floats) -> Ints:
        places = self.values.searchsorted(x)
        return np.where(self.values.take(places, mode="clip") == x, places, UNKNOWN)

    def expression(self, x: Expression) -> Expression:
        """Each value gets a narrow bin, and what lies between those is unknown."""
        last_place = np.maximum(np.spacing(np.abs(self.values)), np.finfo(float).tiny)
        starts, ends = self.values - _SLACK * last_place, self.values + _SLACK * last_place
        halfway = np.nextafter(self.values[:-1] + np.diff(self.values) / 2, self.values[1:])
        starts[1:], ends[:-1] = np.maximum(starts[1:], halfway), np.minimum(ends[:-1], halfway)
        edges = np.column_stack([starts, ends]).ravel()
        places: list[float | None] = [None] * (len(edges) + 1)
        places[1::2] = map(float, range(len(self.values)))
        return Pick(Rank(x, tuple(edges.tolist())), tuple(places))
