"""A category's levels: which spellings are one level, and the matching of cells to known ones."""

import re
from collections.abc import Collection
from functools import cached_property

import numpy as np

from app.arrays import Ints
from app.tables.names import normalized
from app.tables.table import Category, Field

UNKNOWN = -1

Levels = tuple[str | None, ...]  # in order; None, last, is the level of a gap

_SPACES = re.compile(r"[^\S\n]+")
_SPACE_BESIDE_NO_DIGIT = re.compile(r" (?:(?<!\d )|(?!\d))")


def fold(level: str) -> str:
    """What is left of a level without its letter case, width, inner spaces and final dot.

    Spellings that fold alike are one level. A space between digits stays: `1 2` is not `12`.
    """
    return fold_all([level])[0]


def fold_all(levels: Collection[str]) -> list[str]:
    """Each level folded. They are the lines of one text meanwhile, as there may be a million."""
    if not levels:
        return []
    text = "\n".join(levels)
    if not text.isascii() or text.count("\n") >= len(levels):
        text = "\n".join(normalized("NFKC", level).replace("\n", " ") for level in levels)
    text = _SPACE_BESIDE_NO_DIGIT.sub("", _SPACES.sub(" ", text.casefold()))
    lines = text.split("\n")
    if "." not in text:
        return lines
    return [line.removesuffix(".") if line.strip(".") else line for line in lines]


class KnownLevels:
    """Finds a column's cells among the levels that training found."""

    def __init__(self, field: Field, levels: Levels) -> None:
        self._field = field
        self._positions = {level: position for position, level in enumerate(levels)}

    def positions(self, column: Category) -> Ints:
        """Each row's position among the known levels, or UNKNOWN."""
        lookup = [self._positions.get(level, UNKNOWN) for level in column.levels]
        if self._field.folds_levels and UNKNOWN in lookup:
            lookup = [
                self._by_folded.get(fold(level), UNKNOWN) if position == UNKNOWN else position
                for level, position in zip(column.levels, lookup, strict=True)
            ]
        lookup.append(self._positions.get(None, UNKNOWN))  # a gap's code is -1
        return np.array(lookup, dtype=np.int32)[column.codes]

    @cached_property
    def _by_folded(self) -> dict[str, int]:
        return {fold(level): at for level, at in self._positions.items() if level is not None}
