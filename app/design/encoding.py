"""The encoding that a model learnt, and how it applies to new rows.

Every slot has a training mean, so "counts as the average" is a deviation of zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.expansion import Expansion, PlainColumns
from app.design.features import CategoryFactor
from app.design.functions import Variable
from app.design.inputs import Cells, new_level
from app.design.partitions import Distinct
from app.errors import InvalidError, first_of
from app.tables.levels import UNKNOWN
from app.tables.table import Schema, Table

_BLOCK_CELLS = 1 << 17  # a formula's slots are made for this much at a time, which a cache holds


class Encoded(NamedTuple):
    """Rows as a design sees them."""

    deviations: Floats  # (rows, number slots): each less its training mean, and 0 in a gap
    levels: list[Ints]  # for each category, each row's place among its levels, or UNKNOWN
    first_row: int = 0


@dataclass(frozen=True)
class Design:
    expansion: Expansion
    means: Floats  # of each slot

    @cached_property
    def schema(self) -> Schema:
        """The columns that callers send."""
        return self.expansion.inputs.schema

    @cached_property
    def number_means(self) -> Floats:
        return self.means[: self.expansion.numbers]

    def select(self, slots: Bools) -> tuple[Design, Ints]:
        """The design of the features that own any of these slots, and which slots it kept."""
        is_kept = np.zeros(len(self.expansion.sizes), bool)
        is_kept[self.expansion.owners[slots]] = True
        features, kept = np.flatnonzero(is_kept), np.flatnonzero(is_kept[self.expansion.owners])
        return Design(self.expansion.select(features), self.means[kept]), kept

    def encode(self, table: Table, strict: bool | Bools) -> Iterator[Encoded]:
        """A table of this schema, in one block or more. In `strict` rows, nothing may be new."""
        cells = self.expansion.inputs.read(table, strict)
        if isinstance(self.expansion, PlainColumns):
            yield self._centred(cells, 0)
            return
        step = _BLOCK_CELLS // (self.expansion.numbers + 1) + 16
        for start in range(0, max(table.rows, 1), step):
            some = slice(start, start + step)
            block = cells if table.rows <= step else cells.take(some)
            slots = self.expansion.expand(block, start)
            checked = strict if isinstance(strict, bool) else strict[some]
            self._refuse_new_values(block, start, checked)
            self._forget_unseen(slots, start, checked)
            yield self._centred(slots, start)

    def by_level(self, coefficients: Floats, category: slice) -> Floats:
        """What each level of a category adds to `deviations · coefficients`; last, 0 for UNKNOWN.

        `coefficients` has a number, or a row, for each slot.
        """
        own = coefficients[category]
        return np.concatenate([own - self.means[category] @ own, np.zeros_like(own[:1])])

    def _centred(self, slots: Cells, first_row: int) -> Encoded:
        deviations = slots.numbers - self.number_means
        if slots.may_have_gaps and np.count_nonzero(gaps := np.isnan(deviations)):
            deviations[gaps] = 0.0
        return Encoded(deviations, slots.levels, first_row)

    @cached_property
    def _with_unseen_levels(self) -> list[tuple[int, CategoryFactor, Bools]]:
        """The categories of one factor that a row may miss, with the levels that training saw."""
        found = []
        features = (feature for feature in self.expansion.features if feature.is_category)
        for at, feature in enumerate(features):
            factor, seen = feature.factors[0], self.means[self.expansion.category_slots[at]] > 0
            assert isinstance(factor, CategoryFactor)
            if not (feature.is_crossed or seen.all()):
                found.append((at, factor, np.append(seen, True)))  # the last is for UNKNOWN
        return found

    @cached_property
    def _counted(self) -> dict[Distinct, Variable]:
        """The numbers of which `C` makes a category, alone or in any product."""
        factors = (factor for feature in self.expansion.features for factor in feature.factors)
        return {
            factor.partition: factor.variable
            for factor in factors
            if isinstance(factor, CategoryFactor) and isinstance(factor.partition, Distinct)
        }

    def _refuse_new_values(self, cells: Cells, first_row: int, strict: bool | Bools) -> None:
        for partition, variable in self._counted.items():
            x = variable.values(cells.numbers[:, self.schema.positions[variable.column]])
            refused = (partition.positions(x) == UNKNOWN) & ~np.isnan(x) & strict
            if np.count_nonzero(refused):
                rows = (first_row + np.flatnonzero(refused)).tolist()
                raise first_of(rows, partial(_new_value, variable.column, x, first_row))

    def _forget_unseen(self, slots: Cells, first_row: int, strict: bool | Bools) -> None:
        """A formula's levels include some that no training row had, such as a month."""
        for at, factor, seen in self._with_unseen_levels:
            positions = slots.levels[at]
            unseen = ~seen[positions]
            if not np.count_nonzero(unseen):
                continue
            if (refused := unseen & strict).any():
                rows = (first_row + np.flatnonzero(refused)).tolist()
                raise first_of(rows, partial(_unseen_level, factor, positions, first_row))
            positions[unseen] = UNKNOWN


def _new_value(column: str, x: Floats, first_row: int, row: int) -> InvalidError:
    return new_level(column, row, f"{x[row - first_row]:.15g}")


def _unseen_level(
    factor: CategoryFactor, positions: Ints, first_row: int, row: int
) -> InvalidError:
    return new_level(factor.variable.column, row, factor.levels[positions[row - first_row]])
