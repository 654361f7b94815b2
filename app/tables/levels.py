"""A category's levels: which spellings are one level, and the matching of cells to known ones."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import count, repeat

import numpy as np

from app.arrays import Ints
from app.tables.names import normalized
from app.tables.packed_levels import PackedLevels
from app.tables.table import Category, Field

UNKNOWN = -1

Levels = Sequence[str | None]  # in order; None, last, is the level of a gap

_UNPACKED_SHARE = 0.25  # of packed levels; to find more, it pays to unpack them all
_UNUSUAL_SPACE = re.compile(r"[^\S\n ]")
_SPACES_BETWEEN_DIGITS = re.compile(r" (?<=\d ) *+(?=\d)")  # quick, as it starts with a literal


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
    pieces = _SPACES_BETWEEN_DIGITS.split(_UNUSUAL_SPACE.sub(" ", text.casefold()))
    text = " ".join([piece.replace(" ", "") for piece in pieces])
    lines = text.split("\n")
    if "." not in text:
        return lines
    return [line.removesuffix(".") if line.strip(".") else line for line in lines]


def has_gap(levels: Levels) -> bool:
    """Whether a gap is one of the levels."""
    return bool(levels) and levels[-1] is None


def pack_levels(levels: Levels, folds: bool) -> PackedLevels:
    """In the form in which `KnownLevels` can search them, for a field that `folds` or does not."""
    texts = [level or "" for level in levels]
    return PackedLevels.of(texts, fold_all(texts) if folds else texts)


class KnownLevels:
    """Finds a column's cells among the levels that training found."""

    def __init__(self, field: Field, levels: Levels) -> None:
        self._folds, self._levels = field.folds_levels, levels
        self._of_a_gap = len(levels) - 1 if has_gap(levels) else UNKNOWN
        self._packed = levels if isinstance(levels, PackedLevels) else None

    def positions(self, column: Category) -> Ints:
        """Each row's position among the known levels, or UNKNOWN."""
        known = self._all if self._packed is None else self._near(self._packed, column.levels)
        lookup = list(map(known.exact.get, column.levels, repeat(UNKNOWN)))
        if self._folds and UNKNOWN in lookup:
            pairs = enumerate(zip(column.levels, lookup, strict=True))
            missed = {at: level for at, (level, position) in pairs if position == UNKNOWN}
            for at, folded in zip(missed, fold_all(missed.values()), strict=True):
                lookup[at] = known.folded.get(folded, UNKNOWN)
        lookup.append(self._of_a_gap)  # a gap's code is -1
        return np.array(lookup, dtype=np.int32)[column.codes]

    @cached_property
    def _all(self) -> _Positions:
        return _Positions(dict(zip(self._levels, count())))

    def _near(self, packed: PackedLevels, spellings: Sequence[str]) -> _Positions:
        if len(spellings) > _UNPACKED_SHARE * len(packed):
            return _Positions(dict(zip(packed, count())))  # too large to be kept
        return _Positions(packed.near(fold_all(spellings) if self._folds else spellings))


class _Positions:
    """Of some levels, by their spelling."""

    def __init__(self, exact: Mapping[str | None, int]) -> None:
        self.exact = exact

    @cached_property
    def folded(self) -> dict[str, int]:
        levels = list(filter(None, self.exact))
        return dict(zip(fold_all(levels), map(self.exact.__getitem__, levels), strict=True))
