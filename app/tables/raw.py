"""A table whose columns have no types yet. Each format supplies cells; the rules are here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property

import numpy as np

from app.arrays import Floats
from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.tables.layout import Block, Key, Layout, lay_out, match_keys
from app.tables.limits import check_cells
from app.tables.table import Field, Schema, Table
from app.tables.types.cells import Cells, as_category
from app.tables.types.convert import as_days, as_numbers, as_truths
from app.tables.types.dates import format_order
from app.tables.types.evidence import Survey, proven_marks
from app.tables.types.numerals import PLAIN, Mark

_REMEMBERED_LAYOUTS = 8
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


class RawTable(ABC):
    @property
    @abstractmethod
    def keys(self) -> dict[str, Key]:
        """Each column's name and key, in the table's order."""

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @abstractmethod
    def cells(self, name: str, key: Key) -> Cells:
        """Any column, the slow way. What the methods below return must agree with it."""

    @abstractmethod
    def stored_types(self, keys: Sequence[Key]) -> list[ColumnType | None]:
        """For each column, the type that all its cells have in the format itself, if any."""

    @abstractmethod
    def block(self, keys: Block) -> Floats | None:
        """These columns as a new matrix, if they are all stored as finite numbers and gaps."""

    def stored(self, key: Key, kind: ColumnType) -> Floats | None:
        """One column's values, if it is stored as this type."""
        block = self.block((key,)) if kind == "number" else None
        return None if block is None else block[:, 0]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.keys)

    def infer(
        self, names: Sequence[str], categorical: Collection[str], options: ReadOptions
    ) -> Table:
        """The named columns, each as the type that its cells suggest."""
        found = self.survey(names, categorical, options)
        fields = (
            seen.field(name, name in categorical, options.date_format)
            if isinstance(seen, Survey)
            else Field(name, "category" if name in categorical else seen)
            for name, seen in zip(names, found, strict=True)
        )
        schema = Schema(tuple(fields))
        keys = match_keys(names, self.keys)
        spelt = {key for key, seen in zip(keys, found, strict=True) if isinstance(seen, Survey)}
        table = self._read(schema, lay_out(schema, keys, spelt), options)
        _refuse_totals(table)
        return table

    def conform(self, schema: Schema, options: ReadOptions) -> Table:
        """The schema's columns, each as the type that a model learnt."""
        signature = self._signature(schema)
        layout = schema.layouts.get(signature)
        if layout is None:
            if len(schema.layouts) >= _REMEMBERED_LAYOUTS:
                schema.layouts.clear()
            layout = schema.layouts[signature] = lay_out(schema, self._locate(schema))
        return self._read(schema, layout, options)

    def survey(
        self, names: Sequence[str], categorical: Collection[str], options: ReadOptions
    ) -> list[Survey | ColumnType]:
        """For each column, its stored type or else what its cells look like."""
        keys = match_keys(names, self.keys)
        stored = trusted_types(self.stored_types(keys), options)
        return [
            kind or Survey.of(self._cells(name, key, options), options.date_format)
            for name, key, kind in zip(names, keys, stored, strict=True)
        ]

    @cached_property
    def _seen(self) -> dict[Key, Cells]:
        """For `cells`, which is asked once to find a column's type and again to read it."""
        return {}

    def _signature(self, schema: Schema) -> Hashable:
        """Equal for tables in which `_locate` finds the same keys."""
        return tuple(self.keys), tuple(self.keys.values())

    def _locate(self, schema: Schema) -> Sequence[Key]:
        return match_keys(schema.names, self.keys)

    def _read(self, schema: Schema, layout: Layout, options: ReadOptions) -> Table:
        categories = [
            as_category(name, self._cells(name, key, options)) for name, key in layout.categories
        ]
        singles = [(at, self._column(field, key, options)) for at, field, key in layout.singles]
        # The block comes last, so that a reader may give up its own copy while it fills it.
        numbers = self.block(layout.block)
        if numbers is None:
            numbers = self._column_by_column(layout, options)
        for at, values in singles:
            numbers[:, at] = values
        if options.na_values:
            _blank_numbers(numbers, layout, options.na_values)
        return Table(schema, numbers, tuple(categories))

    def _column_by_column(self, layout: Layout, options: ReadOptions) -> Floats:
        check_cells(self.rows, len(layout.block))
        numbers = np.empty((self.rows, len(layout.block)), order="F")
        for at, field, key in layout.numbers:
            if layout.block[at] is not None:
                numbers[:, at] = self._column(field, key, options)
        return numbers

    def _column(self, field: Field, key: Key, options: ReadOptions) -> Floats:
        # A date that na_values names is only found among the cells.
        if not options.na_values and (values := self.stored(key, field.type)) is not None:
            return values
        cells = self._cells(field.name, key, options)
        if field.type == "date":
            return as_days(field, cells, options.date_format)
        if field.type == "boolean":
            return as_truths(field, cells)
        return as_numbers(field, cells, options.decimal, lambda: self._marks)

    def _cells(self, name: str, key: Key, options: ReadOptions) -> Cells:
        cells = self.cells(name, key)
        return cells.without(options.na_values) if options.na_values else cells

    @cached_property
    def _marks(self) -> set[Mark]:
        """The decimal marks that any column shows, used or not."""
        marks: set[Mark] = set()
        for name, key in self.keys.items():
            try:
                marks |= proven_marks(self.cells(name, key))
            except InvalidError:
                continue  # a column that cannot be read shows nothing
        return marks


def trusted_types(stored: list[ColumnType | None], options: ReadOptions) -> list[ColumnType | None]:
    """With a `date_format` of digits alone, the number 20210131 may be a date."""
    if not options.date_format:
        return stored
    format_order(options.date_format)
    is_digits = re.fullmatch("(%[a-zA-Z])+", options.date_format)
    return [None if is_digits and kind == "number" else kind for kind in stored]


def _blank_numbers(numbers: Floats, layout: Layout, na_values: list[str]) -> None:
    """Makes gaps of numbers such as -999, however they were spelt or stored."""
    gaps = [float(text) for text in na_values if PLAIN.fullmatch(text.strip())]
    for at, field, _ in layout.numbers if gaps else ():
        if field.type == "number":
            numbers[np.isin(numbers[:, at], gaps), at] = np.nan


def _refuse_totals(table: Table) -> None:
    """A last row that is labelled as the total, and is one, would swamp any fit."""
    last = table.rows - 1
    for field, (codes, levels) in zip(table.schema.categories, table.categories, strict=True):
        if last < 2 or codes[last] < 0 or not _TOTAL.fullmatch(levels[codes[last]]):
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            totals = table.numbers[last]
            sums = np.isclose(np.nansum(table.numbers[:last], axis=0), totals, rtol=1e-3, atol=0)
        if (sums & (totals != 0)).any() and codes[last] not in codes[:last]:
            detail = f"Row {last} is the total of the rows above it. Remove it."
            raise InvalidError("total_row", detail, column=field.name, row=last)
