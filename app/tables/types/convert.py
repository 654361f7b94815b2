"""Reads a column's cells as the type of its field, or names the first that does not fit."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from app.arrays import Floats
from app.errors import InvalidError
from app.tables.names import TRUTHS, level_text
from app.tables.table import Field
from app.tables.types.cells import Cells
from app.tables.types.dates import Moment, format_order, parse_moment
from app.tables.types.numerals import Mark, Numeral, is_gap, parse_numeral

_GAP_NUMERAL = Numeral(math.nan, math.nan)
_GAP_MOMENT = Moment(math.nan, math.nan)
_BITS = TRUTHS | {"0": 0.0, "1": 1.0}
_ORDERS = {None: "", "dmy": " with the day first", "mdy": " with the month first"}


def as_numbers(
    field: Field, cells: Cells, decimal: Mark | None, file_marks: Callable[[], Collection[Mark]]
) -> Floats:
    numerals = [_GAP_NUMERAL if is_gap(value) else parse_numeral(value) for value in cells.values]
    mark = decimal or _decimal_mark(field, cells, numerals, file_marks)
    values = [numeral and (numeral.point if mark == "." else numeral.comma) for numeral in numerals]
    finite = [None if value is None or math.isinf(value) else value for value in values]
    kind = "a finite number" if mark == "." else "a finite number with a decimal comma"
    numbers = _spread(field, cells, finite, kind)
    _refuse_mixed_symbols(field, cells, numerals)
    return numbers


def as_days(field: Field, cells: Cells, date_format: str | None) -> Floats:
    order = (format_order(date_format) if date_format else None) or field.date_order
    moments = [
        _GAP_MOMENT if is_gap(value) else parse_moment(value, date_format) for value in cells.values
    ]
    order = order or next((moment.order for moment in moments if moment and moment.order), None)
    if order is None and (doubts := _two_ways(moments)):
        fix = "has the day or the month first. Set date_format, such as %d/%m/%Y or %m/%d/%Y."
        raise _fault(field, cells, doubts, "ambiguous_date", f"which {fix}", "date_format")
    values = [moment and (moment.mdy if order == "mdy" else moment.dmy) for moment in moments]
    return _spread(field, cells, values, f"a date{_ORDERS[order]}")


def as_truths(field: Field, cells: Cells) -> Floats:
    values = [math.nan if is_gap(value) else _BITS.get(level_text(value)) for value in cells.values]
    return _spread(field, cells, values, "true or false")


def _decimal_mark(
    field: Field,
    cells: Cells,
    numerals: list[Numeral | None],
    file_marks: Callable[[], Collection[Mark]],
) -> Mark:
    """What the column shows, or else what the rest of the file does."""
    votes = Counter(numeral.mark for numeral in numerals if numeral)
    if votes["."] or votes[","]:
        return "," if votes[","] > votes["."] else "."
    doubts = _two_ways(numerals)
    if not doubts:
        return "."
    if len(marks := file_marks()) == 1:
        return next(iter(marks))
    if commas := [code for code in doubts if "," in str(cells.values[code])]:
        fix = "whose comma marks decimals or thousands. Set decimal to ',' or '.' to say which."
        raise _fault(field, cells, commas, "ambiguous_number", fix, "decimal")
    return "."


def _two_ways(readings: Sequence[Numeral | Moment | None]) -> list[int]:
    """The codes of the values that have two different readings."""
    filled = enumerate(None if ways in (_GAP_NUMERAL, _GAP_MOMENT) else ways for ways in readings)
    return [code for code, ways in filled if ways and ways[0] != ways[1]]


def _refuse_mixed_symbols(field: Field, cells: Cells, numerals: list[Numeral | None]) -> None:
    """Dollars beside euros, or 5% beside 5, are not on one scale. $5 beside 5 is."""
    symbols = {
        code: numeral.symbol
        for code, numeral in enumerate(numerals)
        if numeral and numeral is not _GAP_NUMERAL and (numeral.point or numeral.comma)
    }
    first = next(filter(None, symbols.values()), "")
    fitting = (first,) if first == "%" else (first, "")
    if others := [code for code, symbol in symbols.items() if symbol not in fitting]:
        fix = f"while other rows are in {first}. Write the whole column in one unit."
        raise _fault(field, cells, others, "mixed_units", fix)


def _spread(field: Field, cells: Cells, values: Sequence[float | None], kind: str) -> Floats:
    """From each distinct value's reading to each row's."""
    if None in values:
        strays = [code for code, value in enumerate(values) if value is None]
        fix = (
            f"which is not {kind}. Correct it, or add it to na_values if it means a gap. "
            "To train on the column as text, name it in categorical."
        )
        raise _fault(field, cells, strays, "stray_cell", fix)
    return np.array([*values, math.nan], np.float64)[cells.codes]


def _fault(
    field: Field, cells: Cells, codes: list[int], code: str, rest: str, option: str | None = None
) -> InvalidError:
    row = cells.first_row(codes)
    detail = f"Row {row} of {field.name!r} is {cells.values[cells.codes[row]]!r:.80}, {rest}"
    return InvalidError(code, detail, option, field.name, row)
