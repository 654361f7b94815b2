"""Rows in the form that every fold shares, whatever it learns about means, scales and levels.

A row has a *slot* for each number (shifted, and 0 in a gap), a flag for each number that has gaps,
and an indicator for each level. A *plane* is a coefficient for each slot, then a constant.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from app.arrays import Bools, Floats, Ints
from app.contract.documents import Notice
from app.design.encoding import level_slots
from app.tables.levels import KnownLevels, Levels
from app.tables.table import Schema, Table
from app.training.data import loops
from app.training.data.roles import Roles
from app.training.data.splits import Spans
from app.training.data.statistics import kept_rows
from app.training.data.target import Target
from app.training.parallel.threads import CORES, spread

_WORTH_THREADS = 1 << 19  # cells


class Rows(NamedTuple):
    """In the order of their labels, so that a fold is a slice."""

    dense: Floats  # the slots of numbers and flags
    levels: Ints  # for each category, the row's level, counted through all categories
    y: Floats
    weights: Floats
    labels: Ints
    serial: Ints  # the row's place in the table
    clusters: Ints  # all 0 if there are none

    @property
    def size(self) -> int:
        return len(self.y)

    @classmethod
    def join(cls, pieces: Sequence["Rows"]) -> "Rows":
        if len(pieces) == 1:
            return pieces[0]
        joined = cls(*map(np.concatenate, zip(*pieces, strict=True)))
        in_order = (joined.labels[1:] >= joined.labels[:-1]).all()
        return joined if in_order else joined.take(np.argsort(joined.labels, kind="stable"))

    def take(self, which: slice | Ints | Bools) -> "Rows":
        if not isinstance(which, slice) and which.dtype == bool:
            which = np.flatnonzero(which)
        return Rows._make(part[which] for part in self)

    def between(self, first: int, stop: int) -> slice:
        """Where the labels from `first` up to `stop` are."""
        return slice(*self.labels.searchsorted(np.array([first, stop], np.int32)).tolist())

    def within(self, spans: Spans, most: int = 1 << 62) -> Iterator["Rows"]:
        """Views of the rows in `spans`, of at most `most` rows each."""
        for span in spans:
            run = self.between(*span)
            count = -((run.start - run.stop) // most)
            for at in range(count):
                ends = (run.start + (run.stop - run.start) * k // count for k in (at, at + 1))
                yield self.take(slice(*ends))

    def predict(self, planes: Floats) -> Floats:
        """planes × rows."""
        width = self.dense.shape[1]
        fitted: Floats = planes[:, :width] @ self.dense.T
        fitted += planes[:, -1:]
        if self.levels.size:
            loops.add_level_effects(self.levels, planes[:, width:], fitted)
        return fitted

    def sum_slots(self, values: Floats, slots: int) -> Floats:
        """The transpose of `predict`: for each row of `values`, Σ value · slot, then Σ value."""
        width = self.dense.shape[1]
        sums = np.zeros((len(values), slots + 1))
        sums[:, :width], sums[:, -1] = values @ self.dense, values.sum(axis=1)
        if self.levels.size:
            loops.sum_by_level(self.levels, values, sums[:, width:])
        return sums

    def as_sparse(self, slots: int) -> sparse.csr_array:
        """(rows, slots + 1): the slots, and last a 1 for the constant."""
        width = self.dense.shape[1]
        values = np.hstack([self.dense, np.ones((self.size, self.levels.shape[1] + 1))])
        columns = np.empty(values.shape, np.int32)
        columns[:, :width], columns[:, -1] = np.arange(width), slots
        columns[:, width:-1] = width + self.levels
        starts = np.arange(self.size + 1) * values.shape[1]
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), (self.size, slots + 1))

    def chosen(self, share: float | Floats) -> "Rows":
        """A random `share` of the rows; the same ones however the table is cut into chunks."""
        return self.take(loops.scatter(self.serial, 0) < share)


@dataclass(frozen=True)
class Placement:
    """Where a chunk lies in the table, and what each of its kept rows was assigned."""

    first_row: int
    labels: Ints
    clusters: Ints | None


@dataclass(frozen=True)
class Layout:
    """How any chunk of the table becomes `Rows`."""

    roles: Roles
    missing: str
    features: Schema
    target: Target
    shift: Floats  # of each number
    lowest: Floats
    highest: Floats
    flagged: Ints  # the numbers that have a flag
    levels: tuple[Levels, ...]
    notices: list[Notice]
    dropped: int

    @cached_property
    def width(self) -> int:
        return len(self.shift) + len(self.flagged)

    @cached_property
    def slots(self) -> int:
        return self.width + sum(map(len, self.levels))

    @cached_property
    def category_slots(self) -> list[slice]:
        return level_slots(self.width, self.levels)

    @cached_property
    def scaled(self) -> Bools:
        """Which numbers the `scale` option applies to: true/false columns are indicators."""
        return np.array([field.type != "boolean" for field in self.features.numbers], bool)

    def slots_of(self, name: str) -> slice:
        at = self.features.positions[name]
        is_category = self.features.by_name[name].type == "category"
        return self.category_slots[at] if is_category else slice(at, at + 1)

    def columns_of(self, slots: Ints) -> list[str]:
        """The features that own these slots, once each."""
        owners = [field.name for field in self.features.numbers]
        owners += [owners[at] for at in self.flagged]
        for field, levels in zip(self.features.categories, self.levels, strict=True):
            owners += [field.name] * len(levels)
        return list(dict.fromkeys(owners[slot] for slot in slots))

    def rows(self, table: Table, placement: Placement) -> Rows:
        labels = placement.labels
        order = np.argsort(labels, kind="stable")
        source = np.flatnonzero(kept_rows(table, self.roles, self.missing))[order]
        levels = np.empty((len(source), len(self.levels)), np.int32)
        for at, field in enumerate(self.features.categories):
            start = self.category_slots[at].start - self.width
            known = KnownLevels(field, self.levels[at])
            levels[:, at] = start + known.positions(table.category(field.name))[source]
        name = self.roles.weights
        weights = table.number(name)[source] if name else np.ones(len(source))
        y, sorted_labels = self.target.values(table)[source], labels[order].astype(np.int32)
        clusters = (
            np.zeros(len(order), np.int32)
            if placement.clusters is None
            else placement.clusters[order]
        )
        dense, serial = self._dense(table, source), placement.first_row + source
        return Rows(dense, levels, y, weights, sorted_labels, serial, clusters)

    def _dense(self, table: Table, source: Ints) -> Floats:
        positions = table.schema.positions
        columns = np.array([positions[field.name] for field in self.features.numbers], np.int64)
        places, dense = np.full(table.rows, -1), np.empty((len(source), self.width))
        places[source] = np.arange(len(source))

        def copy(start: int) -> None:
            some = slice(start, start + step)
            loops.arrange(
                table.numbers[some], columns, self.shift, self.flagged, places[some], dense
            )

        step = table.rows // CORES + 1
        list(spread(copy, range(0, table.rows, step), dense.size > _WORTH_THREADS))
        return dense
