"""A fitted model: frozen plain data that predicts with numpy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.arrays import Bools, Floats
from app.contract.documents import ModelDocument, PathDocument
from app.contract.options import PredictOptions
from app.design.encoding import Design, Encoded
from app.errors import InvalidError, NotFoundError, TooLargeError
from app.model.intervals import Intervals, StudentIntervals
from app.model.predictor import Predictor
from app.model.response import Response, TwoClasses
from app.tables.table import Schema, Table

MAX_CONTRIBUTIONS = 20_000_000


@dataclass(frozen=True)
class Path:
    """The terms that are non-zero somewhere on the grid, in the units sent."""

    alphas: Floats
    terms: list[str]
    coefficients: Floats  # terms × alphas
    deviations: Floats  # each term's standard deviation, which turns a coefficient into an effect


@dataclass(frozen=True)
class Sample:
    """Up to 2,000 training rows, for plots. Logistic: 0 or 1 beside the probability."""

    actual: Floats
    fitted: Floats
    x: Floats | None  # if the only feature is not a category; NaN is a gap


@dataclass(frozen=True)
class _Effective:
    """A model without the features that can change no answer."""

    predictor: Predictor
    intervals: Intervals | None


@dataclass(frozen=True)
class Model:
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

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.design, self.coefficients, self.baseline)

    @property
    def slopes(self) -> Floats:
        return self.predictor.slopes

    @property
    def level_effects(self) -> list[Floats]:
        return self.predictor.level_effects

    @cached_property
    def required(self) -> Schema:
        """The columns that have an effect, which `predict` and `linear_predictors` take."""
        return self._effective.predictor.design.schema

    def linear_predictors(self, table: Table, strict: bool | Bools) -> Floats:
        """Of each row. In `strict` rows, a new level or gap is refused."""
        predictor = self._effective.predictor
        return predictor.values(predictor.design.encode(table, strict))

    def predict(self, table: Table, options: PredictOptions) -> dict[str, Any]:
        """A `PredictionDocument` whose lists of numbers are still arrays."""
        predictor = self._effective.predictor
        rows = predictor.design.encode(table, strict=options.unknown == "error")
        linear = predictor.values(rows)
        answer = {"model_id": self.id, **self.response.answer(linear)}
        if options.interval:
            limits = self._intervals().limits(predictor.design, rows, linear, options.interval)
            answer["lower"], answer["upper"] = limits.lower, limits.upper
        if options.explain:
            answer["baseline"], answer["contributions"] = self.baseline, self._contributions(rows)
        return answer

    def path_document(self) -> PathDocument:
        if self.path is None:
            raise NotFoundError("no_path", "This model has no path. Train it with /cv to get one.")
        coefficients = dict(zip(self.path.terms, self.path.coefficients.tolist(), strict=True))
        return {"alphas": self.path.alphas.tolist(), "coefficients": coefficients}

    @cached_property
    def _effective(self) -> _Effective:
        matters = self.coefficients != 0
        if isinstance(self.intervals, StudentIntervals):
            matters |= self.intervals.slots_in_use(self.design)
        names = self.design.features_of(matters)
        if len(names) == len(self.design.schema.fields):
            return _Effective(self.predictor, self.intervals)
        predictor, slots = self.predictor.select(names)
        if isinstance(self.intervals, StudentIntervals):
            return _Effective(predictor, self.intervals.select(slots))
        return _Effective(predictor, self.intervals)

    def _intervals(self) -> Intervals:
        if self._effective.intervals is not None:
            return self._effective.intervals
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
        parts = self._effective.predictor.contributions(rows)
        nothing = np.zeros(len(rows.deviations))
        cells = np.column_stack([parts.get(name, nothing) for name in names])
        return [dict(zip(names, row, strict=True)) for row in cells.tolist()]
