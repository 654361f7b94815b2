"""Numbers such as -999 that an instrument or a survey writes where it has no value."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from app.arrays import Bools, Floats
from app.errors import InvalidError
from app.tables.names import level_text

_NINES = [99, 999, 9999, 99_999, 999_999, 9_999_999, 99_999_999, 999_999_999]
_WITH_DECIMALS = [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_REFUSALS = [97, 98, 888, 997, 998, 8888, 9997, 9998]  # a survey's other kinds of no answer
_MACHINE_LIMITS = [-32_768, 32_767, 65_535, -(2**31), 2**31 - 1, 1e20, 1e30, -1e30]
_EITHER_SIGN = [*_NINES, *_WITH_DECIMALS, *_REFUSALS]
_NEGATIVE_ONLY = [7, 8, 9, 9.9, 9.99, 9.999, 77, 88, 200, 777]
_AS_WRITTEN = [*_EITHER_SIGN, *(-code for code in _EITHER_SIGN + _NEGATIVE_ONLY), *_MACHINE_LIMITS]
# By the value that a file holds, which may be in single precision.
_WRITTEN = {float(code): float(code) for code in _AS_WRITTEN} | {
    float(np.float32(code)): code for code in _AS_WRITTEN if code != int(code)
}
_CODES = np.array(sorted(_WRITTEN))

# How far a code must lie from the other values, in multiples of their range.
_FAR = 2.0
_FAR_FOR_A_PRICE = 5.0  # 99 and 999 are also what things cost
_LARGEST_PRICE = 1000
# With so many rows that are never negative, a code below zero is no loss and no frost.
_ROWS_THAT_SHOW_A_SIGN = 30


class Code(NamedTuple):
    count_of_rows: int
    first_row: int


@dataclass
class Extremes:
    """The range of each column of a table, apart from the codes at its ends. They add up."""

    lowest: Floats  # of each column; NaN if it has no other value
    highest: Floats
    codes: dict[tuple[int, float], Code]  # by the column's position and the code
    rows: int

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        """`numbers` is rows × columns."""
        lowest = np.fmin.reduce(numbers, axis=0, initial=np.nan)
        highest = np.fmax.reduce(numbers, axis=0, initial=np.nan)
        extremes = cls(lowest, highest, {}, len(numbers))
        for position in np.flatnonzero(are_codes(lowest) | are_codes(highest)).tolist():
            extremes._set_codes_apart(position, numbers[:, position])
        return extremes

    def _set_codes_apart(self, position: int, column: Floats) -> None:
        is_code = are_codes(column)
        others = column[~is_code]
        self.lowest[position] = np.fmin.reduce(others, initial=np.nan)
        self.highest[position] = np.fmax.reduce(others, initial=np.nan)
        rows = np.flatnonzero(is_code)
        found = np.unique(column[rows], return_index=True, return_counts=True)
        for code, first, count in zip(*found, strict=True):
            self.codes[position, _WRITTEN[code]] = Code(int(count), int(rows[first]))

    def add(self, later: Self) -> None:
        """Takes in the rows of the next chunk."""
        self.lowest = np.fmin(self.lowest, later.lowest)
        self.highest = np.fmax(self.highest, later.highest)
        for key, code in later.codes.items():
            earlier = self.codes.get(key, Code(0, self.rows + code.first_row))
            self.codes[key] = Code(earlier.count_of_rows + code.count_of_rows, earlier.first_row)
        self.rows += later.rows

    def refuse_codes(self, names: dict[int, str]) -> None:
        """Raises for a code that is repeated and far from the rest, in the columns so named."""
        for (position, value), code in self.codes.items():
            if position in names and code.count_of_rows > 1 and self._is_far(position, value):
                name, text = names[position], level_text(value)
                detail = (
                    f"Row {code.first_row} of {name!r} is {text}, as are {code.count_of_rows:,} "
                    f"rows in all, and its other values lie from {self.lowest[position]:g} to "
                    f"{self.highest[position]:g}. If {text} means a gap, add it to na_values. "
                    "If it is real, name the column in numeric."
                )
                raise InvalidError(
                    "gap_code", detail, "na_values", name, code.first_row, count=code.count_of_rows
                )

    def _is_far(self, position: int, code: float) -> bool:
        lowest, highest = float(self.lowest[position]), float(self.highest[position])
        spread = highest - lowest
        if not spread > 0:  # with two values in all, it makes no difference what they are called
            return False
        if code < 0:
            if lowest >= 0 and self.rows >= _ROWS_THAT_SHOW_A_SIGN:
                return True
            return lowest - code > (spread if lowest >= 0 else _FAR * spread)
        return code - highest > (_FAR_FOR_A_PRICE if code < _LARGEST_PRICE else _FAR) * spread


def are_codes(values: Floats) -> Bools:
    """Whether each value is one that often stands for a gap."""
    nearest = np.minimum(np.searchsorted(_CODES, values), len(_CODES) - 1)
    matches: Bools = _CODES[nearest] == values
    return matches
