"""Puts a finished fit, and what cross-validation found, into a `Model`."""

import uuid
from datetime import UTC, datetime
from functools import partial

import numpy as np

from app.arrays import Floats
from app.contract.documents import (
    Comparison,
    CrossValidation,
    Importance,
    Inference,
    ModelDocument,
    Params,
)
from app.contract.options import TrainOptions
from app.design.links import sigmoid
from app.model.intervals import Intervals
from app.model.metrics import Meter, defined
from app.model.model import Model, Path, Sample
from app.model.response import response_of
from app.training.data import loops
from app.training.fit.final import Fit
from app.training.results.coefficients import Translation
from app.training.results.notices import Unseen, notices
from app.training.results.uncertainty import Covariance, conformal_intervals, covariance
from app.training.search.selection import Choice
from app.training.search.validation import Problems, tally

_PLOTTED_ROWS = 2000


def build_model(
    fit: Fit, whole: Problems, choices: list[Choice], dropped: int, options: TrainOptions
) -> Model:
    data, translation = fit.problem.data, Translation(fit.problem)
    target, slopes = data.layout.target, translation.slopes(fit.theta[None])[0]
    baseline = translation.baseline(fit.theta, slopes)
    intercept, spread = translation.intercept(baseline, slopes), covariance(fit)
    choice = choices[0] if choices else None
    unseen = _unseen(fit, choice)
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
        "rows": {"train": data.split.train_rows, "test": data.split.test_rows, "dropped": dropped},
        "metrics": {"train": fit.train, "test": fit.test},
        "solver": {"converged": fit.converged, "objective": defined(fit.objective)},
        "cv": _cross_validation(fit, whole, choices) if choices else None,
        "inference": _inference(fit, translation, spread, intercept, slopes),
        "warnings": notices(fit, dropped, choice, unseen),
    }
    if target.classes:
        document["classes"] = list(map(target.label, target.classes))
    design, intervals = translation.design, None
    if not target.classes:
        intervals = _intervals(translation, spread, unseen)
    path = _path(whole, choice, translation, slopes) if choice else None
    stored = slopes[translation.stored]
    return Model(
        document,
        design,
        response_of(target.field, document),
        stored,
        baseline,
        _sample(fit),
        path,
        intervals,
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
    if options.penalty_factors:
        params["penalty_factors"] = options.penalty_factors
    if options.bounds:
        params["bounds"] = {name: list(pair) for name, pair in options.bounds.items()}
    return params


def _cross_validation(fit: Fit, whole: Problems, choices: list[Choice]) -> CrossValidation:
    winner = choices[0]
    alphas = winner.trial.candidate.alphas.tolist()
    comparison = [_comparison(whole, choice) for choice in choices]
    comparison[0]["test"] = fit.test
    return {
        "scoring": winner.scoring,
        "folds": winner.trial.scores.shape[1],
        "select": winner.select,
        "best_score": defined(winner.mean[winner.chosen]),
        "best_alpha": alphas[winner.best],
        "one_se_alpha": alphas[winner.one_se],
        "alphas": alphas,
        "mean": list(map(defined, winner.mean.tolist())),
        "se": list(map(defined, winner.se.tolist())),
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
        "score": defined(choice.mean[choice.chosen]),
        "se": defined(choice.se[choice.chosen]),
        "test": test,
    }


def _inference(
    fit: Fit, translation: Translation, spread: Covariance | None, intercept: float, slopes: Floats
) -> Inference | None:
    if spread is None or spread.root.shape[1] < len(translation.names):
        return None
    values = np.append(intercept, slopes[translation.named])
    errors = np.append(spread.intercept_error, spread.slope_errors[translation.named])
    first, *others = spread.estimates(values, errors)
    return {
        "intercept": first if fit.problem.setting.intercept else None,
        "coefficients": dict(zip(translation.names, others, strict=True)),
    }


def _unseen(fit: Fit, choice: Choice | None) -> Unseen | None:
    """The out-of-fold predictions, or else those for the test rows."""
    data = fit.problem.data
    if choice:
        fitted = choice.trial.unseen[choice.chosen]
        held = ~np.isnan(fitted)
        return Unseen(data.sample.y[held], fitted[held], data.sample.weights[held])
    for rows in data.sample.within(fit.problem.fold.validation):
        return Unseen(rows.y, rows.predict(fit.plane[None])[0], rows.weights)
    return None


def _intervals(
    translation: Translation, spread: Covariance | None, unseen: Unseen | None
) -> Intervals | None:
    if spread is not None:
        return spread.intervals(translation.stored, translation.design.means)
    return unseen and conformal_intervals(unseen.y - unseen.fitted, unseen.weights)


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
