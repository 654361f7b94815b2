"""The linear predictor of a model: a design, and a coefficient for each of its slots."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import Floats, Ints
from app.design.encoding import Design, Encoded
from app.errors import InvalidError


@dataclass(frozen=True)
class Predictor:
    """`baseline + Σ coefficient · (slot − its mean)`, which no offset can blur."""

    design: Design
    coefficients: Floats  # of each slot; 0 for a reference level
    baseline: float

    @cached_property
    def slopes(self) -> Floats:
        """The coefficients of the numbers."""
        return self.coefficients[: len(self.design.gaps)]

    @cached_property
    def level_effects(self) -> list[Floats]:
        """For each category, what each level adds to the baseline; last, 0 for an unknown one."""
        return [
            np.append(self.coefficients[at] - self.coefficients[at] @ self.design.means[at], 0.0)
            for at in self.design.category_slots
        ]

    def select(self, names: Container[str]) -> tuple["Predictor", Ints]:
        """The predictor of only these features, and which slots it kept."""
        design, slots = self.design.select(names)
        return Predictor(design, self.coefficients[slots], self.baseline), slots

    def values(self, rows: Encoded) -> Floats:
        """Each row's linear predictor."""
        values: Floats = rows.deviations.dot(self.slopes)
        values += self.baseline
        for effects, positions in zip(self.level_effects, rows.levels, strict=True):
            values += effects[positions]
        if np.count_nonzero(np.isfinite(values)) < len(values):
            row = int(np.isfinite(values).argmin())
            detail = f"Row {row} holds numbers so large that its prediction overflows."
            raise InvalidError("overflow", detail, row=row)
        return values

    def contributions(self, rows: Encoded) -> dict[str, Floats]:
        """What each feature adds to the baseline in each row."""
        schema = self.design.schema
        by_number = rows.deviations * self.slopes + 0.0  # which turns −0.0 into 0.0
        parts = {field.name: by_number[:, at] for at, field in enumerate(schema.numbers)}
        for at, field in enumerate(schema.categories):
            parts[field.name] = self.level_effects[at][rows.levels[at]]
        return parts
