"""How a text file is laid out: its delimiter, its header and where its rows begin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from app.errors import InvalidError
from app.tables.buffers import damaged
from app.tables.header import HEAD_ROWS, find_header, is_data
from app.tables.limits import check_columns

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;|,"  # a tie goes to the first: commas also turn up in numbers and names
_NO_DELIMITER = "\x1f"
_HEAD_BYTES = 1 << 16
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's own first line

csv.field_size_limit(2**31 - 1)  # the size of the body is the limit


class Dialect(NamedTuple):
    delimiter: str
    header: list[str]
    start: int  # the byte after the header
    sample: list[list[str]]  # the first rows below it


class _Row(NamedTuple):
    cells: list[str]
    end: int  # how many lines there are up to its end


def sniff(content: pa.Buffer, delimiter: str | None) -> Dialect:
    lines = _head(content)
    declared = _DECLARED.fullmatch(lines[0]) if lines else None
    given = delimiter if delimiter is not None else declared and declared[1]
    text = "".join(lines)
    candidates = [_checked(given)] if given is not None else [d for d in _DELIMITERS if d in text]
    readings = {each: _filled_rows(lines, each, bool(declared)) for each in candidates}
    best = max(readings, key=lambda each: _agreement(readings[each]), default=_NO_DELIMITER)
    if given is None and (not readings or _is_one_column(readings[best])):
        best = _NO_DELIMITER
    rows = readings.get(best) or _filled_rows(lines, best, bool(declared))
    if not rows or (best == _NO_DELIMITER and not text.strip()):
        raise InvalidError("empty_table", "The file is empty. Send a header and rows below it.")
    at = find_header([row.cells for row in rows])
    header, sample = rows[at].cells, [row.cells for row in rows[at + 1 :]]
    check_columns(len(header))
    if any("\0" in name for name in header):
        raise damaged("text", "it holds zero bytes. If it is UTF-16, set encoding to utf-16-le")
    start = sum(len(line.encode()) for line in lines[: rows[at].end])
    return Dialect(best, _fitted(header, sample), start, sample)


def sample_rows(body: pa.Buffer, delimiter: str) -> list[list[str]]:
    return [row.cells for row in _filled_rows(_head(body), delimiter, False)]


def regular(body: pa.Buffer, dialect: Dialect) -> pa.Buffer:
    """The rows written again in the strict form that Arrow reads, or an error that names one.

    This is the slow way, for the files that Arrow refuses or might misread.
    """
    width, out, row = len(dialect.header), io.StringIO(), 0
    writer = csv.writer(out, delimiter=dialect.delimiter, quoting=csv.QUOTE_ALL)
    try:
        for cells in _reader(_lines(body), dialect.delimiter, strict=True):
            if not "".join(cells).strip():
                out.write('""\n' if width == 1 else "")
                continue
            if len(cells) != width:
                cells = _resized(cells, dialect.header, row)
            writer.writerow(cells)
            row += 1
    except csv.Error as error:
        detail = f"Row {row} has a quotation mark that is not closed where its cell ends ({error})."
        raise InvalidError("unclosed_quote", detail, row=row) from None
    return pa.py_buffer(out.getvalue().encode())


def _resized(cells: list[str], header: list[str], row: int) -> list[str]:
    """Adds or removes empty cells at the end, where no column has a name."""
    width = len(header)
    if "".join(cells[width:] + header[len(cells) :]).strip():
        detail = (
            f"Row {row} has {len(cells)} cells, and the header has {width}. Put text that holds "
            "the delimiter in quotes, or set delimiter if the file was split at the wrong one."
        )
        raise InvalidError("ragged_rows", detail, row=row)
    return (cells + [""] * width)[:width]


def _lines(content: pa.Buffer) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(content), "utf-8", newline="")


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _head(content: pa.Buffer) -> list[str]:
    """The first lines: fewer if they are long, and never ending inside quotes if that is near."""
    lines: list[str] = []
    size = filled = quotes = 0
    for line in _lines(content):
        lines.append(line)
        size, filled, quotes = (
            size + len(line),
            filled + bool(line.strip()),
            quotes + line.count('"'),
        )
        enough = filled >= HEAD_ROWS or (size > _HEAD_BYTES and filled > 2)
        if (enough and quotes % 2 == 0) or len(lines) > 100 * HEAD_ROWS:
            break
    return lines


def _checked(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        detail = f"The delimiter must be one ASCII character or tab, not {delimiter[:20]!r}."
        raise InvalidError("invalid_option", detail, "delimiter")
    return delimiter


def _filled_rows(lines: list[str], delimiter: str, skip_first: bool) -> list[_Row]:
    reader = _reader(lines[skip_first:], delimiter)
    return [_Row(cells, reader.line_num + skip_first) for cells in reader if "".join(cells).strip()]


def _agreement(rows: list[_Row]) -> int:
    """How many rows this delimiter splits into the same number of cells."""
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)


def _is_one_column(rows: list[_Row]) -> bool:
    """Whether the delimiter only occurs inside values, as it does in `price`, `1,5`, `2,5`."""
    if not rows or len(rows[0].cells) > 1:
        return False
    split = next((row.cells for row in rows if len(row.cells) > 1), [])
    is_rare = len(rows[-1].cells) == 1 and 2 * _agreement(rows) < len(rows)
    return is_rare or all(map(is_data, split))


def _fitted(header: list[str], sample: list[list[str]]) -> list[str]:
    """The header, widened if every row ends in a delimiter that it lacks."""
    if len(set(map(len, sample))) != 1 or any("".join(row[len(header) :]) for row in sample):
        return header
    return header + [""] * (len(sample[0]) - len(header))
