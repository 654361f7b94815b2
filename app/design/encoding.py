"""The encoding that a model learnt, and how it applies to new rows.

A design has one *slot* for each number, true/false or date column, then one for each level of each
category. Every slot has a training mean, so "counts as the average" is a deviation of zero.
"""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.errors import InvalidError, suggest
from app.tables.levels import UNKNOWN, KnownLevels, Levels
from app.tables.table import Schema, Table

_USE_AVERAGE = "Set unknown to average to count it as the column's training average."


class Encoded(NamedTuple):
    """Rows as a design sees them."""

    deviations: Floats  # each number less its training mean
    levels: list[Ints]  # for each category, each row's place among its levels, or UNKNOWN


def level_slots(first: int, levels: tuple[Levels, ...]) -> list[slice]:
    """The run of slots that each category takes, from slot `first` on."""
    ends = np.cumsum([first, *map(len, levels)]).tolist()
    return list(map(slice, ends, ends[1:]))


@dataclass(frozen=True)
class Design:
    schema: Schema
    levels: tuple[Levels, ...]  # of each of `schema.categories`
    gaps: Bools  # whether each of `schema.numbers` had gaps in training
    means: Floats  # of each slot

    @cached_property
    def category_slots(self) -> list[slice]:
        return level_slots(len(self.gaps), self.levels)

    @cached_property
    def number_means(self) -> Floats:
        return self.means[: len(self.gaps)]

    @cached_property
    def _known(self) -> list[KnownLevels]:
        return list(map(KnownLevels, self.schema.categories, self.levels))

    def features_of(self, slots: Bools) -> set[str]:
        """The names of the features that own any of these slots."""
        numbers, categories = self.schema.numbers, self.schema.categories
        names = {numbers[at].name for at in np.flatnonzero(slots[: len(numbers)]).tolist()}
        for field, run in zip(categories, self.category_slots, strict=True):
            if slots[run].any():
                names.add(field.name)
        return names

    def select(self, names: Container[str]) -> tuple["Design", Ints]:
        """The design of only these features, and which slots it kept."""
        fields = tuple(field for field in self.schema.fields if field.name in names)
        schema, positions = Schema(fields, among=self.schema.names), self.schema.positions
        numbers = np.array([positions[field.name] for field in schema.numbers], np.int64)
        categories = [positions[field.name] for field in schema.categories]
        slots = np.r_[(numbers, *(self.category_slots[at] for at in categories))]
        levels = tuple(self.levels[at] for at in categories)
        return Design(schema, levels, self.gaps[numbers], self.means[slots]), slots

    def encode(self, table: Table, strict: bool | Bools) -> Encoded:
        """Encodes a table read with this schema. In `strict` rows, anything new is refused."""
        deviations = table.numbers - self.number_means
        gaps = np.isnan(deviations)
        if np.count_nonzero(gaps):
            self._refuse_new_gaps(gaps & ~self.gaps & np.reshape(strict, (-1, 1)))
            deviations[gaps] = 0.0
        levels = list(map(KnownLevels.positions, self._known, table.categories))
        if levels:
            self._refuse_new_levels(table, [(at == UNKNOWN) & strict for at in levels])
        return Encoded(deviations, levels)

    def expand(self, rows: Encoded) -> Floats:
        """Every slot's deviation from its mean, as a dense matrix."""
        blocks = [rows.deviations]
        for slots, positions in zip(self.category_slots, rows.levels, strict=True):
            means, column = self.means[slots], positions[:, None]
            blocks.append(((column == np.arange(len(means))) - means) * (column != UNKNOWN))
        return np.hstack(blocks)

    def _refuse_new_gaps(self, new: Bools) -> None:
        if new.any():
            row, at = divmod(int(new.argmax()), new.shape[1])
            raise _new_gap(self.schema.numbers[at].name, row)

    def _refuse_new_levels(self, table: Table, new_rows: list[Bools]) -> None:
        for at, new in enumerate(new_rows):
            if not np.count_nonzero(new):
                continue
            name, column = self.schema.categories[at].name, table.categories[at]
            row = int(new.argmax())
            if column.codes[row] < 0:
                raise _new_gap(name, row)
            level = column.levels[column.codes[row]]
            detail = (
                f"Row {row} of {name!r} has the level {level[:200]!r}, which the model never saw."
                f"{suggest(level, filter(None, self.levels[at]))} {_USE_AVERAGE}"
            )
            raise InvalidError("unknown_level", detail, "unknown", name, row)


def _new_gap(name: str, row: int) -> InvalidError:
    detail = f"Row {row} of {name!r} is empty, and the column had no gaps in training. "
    return InvalidError("unexpected_gap", detail + _USE_AVERAGE, "unknown", name, row)
