"""Columns that only tell the rows apart. In a sorted table, they predict it and nothing else."""

import re
from dataclasses import dataclass
from operator import countOf
from typing import Self

import numpy as np

from app.arrays import Floats
from app.tables.types.spellings import LevelCounts

_MANY_LABELS = 20  # fewer levels than this cost little, whatever they are
_NEARLY_ALL = 0.8  # with so many levels to a row, most rows have one of their own
_MANY_SHARING = 1000  # rows; in a smaller table, some labels recur by chance
_FEWEST_ROWS = 4  # in fewer, any column may be all different
_COMPARED = 1000  # of each chunk's smallest values are compared with those of the others

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_ID_WORDS = {"id", "pid", "uid", "uuid", "guid", "rowid", "objectid", "fid", "identifier"}
# These also name amounts, as in "price index" and "room number", so the values must count up.
_COUNTER_WORDS = {
    *("no", "nr", "num", "number", "#", "index", "idx", "row", "rownum", "rowname", "obs"),
    *("observation", "record", "serial", "sno", "srno", "case", "order", "instant", "subject"),
}
# A week's number counts up, and is time.
_TIME_WORDS = {"year", "quarter", "month", "week", "day", "hour", "time", "period", "trial", "step"}


def may_name_rows(name: str) -> bool:
    """Whether this is what people call an id or a row number."""
    if name[-1:].isdigit() or len(name) > 80:
        return False
    words = _words(name)
    if not words or not _TIME_WORDS.isdisjoint(words):
        return False
    return _says_id(words) or words[-1] in _COUNTER_WORDS or words[-1].endswith("id")


def has_level_for_each_row(levels: int, rows: int) -> bool:
    """Whether a category of very many levels is a label, however the rows are spread over them."""
    return levels > _NEARLY_ALL * rows


def text_names_rows(name: str, counts: LevelCounts, rows: int) -> bool:
    """Whether a category is a label for each row. Postcodes with a long tail are not."""
    levels = counts.distinct
    if levels > max(_MANY_LABELS, rows / 2):
        if counts.rows is None:
            return True
        sharing = counts.rows.total() - countOf(counts.rows.values(), 1)
        return sharing <= max(_MANY_SHARING, rows / 2)
    return levels == rows >= _FEWEST_ROWS and may_name_rows(name) and _says_id(_words(name))


@dataclass
class Serial:
    """Whether a number column holds a different whole number in each row. It adds up."""

    is_distinct: bool
    smallest: Floats  # sorted
    largest: float
    rows: int

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Of one chunk's values."""
        if not len(values):
            return cls(True, values, -np.inf, 0)
        ordered = np.sort(values)
        is_distinct = bool((ordered == np.floor(ordered)).all() and (np.diff(ordered) > 0).all())
        smallest = ordered[:_COMPARED].copy()
        return cls(is_distinct, smallest, ordered[-1], len(values))

    def add(self, other: Self) -> None:
        """Takes in the rows of another chunk."""
        joined = np.union1d(self.smallest, other.smallest)
        self.is_distinct &= other.is_distinct
        self.is_distinct &= len(joined) == len(self.smallest) + len(other.smallest)
        self.smallest = joined[:_COMPARED]
        self.largest = max(self.largest, other.largest)
        self.rows += other.rows

    def names_rows(self, name: str) -> bool:
        """Whether a column of this name, for which `may_name_rows` holds, is a label."""
        if not self.is_distinct or self.rows < _FEWEST_ROWS:
            return False
        counts_up = self.largest - self.smallest[0] == self.rows - 1
        return bool(counts_up) or _says_id(_words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _says_id(words: list[str]) -> bool:
    return words[0] == "id" or words[-1] in _ID_WORDS
