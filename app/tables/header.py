"""Finds the header among the first rows of a sheet or a text file."""

from collections.abc import Sequence
from typing import Any

from app.tables.types.dates import parse_moment
from app.tables.types.numerals import parse_numeral

HEAD_ROWS = 50


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_data(cell: Any) -> bool:
    """Whether this is a number or a date, as few names are."""
    return not isinstance(cell, str) or bool(
        parse_numeral(cell.strip()) or parse_moment(cell.strip())
    )


def find_header(rows: Sequence[Sequence[Any]]) -> int:
    """The header's place among rows of which none is empty. What is above it is a title.

    A title, a note or a row of group names leaves out columns that are in use below it.
    """
    if len(rows[0]) >= max(map(len, rows)) and not any(map(is_blank, rows[0][1:])):
        return 0
    filled = [{at for at, cell in enumerate(row) if not is_blank(cell)} for row in rows]
    widest = max(map(len, filled))
    for at, row in enumerate(rows):
        below = set().union(*filled[at + 1 :])
        # Row labels often have no name.
        if below - filled[at] <= {min(below | filled[at])} and (below or len(filled[at]) > 1):
            if at == 0 or _are_names(row):
                return at
            # This is data below a header with some names missing, or it is names such as years.
            if len(filled[at - 1]) >= max(widest / 2, 2) and _are_names(rows[at - 1]):
                return at - 1
            break
    return next(at for at, columns in enumerate(filled) if len(columns) > widest / 2)


def _are_names(row: Sequence[Any]) -> bool:
    return all(is_blank(cell) or not is_data(cell) for cell in row)
