"""Takes the numbers of each plot from a model."""

from collections.abc import Callable

import numpy as np

from app.errors import NotFoundError
from app.model.expression import class_labels
from app.model.model import Model
from app.report.plots.documents import (
    CoefficientsPlot,
    Curve,
    CvPlot,
    FitPlot,
    PathPlot,
    Plot,
    PlotKind,
    ResidualsPlot,
)
from app.tables.names import level_text

_MAX_TERMS = 30  # more bars or lines than this cannot be told apart
_CURVE_POINTS = 101  # enough for a curve to look smooth


def plot_numbers(model: Model, kind: PlotKind) -> Plot:
    """The numbers that a plot is drawn from."""
    return _PLOTS[kind](model)


def _coefficients(model: Model) -> CoefficientsPlot:
    importance = model.document["importance"]
    return {
        "kind": "coefficients",
        "outcome": model.response.linear_name,
        "terms": [entry["term"] for entry in importance[:_MAX_TERMS]],
        "effects": [entry["effect"] for entry in importance[:_MAX_TERMS]],
        "total_terms": len(model.document["coefficients"]),
    }


def _cv(model: Model) -> CvPlot:
    cv = model.document["cv"]
    if cv is None:
        raise _needs_cv("cross-validation curve")
    return {
        "kind": "cv",
        "scoring": cv["scoring"],
        "folds": cv["folds"],
        "alphas": cv["alphas"],
        "mean": cv["mean"],
        "se": cv["se"],
        "chosen_alpha": model.document["params"]["alpha"],
        "one_se_alpha": cv["one_se_alpha"],
    }


def _path(model: Model) -> PathPlot:
    path = model.path
    if path is None:
        raise _needs_cv("path")
    effects = path.coefficients * path.deviations[:, None]  # terms × alphas
    peaks = np.abs(effects).max(axis=1, initial=0.0)
    largest = np.argsort(-peaks, kind="stable")[:_MAX_TERMS]
    return {
        "kind": "path",
        "outcome": model.response.linear_name,
        "alphas": path.alphas.tolist(),
        "terms": [path.terms[at] for at in largest],
        "effects": effects[largest].tolist(),
        "total_terms": len(path.terms),
        "chosen_alpha": model.document["params"]["alpha"],
    }


def _fit(model: Model) -> FitPlot:
    return {
        "kind": "fit",
        "target": model.document["target"],
        "classes": _classes(model),
        "actual": model.sample.actual.tolist(),
        "predicted": model.sample.fitted.tolist(),
        "curve": _curve(model),
    }


def _residuals(model: Model) -> ResidualsPlot:
    return {
        "kind": "residuals",
        "target": model.document["target"],
        "classes": _classes(model),
        "predicted": model.sample.fitted.tolist(),
        "residuals": (model.sample.actual - model.sample.fitted).tolist(),
    }


def _curve(model: Model) -> Curve | None:
    """The fitted line, if the model has a single feature and that is no category."""
    x = model.sample.x
    if x is None or np.isnan(x).all():
        return None
    is_straight = model.response.link == "identity"
    line_x = np.linspace(np.nanmin(x), np.nanmax(x), 2 if is_straight else _CURVE_POINTS)
    linear = model.baseline + model.slopes[0] * (line_x - model.design.number_means[0])
    field = model.design.schema.numbers[0]
    return {
        "feature": field.name,
        "type": field.type,
        "x": [None if np.isnan(value) else value for value in x.tolist()],
        "line_x": line_x.tolist(),
        "line_y": model.response.mean(linear).tolist(),
    }


def _classes(model: Model) -> list[str] | None:
    labels = class_labels(model.response)
    if labels is None:
        return None
    return [level_text(label) for label in labels]


def _needs_cv(what: str) -> NotFoundError:
    return NotFoundError("no_plot", f"This model has no {what}. Train it with /cv to get one.")


_PLOTS: dict[PlotKind, Callable[[Model], Plot]] = {
    "coefficients": _coefficients,
    "cv": _cv,
    "path": _path,
    "fit": _fit,
    "residuals": _residuals,
}
