"""Functions of one number, and the variables that a formula makes with them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats
from app.errors import InvalidError

_THURSDAY = 3  # 1970-01-01, where Monday is 0
_SECONDS_A_DAY, _SECONDS_AN_HOUR = 86_400, 3_600


@dataclass(frozen=True)
class NumberFunction:
    """`apply` keeps NaN, which is a gap."""

    apply: Callable[[Floats], Floats]
    outside: Callable[[Floats], Bools] | None = None  # marks the values that it cannot take
    domain: str = ""  # the others, in words
    takes_date: bool = False  # as days since 1970-01-01 UTC


def _seconds(days: Floats) -> Floats:
    """Rounded, since 01:00 is no exact fraction of a day."""
    return np.round(days * _SECONDS_A_DAY)


def _months(days: Floats) -> Floats:
    """Whole months since January 1970."""
    seconds = _seconds(np.nan_to_num(days)).astype(np.int64).astype("datetime64[s]")
    return np.where(np.isnan(days), np.nan, seconds.astype("datetime64[M]").astype(np.int64))


FUNCTIONS: dict[str, NumberFunction] = {
    "log": NumberFunction(np.log, lambda x: x <= 0, "above 0"),
    "log1p": NumberFunction(np.log1p, lambda x: x <= -1, "above −1"),
    "sqrt": NumberFunction(np.sqrt, lambda x: x < 0, "0 or more"),
    "year": NumberFunction(lambda days: _months(days) // 12 + 1970, takes_date=True),
    "month": NumberFunction(lambda days: _months(days) % 12 + 1, takes_date=True),
    "weekday": NumberFunction(
        lambda days: (_seconds(days) // _SECONDS_A_DAY + _THURSDAY) % 7, takes_date=True
    ),
    "hour": NumberFunction(lambda days: _seconds(days) // _SECONDS_AN_HOUR % 24, takes_date=True),
}


@dataclass(frozen=True)
class Variable:
    """A column, perhaps passed through functions: `sqrt(log(x))` has ("log", "sqrt")."""

    column: str
    functions: tuple[str, ...] = ()

    def written(self, column: str) -> str:
        """With `column` standing for the column."""
        for function in self.functions:
            column = f"{function}({column})"
        return column

    @property
    def name(self) -> str:
        return self.written(self.column)

    def values(self, cells: Floats) -> Floats:
        """From the column's. A cell outside a function's domain becomes a gap."""
        for function in map(FUNCTIONS.__getitem__, self.functions):
            if function.outside is not None:
                cells = np.where(function.outside(cells), np.nan, cells)
            cells = function.apply(cells)
        return cells

    def check_domain(self, cells: Floats, first_row: int) -> None:
        """Refuses the first cell that is outside a function's domain."""
        for at, name in enumerate(self.functions):
            function, before = FUNCTIONS[name], Variable(self.column, self.functions[:at])
            if function.outside is None:
                continue
            outside = function.outside(before.values(cells))
            if np.count_nonzero(outside):
                row = int(outside.argmax())
                detail = (
                    f"Row {first_row + row} of {self.column!r} is {cells[row]:.15g}, and "
                    f"{name}({before.name}) needs {before.name} to be {function.domain}."
                )
                raise InvalidError(
                    "outside_domain", detail, column=self.column, row=first_row + row
                )
