"""Excel workbooks, parsed by calamine."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from app.errors import InvalidError, RidgelineError, suggest
from app.tables.formats.buffers import damaged
from app.tables.formats.objects import Columns
from app.tables.header import HEAD_ROWS, find_header, is_blank, is_data
from app.tables.layout import Key
from app.tables.limits import check_cells, check_unpacked
from app.tables.names import column_names, level_text
from app.tables.types.cells import Cells
from app.tables.types.dates import DAY

_JSON_KINDS = {str, int, float, bool, type(None)}
_TAG = rb"<(?:[\w.-]++:)?"
_PLACE = rb"\s(?:[^<>]*?\s)?r\s*=\s*[\"']"
# A cell that closes itself has a format but no value, and calamine passes over it.
_CELL = re.compile(_TAG + rb"c" + _PLACE + rb"([A-Za-z]++)(\d++)[^<>]*+(?<!/)>")
_ROW = re.compile(_TAG + rb"row" + _PLACE + rb"(\d++)")
_PLACELESS_CELL = re.compile(_TAG + rb"c(?=[\s>/])(?!" + _PLACE + rb")")
_SHARED_TEXT = re.compile(_TAG + rb"si[\s>/]")
_SHARED_USE = re.compile(rb"t=[\"']s[\"'][^<>]*+>\s*+" + _TAG + rb"v>(\d{1,9})<")


class Sheet(Columns):
    def cells(self, name: str, key: Key) -> Cells:
        # A number in a cell that is formatted as text is a slip, not a choice.
        return super().cells(name, key)._replace(quoted=False)


def read_excel(content: bytes, sheet: str | int | None, max_bytes: int) -> Sheet:
    try:
        _check_size(content, max_bytes)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            rows = _filled_rows(book, sheet)
    except (RidgelineError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise damaged("an xlsx workbook", error) from None
    if not rows:
        raise InvalidError("empty_table", "The worksheet is empty. Is it another sheet?", "sheet")
    at = find_header(rows[:HEAD_ROWS])
    used = [column for column in zip(*rows[at:], strict=True) if not all(map(is_blank, column))]
    header = _plain([column[0] for column in used])
    names = column_names([_name(cell) for cell in header])
    columns: dict[Key, Sequence[Any]] = {at: _plain(column[1:]) for at, column in enumerate(used)}
    return Sheet(dict(zip(names, columns, strict=True)), columns, len(rows) - at - 1)


def _filled_rows(book: CalamineWorkbook, sheet: str | int | None) -> list[list[Any]]:
    """The rows of the chosen sheet, or else of the first visible one that is more than text."""
    names = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    notes: list[list[Any]] = []
    for name in names if sheet is None else [_sheet_name(book.sheet_names, sheet)]:
        cells = book.get_sheet_by_name(name).to_python(preserve_errors=True, empty_as_none=True)
        rows = [row for row in cells if not all(map(is_blank, row))]
        if any(not is_blank(cell) and is_data(cell) for row in rows[1:] for cell in row):
            return rows
        notes = notes or rows
    return notes


def _sheet_name(names: list[str], sheet: str | int) -> str:
    """A form or a query gives a position as text, so a name comes first."""
    choices = {str(at): name for at, name in enumerate(names)}
    if isinstance(sheet, str):
        choices |= {name.strip().casefold(): name for name in names}
    if (name := choices.get(str(sheet).strip().casefold())) is None:
        detail = f"There is no sheet {sheet!r:.80} among {names!r:.400}."
        raise InvalidError("unknown_sheet", detail + suggest(str(sheet), names), "sheet")
    return name


def _name(cell: Any) -> str:
    return cell if isinstance(cell, str) else "" if cell is None else level_text(cell)


def _plain(column: Sequence[Any]) -> Sequence[Any]:
    """As JSON would hold them."""
    return column if _JSON_KINDS.issuperset(map(type, column)) else list(map(_plain_cell, column))


def _plain_cell(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, date | time):
        return str(cell)
    if isinstance(cell, timedelta):
        return cell / DAY
    return cell.value if isinstance(cell, CellError) else cell


def _check_size(content: bytes, max_bytes: int) -> None:
    """calamine allocates the rectangle around a sheet's cells, and a shared text for each use."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(entry.file_size for entry in archive.infolist()), max_bytes)
        lengths: list[int] = []
        uses: list[bytes] = []
        for entry in archive.infolist():
            with archive.open(entry) as file:
                part = file.read(entry.file_size + 1)  # fails its checksum if the size is a lie
            if entry.filename.lower().endswith("sharedstrings.xml"):
                lengths = list(map(len, _SHARED_TEXT.split(part)[1:]))
            elif b"sheetData" in part:
                check_cells(*_extent(part), max_bytes)
                uses += _SHARED_USE.findall(part)
    check_unpacked(sum(lengths[at] for at in map(int, uses) if at < len(lengths)), max_bytes)


def _extent(sheet: bytes) -> tuple[int, int]:
    """How many rows and columns lie between a sheet's corner and its farthest cells."""
    places = _CELL.findall(sheet)
    rows = max(map(int, {row for _, row in places}), default=0)
    columns = max(map(_column_number, {letters for letters, _ in places}), default=0)
    if _PLACELESS_CELL.search(sheet):  # each such cell follows the one before
        lines = re.split(_TAG + rb"row[\s>/]", sheet)
        rows = max([rows, *map(int, _ROW.findall(sheet))]) + len(lines)
        columns += max(len(_PLACELESS_CELL.findall(line)) for line in lines)
    return rows, columns


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:-9:-1]))
