"""Excel and OpenDocument workbooks, parsed by calamine."""

import io
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any, NamedTuple

from python_calamine import (
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.contract.options import ReadOptions
from app.errors import InvalidError, RidgelineError, first_of, suggest
from app.tables.formats.buffers import damaged
from app.tables.formats.objects import Columns
from app.tables.formats.workbook_xml import check_size, unrun_formulas
from app.tables.framing.header import HEAD_ROWS, are_names, find_start, is_blank
from app.tables.layout import Key
from app.tables.limits import check_cells
from app.tables.names import column_names, level_text, positional_names
from app.tables.places import places_at
from app.tables.raw import Origin
from app.tables.types.cells import Cells
from app.tables.types.dates import DAY

_JSON_KINDS = {str, int, float, bool, type(None)}
_ZIP_MAGIC = b"PK"
_UNRUN = "=?"  # stands in the cell of a formula that was never worked out
_SUMMARY_ROWS = 12  # with numbers in more rows than this, a sheet is no cover and no summary
_COVER_ROWS = 2
_MUCH_LARGER = 2  # times the rows

Address = tuple[int, int]  # a cell's row and column, from zero


class Sheet(Columns):
    is_laid_out = True

    def cells(self, name: str, key: Key) -> Cells:
        cells = super().cells(name, key)
        if _UNRUN in cells.values:
            rows = cells.rows_of([cells.values.index(_UNRUN)])
            raise first_of(rows, partial(_unrun_formula, name, len(rows)))
        # A number in a cell that is formatted as text is a slip, not a choice.
        return cells._replace(quoted=False)


def _unrun_formula(name: str, count: int, row: int) -> InvalidError:
    detail = (
        f"Row {row} of {name!r} is a formula that was never worked out. Open the workbook "
        "in a spreadsheet and save it, or write values in place of formulas."
    )
    return InvalidError("unrun_formula", detail, column=name, row=row, count=count)


class _Grid(NamedTuple):
    """The filled rows of one sheet."""

    name: str
    rows: list[list[Any]]
    lines: list[int]  # each one's number in the sheet, from one
    data_rows: int  # how many of the first few, below the very first, hold a number or a date


def read_workbook(content: bytes, options: ReadOptions, max_bytes: int) -> Sheet:
    """The table in the sheet that `options` name, or else in the one that plainly holds it."""
    try:
        if content.startswith(_ZIP_MAGIC):
            check_size(content, max_bytes)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = tuple(book.sheet_names)
            if options.sheet is None:
                names = _visible_sheets(book)
            else:
                names = [_sheet_name(book.sheet_names, options.sheet)]
            grid, passed = _choose((_grid(book, name, content, max_bytes) for name in names), names)
    except RidgelineError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise damaged("a workbook", error) from None
    return _table(grid, options.header, Origin(None, grid.name, sheets, passed))


def _visible_sheets(book: CalamineWorkbook) -> list[str]:
    return [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]


def _sheet_name(names: list[str], sheet: str | int) -> str:
    """A form or a query gives a position as text, so a name comes first."""
    choices = {str(at): name for at, name in enumerate(names)}
    if isinstance(sheet, str):
        choices |= {name.strip().casefold(): name for name in names}
    if (name := choices.get(str(sheet).strip().casefold())) is None:
        detail = f"There is no sheet {sheet!r:.80} among {names!r:.400}."
        raise InvalidError("unknown_sheet", detail + suggest(str(sheet), names), "sheet")
    return name


def _choose(grids: Iterator[_Grid], names: list[str]) -> tuple[_Grid, tuple[str, ...]]:
    """The first sheet with numbers, unless it is a cover or a summary; and those passed over."""
    small: list[_Grid] = []
    for grid in filter(lambda grid: grid.rows, grids):
        small.append(grid)
        if grid.data_rows > _SUMMARY_ROWS:
            break
    if not small:
        raise InvalidError("empty_table", "The worksheet is empty. Is it another sheet?", "sheet")
    filled = [grid for grid in small if grid.data_rows] or small[:1]
    first, largest = filled[0], max(filled, key=lambda grid: grid.data_rows)
    if largest is first:
        return first, ()
    if first.data_rows <= _COVER_ROWS or largest.data_rows >= _MUCH_LARGER * first.data_rows:
        return largest, tuple(grid.name for grid in filled[: filled.index(largest)])
    if largest.rows[0] == first.rows[0]:  # one table for each month, say
        return first, ()
    detail = (
        f"Either {first.name!r} or {largest.name!r} may hold the table. Set sheet to one of "
        f"{names!r:.400}."
    )
    raise InvalidError("ambiguous_sheet", detail, "sheet")


def _grid(book: CalamineWorkbook, name: str, content: bytes, max_bytes: int) -> _Grid:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.end is not None:
        check_cells(sheet.end[0] + 1, sheet.end[1] + 1, max_bytes)
    rows: list[list[Any]] = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
    if content.startswith(_ZIP_MAGIC):
        _mark_unrun(rows, unrun_formulas(content, name))
    lines = [line for line, row in enumerate(rows, 1) if not all(map(is_blank, row))]
    _fill_merged(rows, merged, max_bytes)  # which makes no data of an empty row
    filled = [rows[line - 1] for line in lines]
    data_rows = sum(not are_names(row) for row in filled[1 : 2 * HEAD_ROWS])
    return _Grid(name, filled, lines, data_rows)


def _mark_unrun(rows: list[list[Any]], places: list[Address]) -> None:
    if not places:
        return
    # Cells without a value may lie beyond the rectangle that calamine gives.
    rows += [[] for _ in range(max(row for row, _ in places) + 1 - len(rows))]
    width = max(len(rows[0]), max(column for _, column in places) + 1)
    for cells in rows:
        cells += [None] * (width - len(cells))
    for row, column in places:
        rows[row][column] = _UNRUN


def _fill_merged(
    rows: list[list[Any]], ranges: list[tuple[Address, Address]], max_bytes: int
) -> None:
    """Gives each cell of a merged range its value. A title across the columns stays one cell."""
    covered = 0
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        if is_blank(value) or right < left:
            continue
        columns = range(left, left + 1 if are_names(rows[top]) else min(right + 1, len(rows[top])))
        for cells in rows[top : bottom + 1]:
            cells[left : columns.stop] = [value] * len(columns)
            covered += len(columns)
        check_cells(covered, 1, max_bytes)  # ranges may overlap


def _table(grid: _Grid, header: bool | None, origin: Origin) -> Sheet:
    lines = grid.lines
    after_blank = [at for at, place in enumerate(places_at(lines[:HEAD_ROWS])) if place.after_blank]
    left = min(next(at for at, c in enumerate(row) if not is_blank(c)) for row in grid.rows)
    head = [_plain(row[left:]) for row in grid.rows[:HEAD_ROWS]]
    start, has_names = find_start(head, after_blank, header)
    used = [
        cells for cells in zip(*grid.rows[start:], strict=True) if not all(map(is_blank, cells))
    ]
    first_row = [_name(cell) for cell in _plain([cells[0] for cells in used])]
    names = column_names(first_row if has_names else positional_names(len(used)))
    skipped = 1 if has_names else 0
    columns: dict[Key, Sequence[Any]] = {
        at: _plain(cells[skipped:]) for at, cells in enumerate(used)
    }
    table = Sheet(dict(zip(names, columns, strict=True)), columns, len(lines) - start - skipped)
    table.places = partial(places_at, lines[start + skipped :])
    titles = tuple(
        (line, ", ".join(_name(cell) for cell in row if not is_blank(cell))[:80])
        for line, row in zip(lines, head[:start], strict=False)
    )
    table.origin = origin._replace(titles=titles, has_header=has_names)
    if header is None and not has_names:
        table.origin = table.origin._replace(doubted_names=tuple(first_row))
        table.reopen_with_header = partial(_table, grid, True, origin)
    return table


def _name(cell: Any) -> str:
    if cell is None:
        return ""
    return cell if isinstance(cell, str) else level_text(cell)


def _plain(cells: Sequence[Any]) -> Sequence[Any]:
    """As JSON would hold them."""
    return cells if _JSON_KINDS.issuperset(map(type, cells)) else list(map(_plain_cell, cells))


def _plain_cell(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, date | time):
        return str(cell)
    if isinstance(cell, timedelta):
        return cell / DAY
    return cell.value if isinstance(cell, CellError) else cell
