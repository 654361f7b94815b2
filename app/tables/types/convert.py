"""Reads a column's cells as the type of its field, or names the first that does not fit."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping

import numpy as np

from app.arrays import Floats
from app.contract.options import ReadOptions, TrainOptions
from app.errors import InvalidError
from app.tables.names import TRUTHS, level_text
from app.tables.table import Field
from app.tables.types.cells import Cells, Value
from app.tables.types.dates import format_order, parse_moment
from app.tables.types.numerals import Mark, Numeral, is_gap, parse_numeral

_BITS = TRUTHS | {"0": 0.0, "1": 1.0}
_DATE_KINDS = {
    None: "a date",
    "dmy": "a date with the day first",
    "mdy": "a date with the month first",
}

Numerals = Mapping[int, Numeral | None]  # by code, of the values that are no word for a gap


def as_numbers(
    field: Field, cells: Cells, options: ReadOptions, file_marks: Callable[[], Collection[Mark]]
) -> Floats:
    """A number column. `file_marks` is asked only if the column shows no decimal mark itself."""
    numerals = {code: parse_numeral(value) for code, value in _filled(cells).items()}
    mark = options.decimal or _voted_mark(numerals)
    if mark is None:
        mark = _outside_mark(field, cells, numerals, file_marks)
    kind = "a finite number" if mark == "." else "a finite number with a decimal comma"
    numbers = _by_row(field, cells, _finite_values(numerals, mark), kind, options)
    _refuse_mixed_symbols(field, cells, numerals)
    return numbers


def numbers_among(cells: Cells) -> Floats:
    """The cells that are numbers, and NaN for all others."""
    numerals = {code: parse_numeral(value) for code, value in enumerate(cells.values)}
    values = _finite_values(numerals, _voted_mark(numerals) or ".")
    return np.array([*values.values(), None], np.float64)[cells.codes]


def as_days(field: Field, cells: Cells, options: ReadOptions) -> Floats:
    """A date column, as days since 1970-01-01 UTC."""
    date_format = options.date_format or field.date_format
    moments = {code: parse_moment(value, date_format) for code, value in _filled(cells).items()}
    order = format_order(options.date_format) if options.date_format else None
    shown = (moment.order for moment in moments.values() if moment and moment.order)
    order = order or field.date_order or next(shown, None)
    if order is None and (doubts := [c for c, m in moments.items() if m and m.is_ambiguous]):
        fix = "has the day or the month first. Set date_format, such as %d/%m/%Y or %m/%d/%Y."
        raise _fault(field, cells, doubts, "ambiguous_date", f"which {fix}", "date_format")
    values = {
        code: moment and (moment.mdy if order == "mdy" else moment.dmy)
        for code, moment in moments.items()
    }
    return _by_row(field, cells, values, _DATE_KINDS[order], options)


def as_truths(field: Field, cells: Cells, options: ReadOptions) -> Floats:
    """A true/false column, as 1 and 0."""
    values = {code: _BITS.get(level_text(value)) for code, value in _filled(cells).items()}
    return _by_row(field, cells, values, "true or false", options)


def _filled(cells: Cells) -> dict[int, Value]:
    return {code: value for code, value in enumerate(cells.values) if not is_gap(value)}


def _finite_values(numerals: Numerals, mark: Mark) -> dict[int, float | None]:
    values: dict[int, float | None] = {}
    for code, numeral in numerals.items():
        value = None if numeral is None else numeral.value(mark)
        values[code] = None if value is None or math.isinf(value) else value
    return values


def _voted_mark(numerals: Numerals) -> Mark | None:
    """The decimal mark that most of a column's different values show, if any does."""
    votes = Counter(numeral.mark for numeral in numerals.values() if numeral)
    if votes[","] > votes["."]:
        return ","
    return "." if votes["."] else None


def _outside_mark(
    field: Field, cells: Cells, numerals: Numerals, file_marks: Callable[[], Collection[Mark]]
) -> Mark:
    """What the rest of the file shows, or else what the model's own table did."""
    doubts = [code for code, numeral in numerals.items() if numeral and numeral.is_ambiguous]
    if not doubts:
        return "."
    if len(marks := file_marks()) == 1:
        return next(iter(marks))
    if field.decimal:
        return field.decimal
    if commas := [code for code in doubts if "," in str(cells.values[code])]:
        fix = "whose comma marks decimals or thousands. Set decimal to ',' or '.' to say which."
        raise _fault(field, cells, commas, "ambiguous_number", fix, "decimal")
    return "."


def _refuse_mixed_symbols(field: Field, cells: Cells, numerals: Numerals) -> None:
    """Dollars beside euros, or 5% beside 5, are not on one scale. $5 beside 5 is, and so is 0."""
    symbols = {
        code: numeral.symbol
        for code, numeral in numerals.items()
        if numeral and (numeral.point or numeral.comma)
    }
    if len(set(symbols.values())) < 2:
        return
    counts, rows = cells.counts(), Counter[str]()
    for code, symbol in symbols.items():
        rows[symbol] += counts[code]
    unit = next(symbol for symbol, _ in rows.most_common() if symbol)
    fitting = {unit, ""}
    if unit == "%":
        unit = "%" if rows["%"] >= rows[""] else ""
        fitting = {unit}
    if others := [code for code, symbol in symbols.items() if symbol not in fitting]:
        unit = unit or "plain numbers"
        fix = f"while other rows are in {unit}. Write the whole column in one unit."
        raise _fault(field, cells, others, "mixed_units", fix)


def _by_row(
    field: Field, cells: Cells, values: Mapping[int, float | None], kind: str, options: ReadOptions
) -> Floats:
    """From each distinct value's reading, which is None for a stray, to each row's."""
    if options.stray == "error" and None in values.values():
        strays = [code for code, value in values.items() if value is None]
        fix = (
            f"which is not {kind}. Correct it, add it to na_values if it means a gap, set stray to "
            "gap for all such cells, or leave the row out with skip_rows."
        )
        if isinstance(options, TrainOptions):
            fix += " To train on the column as text, name it in categorical."
        raise _fault(field, cells, strays, "stray_cell", fix)
    by_code = list(map(values.get, range(len(cells.values) + 1)))  # the last is a gap's
    return np.array(by_code, np.float64)[cells.codes]  # None becomes NaN


def _fault(
    field: Field, cells: Cells, codes: list[int], code: str, rest: str, option: str | None = None
) -> InvalidError:
    def error_of(row: int, count: int = 1) -> InvalidError:
        detail = f"Row {row} of {field.name!r} is {cells.values[cells.codes[row]]!r:.80}, {rest}"
        if count > 1:
            detail += f" The column has {count:,} such cells."
        return InvalidError(code, detail, option, field.name, row, count=count)

    rows = cells.rows_of(codes)
    return error_of(rows[0], len(rows)).also_in(rows, error_of)
