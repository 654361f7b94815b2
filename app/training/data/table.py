"""From a table as it was sent to one that is ready for training: roles, kept rows and parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Ints
from app.contract.documents import Notice
from app.contract.options import CvOptions, FitOptions
from app.design.formula import Formula
from app.design.functions import Variable
from app.design.inputs import Inputs
from app.tables import RawTable, Source
from app.tables.places import JoinedRowMap
from app.tables.table import Map, Schema, Table
from app.training.data.chunks import Chunks
from app.training.data.formula_roles import open_by_formula
from app.training.data.losses import target_rules
from app.training.data.opening import open_table
from app.training.data.ranks import cluster_numbers, group_ranks, time_ranks
from app.training.data.roles import Roles
from app.training.data.slots import Placement
from app.training.data.splits import Classes, Split, split_rows
from app.training.data.statistics import TableStatistics, kept_rows, table_statistics
from app.training.data.target import Target, choose_target
from app.training.progress import Progress


@dataclass(frozen=True)
class TrainingTable:
    """Any formula over its columns can be trained on it, always with the same parts."""

    roles: Roles
    missing: str
    chunks: Chunks
    statistics: TableStatistics
    inputs: Inputs  # the features' columns, with the levels and gaps of all rows
    target: Target
    split: Split
    placements: list[Placement]  # of each chunk
    other_columns: list[str]  # all that have no part but that of a feature, in use or not
    formula: Formula | None  # the one that was sent
    notices: list[Notice]  # about the reading
    row_map: JoinedRowMap


def training_table(
    load: Callable[[], RawTable | Source],
    options: FitOptions | CvOptions,
    run: Map,
    progress: Progress,
) -> TrainingTable:
    """`load` is called once, and what it returns is let go as soon as it has been read."""
    progress.stage(0.05)
    raw = load()
    if options.formula is None:
        opened, formula = open_table(raw, options, run, progress), None
    else:
        opened, formula = open_by_formula(raw, options, run, progress)
    header = raw.names
    del raw
    roles, chunks = opened.roles, opened.chunks
    progress.stage(0.08 if chunks.in_memory else 0.3, one_pass=True)
    with opened.row_map.locating():
        statistics = table_statistics(
            chunks, roles, options.missing, target_rules(options), opened.row_map.starts
        )

    features = Schema(tuple(statistics.schema.by_name[name] for name in roles.features))
    numbers = [statistics.schema.positions[field.name] for field in features.numbers]
    levels = tuple(opened.levels[field.name] for field in features.categories)
    variable = Variable(roles.target) if formula is None else formula.target
    target = choose_target(variable, roles, statistics, options)
    progress.stage(0.1 if chunks.in_memory else 0.3)
    split = _split(roles, target, chunks, statistics, options)
    with_a_part = {roles.target, roles.weights, roles.groups, roles.time, roles.cluster}
    return TrainingTable(
        roles=roles,
        missing=options.missing,
        chunks=chunks,
        statistics=statistics,
        inputs=Inputs(features, levels, statistics.gaps[numbers]),
        target=target,
        split=split,
        placements=_placements(roles, split, statistics),
        other_columns=[name for name in header if name not in with_a_part],
        formula=formula,
        notices=opened.notices,
        row_map=opened.row_map,
    )


def _split(
    roles: Roles,
    target: Target,
    chunks: Chunks,
    statistics: TableStatistics,
    options: FitOptions | CvOptions,
) -> Split:
    ranks, classes = None, None
    if roles.groups:
        ranks = group_ranks(statistics.key(roles.groups))
    elif roles.time:
        ranks = time_ranks(statistics.key(roles.time), roles.time)
    if target.classes and isinstance(options, CvOptions) and not roles.groups:
        by_chunk = chunks.map(partial(_classes_of_rows, roles, options.missing, target))
        classes = Classes(target, np.concatenate(list(by_chunk)))
    return split_rows(statistics.kept, options, ranks, classes)


def _classes_of_rows(roles: Roles, missing: str, target: Target, table: Table) -> Ints:
    kept = kept_rows(table, roles, missing)
    return target.response.encode(table, target.field.name, kept)[kept].astype(np.int8)


def _placements(roles: Roles, split: Split, statistics: TableStatistics) -> list[Placement]:
    clusters = None
    if roles.cluster:
        clusters = cluster_numbers(statistics.key(roles.cluster)).astype(np.int32)
    placements, first_row, first_kept = [], 0, 0
    for chunk in statistics.chunks:
        own = slice(first_kept, first_kept + chunk.kept)
        own_clusters = None if clusters is None else clusters[own]
        placements.append(Placement(first_row, split.parts[own], own_clusters))
        first_row, first_kept = first_row + chunk.rows, own.stop
    return placements
