"""Finds where a table starts among the first rows of a sheet or a text file, and if with names."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from app.tables.types.dates import parse_moment
from app.tables.types.numerals import is_gap, parse_numeral

HEAD_ROWS = 50
JUDGED_COLUMNS = 50  # are enough to tell what kind of row a row is

_LONGEST_VALUE = 200  # characters
_YEARS = range(1800, 2101)
_LONGEST_YEAR_STEP = 10
_LONG_SERIES = 4  # numbers in even steps are no accident, but wavelengths, ages or days
_FEWEST_ROWS_FOR_A_RANGE = 3
_FEWEST_ROWS_OF_A_TABLE = 4
_UNIT = re.compile(r"\[.*\]|\(.*\)|\{.*\}|[-=:]{3,}")
_FAR = 3.0  # times a column's range: a number so far from it is not one of its values

Row = Sequence[Any]


class Start(NamedTuple):
    row: int  # what is above it is a title
    has_names: bool


def is_blank(cell: Any) -> bool:
    """Whether a cell holds nothing but spaces."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_data(cell: Any) -> bool:
    """Whether this is a number or a date, as few names are."""
    if not isinstance(cell, str):
        return cell is not None
    return len(cell) <= _LONGEST_VALUE and _is_value(cell)


@lru_cache(maxsize=4096)  # one header comes again and again
def _is_value(text: str) -> bool:
    return bool(parse_numeral(text.strip()) or parse_moment(text.strip()))


def is_word(cell: Any) -> bool:
    """Whether this is text that is neither a value nor a word for a gap."""
    return not (is_blank(cell) or is_data(cell) or is_gap(cell.strip()))


def is_unit(cell: Any) -> bool:
    """Whether this is in brackets, as units are, or is a rule under a name."""
    return isinstance(cell, str) and _UNIT.fullmatch(cell.strip()) is not None


def are_names(row: Row) -> bool:
    """Whether a row holds no number and no date."""
    return not any(map(is_data, row))


def typed_columns(rows: Sequence[Row]) -> list[int]:
    """The positions of the columns in which most filled cells are numbers or dates."""
    positions = []
    for at in range(min(max(map(len, rows), default=0), JUDGED_COLUMNS)):
        cells = [row[at] for row in rows if at < len(row)]
        values = sum(map(is_data, cells))
        if values and (values == len(cells) or values > sum(map(is_word, cells))):
            positions.append(at)
    return positions


def find_start(rows: Sequence[Row], after_blank: Collection[int], header: bool | None) -> Start:
    """The table's first row, among rows of which none is empty.

    `after_blank` are the rows that follow an empty one, and `header` is the user's word.
    """
    at = _earlier_table(rows, _first_full_row(rows))
    if header is not False:
        at = _header_below_details(rows, at, after_blank)
    if header is None:
        header = not _is_first_of_data(rows[at], rows[at + 1 :])
    while not header and at > 0 and at not in after_blank and _is_data_with_gaps(rows, at - 1):
        at -= 1
    return Start(at, header)


def _first_full_row(rows: Sequence[Row]) -> int:
    """A title, a note or a row of group names leaves out columns that are in use below it."""
    if len(rows[0]) >= max(map(len, rows)) and not any(map(is_blank, rows[0][1:])):
        return 0
    filled = [{at for at, cell in enumerate(row) if not is_blank(cell)} for row in rows]
    widest = max(map(len, filled))
    for at, row in enumerate(rows):
        below = set().union(*filled[at + 1 :])
        first_column = min(below | filled[at])  # row labels often have no name
        if below - filled[at] <= {first_column} and (below or len(filled[at]) > 1):
            if at == 0 or (are_names(row) and not _is_note_below_table(rows, at)):
                return at
            # This is data below a header with some names missing, or it is names such as years.
            if len(filled[at - 1]) >= max(widest / 2, 2) and are_names(rows[at - 1]):
                return at - 1
            break
    return next(at for at, columns in enumerate(filled) if len(columns) > widest / 2)


def _is_note_below_table(rows: Sequence[Row], at: int) -> bool:
    """A note with many commas may be wider than the table, but has no data below it."""
    return all(map(are_names, rows[at:])) and not all(map(are_names, rows[1:at]))


