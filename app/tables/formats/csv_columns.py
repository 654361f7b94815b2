"""Which columns of a text file Arrow may parse straight to numbers and dates, and which not."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Bools
from app.tables.formats.buffers import from_texts, to_flags, to_floats
from app.tables.types.cells import cells_of
from app.tables.types.dates import ISO
from app.tables.types.evidence import proven_marks
from app.tables.types.numerals import GAPS, PLAIN, Mark, is_gap, parse_numeral

TEXT = pa.string()
NULLS = sorted(
    {"", "NaN", "NaT", "N/A", *(spelt for gap in GAPS for spelt in (gap, gap.upper(), gap.title()))}
)
_GUESS_ROWS = 3


def shown_marks(columns: Iterable[Sequence[str]]) -> set[Mark]:
    """The decimal marks that these columns prove."""
    return {mark for column in columns for mark in proven_marks(cells_of("", column))}


def likely_mark(columns: Sequence[Sequence[str]]) -> Mark:
    """A comma if the first rows show it and no point."""
    if "," not in shown_marks(column for column in columns if "," in "".join(column)):
        return "."
    return "." if "." in shown_marks(c for c in columns if "." in "".join(c)) else ","


def likely_type(cells: Sequence[str], mark: Mark, date_format: str | None) -> pa.DataType | None:
    """What a column that starts with these cells may be parsed as, if not as text."""
    cells = cells[:_GUESS_ROWS]
    filled = [cell for cell in map(str.strip, cells) if cell and not is_gap(cell)]
    if mark == ",":
        filled = [cell.replace(".", "?").replace(",", ".") for cell in filled]
    if all(map(PLAIN.fullmatch, filled)):
        return pa.float64() if filled or "".join(cells).strip() else None
    if not date_format and all(map(ISO.fullmatch, filled)):
        return pa.timestamp("us")
    return None


def may_be_code(table: pa.Table, at: int, sample: Sequence[str]) -> bool:
    """Whether a column that was parsed as numbers may have had leading zeros, or no number."""
    if "." in sample[0]:
        return False
    filled = [cell for cell in map(str.strip, sample) if cell and not is_gap(cell)]
    if not filled:
        return bool(table.column(at).null_count == table.num_rows)
    if not "".join(filled).isdigit():
        return False
    if any(len(cell) > 1 and cell.startswith("0") for cell in filled):
        return True
    # Sorted postcodes show their zeros only far down, as numbers that are too short.
    lengths = set(map(len, filled))
    if len(lengths) > 1 or lengths == {1}:
        return False
    smallest = pc.min(table.column(at)).as_py()
    return smallest is not None and 0 <= smallest < 10 ** (min(max(lengths), 20) - 1)


def is_code(text: pa.ChunkedArray, numbers: pa.ChunkedArray) -> bool:
    """Whether the text of such a column holds what its numbers lost."""
    if numbers.null_count == len(numbers):
        return len(pc.unique(text)) > 1
    return bool(pc.any(pc.match_substring_regex(text, r"^ *0\d")).as_py())


def starts_with_numbers(column: pa.ChunkedArray) -> bool:
    """Whether the first cells of a text column are numbers or gaps."""
    cells = cells_of("", column[:_GUESS_ROWS].to_pylist())
    return all(is_gap(value) or parse_numeral(value) for value in cells.values)


def cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    """A text column as this type, if every cell is one or is a gap."""
    column = pc.utf8_trim_whitespace(column)
    gaps = pc.is_in(column, from_texts(NULLS))
    try:
        return pc.if_else(gaps, pa.nulls(1, TEXT)[0], column).cast(kind)
    except pa.ArrowInvalid:
        return None


def blanks(column: pa.ChunkedArray) -> Bools:
    """Whether each cell is empty, or was parsed as a gap."""
    if column.type != TEXT:
        return to_flags(column.is_null())
    return np.logical_not(to_floats(pc.binary_length(pc.utf8_trim_whitespace(column))))


def may_have_empty_rows(table: pa.Table) -> bool:
    """Whether some row is blank in every column."""
    columns = map(table.column, range(table.num_columns))
    if any(column.null_count == 0 and column.type != TEXT for column in columns):
        return False
    empty = np.ones(table.num_rows, bool)
    for column in table.columns:
        empty &= blanks(column)
        if not empty.any():
            return False
    return True
