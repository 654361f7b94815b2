"""Reads a raw table's columns as the fields of a schema."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from app.arrays import Bools, Floats
from app.contract.options import ReadOptions
from app.tables.layout import Layout, Placed, lay_out
from app.tables.limits import check_cells
from app.tables.raw import RawTable
from app.tables.table import Field, Schema, Table
from app.tables.types.cells import Cells, as_category
from app.tables.types.convert import as_days, as_numbers, as_truths
from app.tables.types.numerals import Mark, parse_numeral

_REMEMBERED_LAYOUTS = 8
_GAP_GROUPS = "gap groups"  # a key of `Schema.layouts` that is no table's signature


def conform(raw: RawTable, schema: Schema, options: ReadOptions) -> Table:
    """The schema's columns, each read as its field says unless `options` say otherwise."""
    return read_layout(raw, schema, layout_of(raw, schema), options)


def layout_of(raw: RawTable, schema: Schema) -> Layout:
    """Where the schema's columns are. A schema remembers that for the headers it saw lately."""
    signature = raw.signature(schema)
    layout = schema.layouts.get(signature)
    if layout is None:
        if len(schema.layouts) >= _REMEMBERED_LAYOUTS:
            schema.layouts.clear()
        layout = schema.layouts[signature] = lay_out(schema, raw.locate(schema))
    return layout


def read_layout(raw: RawTable, schema: Schema, layout: Layout, options: ReadOptions) -> Table:
    """The schema's columns, from where the layout says that they are."""
    raw.expect_layout(layout)
    categories = [
        as_category(placed.field.name, _cells(raw, placed, options)) for placed in layout.categories
    ]
    singles = [(placed.position, _column(raw, placed, options)) for placed in layout.singles]
    # The block comes last, so that a reader may give up its own copy while it fills it.
    numbers = raw.block(layout.block)
    if numbers is None:
        numbers = _column_by_column(raw, layout, options)
    for position, values in singles:
        numbers[:, position] = values
    if options.na_values or schema.has_na_values:
        blank_numbers(numbers, schema, options)
    return Table(schema, numbers, tuple(categories))


def _na_values(field: Field, options: ReadOptions) -> Sequence[str]:
    return field.na_values if options.na_values is None else options.na_values


def _cells(raw: RawTable, placed: Placed, options: ReadOptions) -> Cells:
    return without_gaps(raw.cells(placed.field.name, placed.key), placed.field, options)


def without_gaps(cells: Cells, field: Field, options: ReadOptions) -> Cells:
    """With the request's spellings of a gap, or else the field's, as gaps."""
    return cells.without(_na_values(field, options))


def _column_by_column(raw: RawTable, layout: Layout, options: ReadOptions) -> Floats:
    check_cells(raw.rows, len(layout.block))
    numbers = np.empty((raw.rows, len(layout.block)), order="F")
    for placed in layout.numbers:
        if layout.block[placed.position] is not None:
            numbers[:, placed.position] = _column(raw, placed, options)
    return numbers


def _column(raw: RawTable, placed: Placed, options: ReadOptions) -> Floats:
    if (values := stored(raw, placed, options)) is not None:
        return values
    return convert(raw, placed.field, _cells(raw, placed, options), options)


def stored(raw: RawTable, placed: Placed, options: ReadOptions) -> Floats | None:
    """A column that the format holds as its field's type."""
    field = placed.field
    # A date or a truth value that na_values names is only found among the cells.
    may_be_stored = field.type == "number" or not _na_values(field, options)
    return raw.stored(placed.key, field.type) if may_be_stored else None


def convert(raw: RawTable, field: Field, cells: Cells, options: ReadOptions) -> Floats:
    """The cells of a number, date or true/false column."""
    if field.type == "date":
        return as_days(field, cells, options)
    if field.type == "boolean":
        return as_truths(field, cells, options)
    return as_numbers(field, cells, options, raw.marks)


def blank_numbers(numbers: Floats, schema: Schema, options: ReadOptions) -> None:
    """Makes gaps of numbers such as -999, however they were spelt or stored."""
    if options.na_values is not None or options.decimal is not None:
        groups = _gap_groups(schema, options)
    else:  # the fields alone decide, so it is the same for every such request
        groups = schema.layouts.get(_GAP_GROUPS) or _gap_groups(schema, options)
        schema.layouts[_GAP_GROUPS] = groups
    for gaps, columns in groups:
        for gap in gaps:
            numbers[(numbers == gap) & columns] = np.nan


def _gap_groups(schema: Schema, options: ReadOptions) -> list[tuple[set[float], Bools]]:
    """Each set of numbers that mean a gap, with a flag for the columns in which they do."""
    columns: dict[tuple[tuple[str, ...], Mark], Bools] = {}
    for position, field in enumerate(schema.numbers):
        if field.type == "number":
            reading = tuple(_na_values(field, options)), options.decimal or field.decimal or "."
            if reading not in columns:
                columns[reading] = np.zeros(len(schema.numbers), bool)
            columns[reading][position] = True
    return [(_gap_numbers(*reading), flags) for reading, flags in columns.items()]


@lru_cache(maxsize=16)
def _gap_numbers(na_values: tuple[str, ...], mark: Mark) -> set[float]:
    numerals = filter(None, (parse_numeral(text.strip()) for text in na_values))
    exact = {numeral.preferring(mark) for numeral in numerals}
    with np.errstate(over="ignore"):  # a file may hold -9.99 in single precision
        return exact | {float(np.float32(number)) for number in exact if not number.is_integer()}
