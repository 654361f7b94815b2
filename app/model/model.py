"""A fitted model: frozen plain data that predicts with numpy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.contract.documents import ModelDocument, PathDocument
from app.contract.options import PredictOptions
from app.design.encoding import Design, Encoded
from app.errors import InvalidError, NotFoundError, TooLargeError
from app.model.intervals import Intervals
from app.model.response import Response, TwoClasses
from app.tables.table import Schema, Table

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
    response: Response
    coefficients: Floats  # of each slot; 0 for a reference level
    baseline: float
    sample: Sample
    path: Path | None = None
    intervals: Intervals | None = None

    @property
    def id(self) -> str:
        return self.document["id"]

    @property
    def required(self) -> Schema:
        """The columns that `predict` and `linear_predictors` take."""
        return self.design.schema

    def linear_predictors(self, table: Table, strict: bool | Bools) -> Floats:
        """Of each row. In `strict` rows, a new level or gap is refused."""
        return self.linear_predictor(self.design.encode(table, strict))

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
        answer = {"model_id": self.id, **self.response.answer(values)}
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
            if isinstance(self.response, TwoClasses)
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