def _header_below_details(rows: Sequence[Row], first: int, after_blank: Collection[int]) -> int:
    """A title, or lines such as `Rows,5`, may be as wide as the table, but stand apart from it."""
    for at in sorted(after_blank):
        is_full = at > first and len(rows[at]) > 1 and all(map(is_word, rows[at][:JUDGED_COLUMNS]))
        if is_full and typed_columns(rows[at + 1 :]):
            above = rows[first:at]
            if are_names(above[0]):
                is_title = all(map(are_names, above)) and not any(map(is_unit, rows[at]))
            else:
                is_title = all(is_word(row[0]) for row in above)
            return at if is_title else first
    return first


def _earlier_table(rows: Sequence[Row], stop: int) -> int:
    """The header of a narrower table above row `stop`, which is no title; or else `stop`."""
    widths = [sum(not is_blank(cell) for cell in row) for row in rows[:stop]]
    for at in range(stop - _FEWEST_ROWS_OF_A_TABLE):
        body = range(at + 1, at + 1 + _FEWEST_ROWS_OF_A_TABLE)
        fits = (widths[row] == widths[at] > 1 and not are_names(rows[row]) for row in body)
        # In two columns, labels with their values are the details of an export.
        is_details = widths[at] == 2 and all(is_word(rows[row][0]) for row in body)
        if are_names(rows[at]) and all(fits) and not is_details:
            return at
    return stop


def _is_data_with_gaps(rows: Sequence[Row], at: int) -> bool:
    """Whether a row that seemed a title, for its empty cells, fits the rows below it."""
    row, below = rows[at], rows[at + 1 :]
    if len(row) != len(below[0]) or are_names(row):
        return False
    return not any(is_word(row[column]) for column in typed_columns(below) if column < len(row))


def _is_first_of_data(first: Row, below: Sequence[Row]) -> bool:
    """Whether a row agrees in its types with the rows below it, and is no series of names."""
    first = first[:JUDGED_COLUMNS]
    valued = [at for at, cell in enumerate(first) if is_data(cell)]
    if not valued or (is_blank(first[0]) and not any(is_blank(row[0]) for row in below)):
        return False
    typed = [at for at in typed_columns(below or [first]) if at < len(first)]
    if any(is_word(first[at]) for at in typed) or set(typed).isdisjoint(valued):
        return False
    words = [at for at, cell in enumerate(first) if is_word(cell)]
    if any(row[at] == first[at] for at in words for row in below if at < len(row)):
        return True
    numbers = {at: number for at in valued if (number := _number(first[at])) is not None}
    columns = {at: _numbers(row[at] for row in below if at < len(row)) for at in valued}
    if any(columns[at] and at not in numbers for at in valued):
        return False  # dates that name columns of numbers
    if len(numbers) < len(valued):
        return True
    next_row = [column[0] for column in columns.values() if column]
    if _is_series(list(numbers.values()), bool(words)) and not _is_series(next_row, bool(words)):
        return False
    return not all(_is_far(number, columns[at]) for at, number in numbers.items())


def _number(cell: Any) -> float | None:
    numeral = parse_numeral(cell.strip()) if isinstance(cell, str) else None
    if numeral is not None:
        return numeral.preferring(".")
    return float(cell) if isinstance(cell, int | float) else None


def _numbers(cells: Iterable[Any]) -> list[float]:
    return [number for number in map(_number, cells) if number is not None]


def _is_series(numbers: list[float], beside_words: bool) -> bool:
    """Years, pandas' 0, 1, 2, or a longer run in even steps."""
    steps = {second - first for first, second in pairwise(numbers)}
    if numbers == [0] or (numbers[:1] == [0] and steps == {1}):
        return True
    if not steps or 0 in steps:
        return False
    if all(number.is_integer() and int(number) in _YEARS for number in numbers):
        in_order = min(steps) > 0 or max(steps) < 0
        return in_order and max(map(abs, steps)) <= _LONGEST_YEAR_STEP
    shortest = _LONG_SERIES - 1 if beside_words else _LONG_SERIES
    return len(steps) == 1 and len(numbers) >= shortest


def _is_far(number: float, column: list[float]) -> bool:
    if len(column) < _FEWEST_ROWS_FOR_A_RANGE:
        return False
    reach = _FAR * (max(column) - min(column))
    return not min(column) - reach <= number <= max(column) + reach
