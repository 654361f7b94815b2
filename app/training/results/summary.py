"""Puts a finished fit, and what cross-validation found, into a `Model`."""

import uuid
from datetime import UTC, datetime
from functools import partial

import numpy as np

from app.arrays import Floats
from app.contract.documents import Comparison, CrossValidation, Importance, ModelDocument, Params
from app.contract.options import CvOptions, TrainOptions
from app.design.links import sigmoid
from app.model.metrics import Meter, defined
from app.model.model import Model, Path, Sample
from app.model.response import response_of
from app.training.data import loops
from app.training.data.far_cells import FarCell
from app.training.fit.final import Fit
from app.training.fit.problems import Problems
from app.training.results import held_out
from app.training.results.coefficients import Translation
from app.training.results.covariance import covariance
from app.training.results.inference import inference, why_no_inference
from app.training.results.intervals import choose_intervals
from app.training.results.notices import notices
from app.training.results.skill import skill_notices
from app.training.search.selection import Choice, Search
from app.training.search.validation import tally

_PLOTTED_ROWS = 2000


def build_model(
    fit: Fit,
    whole: Problems,
    search: Search | None,
    far_cells: list[FarCell],
    options: TrainOptions,
) -> Model:
    data, translation = fit.problem.data, Translation(fit.problem)
    target, slopes = data.layout.target, translation.slopes(fit.theta[None])[0]
    baseline = translation.baseline(fit.theta, slopes)
    intercept, spread = translation.intercept(baseline, slopes), covariance(fit, options)
    out_of_fold = held_out.out_of_fold(search) if search else None
    test = held_out.on_test_rows(fit)
    warnings = [*notices(fit, search, far_cells), *skill_notices(fit, search, out_of_fold or test)]
    estimates = None
    if refusal := why_no_inference(fit, spread, options):
        warnings.append(refusal)
    elif spread is not None:
        estimates = inference(translation, spread, intercept, slopes)
    document: ModelDocument = {
        "id": uuid.uuid4().hex,
        "name": options.name,
        "model": fit.request.model,
        "created_at": datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z"),
        "target": target.field.name,
        "features": translation.features(),
        "intercept": intercept,
        "coefficients": dict(
            zip(translation.names, slopes[translation.named].tolist(), strict=True)
        ),
        "importance": _importance(translation, slopes),
        "params": _params(fit, options),
        "rows": {
            "train": data.split.train_rows,
            "test": data.split.test_rows,
            "dropped": data.layout.dropped,
        },
        "metrics": {"train": fit.train, "test": fit.test},
        "solver": {"converged": fit.converged, "objective": defined(fit.objective)},
        "cv": _cross_validation(fit, whole, search, options) if search else None,
        "inference": estimates,
        "warnings": warnings,
    }
    if target.classes:
        document["classes"] = list(map(target.label, target.classes))
    return Model(
        document=document,
        design=translation.design,
        response=response_of(target.field, document),
        coefficients=slopes[translation.stored],
        baseline=baseline,
        sample=_sample(fit),
        path=_path(whole, search.winner, translation, slopes) if search else None,
        intervals=choose_intervals(fit, translation, spread, out_of_fold, test, options),
    )


def _importance(translation: Translation, slopes: Floats) -> list[Importance]:
    effects = (slopes * translation.problem.terms.deviations)[translation.named]
    names, values = list(translation.names), effects.tolist()
    order = np.argsort(-np.abs(effects), kind="stable").tolist()
    return [{"term": names[at], "effect": values[at]} for at in order]


def _params(fit: Fit, options: TrainOptions) -> Params:
    layout, (model, alpha, l1_ratio, l1, l2, quantile) = fit.problem.data.layout, fit.request
    params: Params = {
        "alpha": alpha,
        "l1_ratio": l1_ratio,
        "lambda1": l1,
        "lambda2": l2,
        "scale": options.scale,
        "fit_intercept": options.fit_intercept,
    }
    if model == "quantile":
        params["quantile"] = quantile
    if layout.target.classes:
        params["positive"] = layout.target.label(layout.target.positive)
    if layout.roles.weights:
        params["weights"] = layout.roles.weights
        params["weight_kind"] = options.weight_kind
    if options.penalty_factors:
        params["penalty_factors"] = options.penalty_factors
    if options.bounds:
        params["bounds"] = {name: list(pair) for name, pair in options.bounds.items()}
    return params


def _cross_validation(
    fit: Fit, whole: Problems, search: Search, options: TrainOptions
) -> CrossValidation:
    winner, scores = search.winner, search.winner.curve.scores
    assert isinstance(options, CvOptions) and winner.one_se is not None
    alphas = winner.trial.candidate.alphas.tolist()
    comparison = [_comparison(whole, choice) for choice in search.choices]
    comparison[0]["test"] = fit.test
    return {
        "scoring": search.scorer.scoring,
        "folds": winner.trial.scores.shape[1],
        "select": options.select,
        "best_score": defined(scores.mean[winner.chosen]),
        "best_alpha": alphas[winner.curve.best],
        "one_se_alpha": alphas[winner.one_se],
        "alphas": alphas,
        "mean": list(map(defined, scores.mean.tolist())),
        "se": list(map(defined, scores.se.tolist())),
        "comparison": comparison,
    }


def _comparison(whole: Problems, choice: Choice) -> Comparison:
    candidate, test = choice.trial.candidate, None
    problem = whole.get(candidate.penalised)
    if problem.data.split.test_rows:
        meter = Meter.of(candidate.model, candidate.quantile, problem.data.resolution)
        plane = problem.terms.planes(choice.trial.thetas[None, choice.chosen])
        test = meter.report(problem.data.sum(partial(tally, meter, plane), problem.fold.validation))
    return {
        "model": candidate.model,
        "alpha": choice.alpha,
        "l1_ratio": candidate.l1_ratio,
        "score": defined(choice.curve.scores.mean[choice.chosen]),
        "se": defined(choice.curve.scores.se[choice.chosen]),
        "test": test,
    }


def _path(whole: Problems, choice: Choice, final: Translation, slopes: Floats) -> Path:
    candidate = choice.trial.candidate
    problem = whole.get(candidate.penalised)
    translation = final if problem is final.problem else Translation(problem)
    along = translation.slopes(choice.trial.thetas)
    if translation is final:
        along[choice.chosen] = slopes
    return translation.path(candidate.alphas, along)


def _sample(fit: Fit) -> Sample:
    data, layout = fit.problem.data, fit.problem.data.layout
    rows = data.sample.take(data.sample.between(0, data.split.test))
    picked = np.argsort(loops.scatter(rows.serial, 0))[:_PLOTTED_ROWS]
    picked = picked[np.argsort(rows.serial[picked])]
    fitted, x = rows.predict(fit.plane[None])[0, picked], None
    if len(layout.features.fields) == len(layout.shift) == 1:
        values = rows.dense[picked]
        x = np.where(values[:, 1:].any(axis=1), np.nan, values[:, 0] + layout.shift)
    if layout.target.classes:
        return Sample(rows.y[picked], sigmoid(fitted), x)
    return Sample(rows.y[picked] + layout.target.shift, fitted + layout.target.shift, x)
