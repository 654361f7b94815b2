"""A fitted model: frozen plain data that predicts with numpy alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.contract.documents import ModelDocument, PathDocument
from app.contract.options import PredictOptions
from app.design.encoding import Design, Encoded
from app.design.inputs import Inputs
from app.errors import InvalidError, NotFoundError, TooLargeError
from app.model.contributions import Contributions, sum_runs
from app.model.exposure import log_exposures, with_exposure
from app.model.intervals import Intervals, Limits, RateIntervals, StudentIntervals
from app.model.predictor import Predictor, check_finite
from app.model.profile import Profile
from app.model.response import Amount, Response
from app.tables.table import Schema, Table

MAX_CONTRIBUTIONS = 20_000_000


@dataclass(frozen=True)
class Path:
    """The terms that are non-zero somewhere on the grid, in the units sent."""

    alphas: Floats
    terms: list[str]
    coefficients: Floats  # (terms, alphas), or (outputs, terms, alphas)
    deviations: Floats  # each term's standard deviation, which turns a coefficient into an effect
    left_out: int = 0  # how many more terms a large model has there, all of them levels


@dataclass(frozen=True)
class Sample:
    """Up to 2,000 training rows, for plots. Logistic: 0 or 1 beside the probability."""

    actual: Floats
    fitted: Floats  # (rows,), or (outputs, rows)
    x: Floats | None  # if the only feature is not a category; NaN is a gap


@dataclass(frozen=True)
class Several:
    """The linear predictors of a model that has several outputs."""

    coefficients: Floats  # (outputs, slots)
    baselines: Floats  # (outputs,)


@dataclass(frozen=True)
class _Effective:
    """A model without the features that can change no answer."""

    design: Design
    predictors: list[Predictor]  # of each output
    intervals: Intervals | None
    features: Ints  # which of the model's those are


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
    profile: Profile | None = None  # a model of format 1 has none
    several: Several | None = None  # `coefficients` and `baseline` are then the shown output's
    has_term: Bools | None = None  # of each slot of a large model; see `listing`

    @property
    def id(self) -> str:
        return self.document["id"]

    @property
    def is_large(self) -> bool:
        """If so, its stored `document` is abridged, and going through its terms takes a helper."""
        return self.has_term is not None

    def prepare(self) -> None:
        """Does now what the first prediction would do for every level."""
        for predictor in self._effective.predictors:
            _ = predictor.level_effects

    @cached_property
    def predictor(self) -> Predictor:
        return self.predictors[self.response.shown]

    @cached_property
    def predictors(self) -> list[Predictor]:
        """Of each output."""
        if self.several is None:
            return [Predictor(self.design, self.coefficients, self.baseline)]
        pairs = zip(self.several.coefficients, self.several.baselines.tolist(), strict=True)
        return [Predictor(self.design, *pair) for pair in pairs]

    @property
    def slopes(self) -> Floats:
        return self.predictor.slopes

    @property
    def level_effects(self) -> list[Floats]:
        return self.predictor.level_effects

    @cached_property
    def required(self) -> Schema:
        """The columns that have an effect, which `predict` and `linear_predictors` take."""
        return with_exposure(self._effective.design.schema, self.response.exposure)

    @property
    def effective_inputs(self) -> Inputs:
        """What is known of the `required` columns, but an exposure that is no feature."""
        return self._effective.design.expansion.inputs

    @cached_property
    def far_limits(self) -> tuple[Floats, Floats] | None:
        """(1, numbers) each: beyond which a value of a `required` column is far out."""
        if self.profile is None:
            return None
        return self.profile.far_limits(self.design.schema, self.required)

    @cached_property
    def columns(self) -> Schema:
        """All the columns that the model was trained to read."""
        return with_exposure(self.design.schema, self.response.exposure)

    @cached_property
    def contributors(self) -> list[str]:
        """The keys of `contributions`: the columns in their order, then the pairs."""
        names = list(self.predictor.contributors)
        if self.response.exposure is not None:
            names.append(self.response.exposure.name)
        columns = filter(set(names).__contains__, self.columns.names)
        return list(dict.fromkeys([*columns, *names]))

    def linear_predictors(self, table: Table, strict: bool | Bools, used: Bools) -> Floats:
        """Of each `used` row, with its exposure. In `strict` rows, nothing may be new."""
        blocks = self._effective.design.encode(self._features(table), strict)
        linear = _joined([self._values(rows) for rows in blocks])
        if self.response.exposure is not None:
            linear += log_exposures(table, self.response.exposure, used)
        return linear[..., used]

    def per_unit(self, table: Table) -> Floats:
        """The linear predictors of a table of all the features, without any exposure."""
        blocks = list(self.design.encode(table, strict=False))
        values = np.array([_joined(list(map(each.values, blocks))) for each in self.predictors])
        return values if self.several else values[0]

    def showing(self, output: str | None) -> Model:
        """The model with this one of its outputs as the shown one, for plots and exports."""
        if output is None:
            return self
        names = self.response.output_names
        if output not in names or self.several is None:
            known = f"Its outputs are {names!r:.300}." if names else "It has one: leave output out."
            detail = f"The model has no output {output[:80]!r}. {known}"
            raise InvalidError("unknown_output", detail, "output")
        at = names.index(output)
        own = {key: value for key, value in self.document["outputs"][at].items() if key != "name"}
        return replace(
            self,
            document=cast(ModelDocument, {**self.document, **own, "shown_output": output}),
            response=replace(self.response, chosen=at),
            coefficients=self.several.coefficients[at],
            baseline=float(self.several.baselines[at]),
        )

    def predict(self, table: Table, options: PredictOptions) -> dict[str, Any]:
        """A `PredictionDocument` whose lists of numbers are still arrays."""
        design, exposure = self._effective.design, self.response.exposure
        if options.explain:
            self._check_explainable(table.rows)
        offsets = None
        if exposure is not None:
            offsets, table = log_exposures(table, exposure), self._features(table)
        linear, limits, contributions = [], [], []
        for rows in design.encode(table, strict=options.unknown == "error"):
            values = self._values(rows)
            offset = None if offsets is None else offsets[rows.first_row :][: len(values)]
            linear.append(values if offset is None else values + offset)
            if options.interval:
                limits.append(self._limits(rows, linear[-1], values, options.interval))
            if options.explain:
                contributions.append(
                    [self._contributions(each, rows, offset) for each in self._effective.predictors]
                )
        answer = {"model_id": self.id, **self.response.answer(_joined(linear))}
        if options.interval:
            answer["lower"] = _joined([block.lower for block in limits])
            answer["upper"] = _joined([block.upper for block in limits])
        if options.explain:
            answer |= self._explanation(contributions)
        return answer

    def path_document(self) -> PathDocument:
        if self.path is None:
            raise NotFoundError("no_path", "This model has no path. Train it with /cv to get one.")
        path, names = self.path, self.response.output_names
        by_output = path.coefficients if names else path.coefficients[None]
        named = [dict(zip(path.terms, each, strict=True)) for each in by_output.tolist()]
        document: PathDocument = {
            "alphas": path.alphas.tolist(),
            "coefficients": named[self.response.shown],
        }
        if names:
            pairs = zip(names, named, strict=True)
            document["outputs"] = [{"name": name, "coefficients": each} for name, each in pairs]
        return document

    @cached_property
    def _effective(self) -> _Effective:
        matters = np.logical_or.reduce([each.coefficients != 0 for each in self.predictors])
        if isinstance(self.intervals, StudentIntervals):
            matters |= self.intervals.slots_in_use(self.design)
        design, slots = self.design.select(matters)
        if len(slots) == len(matters):
            features = np.arange(len(design.expansion.sizes))
            return _Effective(self.design, self.predictors, self.intervals, features)
        predictors = [
            Predictor(design, it.coefficients[slots], it.baseline) for it in self.predictors
        ]
        intervals = self.intervals
        if isinstance(intervals, StudentIntervals):
            intervals = intervals.select(self.design, slots)
        features = np.unique(self.design.expansion.owners[slots])
        return _Effective(design, predictors, intervals, features)

    def _values(self, rows: Encoded) -> Floats:
        """The linear predictors without any exposure: (rows,), or (outputs, rows)."""
        predictors = self._effective.predictors
        if self.several is None:
            return predictors[0].values(rows)
        return np.array([predictor.values(rows) for predictor in predictors])

    def _features(self, table: Table) -> Table:
        """A table of the `required` columns, without an exposure that is no feature."""
        schema = self._effective.design.schema
        return Table(schema, table.numbers[:, : len(schema.numbers)], table.categories)

    def _limits(self, rows: Encoded, linear: Floats, per_unit: Floats, coverage: float) -> Limits:
        """`per_unit` is `linear` without the exposure."""
        response, effective = self.response, self._effective
        if not isinstance(response, Amount):
            detail = "A logistic model has no intervals; its probabilities say how sure it is."
            raise InvalidError("no_intervals", detail, "interval")
        if effective.intervals is None:
            detail = (
                "This model has no held-out errors to make intervals from. "
                "Train it with /cv, or with test_size."
            )
            raise InvalidError("no_intervals", detail, "interval")
        if isinstance(effective.intervals, RateIntervals):
            predictions, rates = response.mean(linear), response.mean(per_unit)
            check_finite(np.maximum(predictions, rates), rows.first_row)
            return effective.intervals.rate_limits(predictions, rates, coverage)
        limits = effective.intervals.limits(
            effective.design, rows, response.central(linear), coverage
        )
        return Limits(response.untransformed(limits.lower), response.untransformed(limits.upper))

    def _check_explainable(self, rows: int) -> None:
        if rows * len(self.predictors) * len(self.predictor.contributors) > MAX_CONTRIBUTIONS:
            detail = f"explain gives at most {MAX_CONTRIBUTIONS:,} numbers. Send fewer rows."
            raise TooLargeError("too_many_cells", detail, "explain")

    def _explanation(self, blocks: list[list[Contributions]]) -> dict[str, Any]:
        """From the contributions of each block of rows, and in it of each output."""
        by_output = [Contributions.joined(pieces) for pieces in zip(*blocks, strict=True)]
        fields = {"baseline": self.baseline, "contributions": by_output[self.response.shown]}
        if self.several is not None:
            names, baselines = self.response.output_names, self.several.baselines.tolist()
            fields["baselines"] = dict(zip(names, baselines, strict=True))
            fields["output_contributions"] = dict(zip(names, by_output, strict=True))
        return fields

    def _contributions(
        self, predictor: Predictor, rows: Encoded, offsets: Floats | None
    ) -> Contributions:
        effective, contributors = self._effective, self.predictor.contributors
        cells = np.zeros((len(rows.deviations), len(self.design.expansion.sizes)), order="F")
        cells[:, effective.features] += predictor.contributions(rows)
        order, firsts = self.predictor.contributor_runs
        contributions = Contributions(list(contributors), sum_runs(cells[:, order], firsts))
        if offsets is not None and (exposure := self.response.exposure):
            return contributions.plus(exposure.name, offsets)
        return contributions


def _joined(blocks: list[Floats]) -> Floats:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=-1)
