"""Puts a finished fit, and what cross-validation found, into a `Model`."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import cast

import numpy as np

from app.arrays import Floats
from app.contract.documents import Comparison, ModelDocument, Notice, Params
from app.contract.options import TrainOptions
from app.design.expansion import PlainColumns
from app.model.metrics import defined
from app.model.model import Model, Path, Sample, Several
from app.model.response import Amount, Response, TwoClasses
from app.model.response_kinds import response_of
from app.tables.places import JoinedRowMap
from app.tables.table import Table
from app.training.data.far_cells import FarCell
from app.training.data.plain_sample import PlainSample, look_at_rows
from app.training.data.rows import random_places
from app.training.data.statistics import TableStatistics
from app.training.data.table import TrainingTable
from app.training.fit.final import Fit
from app.training.fit.problems import Problems
from app.training.fit.units import loss_parameters
from app.training.results import held_out
from app.training.results.coefficients import Translation
from app.training.results.comparison import cross_validation
from app.training.results.covariance import covariances_of
from app.training.results.inference import why_no_inference
from app.training.results.intervals import choose_intervals
from app.training.results.notices import notices
from app.training.results.outputs import describe
from app.training.results.profiling import with_profile
from app.training.results.skill import skill_notices
from app.training.search.selection import Choice, Search

_PLOTTED_ROWS = 2000


@dataclass(frozen=True)
class Outcome:
    """What training on one dataset found."""

    whole: Problems
    fit: Fit
    search: Search | None
    far_cells: list[FarCell]


@dataclass(frozen=True)
class Provenance:
    """What a model's document says beside that."""

    formula: str | None
    dropped: int
    notices: list[Notice]  # about the reading
    row_map: JoinedRowMap
    rivals: list[Comparison]  # models on other datasets, which lost
    statistics: TableStatistics
    lone_column: PlainSample | None  # if a formula reads one number, which its slots do not show

    @classmethod
    def of(cls, table: TrainingTable) -> Provenance:
        """Without the way to the rows' lines, which would keep the file in memory."""
        parts = [replace(part, places=None) for part in table.row_map.parts]
        dropped = table.statistics.rows - table.statistics.kept
        schema, lone_column = table.inputs.schema, None
        if table.formula is not None and len(schema.fields) == len(schema.numbers) == 1:
            lone_column = look_at_rows(table, [], []).sample
        row_map = replace(table.row_map, parts=parts)
        return cls(None, dropped, table.notices, row_map, [], table.statistics, lone_column)


def build_model(outcome: Outcome, provenance: Provenance, options: TrainOptions) -> Model:
    """The model as it is stored."""
    fit, search = outcome.fit, outcome.search
    data, translation = fit.problem.data, Translation(fit.problem)
    columns = translation.columns()

    out_of_fold = held_out.out_of_fold(search) if search else None
    test = held_out.on_test_rows(fit)
    far_cells = [replace(cell, row=provenance.row_map.sent(cell.row)) for cell in outcome.far_cells]
    warnings = [
        *provenance.notices,
        *notices(fit, columns, provenance.dropped, search, far_cells),
        *skill_notices(fit, search, out_of_fold or test),
    ]
    covariances = covariances_of(fit, options)
    if refusal := why_no_inference(fit, covariances, options):
        warnings.append(refusal)
    described = describe(fit, translation, [] if refusal else covariances)
    shown = described.outputs[fit.response.shown]

    split, target = data.split, data.layout.target
    document: ModelDocument = {
        "id": uuid.uuid4().hex,
        "name": options.name,
        "model": fit.request.model,
        "created_at": datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z"),
        "target": target.field.name,
        "formula": provenance.formula,
        "features": columns,
        "intercept": shown["intercept"],
        "coefficients": shown["coefficients"],
        "importance": shown["importance"],
        "params": _params(fit, options),
        "rows": {"train": split.train_rows, "test": split.test_rows, "dropped": provenance.dropped},
        "metrics": {"train": fit.train, "test": fit.test},
        "solver": {"converged": fit.converged, "objective": defined(fit.objective)},
        "cv": None,
        "inference": shown["inference"],
        "warnings": warnings,
    }
    if search:
        cv = document["cv"] = cross_validation(outcome.whole, search, fit.test, provenance.rivals)
        if provenance.rivals:
            for row in cv["comparison"]:
                row.setdefault("formula", provenance.formula)
    if "multipliers" in shown:
        document["multipliers"] = shown["multipliers"]
    several = None
    if fit.response.output_names:
        document["outputs"], document["shown_output"] = described.outputs, shown["name"]
        several = Several(described.slopes[:, translation.stored], described.baselines)
    if target.classes:
        document["classes"] = target.classes
    response = response_of(target.field, target.response.exposure, document)
    covariance = covariances[response.shown] if covariances else None
    model = Model(
        document=document,
        design=translation.design,
        response=response,
        coefficients=described.slopes[response.shown, translation.stored],
        baseline=float(described.baselines[response.shown]),
        sample=_sample(fit, response),
        path=_path(outcome.whole, search.winner, translation, described.slopes) if search else None,
        intervals=choose_intervals(fit, translation, covariance, out_of_fold, test, options),
        several=several,
        has_term=translation.has_term if translation.is_large else None,
    )
    model = replace(model, sample=_with_columns(model, provenance))
    return with_profile(model, provenance.statistics)


