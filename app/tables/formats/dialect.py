"""How a text file is laid out: its delimiter, its header and where its rows begin."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from app.errors import InvalidError
from app.tables.formats.buffers import damaged, empty_file
from app.tables.formats.splitting import ALIGNED, NO_DELIMITER, SPACES, is_empty, lines_of, split
from app.tables.framing.header import HEAD_ROWS, are_names, find_start, is_data, typed_columns
from app.tables.limits import check_columns
from app.tables.names import positional_names
from app.tables.raw import Origin

_DELIMITERS = "\t;|,"  # a tie goes to the first: commas also turn up in numbers and names
_HEAD_BYTES = 1 << 16
_MOST_HEAD_LINES = 100 * HEAD_ROWS
_NEARLY_ALL = 0.9  # of the rows from a table's first to its last
_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's own first line


class Dialect(NamedTuple):
    delimiter: str
    header: list[str]
    start: int  # the byte at which the data rows start
    first_line: int  # their line, from one
    sample: list[list[str]]  # the first of them
    origin: Origin = Origin()
    has_row_names: bool = False  # as R writes them: in a first column that the header leaves out


class _Row(NamedTuple):
    cells: list[str]
    start: int  # how many lines come before it
    end: int  # and how many up to its end


def sniff(content: pa.Buffer, delimiter: str | None, header: bool | None) -> Dialect:
    """From a file's first lines. `delimiter` and `header` are the user's word, if any."""
    lines = _head(content)
    declared = _DECLARED.fullmatch(lines[0]) if lines else None
    visible = ["\n", *lines[1:]] if declared else lines
    if delimiter is None and declared:
        delimiter = declared[1]
    delimiter, rows = _rows_below_comments(visible, delimiter, header)
    if not rows:
        raise empty_file()
    has_row_names = header is not False and _has_row_names(rows, lines, delimiter)
    if has_row_names:
        rows[0] = rows[0]._replace(cells=["", *rows[0].cells])
    after_blank = [at for at in range(1, len(rows)) if rows[at].start > rows[at - 1].end]
    at, has_names = find_start([row.cells for row in rows], after_blank, header)
    first = rows[at]
    check_columns(len(first.cells))
    if any("\0" in cell for cell in first.cells):
        raise damaged("text", "it holds zero bytes. If it is UTF-16, set encoding to utf-16-le")
    titles = tuple(
        (number, line.strip()[:80])
        for number, line in enumerate(visible[: first.start], 1)
        if line.strip(f' "\r\n{delimiter}')
    )
    doubted = tuple(first.cells) if header is None and not has_names else ()
    origin = Origin(titles=titles, has_header=has_names, doubted_names=doubted)
    if has_names:
        sample, above = [row.cells for row in rows[at + 1 :]], first.end
        names = _widened(first.cells, sample)
    else:
        sample, above = [row.cells for row in rows[at:]], first.start
        names = _names_by_position(sample)
    start = sum(len(line.encode()) for line in lines[:above])
    return Dialect(delimiter, names, start, above + 1, sample, origin, has_row_names)


def sample_rows(body: pa.Buffer, delimiter: str) -> list[list[str]]:
    """The first rows of a part of a file."""
    return [row.cells for row in _filled_rows(_head(body), delimiter)]


def _head(content: pa.Buffer) -> list[str]:
    """The first lines: fewer if they are long, and never ending inside quotes if that is near."""
    lines: list[str] = []
    size = filled = quotes = 0
    for line in islice(lines_of(content), _MOST_HEAD_LINES):
        if len(line) > _HEAD_BYTES:  # before it is split into as many strings
            check_columns(max(map(line.count, _DELIMITERS)))
        lines.append(line)
        size += len(line)
        quotes += line.count('"')
        if line.strip() and not line.startswith("# "):
            filled += 1
        enough = filled >= HEAD_ROWS or (size > _HEAD_BYTES and filled > 2)
        if enough and (quotes % 2 == 0 or size > 16 * _HEAD_BYTES):
            break
    return lines


def _rows_below_comments(
    lines: list[str], delimiter: str | None, header: bool | None
) -> tuple[str, list[_Row]]:
    """The delimiter and the rows, without the first lines if they start with #."""
    first = next((at for at, line in enumerate(lines) if line.strip() and line[0] != "#"), 0)
    comments = [at for at in range(first) if lines[at].strip()]
    visible = ["\n"] * first + lines[first:]
    if delimiter is None:
        delimiter, rows = _best_reading(visible)
    else:
        rows = _filled_rows(visible, delimiter := _checked(delimiter))
    if not comments or not rows:
        return delimiter, rows
    # The last of them may be the header: numpy writes it so, and a name may start with #.
    last = comments[-1]
    line = lines[last].removeprefix("# ") if delimiter in (SPACES, ALIGNED) else lines[last]
    cells, below = next(split([line], delimiter), []), [row.cells for row in rows]
    if len(cells) == len(below[0]) and header is not False:
        has_own_header = are_names(below[0]) and bool(typed_columns(below[1:]))
        if not has_own_header:
            rows.insert(0, _Row(cells, last, last + 1))
    return delimiter, rows


