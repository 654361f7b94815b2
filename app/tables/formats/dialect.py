"""How a text file is laid out: its delimiter, its header and where its rows begin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from app.errors import InvalidError
from app.tables.formats.buffers import damaged, empty_file
from app.tables.header import HEAD_ROWS, find_header, is_data
from app.tables.limits import check_cells, check_columns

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
    if delimiter is None and declared:
        delimiter = declared[1]
    table = ["\n", *lines[1:]] if declared else lines
    if delimiter is None:
        delimiter, rows = _best_reading(table)
    else:
        rows = _filled_rows(table, delimiter := _checked(delimiter))
    if not rows:
        raise empty_file()
    at = find_header([row.cells for row in rows])
    header, sample = rows[at].cells, [row.cells for row in rows[at + 1 :]]
    check_columns(len(header))
    if any("\0" in name for name in header):
        raise damaged("text", "it holds zero bytes. If it is UTF-16, set encoding to utf-16-le")
    start = sum(len(line.encode()) for line in lines[: rows[at].end])
    return Dialect(delimiter, _fitted(header, sample), start, sample)


def sample_rows(body: pa.Buffer, delimiter: str) -> list[list[str]]:
    return [row.cells for row in _filled_rows(_head(body), delimiter)]


def regular(body: pa.Buffer, dialect: Dialect, max_bytes: int) -> pa.Buffer:
    """The rows written again in the strict form that Arrow reads, or an error that names one.

    This is the slow way, for the files that Arrow refuses or might misread.
    """
    width, row = len(dialect.header), 0
    out = io.TextIOWrapper(written := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(out, delimiter=dialect.delimiter, quoting=csv.QUOTE_ALL)
    try:
        for cells in _closed_rows(body, dialect.delimiter):
            if not "".join(cells).strip():
                out.write('""\n' if width == 1 else "")
                continue
            if len(cells) != width:
                cells = _resized(cells, dialect.header, row)
                if row * width > body.size:
                    check_cells(row, width, max_bytes)
            writer.writerow(cells)
            row += 1
    except csv.Error as error:
        detail = f"Row {row} has a quotation mark that is not closed where its cell ends ({error})."
        raise InvalidError("unclosed_quote", detail, row=row) from None
    out.flush()
    return pa.py_buffer(written.getvalue())


def _closed_rows(body: pa.Buffer, delimiter: str) -> Iterator[list[str]]:
    """A row of several lines must be quoted flawlessly, or it may be several rows."""
    lines, again = tee(_lines(body))
    reader, done = _reader(lines, delimiter), 0
    for cells in reader:
        own, done = list(islice(again, reader.line_num - done)), reader.line_num
        yield next(_reader(own, delimiter, strict=True)) if len(own) > 1 else cells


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
    for line in islice(_lines(content), 100 * HEAD_ROWS):
        if len(line) > _HEAD_BYTES:  # before it is split into as many strings
            check_columns(max(map(line.count, _DELIMITERS)))
        lines.append(line)
        size, filled, quotes = (
            size + len(line),
            filled + bool(line.strip()),
            quotes + line.count('"'),
        )
        enough = filled >= HEAD_ROWS or (size > _HEAD_BYTES and filled > 2)
        if enough and (quotes % 2 == 0 or size > 16 * _HEAD_BYTES):
            break
    return lines


def _checked(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        detail = f"The delimiter must be one ASCII character or tab, not {delimiter[:20]!r}."
        raise InvalidError("invalid_option", detail, "delimiter")
    return delimiter


def _filled_rows(lines: list[str], delimiter: str) -> list[_Row]:
    reader = _reader(lines, delimiter)
    return [_Row(cells, reader.line_num) for cells in reader if "".join(cells).strip()]


def _best_reading(lines: list[str]) -> tuple[str, list[_Row]]:
    """The delimiter that splits most rows alike, and those rows."""
    text = "".join(lines)
    readings = [(each, _filled_rows(lines, each)) for each in _DELIMITERS if each in text]
    best = max(readings, key=lambda reading: _agreement(reading[1]), default=None)
    if best and not _is_one_column(best[1]):
        return best
    spaced = _filled_rows(lines, " ")
    if len(spaced) > 1 and _agreement(spaced) == len(spaced) and any(map(is_data, spaced[1].cells)):
        return " ", spaced
    return _NO_DELIMITER, _filled_rows(lines, _NO_DELIMITER)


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
