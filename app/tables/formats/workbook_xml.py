"""What calamine does not tell of a zipped workbook: its size, and formulas that were never run."""

import io
import re
import zipfile
from html import unescape

from app.tables.limits import check_cells, check_unpacked

_TAG = rb"<(?:[\w.-]++:)?"
_PLACE = rb"\s(?:[^<>]*?\s)?r\s*=\s*[\"']"
# A cell that closes itself has a format but no value, and calamine passes over it.
_CELL = re.compile(_TAG + rb"c" + _PLACE + rb"([A-Za-z]++)(\d++)[^<>]*+(?<!/)>")
_ROW = re.compile(_TAG + rb"row" + _PLACE + rb"(\d++)")
_PLACELESS_CELL = re.compile(_TAG + rb"c(?=[\s>/])(?!" + _PLACE + rb")")
_SHARED_TEXT = re.compile(_TAG + rb"si[\s>/]")
_SHARED_USE = re.compile(rb"t=[\"']s[\"'][^<>]*+>\s*+" + _TAG + rb"v>(\d{1,9})<")
_ANY_FORMULA = re.compile(rb"[<:]f[\s>/]")
# A cell with a formula, and then the value that was stored for it, if any.
_FORMULA = re.compile(
    _CELL.pattern + rb"\s*+" + _TAG + rb"f\b(?:[^<>]*+(?<=/)>|[^<>]*+>[^<]*+</[\w.:-]++>)"
    rb"\s*+(?:" + _TAG + rb"v>([^<]*+))?"
)
_ODS_PIECE = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)([\s>/][^<]*+)")
_ODS_REPEATS = re.compile(rb"number-(?:rows|columns)-repeated\s*=\s*[\"']\+?(\d{1,18})")


def check_size(content: bytes, max_bytes: int) -> None:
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
            elif entry.filename.lower() == "content.xml":
                _check_ods(part, max_bytes)
            elif b"sheetData" in part:
                check_cells(*_extent(part), max_bytes)
                uses += _SHARED_USE.findall(part)
    check_unpacked(sum(lengths[at] for at in map(int, uses) if at < len(lengths)), max_bytes)


def unrun_formulas(content: bytes, sheet: str) -> list[tuple[int, int]]:
    """The row and column, from zero, of each formula of an xlsx sheet that has no true value."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return []
        book = archive.read("xl/workbook.xml")
        path = _sheet_path(book, archive.read("xl/_rels/workbook.xml.rels"), sheet)
        part = archive.read(path) if path in archive.namelist() else b""
    formulas = list(_FORMULA.finditer(part)) if _ANY_FORMULA.search(part) else []
    # XlsxWriter stores 0 for each, and asks the spreadsheet to work them out when it opens.
    is_deferred = re.search(rb"fullCalcOnLoad=[\"'](1|true)", book) is not None
    if not (is_deferred and all(match[3] in (None, b"", b"0") for match in formulas)):
        # An empty value is a true one if the formula gave text.
        formulas = [m for m in formulas if not m[3] and not re.search(rb"t=[\"']str", m[0])]
    return [(int(match[2]) - 1, _column_number(match[1]) - 1) for match in formulas]


def _sheet_path(book: bytes, links: bytes, sheet: str) -> str | None:
    sheets = {each.get("name"): each.get("id") for each in _attributes(book, b"sheet")}
    for link in _attributes(links, b"Relationship"):
        if link.get("Id") == sheets.get(sheet) and "Target" in link:
            target = link["Target"]
            return target[1:] if target.startswith("/") else f"xl/{target}"
    return None


def _attributes(xml: bytes, tag: bytes) -> list[dict[str, str]]:
    """Of each element of this name, without their prefixes."""
    elements = re.findall(_TAG + tag + rb"\s[^<]*+", xml)
    pairs = (re.findall(r'[\s:](\w++)="([^"]*+)"', each.decode()) for each in elements)
    return [{name: unescape(value) for name, value in each} for each in pairs]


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
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters.upper()[-8:]:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_ods(content: bytes, max_bytes: int) -> None:
    """OpenDocument writes a run of equal rows or cells once, with their number."""
    cells = text_bytes = 0  # of the sheets before this one; of all
    row = column = row_repeats = last_row = last_column = 0
    pieces = list(_ODS_PIECE.finditer(content))
    for at, piece in enumerate(pieces):
        repeats = int(match[1]) if (match := _ODS_REPEATS.search(piece[2])) else 1
        if piece[1] == b"table":
            cells += last_row * last_column
            row = last_row = last_column = 0
        elif piece[1] == b"table-row":
            row, column, row_repeats = row + repeats, 0, repeats
        else:
            column += repeats
            if b"value" in piece[2] or b"formula" in piece[2]:
                last_row, last_column = row, max(last_column, column)
                check_cells(last_row + cells // max(last_column, 1), last_column, max_bytes)
                end = pieces[at + 1].start() if at + 1 < len(pieces) else len(content)
                text_bytes += (end - piece.start()) * repeats * row_repeats
    check_unpacked(text_bytes, max_bytes)