def _params(fit: Fit, options: TrainOptions) -> Params:
    layout, request = fit.problem.data.layout, fit.request
    params: Params = {
        "alpha": request.alpha,
        "l1_ratio": request.l1_ratio,
        "lambda1": request.l1,
        "lambda2": request.l2,
        "scale": options.scale,
        "fit_intercept": options.fit_intercept,
    }
    params.update(cast(Params, loss_parameters(request.family, request.loss)))
    if layout.roles.exposure:
        params["exposure"] = layout.roles.exposure
    if options.reference:
        params["reference"] = options.reference
    if layout.target.transform:
        params["transform"] = layout.target.transform
    if fit.smear is not None:
        params["smear"] = fit.smear
    if isinstance(layout.target.response, TwoClasses):
        params["positive"] = layout.target.response.positive
    if layout.roles.weights:
        params["weights"] = layout.roles.weights
        params["weight_kind"] = options.weight_kind
    if options.penalty_factors:
        params["penalty_factors"] = options.penalty_factors
    if options.bounds:
        params["bounds"] = {name: list(pair) for name, pair in options.bounds.items()}
    return params


def _path(whole: Problems, choice: Choice, final: Translation, slopes: Floats) -> Path:
    """At the chosen alpha it holds the model's own `slopes`, which were solved more tightly."""
    candidate = choice.trial.candidate
    problem = whole.get(candidate.penalised)
    translation = final if problem is final.problem else Translation(problem)
    exact = {choice.chosen: slopes} if translation is final else {}
    return translation.path(candidate.alphas, choice.trial.thetas, exact)


def _sample(fit: Fit, response: Response) -> Sample:
    data, layout = fit.problem.data, fit.problem.data.layout
    rows = data.sample.take(data.sample.between(0, data.split.test_part))
    picked = np.argsort(random_places(rows.row_numbers))[:_PLOTTED_ROWS]
    picked = picked[np.argsort(rows.row_numbers[picked])]
    linear = rows.predict(fit.slot_coefficients[None])[0][..., picked] + layout.target.shift
    actual, x = rows.y[picked] + layout.target.shift, None
    if isinstance(response, Amount):
        actual = response.untransformed(actual)
    fitted = response.mean(linear)
    if rows.exposures is not None:  # so they lie on no curve of one column
        actual, fitted = actual * rows.exposures[picked], fitted * rows.exposures[picked]
    elif (
        isinstance(layout.expansion, PlainColumns) and layout.expansion.slots == layout.numbers == 1
    ):
        is_gap = rows.dense[picked, layout.flags].any(axis=1)
        x = np.where(is_gap, np.nan, rows.dense[picked, 0] + layout.shift)
    return Sample(actual, fitted, x)


def _with_columns(model: Model, provenance: Provenance) -> Sample:
    """With what plots need to know of the plain columns."""
    design, response, sample, rows = (
        model.design,
        model.response,
        model.sample,
        provenance.lone_column,
    )
    if rows is not None and response.exposure is None:
        rows = rows.take(np.arange(0, len(rows.y), (len(rows.y) - 1) // _PLOTTED_ROWS + 1))
        linear = model.per_unit(Table(design.schema, rows.cells.numbers))
        sample = Sample(rows.y, response.mean(linear), rows.cells.numbers[:, 0])
    return sample
