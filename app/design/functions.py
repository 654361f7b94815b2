"""Functions of one number, and the variables that a formula makes with them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Bools, Floats
from app.design.expression import Expression, Function, above, at_least, quotient
from app.errors import InvalidError, first_of

_THURSDAY = 3  # 1970-01-01, where Monday is 0
_SECONDS_A_DAY, _SECONDS_AN_HOUR = 86_400, 3_600
_DAYS_BEFORE_1970 = 719_468  # since 1 March of the year 0
_DAYS_IN_400_YEARS, _DAYS_IN_4_YEARS, _DAYS_IN_5_MONTHS = 146_097, 1_461, 153


@dataclass(frozen=True)
class NumberFunction:
    """`apply` keeps NaN, which is a gap."""

    apply: Callable[[Floats], Floats]
    expression: Callable[[Expression], Expression]  # the same; outside the domain, no value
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


def _log1p_expression(x: Expression) -> Expression:
    """Few exports have log1p. The second term restores what rounding 1 + x lost."""
    rounded = above(x + 1, 0)
    return Function("log", rounded) + (x - (rounded - 1)) * Function("reciprocal", rounded)


def _whole(days: Expression, unit_in_seconds: int) -> Expression:
    """Whole units since 1970, of a date that is first rounded to a second."""
    return quotient(Function("floor", days * _SECONDS_A_DAY + 0.5), unit_in_seconds)


def _remainder(whole: Expression, divisor: int) -> Expression:
    return whole + quotient(whole, divisor) * -divisor


def _months_expression(days: Expression) -> Expression:
    """Whole months since January of the year 0.

    Years begin in March here, so that a leap day is a year's last. With the leap days that the
    centuries skip put back, all runs of four years are as long; and from March on, so are all runs
    of five months.
    """
    day = _whole(days, _SECONDS_A_DAY) + _DAYS_BEFORE_1970
    centuries = quotient(day * 4 + 3, _DAYS_IN_400_YEARS)
    even_day = day + centuries - quotient(centuries, 4)
    years = quotient(even_day * 4 + 3, _DAYS_IN_4_YEARS)
    day_of_year = even_day - quotient(years * _DAYS_IN_4_YEARS, 4)
    return years * 12 + quotient(day_of_year * 5 + 2, _DAYS_IN_5_MONTHS) + 2


FUNCTIONS: dict[str, NumberFunction] = {
    "log": NumberFunction(
        np.log, lambda x: Function("log", above(x, 0)), lambda x: x <= 0, "above 0"
    ),
    "log1p": NumberFunction(np.log1p, _log1p_expression, lambda x: x <= -1, "above −1"),
    "sqrt": NumberFunction(
        np.sqrt, lambda x: Function("sqrt", at_least(x, 0.0)), lambda x: x < 0, "0 or more"
    ),
    "year": NumberFunction(
        lambda days: _months(days) // 12 + 1970,
        lambda days: quotient(_months_expression(days), 12),
        takes_date=True,
    ),
    "month": NumberFunction(
        lambda days: _months(days) % 12 + 1,
        lambda days: _remainder(_months_expression(days), 12) + 1,
        takes_date=True,
    ),
    "weekday": NumberFunction(
        lambda days: (_seconds(days) // _SECONDS_A_DAY + _THURSDAY) % 7,
        lambda days: _remainder(_whole(days, _SECONDS_A_DAY) + _THURSDAY, 7),
        takes_date=True,
    ),
    "hour": NumberFunction(
        lambda days: _seconds(days) // _SECONDS_AN_HOUR % 24,
        lambda days: _remainder(_whole(days, _SECONDS_AN_HOUR), 24),
        takes_date=True,
    ),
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

    def expression(self, cell: Expression) -> Expression:
        """From the column's. Outside a function's domain it has no value."""
        for function in self.functions:
            cell = FUNCTIONS[function].expression(cell)
        return cell

    def check_domain(self, cells: Floats, first_row: int) -> None:
        """Refuses the first cell that is outside a function's domain."""
        for at, name in enumerate(self.functions):
            function, before = FUNCTIONS[name], Variable(self.column, self.functions[:at])
            if function.outside is None:
                continue
            outside = function.outside(before.values(cells))
            if np.count_nonzero(outside):
                rows = (first_row + np.flatnonzero(outside)).tolist()
                need = f"{name}({before.name}) needs {before.name} to be {function.domain}"
                raise first_of(rows, partial(self._outside_domain, need, cells, first_row))

    def _outside_domain(self, need: str, cells: Floats, first_row: int, row: int) -> InvalidError:
        detail = f"Row {row} of {self.column!r} is {cells[row - first_row]:.15g}, and {need}."
        return InvalidError("outside_domain", detail, column=self.column, row=row)
