"""A category's levels in training: how many there are, and which are spellings of one."""

import re
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.arrays import Ints
from app.errors import InvalidError
from app.tables.levels import fold_all
from app.tables.table import Category
from app.tables.types.cells import Cells

_KEPT_HASHES = 16_384  # up to so many levels are counted exactly, and more to about 1%
_HASH_RANGE = 2**32
_GENOTYPE = re.compile(r"(?:([a-z])/?\1[;/]?)+")
_LONGEST_SYMBOL = 3  # letters, as in mW beside MW
_INITIALS = ({"m", "f"}, {"m", "w"}, {"y", "n"}, {"t", "f"})  # abbreviations in either case


@dataclass
class LevelCounts:
    """The rows of each level of one column. They add up."""

    rows: Counter[str] | None  # None if the levels are too many to be held
    has_gaps: bool
    distinct: int
    hashes: Ints | None  # the smallest, by which levels too many to hold are counted across chunks

    @classmethod
    def of(cls, column: Category, most_levels: int, is_whole: bool) -> Self:
        """Of one chunk, which may be the whole table."""
        codes, levels = column
        rows = rows_by_level(column) if len(levels) <= most_levels else None
        hashes = None
        if not is_whole:
            checksums = map(zlib.crc32, map(str.encode, levels))
            hashes = np.unique(np.fromiter(checksums, np.int64, len(levels)))[:_KEPT_HASHES].copy()
        return cls(rows, bool((codes < 0).any()), len(levels), hashes)

    def add(self, other: Self, most_levels: int) -> None:
        """Takes in the rows of another chunk."""
        assert self.hashes is not None and other.hashes is not None
        self.hashes = np.union1d(self.hashes, other.hashes)[:_KEPT_HASHES]
        self.has_gaps |= other.has_gaps
        if self.rows is not None and other.rows is not None:
            self.rows.update(other.rows)
            self.distinct = len(self.rows)
            if self.distinct > most_levels:
                self.rows = None
            return
        self.rows = None
        counted = len(self.hashes)
        if counted == _KEPT_HASHES:
            # The k-th smallest of n uniform numbers is near k/n (Bar-Yossef et al. 2002).
            counted = round((_KEPT_HASHES - 1) * _HASH_RANGE / int(self.hashes[-1]))
        self.distinct = max(counted, self.distinct, other.distinct)


def rows_by_level(column: Category) -> Counter[str]:
    """In the order of the column's levels."""
    rows = Counter[str]()
    dict.update(rows, zip(column.levels, Cells(*column).counts(), strict=True))
    return rows


def commonest_spellings(name: str, rows: Counter[str]) -> dict[str, str]:
    """For each level that is a rarer spelling of another, the commonest spelling."""
    folds = fold_all(rows)
    if len(set(folds)) == len(folds):
        return {}
    sizes = Counter(folds)
    shared = {level: text for level, text in zip(rows, folds, strict=True) if sizes[text] > 1}
    by_folded: dict[str, list[str]] = {}
    # Between spellings that are as common, the one that came first names the level.
    for level in sorted(shared, key=rows.__getitem__, reverse=True):
        by_folded.setdefault(shared[level], []).append(level)
    are_initials = set(sizes) in _INITIALS
    respellings: dict[str, str] = {}
    for folded, spellings in by_folded.items():
        if not are_initials:
            _refuse_meaningful_case(name, folded, spellings)
        respellings |= dict.fromkeys(spellings[1:], spellings[0])
    return respellings


def respelt(column: Category, respellings: Mapping[str, str]) -> Category:
    """The column with its levels renamed. Those that get one name merge."""
    cells = Cells(*column).recoded(respellings.get(level, level) for level in column.levels)
    return Category(cells.codes, cells.values)  # type: ignore[arg-type]


def _refuse_meaningful_case(name: str, folded: str, spellings: list[str]) -> None:
    """Case tells apart single letters, genotypes and the symbols of units."""
    cases = {"".join(filter(str.isalpha, spelling)) for spelling in spellings}
    letters = sum(map(str.isalpha, folded))
    if len(cases) < 2 or len(set(map(str.casefold, cases))) > 1:
        return
    is_odd = any(not (case.islower() or case.isupper() or case.istitle()) for case in cases)
    if len(folded) == 1 or _GENOTYPE.fullmatch(folded) or (is_odd and letters <= _LONGEST_SYMBOL):
        detail = (
            f"{name!r} has the levels {sorted(spellings)!r:.200}, which differ only in letter "
            "case. If they mean different things, name the column in exact_levels. If not, spell "
            "them alike."
        )
        raise InvalidError("ambiguous_levels", detail, "exact_levels", name)
