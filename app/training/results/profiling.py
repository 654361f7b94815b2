"""Gives a model the profile of its training columns."""

from collections import Counter
from dataclasses import replace

import numpy as np

from app.model.model import Model
from app.model.profile import Bins, Profile
from app.training.data.statistics import TableStatistics


def with_profile(model: Model, statistics: TableStatistics) -> Model:
    """Held-out rows count too: they are as much a part of the training table."""
    inputs, sample = model.design.expansion.inputs, statistics.sample
    positions = statistics.schema.positions
    numbers = np.array([positions[field.name] for field in inputs.schema.numbers], np.int64)
    level_counts: list[int] = []
    for field, levels in zip(inputs.schema.categories, inputs.levels, strict=True):
        rows = Counter(sample.levels[positions[field.name]].tolist())
        known = [rows[level] for level in levels]
        level_counts += [*known, rows.total() - sum(known)]
    bins = Bins.of(sample.numbers)
    profile = Profile(
        lowest=statistics.lowest[numbers],
        highest=statistics.highest[numbers],
        cuts=bins.cuts[numbers],
        counts=bins.counts[numbers].astype(np.int16),
        level_counts=np.array(level_counts, np.int16),
    )
    return replace(model, profile=profile)
