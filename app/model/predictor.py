"""The linear predictor of a model: a design, and a coefficient for each of its slots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import Floats, Ints
from app.design.encoding import Design, Encoded
from app.errors import InvalidError, first_of
from app.model.contributions import sum_runs


@dataclass(frozen=True)
class Predictor:
    """`baseline + Σ coefficient · (slot − its mean)`, which no offset can blur."""

    design: Design
    coefficients: Floats  # of each slot; 0 for a reference level
    baseline: float

    @cached_property
    def slopes(self) -> Floats:
        """The coefficients of the numbers."""
        return self.coefficients[: self.design.expansion.numbers]

    @cached_property
    def level_effects(self) -> list[Floats]:
        """For each category, what each level adds to the baseline; last, 0 for an unknown one."""
        categories = self.design.expansion.category_slots
        return [self.design.by_level(self.coefficients, slots) for slots in categories]

    @cached_property
    def contributors(self) -> dict[str, list[int]]:
        """The features of each column, and of each pair or more that a product reads."""
        names: dict[frozenset[str], str] = {}
        features: dict[str, list[int]] = {}
        expansion = self.design.expansion
        for at in np.argsort(expansion.are_categories, kind="stable").tolist():
            columns = expansion.feature_columns[at]
            features.setdefault(names.setdefault(frozenset(columns), ":".join(columns)), []).append(
                at
            )
        return features

    @cached_property
    def contributor_runs(self) -> tuple[Ints, Ints]:
        """The features in the order of `contributors`, and where each one's run begins."""
        runs = self.contributors.values()
        return np.concatenate(list(runs)), np.cumsum([0, *map(len, runs)])[:-1]

    @np.errstate(over="ignore", invalid="ignore")  # what overflows is refused
    def values(self, rows: Encoded) -> Floats:
        """Each row's linear predictor."""
        values: Floats = rows.deviations.dot(self.slopes) + self.baseline
        for at, positions in enumerate(rows.levels):
            values = values + self.level_effects[at][positions]  # on one row, quicker than +=
        check_finite(values, rows.first_row)
        return values

    def contributions(self, rows: Encoded) -> Floats:
        """(rows, features): what each adds to the baseline."""
        expansion = self.design.expansion
        cells = np.empty((len(rows.deviations), len(expansion.sizes)), order="F")
        if expansion.numbers:
            features, firsts = np.unique(expansion.owners[: expansion.numbers], return_index=True)
            cells[:, features] = sum_runs(rows.deviations * self.slopes, firsts)
        categories = np.flatnonzero(expansion.are_categories)
        for at, effects, positions in zip(categories, self.level_effects, rows.levels, strict=True):
            cells[:, at] = effects[positions]
        return cells


def check_finite(values: Floats, first_row: int = 0) -> None:
    """Refuses the first row whose prediction has overflowed."""
    if 0 in np.isfinite(values).tobytes():  # on one row, much quicker than `all`
        raise first_of((first_row + np.flatnonzero(~np.isfinite(values))).tolist(), _overflow)


def _overflow(row: int) -> InvalidError:
    detail = f"Row {row} holds numbers so large that its prediction overflows."
    return InvalidError("overflow", detail, row=row)
