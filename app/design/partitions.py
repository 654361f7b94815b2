"""Partitions: the levels into which a piece such as `bins(x, 25, 40)` sorts a variable."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.tables.levels import UNKNOWN


class Partition(ABC):
    @abstractmethod
    def positions(self, x: Floats) -> Ints:
        """Each value's place among the levels, or UNKNOWN. A gap's place does not matter."""


@dataclass(frozen=True, eq=False)
class Bins(Partition):
    """A value on an edge belongs to the bin above it."""

    edges: Floats

    def positions(self, x: Floats) -> Ints:
        return self.edges.searchsorted(x, "right")


@dataclass(frozen=True, eq=False)
class Distinct(Partition):
    """A level for each of some values."""

    values: Floats  # rising

    def positions(self, x: Floats) -> Ints:
        places = self.values.searchsorted(x)
        return np.where(self.values.take(places, mode="clip") == x, places, UNKNOWN)
