"""Rows below the header that are not data: units, comments, footnotes, and a second table."""

import re
from collections.abc import Mapping

from app.errors import InvalidError
from app.tables.framing.edges import Cell, Edges
from app.tables.framing.header import are_names, is_data, is_unit, is_word
from app.tables.raw import Ragged, RawTable

_MOST_HEADER_ROWS = 4  # below the names: a survey's questions and ids, units, types
_MOST_NOTES = 100
_MOST_TITLE_ROWS = 3  # above a second table
_NOTE = re.compile(
    r"[#*†©%]++(\s|$)|[*†©]|//|```|\(\d+ rows?\b|\x1a|"
    r"(data )?(sources?|notes?|footnotes?|quellen?|fuentes?|fonte|copyright)\s*(:|$)",
    re.IGNORECASE,
)


def rows_of_units(edges: Edges) -> list[int]:
    """The first rows, if they go on with the header: words where the columns hold numbers."""
    count = 0
    while count < min(_MOST_HEADER_ROWS, edges.rows - 1) and _describes_columns(edges, count):
        count += 1
    return list(range(count))


def footnotes(edges: Edges) -> list[int]:
    """The last rows, if they are remarks."""
    first = edges.rows
    for row in range(edges.rows - 1, max(edges.rows - _MOST_NOTES, 0), -1):
        # In one column, the empty line above a note is a row.
        is_spacer = first < edges.rows and edges.row(row) == (None,)
        if not is_spacer and (not _is_remark(edges, row) or _holds_data(edges, row)):
            break
        first = row
    return list(range(_start_of_appendix(edges, first), edges.rows))


def comments(edges: Edges) -> dict[int, str]:
    """The rows anywhere in a text file that start with # and do not fit the table."""
    return {row: each.start for row, each in edges.ragged.items() if each.start.startswith("#")}


def ragged_rows(ragged: Mapping[int, Ragged], width: int, rows: int) -> InvalidError:
    """The error for rows that have too many or too few cells."""
    row, first = next(iter(ragged.items()))
    detail = (
        f"Row {row} has {first.cells} cells, and the table has {width} columns. Put text that "
        "holds the delimiter in quotes, or leave the row out with skip_rows."
    )
    if len(ragged) > rows / 2:
        detail += " If the file was split at the wrong character, set delimiter."
    return InvalidError("ragged_rows", detail, row=row, count=len(ragged))


def as_second_table(raw: RawTable, error: InvalidError) -> InvalidError:
    """A better error, if the row that does not fit is the title or header of another table."""
    if not raw.is_laid_out or error.row is None or error.code not in ("ragged_rows", "stray_cell"):
        return error
    edges, row_map = Edges(raw), raw.row_map
    for header in range(error.row, min(error.row + _MOST_TITLE_ROWS + 1, edges.rows - 1)):
        cells = edges.row(header)
        if not are_names(cells):
            break
        if sum(map(is_word, cells)) < 2 or are_names(edges.row(header + 1)):
            continue
        start = header
        while start > max(header - _MOST_TITLE_ROWS, 1) and are_names(edges.row(start - 1)):
            start -= 1
        place = row_map.place(start)
        if (place and place.after_blank) or list(cells) == list(edges.keys):
            detail = (
                f"Row {start} starts a second table: {edges.text(start)!r}. Send one table in a "
                "file. If it goes on with the first, name its title and header in skip_rows: "
                f"{[row_map.sent(row) for row in range(start, header + 1)]}."
            )
            return InvalidError("second_table", detail, "skip_rows", row=start)
    return error


def _is_marked(cells: tuple[Cell, ...]) -> bool:
    """Whether a row starts as comments and footnotes do."""
    first = next((cell for cell in cells if cell is not None), None)
    return isinstance(first, str) and _NOTE.match(first) is not None


def _holds_data(edges: Edges, row: int) -> bool:
    """Whether a row of the table's width has a value in half of the number and date columns."""
    cells = edges.row(row)
    values = sum(is_data(cells[at]) for at in edges.typed)
    return values > len(edges.typed) / 2 and row not in edges.ragged


def _describes_columns(edges: Edges, row: int) -> bool:
    cells = edges.row(row)
    if _is_marked(cells) and edges.typed:
        return not _holds_data(edges, row)
    if not are_names(cells) or _recurs(edges, row):
        return False
    words = [str(cells[at]) for at in edges.typed if is_word(cells[at])]
    # In the only number column, a word may be a slip, unless it is spelt as a unit is.
    is_plainly_so = row > 0 or len(edges.typed) > 1 or any(map(is_unit, words))
    return bool(words) and is_plainly_so


def _recurs(edges: Edges, row: int) -> bool:
    """Whether one of a row's words is also in a row of data, as a level or a word for a gap is."""
    return not edges.words_in_data.isdisjoint(enumerate(edges.row(row)))


def _is_remark(edges: Edges, row: int) -> bool:
    cells = edges.row(row)
    if _is_marked(cells):
        return len(cells) > 1 or bool(edges.typed)
    if len(cells) == 1 or not are_names(cells):
        return False
    words = [at for at, cell in enumerate(cells) if is_word(cell)]
    if not words or _recurs(edges, row):
        return False
    text = str(cells[words[0]])
    if row in edges.ragged:
        return " " in text or text.lower() in ("end", "eof")
    # A label beside gaps may be a row to predict for, but a sentence is not.
    is_sentence = ": " in text or text.count(" ") >= (1 if words[0] in edges.typed else 4)
    return len(words) == 1 and is_sentence and bool(edges.typed)


def _start_of_appendix(edges: Edges, stop: int) -> int:
    """Where the last rows start, if an empty row sets them off and none fits the table."""
    start = stop
    while start > max(stop - _MOST_NOTES, 1) and _is_misfit(edges, start - 1):
        start -= 1
    row_map = edges.raw.row_map
    if start == stop or row_map.places is None:
        return stop
    set_off = {sent for sent, place in enumerate(row_map.places()) if place.after_blank}
    return next((row for row in range(start, stop) if row_map.sent(row) in set_off), stop)


def _is_misfit(edges: Edges, row: int) -> bool:
    """Whether a row starts with a word, and has the wrong width or no number where they belong."""
    filled = [cell for cell in edges.row(row) if cell is not None]
    if not filled or not is_word(filled[0]):
        return False
    if row in edges.ragged:
        return True
    if len(edges.keys) == 1 or _holds_data(edges, row) or _recurs(edges, row):
        return False
    has_misplaced_word = any(is_word(edges.row(row)[at]) for at in edges.typed)
    return has_misplaced_word or (len(filled) == 1 and bool(edges.typed))
