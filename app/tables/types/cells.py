"""An untyped column, as its distinct values: whatever is done to a value is done once."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Ints
from app.errors import InvalidError, first_of
from app.tables.names import level_text, tidy
from app.tables.table import Category

GAP = -1
_SHORT = 8  # up to here, finding the distinct values first saves nothing
_EXACT = 2**53  # above this, a float no longer tells neighbouring whole numbers apart

Value = str | float


class Cells(NamedTuple):
    """`codes` index `values`, each of which occurs; an empty cell is GAP."""

    codes: Ints
    values: Sequence[Value]
    quoted: bool = False  # the format has types, and some of these were text in it
    are_levels: bool = False  # the values are known to be spelt as levels already

    def first_row(self, codes: Collection[int]) -> int:
        """The first row that holds one of these values."""
        return int(np.isin(self.codes, list(codes)).argmax())

    def rows_of(self, codes: Collection[int]) -> list[int]:
        """The rows that hold one of these values."""
        return np.flatnonzero(np.isin(self.codes, list(codes))).tolist()

    def counts(self) -> list[int]:
        """How many rows hold each value."""
        counts: list[int] = np.bincount(self.codes + 1, minlength=1)[1:].tolist()
        return counts

    def recoded(self, values: Iterable[Value | None]) -> Cells:
        """With each value replaced. Those that become equal merge, and None is a gap."""
        lookup, distinct = factorize(values)
        if len(distinct) == len(lookup):
            return Cells(self.codes, distinct, self.quoted)
        return Cells(np.array([*lookup, GAP], np.int32)[self.codes], distinct, self.quoted)

    def without_unused(self) -> Cells:
        """Without the values that no row holds, which a stored dictionary may list."""
        used = np.zeros(len(self.values) + 1, bool)  # the last is a gap's
        used[self.codes] = True
        if used[:-1].all():
            return self
        lookup = np.cumsum(used, dtype=np.int32) - 1
        lookup[GAP] = GAP
        values = list(compress(self.values, used.tolist()))
        return self._replace(codes=lookup[self.codes], values=values)

    def without(self, gaps: Collection[str]) -> Cells:
        """With these spellings as gaps."""
        if not gaps:
            return self
        levels = set(map(level_text, map(tidy, gaps)))
        return self.recoded(None if level_text(value) in levels else value for value in self.values)


def factorize(values: Iterable[Value | None]) -> tuple[list[int], list[Any]]:
    """Each value's code, and the distinct values in the order of their first rows."""
    places: dict[Value, int] = {}
    codes = [GAP if value is None else places.setdefault(value, len(places)) for value in values]
    return codes, list(places)


def clean(value: Any) -> Value | None:
    """What a cell holds, or None if it is empty."""
    if isinstance(value, str):
        return tidy(value) or None
    if isinstance(value, bool):
        return level_text(value)
    return None if value != value else value


def cells_of(name: str, column: Sequence[Any]) -> Cells:
    """From JSON's kinds of value."""
    kinds = set(map(type, column))
    if list in kinds or dict in kinds:
        rows = [row for row, value in enumerate(column) if isinstance(value, list | dict)]
        raise first_of(rows, partial(_nested_value, name))
    # As a key of a dict, True is the same as 1.
    has_truths_and_numbers = bool in kinds and (int in kinds or float in kinds)
    if len(column) < _SHORT or has_truths_and_numbers:
        codes, values = factorize(map(clean, column))
    else:
        distinct = dict.fromkeys(column)
        lookup, values = factorize(map(clean, distinct))
        codes = list(map(dict(zip(distinct, lookup, strict=True)).__getitem__, column))
    return Cells(np.array(codes, np.int32), values, str in kinds)


def as_category(name: str, cells: Cells) -> Category:
    """The cells with each value spelt as a level."""
    if cells.are_levels:
        return Category(cells.codes, cells.values)  # type: ignore[arg-type]
    if len(cells.values) > _SHORT and set(map(type, cells.values)) == {int}:
        return Category(cells.codes, list(map(str, cells.values)))  # codes, of which none merge
    values = enumerate(cells.values)
    if inexact := [code for code, value in values if type(value) is float and abs(value) >= _EXACT]:
        raise first_of(cells.rows_of(inexact), partial(_inexact_level, name, cells))
    levels: list[Any] = list(map(level_text, cells.values))
    if levels != cells.values:
        cells = cells.recoded(levels)
    return Category(cells.codes, cells.values)  # type: ignore[arg-type]


def _nested_value(name: str, row: int) -> InvalidError:
    detail = f"Row {row} of {name!r} holds a list or an object, where one value should be."
    return InvalidError("nested_value", detail, column=name, row=row)


def _inexact_level(name: str, cells: Cells, row: int) -> InvalidError:
    detail = (
        f"Row {row} of {name!r} is the number {cells.values[cells.codes[row]]!r}, too long to have "
        "kept all its digits. Send such codes as text."
    )
    return InvalidError("inexact_level", detail, column=name, row=row)
