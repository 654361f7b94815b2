"""The columns that a model reads, and what it knows of their cells."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.errors import InvalidError, first_of, suggest
from app.tables.levels import UNKNOWN, KnownLevels, Levels, has_gap
from app.tables.table import Schema, Table

_USE_AVERAGE = "Set unknown to average to count it as the column's training average."


class Cells(NamedTuple):
    """Rows as numbers and levels."""

    numbers: Floats  # (rows, numbers); NaN is a gap
    levels: list[Ints]  # for each category, each row's place among its levels, or UNKNOWN
    may_have_gaps: bool = True  # among the numbers

    def take(self, rows: slice | Ints) -> Cells:
        return Cells(self.numbers[rows], [positions[rows] for positions in self.levels])


@dataclass(frozen=True)
class Inputs:
    schema: Schema
    levels: tuple[Levels, ...]  # of each of `schema.categories`
    gaps: Bools  # whether each of `schema.numbers` had gaps in training

    def levels_of(self, name: str) -> Levels:
        return self.levels[self.schema.positions[name]]

    def has_gaps(self, name: str) -> bool:
        if self.schema.by_name[name].type == "category":
            return has_gap(self.levels_of(name))
        return bool(self.gaps[self.schema.positions[name]])

    def select(self, names: Container[str]) -> Inputs:
        """Only these columns. A matrix without names must still have all."""
        fields = tuple(field for field in self.schema.fields if field.name in names)
        schema = Schema(fields, among=self.schema.among or self.schema.names)
        numbers = [self.schema.positions[field.name] for field in schema.numbers]
        levels = tuple(self.levels_of(field.name) for field in schema.categories)
        return Inputs(schema, levels, self.gaps[numbers])

    def read(self, table: Table, strict: bool | Bools) -> Cells:
        """A table of exactly this schema. In `strict` rows, a new gap or level is refused."""
        gaps = np.isnan(table.numbers)
        if has_gaps := 1 in gaps.tobytes("A"):  # on one row, much quicker than numpy
            self._refuse_new_gaps(gaps & ~self.gaps & np.reshape(strict, (-1, 1)))
        levels = list(map(KnownLevels.positions, self.known, table.categories, strict=True))
        for at, positions in enumerate(levels):
            new = (positions == UNKNOWN) & strict
            if np.count_nonzero(new):
                raise self._new_level(table, at, np.flatnonzero(new).tolist())
        return Cells(table.numbers, levels, has_gaps)

    def level_positions(self, table: Table) -> list[Ints]:
        """Of a training table, which has other columns too."""
        return [
            known.positions(table.category(field.name))
            for field, known in zip(self.schema.categories, self.known, strict=True)
        ]

    def number_columns(self, table: Table) -> Ints:
        """Where a training table has these numbers."""
        positions = table.schema.positions
        return np.array([positions[field.name] for field in self.schema.numbers], np.int64)

    @cached_property
    def known(self) -> list[KnownLevels]:
        """Of each of `schema.categories`."""
        return list(map(KnownLevels, self.schema.categories, self.levels, strict=True))

    def _refuse_new_gaps(self, new: Bools) -> None:
        if new.any():
            rows, fields = np.flatnonzero(new.any(axis=1)).tolist(), self.schema.numbers
            raise first_of(rows, lambda row: _new_gap(fields[new[row].argmax()].name, row))

    def _new_level(self, table: Table, at: int, rows: list[int]) -> InvalidError:
        name, column = self.schema.categories[at].name, table.categories[at]

        def error_of(row: int, known: Levels = ()) -> InvalidError:
            level = None if column.codes[row] < 0 else column.levels[column.codes[row]]
            return new_level(name, row, level, known)

        # A suggestion takes a search, so only a request that fails gets one.
        return error_of(rows[0], self.levels[at]).also_in(rows, error_of)


def new_level(name: str, row: int, level: str | None, known: Levels = ()) -> InvalidError:
    """The error for a level, or a gap, that training did not see in this column."""
    if level is None:
        return _new_gap(name, row)
    detail = (
        f"Row {row} of {name!r} has the level {level[:200]!r}, which the model never saw."
        f"{suggest(level, filter(None, known)) if known else ''} {_USE_AVERAGE}"
    )
    return InvalidError("unknown_level", detail, "unknown", name, row)


def _new_gap(name: str, row: int) -> InvalidError:
    detail = f"Row {row} of {name!r} is empty, and the column had no gaps in training. "
    return InvalidError("unexpected_gap", detail + _USE_AVERAGE, "unknown", name, row)