def _checked(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        detail = f"The delimiter must be one ASCII character or tab, not {delimiter[:20]!r}."
        raise InvalidError("invalid_option", detail, "delimiter")
    return delimiter


def _filled_rows(lines: list[str], delimiter: str) -> list[_Row]:
    reader, rows, start = split(lines, delimiter), [], 0
    for cells in reader:
        if not is_empty(cells):
            rows.append(_Row(cells, start, reader.line_num))
        start = reader.line_num
    return rows


def _best_reading(lines: list[str]) -> tuple[str, list[_Row]]:
    """The delimiter that splits most rows alike, and those rows."""
    text = "".join(lines)
    readings = [(each, _filled_rows(lines, each)) for each in _DELIMITERS if each in text]
    best = max(readings, key=lambda reading: _commonest_width(reading[1])[1], default=None)
    if best and _is_one_column(*best):
        best = None
    if best and not _may_hide_columns(*best):
        return best
    spaced = [(each, _filled_rows(lines, each)) for each in (SPACES, ALIGNED)]
    for delimiter, rows in spaced:
        if len(rows) > 1 and _commonest_width(rows)[1] == len(rows) and _has_values(rows[1:]):
            return delimiter, rows
    filled = [line.strip() for line in lines if line.strip()]
    if 2 * sum(map(is_data, filled)) <= len(filled):  # 31 Jan 2024 is one cell
        for delimiter, rows in spaced:
            if _has_row_names(rows, lines, delimiter) or _is_table_among_prose(rows):
                return delimiter, rows
    return best or (NO_DELIMITER, _filled_rows(lines, NO_DELIMITER))


def _commonest_width(rows: list[_Row]) -> tuple[int, int]:
    """The number of cells, above one, that most rows have, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _has_values(rows: list[_Row]) -> bool:
    return bool(typed_columns([row.cells for row in rows]))


def _is_one_column(delimiter: str, rows: list[_Row]) -> bool:
    """Whether the delimiter only occurs inside values, as it does in `price`, `1,5`, `2,5`."""
    if not rows or len(rows[0].cells) > 1:
        return False
    first_split = next((row.cells for row in rows if len(row.cells) > 1), None)
    if first_split is None or is_data(delimiter.join(first_split)):
        return True
    is_rare = len(rows[-1].cells) == 1 and 2 * _commonest_width(rows)[1] < len(rows)
    return is_rare and not _is_table_among_prose(rows)


def _may_hide_columns(delimiter: str, rows: list[_Row]) -> bool:
    """Whether spaces may part the cells, and the delimiter is only in a title or a last column."""
    if 2 * _commonest_width(rows)[1] < len(rows):
        return True
    cells = rows[-1].cells if rows and delimiter == "\t" else []
    return any(not is_data(cell) and sum(map(is_data, cell.split())) > 1 for cell in cells)


def _is_table_among_prose(rows: list[_Row]) -> bool:
    """Whether consecutive rows agree in width, and hold numbers in more than one column."""
    width, count = _commonest_width(rows)
    fitting = [at for at, row in enumerate(rows) if len(row.cells) == width]
    if count < 3 or count < _NEARLY_ALL * (fitting[-1] - fitting[1] + 1):
        return False
    return len(typed_columns([rows[at].cells for at in fitting[1:]])) > 1


def _has_row_names(rows: list[_Row], lines: list[str], delimiter: str) -> bool:
    """Whether this is what R's write.table writes: a header that is one cell short."""
    first_rows = [row.cells for row in rows[1:4]]
    if not first_rows or {len(cells) for cells in first_rows} != {len(rows[0].cells) + 1}:
        return False
    labels = [cells[0] for cells in first_rows]
    is_header_below_title = are_names(first_rows[0]) and _has_values(rows[2:])
    if is_header_below_title or len(set(labels)) < len(labels):
        return False
    if all(lines[row.start].startswith('"') for row in rows[:2]):
        return any(cells[-1] for cells in first_rows)
    counts_up = labels == ["1", "2", "3"][: len(labels)]
    return counts_up and delimiter in (SPACES, ALIGNED, "\t") and any(c[-1] for c in first_rows)


def _widened(header: list[str], sample: list[list[str]]) -> list[str]:
    """The header, widened if every row ends in a delimiter that it lacks."""
    if len(set(map(len, sample))) != 1 or any("".join(row[len(header) :]) for row in sample):
        return header
    return header + [""] * (len(sample[0]) - len(header))


def _names_by_position(sample: list[list[str]]) -> list[str]:
    """A delimiter at the end of each row makes no column."""
    names = positional_names(len(sample[0]))
    if len(names) > 1 and not any(row[-1].strip() for row in sample if len(row) == len(names)):
        names[-1] = ""
    return names
