"""Where each slot of training is, and how a chunk of the table becomes `Rows`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.expansion import Expansion, PlainColumns
from app.design.inputs import Cells
from app.errors import InvalidError
from app.tables.names import ColumnFinder
from app.tables.table import Table
from app.training.data import loops
from app.training.data.roles import Roles
from app.training.data.rows import Rows
from app.training.data.statistics import kept_rows
from app.training.data.target import Target
from app.training.parallel.threads import CORES, spread

_WORTH_THREADS = 1 << 19  # cells
_EXPANDED_CELLS = 1 << 17  # a formula's slots are made for this much at a time


@dataclass(frozen=True)
class Placement:
    """Where a chunk lies in the table, and what each of its kept rows was assigned."""

    first_row: int
    parts: Ints
    clusters: Ints | None


@dataclass(frozen=True)
class SlotLayout:
    """The expansion's slots, with the flags of gaps between its numbers and its levels."""

    roles: Roles
    missing: str
    expansion: Expansion
    target: Target
    # For each number slot: what is subtracted from it, and limits that it stays within.
    shift: Floats
    lowest: Floats
    highest: Floats
    flagged: Ints  # the number slots that have a flag

    @property
    def numbers(self) -> int:
        return self.expansion.numbers

    @cached_property
    def width(self) -> int:
        """The count of numbers and flags."""
        return self.numbers + len(self.flagged)

    @cached_property
    def slots(self) -> int:
        return self.expansion.slots + len(self.flagged)

    @property
    def flags(self) -> slice:
        return slice(self.numbers, self.width)

    @cached_property
    def category_slots(self) -> list[slice]:
        flags = len(self.flagged)
        return [slice(run.start + flags, run.stop + flags) for run in self.expansion.category_slots]

    @cached_property
    def of_expansion(self) -> Ints:
        """Where each of the expansion's slots is here."""
        return np.delete(np.arange(self.slots), self.flags)

    @property
    def standardised(self) -> Bools:
        """Which numbers the option `scale` applies to."""
        return self.expansion.standardised

    @property
    def row_cells(self) -> int:
        """About how many cells a row takes in `Rows`."""
        return self.width + len(self.category_slots) + 1

    def columns_of(self, slots: Ints) -> list[str]:
        """The columns behind these slots, once each."""
        in_expansion = np.r_[: self.numbers, self.flagged, self.numbers : self.expansion.slots]
        return self.expansion.columns_of(in_expansion[slots])

    def slots_named(self, name: str, option: str) -> Ints:
        """The slots of the feature with this name, or of all that read the column."""
        try:
            features = self._features_by_name[self._finder.find(name, option)]
        except InvalidError as error:
            complaint = f"In {option}, there is no feature"
            detail = error.detail.replace("The table has no column", complaint)
            raise InvalidError(error.code, detail, option, name) from None
        slots: Ints = np.concatenate([self._slots_of_feature[at] for at in features])
        return self.of_expansion[slots]

    @cached_property
    def _features_by_name(self) -> dict[str, list[int]]:
        by_name: dict[str, list[int]] = {}
        for at, feature in enumerate(self.expansion.features):
            for name in dict.fromkeys([*feature.columns, feature.name]):
                by_name.setdefault(name, []).append(at)
        return by_name

    @cached_property
    def _finder(self) -> ColumnFinder:
        return ColumnFinder(self._features_by_name)

    @cached_property
    def _slots_of_feature(self) -> list[Ints]:
        return np.split(self.expansion.slots_by_feature, np.cumsum(self.expansion.sizes))

    def rows(self, table: Table, placement: Placement) -> Rows:
        """All the chunk's kept rows."""
        return next(self.pieces(table, placement, max(table.rows, 1)))

    def pieces(self, table: Table, placement: Placement, most: int) -> Iterator[Rows]:
        """The same, in one piece or more of at `most` so many rows."""
        inputs, roles = self.expansion.inputs, self.roles
        is_kept = kept_rows(table, roles, self.missing)
        kept = np.flatnonzero(is_kept)
        y, weights, exposures = self.target.observed(table, is_kept, kept, roles.weights)
        levels, columns = inputs.level_positions(table), inputs.number_columns(table)
        clusters = placement.clusters
        for start in range(0, max(len(kept), 1), most):
            order = start + np.argsort(placement.parts[start : start + most], kind="stable")
            sources = kept[order]
            dense, own_levels = self._slots(Cells(table.numbers, levels), columns, sources)
            yield Rows(
                dense=dense,
                levels=own_levels,
                y=self.target.shifted(y[order]),
                weights=weights[order],
                parts=placement.parts[order].astype(np.int32),
                row_numbers=placement.first_row + sources,
                clusters=np.zeros(len(order), np.int32) if clusters is None else clusters[order],
                exposures=None if exposures is None else exposures[order],
            )

    def _slots(self, cells: Cells, columns: Ints, sources: Ints) -> tuple[Floats, Ints]:
        """Of the rows `sources`, whose numbers are in these `columns` of the cells."""
        dense = np.empty((len(sources), self.width))
        levels = np.empty((len(sources), len(self.category_slots)), np.int32)
        firsts = [run.start - self.width for run in self.category_slots]

        def copy(some: slice) -> None:
            """Reads the table in its own order, and writes each row to its place."""
            loops.arrange(
                cells.numbers[some], columns, self.shift, self.flagged, places[some], dense
            )

        def expand(some: slice) -> None:
            block = cells.take(sources[some])
            slots = self.expansion.expand(Cells(block.numbers[:, columns], block.levels))
            everything = np.arange(self.numbers)
            loops.arrange(slots.numbers, everything, self.shift, self.flagged, places[some], dense)
            for at, positions in enumerate(slots.levels):
                levels[some, at] = firsts[at] + positions

        if isinstance(self.expansion, PlainColumns):
            places = np.full(len(cells.numbers), -1)
            places[sources] = np.arange(len(sources))
            for at, positions in enumerate(cells.levels):
                levels[:, at] = firsts[at] + positions[sources]
            fill, step = copy, len(places) // CORES + 1
        else:
            places = np.arange(len(sources))
            fill, step = expand, _EXPANDED_CELLS // (self.numbers + 1) + 16
        blocks = [slice(start, start + step) for start in range(0, len(places), step)]
        list(spread(fill, blocks, dense.size > _WORTH_THREADS))
        return dense, levels
