"""A fitted model: frozen plain data that predicts with numpy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Floats
from app.design import Design, Encoded
from app.documents import Label, ModelDocument, PathDocument
from app.errors import InvalidError, NotFoundError, TooLargeError
from app.intervals import Intervals
from app.options import PredictOptions
from app.tables.table import Field, Table

MAX_CONTRIBUTIONS = 20_000_000


class Path(NamedTuple):
    """The terms that are non-zero somewhere on the grid, in the units sent."""

    alphas: Floats
    terms: list[str]
    coefficients: Floats  # terms × alphas
    deviations: Floats  # each term's standard deviation, which turns a coefficient into an effect


class Sample(NamedTuple):
    """Up to 2,000 training rows, for plots. Logistic: 0 or 1 beside the probability."""

    actual: Floats
    fitted: Floats
    x: Floats | None  # if the only feature is not a category; NaN is a gap


@dataclass(frozen=True)
class Model:
    """Predicts `baseline + Σ coefficient · (slot − its mean)`, which no offset can blur."""

    document: ModelDocument
    design: Design
    target: Field
    coefficients: Floats  # of each slot; 0 for a reference level
    baseline: float
    sample: Sample
    path: Path | None = None
    intervals: Intervals | None = None

    @property
    def id(self) -> str:
        return self.document["id"]

    @property
    def classes(self) -> list[Label] | None:
        """Logistic: the labels as they were sent, in their sort order."""
        return self.document.get("classes")

    @cached_property
    def outcomes(self) -> list[Label]:
        """Logistic: the other label, then the positive one."""
        positive = self.document["params"]["positive"]
        return sorted(self.document["classes"], key=lambda label: label == positive)

    @cached_property
    def slopes(self) -> Floats:
        return self.coefficients[: len(self.design.gaps)]

    @cached_property
    def level_effects(self) -> list[Floats]:
        """For each category, what each level adds to the baseline; last, 0 for an unknown one."""
        return [
            np.append(self.coefficients[at] - self.coefficients[at] @ self.design.means[at], 0.0)
            for at in self.design.category_slots
        ]

    def linear_predictor(self, rows: Encoded) -> Floats:
        """The prediction; for a logistic model, the log-odds."""
        values: Floats = rows.deviations.dot(self.slopes)
        values += self.baseline
        for effects, positions in zip(self.level_effects, rows.levels, strict=True):
            values += effects[positions]
        if np.count_nonzero(np.isfinite(values)) < len(values):
            row = int(np.isfinite(values).argmin())
            detail = f"Row {row} holds numbers so large that its prediction overflows."
            raise InvalidError("overflow", detail, row=row)
        return values

    def predict(self, table: Table, options: PredictOptions) -> dict[str, Any]:
        """A `PredictionDocument` whose lists of numbers are still arrays."""
        rows = self.design.encode(table, strict=options.unknown == "error")
        values = self.linear_predictor(rows)
        answer: dict[str, Any] = {"model_id": self.id, "predictions": values}
        if self.classes:
            answer["predictions"] = np.array(self.outcomes, object)[(values > 0) * 1].tolist()
            answer["classes"] = self.classes
            answer["probabilities"] = probability(values)
        if options.interval:
            half = self._intervals().half_widths(self.design, rows, options.interval)
            answer["lower"], answer["upper"] = values - half, values + half
        if options.explain:
            answer["baseline"], answer["contributions"] = self.baseline, self._contributions(rows)
        return answer

    def path_document(self) -> PathDocument:
        if self.path is None:
            raise NotFoundError("no_path", "This model has no path. Train it with /cv to get one.")
        coefficients = dict(zip(self.path.terms, self.path.coefficients.tolist(), strict=True))
        return {"alphas": self.path.alphas.tolist(), "coefficients": coefficients}

    def _intervals(self) -> Intervals:
        if self.intervals is not None:
            return self.intervals
        detail = (
            "A logistic model has no intervals; its probabilities say how sure it is."
            if self.classes
            else "This model has no held-out errors to make intervals from. "
            "Train it with /cv, or with test_size."
        )
        raise InvalidError("no_intervals", detail, "interval")

    def _contributions(self, rows: Encoded) -> list[dict[str, float]]:
        schema = self.design.schema
        if len(rows.deviations) * len(schema.names) > MAX_CONTRIBUTIONS:
            detail = f"explain gives at most {MAX_CONTRIBUTIONS:,} numbers. Send fewer rows."
            raise TooLargeError("too_many_cells", detail, "explain")
        names = [field.name for field in (*schema.numbers, *schema.categories)]
        by_level = [
            effects[at] for effects, at in zip(self.level_effects, rows.levels, strict=True)
        ]
        cells = np.column_stack([rows.deviations * self.slopes + 0.0, *by_level])
        return [dict(zip(names, row, strict=True)) for row in cells.tolist()]


def probability(log_odds: Floats) -> Floats:
    small = np.exp(-np.abs(log_odds))
    chances: Floats = np.where(log_odds > 0, 1.0, small) / (1 + small)
    return chances
