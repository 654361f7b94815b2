"""Finds the header among the first rows of a sheet or a text file."""

from collections.abc import Sequence
from typing import Any

from app.tables.dates import parse_moment
from app.tables.numerals import parse_numeral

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
    for at, row in enumerate(rows):
        below = set().union(*filled[at + 1 :])
        # Row labels often have no name.
        if below - filled[at] <= {min(below | filled[at])} and (below or len(filled[at]) > 1):
            if at == 0 or not any(is_data(row[column]) for column in filled[at]):
                return at
            break
    # The first complete row is data, or names such as years: take the first substantial row.
    widest = max(map(len, filled))
    return next(at for at, columns in enumerate(filled) if 2 * len(columns) > widest)
