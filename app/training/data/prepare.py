"""From a table as it was read to a `Dataset`: roles, levels, kept rows, folds and moments."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.contract.options import CvOptions, FitOptions
from app.tables import RawTable, Source
from app.tables.names import sort_levels
from app.tables.table import Category, Map, Schema, Table
from app.training import limits
from app.training.data.census import Count, kept_rows, take_census
from app.training.data.chunks import Chunks
from app.training.data.dataset import Dataset, Resident, Streamed
from app.training.data.opening import open_table
from app.training.data.rows import Layout, Rows
from app.training.data.splits import Split, split_rows
from app.training.data.target import Target, class_target, regression_target
from app.training.progress import Progress

_HELD_CELLS = 1 << 23  # files this small are read once and kept


class Prepared(NamedTuple):
    data: Dataset
    dropped: int


def prepare(
    load: Callable[[], RawTable | Source],
    options: FitOptions | CvOptions,
    run: Map,
    progress: Progress,
) -> Prepared:
    progress.stage(0.05)
    opened = open_table(load(), options, run, progress)
    roles, chunks, levels, notices = opened.roles, opened.chunks, opened.levels, opened.notices
    del opened
    streams = not chunks.in_memory
    progress.stage(0.3 if streams else 0.08, one_pass=True)
    counts = take_census(chunks, roles, options.missing)

    schema = counts[0].schema
    features = Schema(tuple(map(schema.by_name.__getitem__, roles.features)))
    typical = _first_defined([count.typical for count in counts])
    numbers = [schema.positions[field.name] for field in features.numbers]
    gaps = np.any([count.gaps for count in counts], axis=0)[numbers]
    layout = Layout(
        roles,
        options.missing,
        features,
        _target(roles.target, counts, typical, options),
        typical[numbers],
        np.flatnonzero(gaps),
        tuple(levels[field.name] for field in features.categories),
        notices,
    )
    progress.stage(0.3 if streams else 0.1)
    data = _dataset(layout, _split(layout, chunks, counts, options), chunks, counts)
    del chunks  # and with them the table as it was read
    progress.stage(0.55 if streams else 0.2, one_pass=True)
    data.survey()
    return Prepared(data, sum(count.rows - count.kept for count in counts))


def _first_defined(values: list[Floats]) -> Floats:
    stacked = np.array(values)
    first: Floats = stacked[np.isnan(stacked).argmin(axis=0), np.arange(stacked.shape[1])]
    return np.nan_to_num(first)


def _target(
    name: str, counts: list[Count], typical: Floats, options: FitOptions | CvOptions
) -> Target:
    schema = counts[0].schema
    field, values = schema.by_name[name], sum((count.classes for count in counts), Counter())
    models = [options.model] if isinstance(options, FitOptions) else options.named_models
    two_valued = len(values) == 2 or field.type == "category" or options.positive is not None
    if "logistic" in models or (not models and two_valued):
        return class_target(field, values, options.positive)
    middle = 0.0 if field.type == "category" else typical[schema.positions[name]]
    return regression_target(field, float(middle), values)


def _split(
    layout: Layout, chunks: Chunks, counts: list[Count], options: FitOptions | CvOptions
) -> Split:
    keys = _ranks([count.keys for count in counts if count.keys is not None])
    classes = None
    if layout.target.classes and keys is None and isinstance(options, CvOptions):
        classes = layout.target, np.concatenate(list(chunks.map(partial(_outcomes, layout))))
    return split_rows(sum(count.kept for count in counts), options, keys, classes)


def _outcomes(layout: Layout, table: Table) -> Ints:
    kept = kept_rows(table, layout.roles, layout.missing)
    return layout.target.values(table)[kept].astype(np.int8)


def _ranks(columns: list[Category | Floats]) -> Ints | None:
    """Each row's place among the distinct values of all chunks."""
    if not columns:
        return None
    texts = {text for column in columns if isinstance(column, Category) for text in column.levels}
    places = {text: at for at, text in enumerate(sort_levels(texts))}
    values = [
        np.array([places[text] for text in column.levels], np.int32)[column.codes]
        if isinstance(column, Category)
        else column
        for column in columns
    ]
    return np.unique(np.concatenate(values), return_inverse=True)[1]


def _dataset(layout: Layout, split: Split, chunks: Chunks, counts: list[Count]) -> Dataset:
    kept = [count.kept for count in counts]
    small = sum(kept) * len(layout.features.fields) <= _HELD_CELLS
    if chunks.remote or not (small or len(counts) == 1):
        limits.check_terms(layout.slots, streamed=True)
        return Streamed(layout, split, chunks, kept)
    if layout.slots > split.train_rows:
        limits.check_dense(split.train_rows, layout.slots)
    else:
        limits.check_terms(layout.slots, streamed=False)
    firsts = np.cumsum([0, *kept[:-1]]).tolist()
    pieces = chunks.map(layout.rows, np.split(split.labels, firsts[1:]), firsts)
    return Resident(layout, split, Rows.join(list(pieces)))
