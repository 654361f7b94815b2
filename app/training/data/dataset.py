"""The training rows, held here or read in chunks. All that a fit learns, it learns by `sum`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from app.arrays import Floats
from app.tables.table import Table
from app.training.data.chunks import Chunks, Summary, total
from app.training.data.moments import Moments, measure
from app.training.data.rows import Layout, Placement, Rows
from app.training.data.splits import Fold, Spans, Split
from app.training.parallel.threads import CORES, spread

SAMPLE_ROWS = 10_000
_BLOCK_CELLS = 1 << 17  # about what a core's cache holds
_WORTH_THREADS = 1 << 18
_FEW_SLOTS = 100
_FEW_LABELS = 33
_SMALL_CACHE = 1 << 22
_EXACT_AUC_ROWS = 1_000_000


class Dataset(ABC):
    def __init__(self, layout: Layout, split: Split, clusters: int) -> None:
        self.clusters = clusters  # one more than the highest of the rows' clusters
        self.layout, self.split = layout, split
        self.wide = layout.slots > max(split.train_rows, _FEW_SLOTS)
        self.cells = len(split.labels) * (layout.width + len(layout.levels) + 1)
        self.resolution = 0.0  # of the log-odds in an AUC
        self._by_label: dict[int, Moments] = {}
        self.moments: Moments  # of all the training rows
        self.sample: Rows  # for plots, intervals and the leak check

    @abstractmethod
    def sum(
        self, summarise: Callable[[Rows], Summary], spans: Spans, crossed: bool = False
    ) -> Summary:
        """Adds up the summaries of blocks of rows; `crossed` ones cost slots² for each block."""

    @abstractmethod
    def _can_keep(self, cells: int) -> bool:
        """Whether keeping this much is better than another pass."""

    def survey(self) -> None:
        """The one pass that gives every fold's moments, and the sample."""
        test, slots = self.split.test, self.layout.slots
        keep = 1 < test < _FEW_LABELS and self._can_keep(test * slots ** (1 if self.wide else 2))
        spans = [(label, label + 1) for label in range(test)] if keep else [(0, test)]
        shares = tuple(
            SAMPLE_ROWS / max(n, 1) for n in (self.split.train_rows, self.split.test_rows)
        )
        look = partial(
            _survey, slots=slots, crossed=not self.wide, test=test, keep=keep, shares=shares
        )
        by_label, pieces = self.sum(look, (*spans, (test, test + 1)), not self.wide)
        self.moments = total(by_label[label] for label in sorted(by_label))
        self._by_label = by_label if keep else {}
        self.sample = self._sample(pieces)

    def _sample(self, pieces: list[Rows]) -> Rows:
        return Rows.join(pieces)

    def mean_weights(self) -> Floats:
        """Of the rows of each training part."""
        parts = self.split.test
        weights, rows = self.sum(partial(_weights_by_part, parts), self.split.whole.training)
        mean: Floats = weights / rows
        return mean

    def kept_moments(self, label: int) -> Moments | None:
        return self._by_label.get(label)

    def training_moments(self, fold: Fold) -> Moments:
        if fold.held == fold.end:
            return self.moments
        rest = None if self.split.ordered else self.moments.without(self._measure(fold.validation))
        return rest or self._measure(fold.training)

    def _measure(self, spans: Spans) -> Moments:
        if self._by_label:
            return total(self._by_label[label] for span in spans for label in range(*span))
        look = partial(measure, slots=self.layout.slots, crossed=not self.wide)
        return self.sum(look, spans, not self.wide)


def _survey(
    rows: Rows, slots: int, crossed: bool, test: int, keep: bool, shares: tuple[float, ...]
) -> tuple[dict[int, Moments], list[Rows]]:
    label = int(rows.labels[0])
    share = shares[label == test]
    sample = [rows if share >= 1 else rows.chosen(share)]
    return ({} if label == test else {label * keep: measure(rows, slots, crossed)}), sample


def _weights_by_part(parts: int, rows: Rows) -> Floats:
    """(2, parts): the weight of each, and its count of rows."""
    return np.array([np.bincount(rows.labels, values, parts) for values in (rows.weights, None)])


def _block_rows(layout: Layout, crossed: bool) -> int:
    cells = max(_BLOCK_CELLS, 2 * layout.slots**2 * crossed)
    return max(cells // (layout.width + len(layout.levels) + 4), 64)


class Resident(Dataset):
    def __init__(self, layout: Layout, split: Split, rows: Rows) -> None:
        super().__init__(layout, split, int(rows.clusters.max()) + 1)
        self.rows = rows

    def sum(
        self, summarise: Callable[[Rows], Summary], spans: Spans, crossed: bool = False
    ) -> Summary:
        blocks = list(self.rows.within(spans, _block_rows(self.layout, crossed)))
        ends = [len(blocks) * core // CORES for core in range(CORES + 1)]
        shares = map(blocks.__getitem__, map(slice, ends, ends[1:]))
        worthwhile = self.cells > _WORTH_THREADS and len(blocks) > 1
        return total(spread(partial(_sum_blocks, summarise), shares, worthwhile))

    def _can_keep(self, cells: int) -> bool:
        return cells <= max(_SMALL_CACHE, self.cells // 2)

    def _sample(self, pieces: list[Rows]) -> Rows:
        everything = sum(piece.size for piece in pieces) == self.rows.size
        return self.rows if everything else Rows.join(pieces)


class Streamed(Dataset):
    def __init__(
        self, layout: Layout, split: Split, chunks: Chunks, placements: list[Placement]
    ) -> None:
        numbered = (each.clusters for each in placements if each.clusters is not None)
        highest = max((int(each.max(initial=0)) for each in numbered), default=0)
        super().__init__(layout, split, highest + 1)
        self.wide = False
        self.resolution = 2.0**-10 if len(split.labels) > _EXACT_AUC_ROWS else 0.0
        self._chunks, self._placements = chunks, placements

    def sum(
        self, summarise: Callable[[Rows], Summary], spans: Spans, crossed: bool = False
    ) -> Summary:
        task = partial(_sum_chunk, summarise, self.layout, spans, _block_rows(self.layout, crossed))
        summary: Summary = total(self._chunks.map(task, self._placements))
        return summary

    def _can_keep(self, cells: int) -> bool:
        return True


def _sum_blocks(summarise: Callable[[Rows], Summary], blocks: Iterable[Rows]) -> Summary:
    return total(map(summarise, blocks))


def _sum_chunk(
    summarise: Callable[[Rows], Any],
    layout: Layout,
    spans: Spans,
    most: int,
    table: Table,
    placement: Placement,
) -> Any:
    return _sum_blocks(summarise, layout.rows(table, placement).within(spans, most))
