"""Gives a model the profile of its training columns."""

from collections import Counter
from dataclasses import replace
from itertools import repeat

import numpy as np

from app.arrays import Floats, Ints
from app.model.model import Model
from app.model.profile import Profile, cuts_of
from app.solvers.compiled import compiled
from app.training.data.statistics import TableStatistics


def with_profile(model: Model, statistics: TableStatistics) -> Model:
    """Held-out rows count too: they are as much a part of the training table."""
    inputs, sample = model.design.expansion.inputs, statistics.sample
    positions = statistics.schema.positions
    numbers = np.array([positions[field.name] for field in inputs.schema.numbers], np.int64)
    level_counts: list[int] = []
    for field, levels in zip(inputs.schema.categories, inputs.levels, strict=True):
        rows = Counter(sample.levels[positions[field.name]].tolist())
        known = list(map(rows.get, levels, repeat(0)))
        level_counts += [*known, rows.total() - sum(known)]
    cuts = cuts_of(sample.numbers)
    profile = Profile(
        lowest=statistics.lowest[numbers],
        highest=statistics.highest[numbers],
        cuts=cuts[numbers],
        counts=_count_in_bins(sample.numbers, cuts)[numbers],
        level_counts=np.array(level_counts, np.int16),
    )
    return replace(model, profile=profile)


@compiled("f8[:,::1], f8[:,::1]")
def _count_in_bins(columns: Floats, cuts: Floats) -> Ints:
    """As `profile.count_in_bins`, which would add a tenth to the time of a wide table's fit."""
    counts = np.empty((len(columns), cuts.shape[1] + 2), np.int16)
    for j in range(len(columns)):
        column, before = columns[j], 0
        for at in range(cuts.shape[1] + 1):
            cut, below = cuts[j, at] if at < cuts.shape[1] else np.inf, 0
            for i in range(len(column)):
                below += column[i] <= cut
            counts[j, at], before = below - before, below
        counts[j, -1] = len(column) - before
    return counts
