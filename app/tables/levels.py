"""A category's known levels, and the matching of new cells to them."""

import numpy as np

from app.arrays import Ints
from app.tables.table import Category, Field

UNKNOWN = -1

Levels = tuple[str | None, ...]  # in order; None, last, is the level of a gap


class KnownLevels:
    """Finds a column's cells among the levels that training found."""

    def __init__(self, field: Field, levels: Levels) -> None:
        self._field = field
        self._positions = {level: position for position, level in enumerate(levels)}

    def positions(self, column: Category) -> Ints:
        """Each row's position among the known levels, or UNKNOWN."""
        lookup = [self._positions.get(level, UNKNOWN) for level in (*column.levels, None)]
        return np.array(lookup, dtype=np.int32)[column.codes]
