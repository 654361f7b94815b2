"""The training rows, held here or read in chunks. All that a fit learns, it learns by `sum`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Floats
from app.tables.table import Table
from app.training.data.chunks import Chunks, total
from app.training.data.method import Method
from app.training.data.moments import Moments, measure
from app.training.data.rows import Rows
from app.training.data.slots import Placement, SlotLayout
from app.training.data.splits import Fold, Spans, Split
from app.training.parallel.threads import CORES, spread

SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 100_000  # rows × classes, which a search keeps for each alpha
_MOST_KEPT_PARTS = 32  # beyond so many folds, each one's moments are summed when they are needed
_ALWAYS_KEPT_CELLS = 1 << 22
_BLOCK_CELLS = 1 << 18  # about what a core's cache holds
_SPARSE_BLOCK_CELLS = 1 << 23
_FEWEST_IN_A_BLOCK = 64  # rows
_PIECE_CELLS = 1 << 23  # of a chunk whose slots are many more than its columns
_WORTH_THREADS = 1 << 18  # cells
_EXACT_AUC_ROWS = 1_000_000
_ROUNDED_LOG_ODDS = 2.0**-10


class ClassSizes(NamedTuple):
    """Each is (classes,)."""

    weights: Floats
    rows: Floats


class Dataset(ABC):
    auc_resolution = 0.0  # to which log-odds are rounded; see `Meter`
    # Set by `measure_parts`:
    moments: Moments  # of all the training rows
    sample: Rows  # for plots, intervals and warnings

    def __init__(self, layout: SlotLayout, split: Split, method: Method, clusters: int) -> None:
        self.layout, self.split, self.method = layout, split, method
        self.clusters = clusters  # one more than the highest of the rows' clusters
        self.cells = len(split.parts) * layout.row_cells
        self._by_part: dict[int, Moments] = {}

    @property
    def wide(self) -> bool:
        return self.method is Method.WIDE

    @property
    def sparse(self) -> bool:
        return self.method is Method.SPARSE

    @abstractmethod
    def sum[Summary](
        self, summarise: Callable[[Rows], Summary], spans: Spans, crossed: bool = False
    ) -> Summary:
        """Adds up the summaries of blocks of rows; `crossed` ones hold the slots' products."""

    def _block_rows(self, crossed: bool) -> int:
        """A block must be large enough to be worth the size of its summary."""
        layout, cells = self.layout, _BLOCK_CELLS
        if crossed:
            cells = _SPARSE_BLOCK_CELLS if self.sparse else max(cells, 2 * layout.slots**2)
        fewest = layout.slots if self.sparse else _FEWEST_IN_A_BLOCK
        return max(cells // (layout.row_cells + 3), fewest)

    @abstractmethod
    def _can_keep(self, cells: int) -> bool:
        """Whether keeping this much is better than another pass."""

    def measure_parts(self) -> None:
        """The one pass that gives every fold's moments, and the sample."""
        split, slots = self.split, self.layout.slots
        parts, crossed = split.test_part, self.method is Method.DENSE
        cells = slots**2 if crossed else slots
        by_part = 1 < parts <= _MOST_KEPT_PARTS and self._can_keep(parts * cells)
        sampled = min(SAMPLE_ROWS, _SAMPLE_CELLS // (len(self.layout.target.classes) or 1))
        first_pass = _FirstPass(
            slots, crossed, parts, by_part, split.train_rows, split.test_rows, sampled
        )
        ends = range(parts + 2) if by_part else (0, parts, parts + 1)
        moments, pieces = self.sum(first_pass, tuple(pairwise(ends)), crossed)
        self.moments = total(moments[part] for part in sorted(moments))
        self._by_part = moments if by_part else {}
        self.sample = self._sample(pieces)

    def _sample(self, pieces: list[Rows]) -> Rows:
        return Rows.join(pieces)

    def mean_weights(self) -> Floats:
        """Of the rows of each training part."""
        summarise = partial(_weights_by_part, self.split.test_part)
        weights, rows = self.sum(summarise, self.split.whole.training)
        mean: Floats = weights / rows
        return mean

    def class_sizes(self, fold: Fold) -> ClassSizes:
        """Among the fold's training rows."""
        sizes = sum(self._class_sizes[:, first:stop].sum(axis=1) for first, stop in fold.training)
        return ClassSizes(*np.asarray(sizes))

    @cached_property
    def _class_sizes(self) -> Floats:
        summarise = partial(_sizes_by_class, self.split.test_part, len(self.layout.target.classes))
        return self.sum(summarise, self.split.whole.training)

    def kept_moments(self, part: int) -> Moments | None:
        return self._by_part.get(part)

    def training_moments(self, fold: Fold) -> Moments:
        """By subtracting the held part from the whole, unless that would cost digits."""
        if fold == self.split.whole:
            return self.moments
        rest = None if self.split.ordered else self.moments.without(self._measure(fold.validation))
        return rest or self._measure(fold.training)

    def _measure(self, spans: Spans) -> Moments:
        if self._by_part:
            return total(
                self._by_part[part] for first, stop in spans for part in range(first, stop)
            )
        crossed = self.method is Method.DENSE
        return self.sum(partial(measure, slots=self.layout.slots, crossed=crossed), spans, crossed)


@dataclass(frozen=True)
class _FirstPass:
    """A block's moments, under its part if they are kept `by_part`, and its share of the sample."""

    slots: int
    crossed: bool
    test_part: int
    by_part: bool
    train_rows: int
    test_rows: int
    sampled: int  # about so many rows of each of the two

    def __call__(self, rows: Rows) -> tuple[dict[int, Moments], list[Rows]]:
        part = int(rows.parts[0])
        available = self.test_rows if part == self.test_part else self.train_rows
        sample = rows if available <= self.sampled else rows.random_share(self.sampled / available)
        if part == self.test_part:
            return {}, [sample]
        return {part if self.by_part else 0: measure(rows, self.slots, self.crossed)}, [sample]


def _weights_by_part(parts: int, rows: Rows) -> Floats:
    """(2, parts): the weight of each, and its count of rows."""
    return np.array(
        [np.bincount(rows.parts, values, parts) for values in (rows.sent_weights, None)]
    )


def _sizes_by_class(parts: int, classes: int, rows: Rows) -> Floats:
    """(2, parts, classes): the weight of each, and its count of rows."""
    places = rows.parts * classes + rows.y.astype(np.intp)
    sums = [np.bincount(places, values, parts * classes) for values in (rows.weights, None)]
    return np.reshape(sums, (2, parts, classes))


class Resident(Dataset):
    """Rows in this process's memory."""

    def __init__(self, layout: SlotLayout, split: Split, method: Method, rows: Rows) -> None:
        super().__init__(layout, split, method, int(rows.clusters.max()) + 1)
        self.rows = rows
        self._training_blocks: dict[bool, list[list[Rows]]] = {}  # a solver passes over these often

    def sum[Summary](
        self, summarise: Callable[[Rows], Summary], spans: Spans, crossed: bool = False
    ) -> Summary:
        kept = self._training_blocks if spans == self.split.whole.training else {}
        if crossed not in kept:
            kept[crossed] = self._blocks_by_core(spans, crossed)
        by_core = kept[crossed]
        if len(by_core) == 1:
            return _sum_blocks(summarise, by_core[0])
        return total(spread(partial(_sum_blocks, summarise), by_core, self.cells > _WORTH_THREADS))

    def _blocks_by_core(self, spans: Spans, crossed: bool) -> list[list[Rows]]:
        blocks = list(self.rows.within(spans, self._block_rows(crossed)))
        ends = [len(blocks) * core // CORES for core in range(CORES + 1)]
        return [blocks[start:stop] for start, stop in pairwise(ends) if start < stop]

    def _can_keep(self, cells: int) -> bool:
        return cells <= max(_ALWAYS_KEPT_CELLS, self.cells // 2)

    def _sample(self, pieces: list[Rows]) -> Rows:
        everything = sum(piece.size for piece in pieces) == self.rows.size
        return self.rows if everything else Rows.join(pieces)


class Streamed(Dataset):
    """Rows that each pass makes anew from the chunks, here or on a cluster. Never wide."""

    def __init__(
        self,
        layout: SlotLayout,
        split: Split,
        method: Method,
        chunks: Chunks,
        placements: list[Placement],
    ) -> None:
        numbered = (each.clusters for each in placements if each.clusters is not None)
        highest = max((int(each.max(initial=0)) for each in numbered), default=0)
        super().__init__(layout, split, method, highest + 1)
        if len(split.parts) > _EXACT_AUC_ROWS:
            self.auc_resolution = _ROUNDED_LOG_ODDS
        self._chunks, self._placements = chunks, placements

    def sum[Summary](
        self, summarise: Callable[[Rows], Summary], spans: Spans, crossed: bool = False
    ) -> Summary:
        task = partial(_sum_chunk, summarise, self.layout, spans, self._block_rows(crossed))
        summary: Summary = total(self._chunks.map(task, self._placements))
        return summary

    def _can_keep(self, cells: int) -> bool:
        return True


def _sum_blocks[Summary](summarise: Callable[[Rows], Summary], blocks: Iterable[Rows]) -> Summary:
    return total(map(summarise, blocks))


def _sum_chunk(
    summarise: Callable[[Rows], Any],
    layout: SlotLayout,
    spans: Spans,
    block_rows: int,
    table: Table,
    placement: Placement,
) -> Any:
    pieces = layout.pieces(table, placement, _PIECE_CELLS // layout.row_cells + 1)
    blocks = (block for piece in pieces for block in piece.within(spans, block_rows))
    return _sum_blocks(summarise, blocks)
