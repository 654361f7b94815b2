"""Splits a text file's lines into cells with Python's csv module: slowly, and leniently."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from app.errors import InvalidError
from app.tables.framing.notes import ragged_rows
from app.tables.limits import check_cells
from app.tables.places import Place
from app.tables.raw import Ragged

if TYPE_CHECKING:
    from _csv import Reader

SPACES = " "  # any run of spaces and tabs
ALIGNED = "  "  # a run of two or more, so that a cell may hold single spaces
NO_DELIMITER = "\x1f"

_WIDE_GAP = re.compile(r"[ \t]{2,}+")
_MOST_RAGGED = 20_000  # more than skip_rows may name

csv.field_size_limit(2**31 - 1)  # the size of the body is the limit


class Regular(NamedTuple):
    """Rows in the strict form that Arrow reads."""

    body: pa.Buffer
    ragged: dict[int, Ragged]  # the rows that were padded or cut to fit


def separator(delimiter: str) -> str:
    """The one character that parts cells, once the lines are regular."""
    return "\t" if delimiter == ALIGNED else delimiter


def lines_of(content: pa.Buffer) -> Iterator[str]:
    """Each line with its own line break."""
    return io.TextIOWrapper(pa.BufferReader(content), "utf-8", newline="")


def split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Reader:
    """The rows in these lines. A quoted cell may span several."""
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    elif delimiter == ALIGNED:
        lines = (_WIDE_GAP.sub("\t", line.strip()) + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator(delimiter), skipinitialspace=True, strict=strict)


def is_empty(cells: list[str]) -> bool:
    """Whether a row holds nothing but spaces and delimiters."""
    return not "".join(cells).strip()


def places_of(body: pa.Buffer, delimiter: str, width: int, first_line: int) -> Iterator[Place]:
    """Where each row starts. In one column, an empty line is a row."""
    reader, line = split(lines_of(body), delimiter), first_line
    has_rows = after_blank = False
    for cells in reader:
        if width > 1 and is_empty(cells):
            after_blank = has_rows
        else:
            yield Place(line, after_blank)
            has_rows, after_blank = True, False
        line = first_line + reader.line_num


def make_regular(body: pa.Buffer, delimiter: str, header: list[str], max_bytes: int) -> Regular:
    """Writes the rows again, for the files that Arrow refuses or might misread."""
    width, row, ragged = len(header), 0, {}
    named_width = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
    out = io.TextIOWrapper(written := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(out, delimiter=separator(delimiter), quoting=csv.QUOTE_ALL)
    try:
        for cells in _closed_rows(body, delimiter):
            if is_empty(cells):
                if width == 1:
                    out.write('""\n')
                    row += 1
                continue
            if len(cells) != width:
                # Empty cells at the end, where no column has a name, may be there or not.
                if len(cells) < named_width or not is_empty(cells[width:]):
                    ragged[row] = Ragged(len(cells), cells[0].strip()[:80])
                if is_empty(cells[:width]):  # it must not become an empty row, which is skipped
                    cells = list(filter(str.strip, cells))
                cells = (cells + [""] * width)[:width]
                if row * width > body.size:
                    check_cells(row, width, max_bytes)
            writer.writerow(cells)
            row += 1
            if len(ragged) > _MOST_RAGGED:
                raise ragged_rows(ragged, width, row)
    except csv.Error as error:
        detail = f"Row {row} has a quotation mark that is not closed where its cell ends ({error})."
        raise InvalidError("unclosed_quote", detail, row=row) from None
    out.flush()
    return Regular(pa.py_buffer(written.getvalue()), ragged)


def _closed_rows(body: pa.Buffer, delimiter: str) -> Iterator[list[str]]:
    """A row of several lines must be quoted flawlessly, or it may be several rows."""
    lines, again = tee(lines_of(body))
    reader, done = split(lines, delimiter), 0
    for cells in reader:
        own, done = list(islice(again, reader.line_num - done)), reader.line_num
        yield next(split(own, delimiter, strict=True)) if len(own) > 1 else cells
