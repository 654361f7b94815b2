"""From a table as it was read to a `Dataset`: roles, levels, kept rows, folds and moments."""

from collections.abc import Callable
from functools import partial

import numpy as np

from app.arrays import Ints
from app.contract.options import CvOptions, FitOptions
from app.tables import RawTable, Source
from app.tables.table import Map, Schema, Table
from app.training import limits
from app.training.data.chunks import Chunks
from app.training.data.dataset import Dataset, Resident, Streamed
from app.training.data.opening import OpenTable, open_table
from app.training.data.ranks import group_ranks, time_ranks
from app.training.data.rows import Layout, Placement, Rows
from app.training.data.splits import Classes, Split, split_rows
from app.training.data.statistics import TableStatistics, kept_rows, table_statistics
from app.training.data.target import choose_target
from app.training.progress import Progress

_HELD_CELLS = 1 << 23  # files this small are read once and kept


def prepare(
    load: Callable[[], RawTable | Source],
    options: FitOptions | CvOptions,
    run: Map,
    progress: Progress,
) -> Dataset:
    """The training rows, split into parts, with their moments."""
    progress.stage(0.05)
    opened = open_table(load(), options, run, progress)
    in_memory = opened.chunks.in_memory
    progress.stage(0.08 if in_memory else 0.3, one_pass=True)
    statistics = table_statistics(opened.chunks, opened.roles, options.missing)
    layout = _layout(opened, statistics, options)
    progress.stage(0.1 if in_memory else 0.3)
    split = _split(layout, opened.chunks, statistics, options)
    data = _dataset(layout, split, opened.chunks, statistics)
    del opened  # and with it the table as it was read
    progress.stage(0.2 if in_memory else 0.55, one_pass=True)
    data.survey()
    return data


def _layout(
    opened: OpenTable, statistics: TableStatistics, options: FitOptions | CvOptions
) -> Layout:
    schema = statistics.schema
    features = Schema(tuple(schema.by_name[name] for name in opened.roles.features))
    numbers = [schema.positions[field.name] for field in features.numbers]
    return Layout(
        roles=opened.roles,
        missing=options.missing,
        features=features,
        target=choose_target(opened.roles.target, statistics, options),
        shift=statistics.medians[numbers],
        lowest=statistics.lowest[numbers],
        highest=statistics.highest[numbers],
        flagged=np.flatnonzero(statistics.gaps[numbers]),
        levels=tuple(opened.levels[field.name] for field in features.categories),
        notices=opened.notices,
        dropped=statistics.rows - statistics.kept,
    )


def _split(
    layout: Layout, chunks: Chunks, statistics: TableStatistics, options: FitOptions | CvOptions
) -> Split:
    roles, ranks, classes = layout.roles, None, None
    if roles.groups:
        ranks = group_ranks(statistics.key(roles.groups))
    elif roles.time:
        ranks = time_ranks(statistics.key(roles.time), roles.time)
    if layout.target.classes and isinstance(options, CvOptions) and not roles.groups:
        y = np.concatenate(list(chunks.map(partial(_classes_of_rows, layout))))
        classes = Classes(layout.target, y)
    return split_rows(statistics.kept, options, ranks, classes)


def _classes_of_rows(layout: Layout, table: Table) -> Ints:
    kept = kept_rows(table, layout.roles, layout.missing)
    return layout.target.values(table)[kept].astype(np.int8)


def _dataset(layout: Layout, split: Split, chunks: Chunks, statistics: TableStatistics) -> Dataset:
    placements = _placements(layout, split, statistics)
    small = statistics.kept * len(layout.features.fields) <= _HELD_CELLS
    if chunks.remote or not (small or len(placements) == 1):
        limits.check_terms(layout.slots, streamed=True)
        return Streamed(layout, split, chunks, placements)
    if layout.slots > split.train_rows:
        limits.check_dense(split.train_rows, layout.slots)
    else:
        limits.check_terms(layout.slots, streamed=False)
    return Resident(layout, split, Rows.join(list(chunks.map(layout.rows, placements))))


def _placements(layout: Layout, split: Split, statistics: TableStatistics) -> list[Placement]:
    clusters = None
    if layout.roles.cluster:
        clusters = group_ranks(statistics.key(layout.roles.cluster)).astype(np.int32)
    placements, first_row, first_kept = [], 0, 0
    for chunk in statistics.chunks:
        own = slice(first_kept, first_kept + chunk.kept)
        own_clusters = None if clusters is None else clusters[own]
        placements.append(Placement(first_row, split.labels[own], own_clusters))
        first_row, first_kept = first_row + chunk.rows, own.stop
    return placements
