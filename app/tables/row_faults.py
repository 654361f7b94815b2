"""Reads a table whose faulty rows are to be reported, and not to stop the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.arrays import Floats, Ints
from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.tables.conforming import blank_numbers, conform, convert, layout_of, stored, without_gaps
from app.tables.layout import Placed
from app.tables.limits import check_cells
from app.tables.raw import RawTable
from app.tables.table import Category, Schema, Table
from app.tables.types.cells import Cells, as_category, cells_of


class RowFaults:
    """The first error of each row that has one."""

    def __init__(self) -> None:
        self.errors: dict[int, InvalidError] = {}

    def note(self, error: InvalidError, numbering: Ints | None = None) -> Sequence[int]:
        """Returns the rows that the error is about. One that is about no row is raised again.

        If the error counts only some of the table's rows, `numbering` says which those are.
        """
        if error.row is None:
            raise error
        rows = error.rows or [error.row]
        for row in rows:
            in_table = row if numbering is None else int(numbering[row])
            if in_table not in self.errors:
                self.errors[in_table] = error.about(row)
        return rows

    def sound_rows(self, rows: int) -> Ints:
        """Those without an error, in a table of so many."""
        return np.delete(np.arange(rows), np.array(list(self.errors), np.int64))


def conform_sound_cells(
    raw: RawTable, schema: Schema, options: ReadOptions, faults: RowFaults
) -> Table:
    """As `conform`, but a faulty cell is a gap, and its row is noted."""
    for row, ragged in raw.ragged.items():
        detail = f"Row {row} has {ragged.cells} cells, and the table has {raw.width} columns."
        faults.note(InvalidError("ragged_rows", detail, row=row))
    try:
        return conform(raw, schema, options)
    except InvalidError as error:
        if error.row is None:
            raise
    layout = layout_of(raw, schema)
    check_cells(raw.rows, len(layout.numbers))
    numbers = np.empty((raw.rows, len(layout.numbers)), order="F")
    for placed in layout.numbers:
        numbers[:, placed.position] = _numbers(raw, placed, options, faults)
    blank_numbers(numbers, schema, options)
    categories = (_category(raw, placed, options, faults) for placed in layout.categories)
    return Table(schema, numbers, tuple(categories))


# An error names all the cells of its kind, so each loop below has a turn for each kind of fault.


def _numbers(raw: RawTable, placed: Placed, options: ReadOptions, faults: RowFaults) -> Floats:
    if (values := stored(raw, placed, options)) is not None:
        return values
    cells = _cells(raw, placed, options, faults)
    while True:
        try:
            return convert(raw, placed.field, cells, options)
        except InvalidError as error:
            cells = _without_values_of(cells, faults.note(error))


def _category(raw: RawTable, placed: Placed, options: ReadOptions, faults: RowFaults) -> Category:
    cells = _cells(raw, placed, options, faults)
    while True:
        try:
            return as_category(placed.field.name, cells)
        except InvalidError as error:
            cells = _without_values_of(cells, faults.note(error))


def _cells(raw: RawTable, placed: Placed, options: ReadOptions, faults: RowFaults) -> Cells:
    name = placed.field.name
    try:
        cells = raw.cells(name, placed.key)
    except InvalidError as error:  # a list in a JSON cell, or a sheet's formula without a value
        rows = faults.note(error)
        sent: list[Any] = list(raw.as_sent(name, placed.key))
        for row in rows:
            sent[row] = None
        cells = cells_of(name, sent)
    return without_gaps(cells, placed.field, options)


def _without_values_of(cells: Cells, rows: Sequence[int]) -> Cells:
    faulty = set(cells.codes[list(rows)].tolist())
    return cells.recoded(None if at in faulty else value for at, value in enumerate(cells.values))
