"""The numbers behind each plot. They are the JSON answer, and all that `drawing` is given."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from app.contract.documents import ColumnType
from app.contract.families import Scoring
from app.errors import NotFoundError
from app.model.model import Model
from app.model.response import TwoClasses
from app.tables.names import level_text

PlotKind = Literal["coefficients", "cv", "path", "fit", "residuals"]
PictureFormat = Literal["svg", "png"]

MAX_TERMS = 30
_CURVE_POINTS = 101


class CoefficientsPlot(TypedDict):
    """The largest effects, of `total_terms` in all."""

    kind: Literal["coefficients"]
    outcome: str
    terms: list[str]
    effects: list[float]
    total_terms: int


class CvPlot(TypedDict):
    kind: Literal["cv"]
    scoring: Scoring
    folds: int
    alphas: list[float]
    mean: list[float | None]
    se: list[float | None]
    chosen_alpha: float
    one_se_alpha: float


class PathPlot(TypedDict):
    """`effects` is terms × alphas, for the terms that grow largest, of `total_terms` in all."""

    kind: Literal["path"]
    outcome: str
    alphas: list[float]
    terms: list[str]
    effects: list[list[float]]
    total_terms: int
    chosen_alpha: float


class Curve(TypedDict):
    """A model of one feature: each sampled row's `x`, and the line that it fitted."""

    feature: str
    type: ColumnType
    x: list[float | None]
    line_x: list[float]
    line_y: list[float]


class FitPlot(TypedDict):
    """With `classes`, `actual` is 0 or 1 and `predicted` is the probability of the second."""

    kind: Literal["fit"]
    target: str
    classes: list[str] | None
    actual: list[float]
    predicted: list[float]
    curve: Curve | None


class ResidualsPlot(TypedDict):
    kind: Literal["residuals"]
    target: str
    classes: list[str] | None
    predicted: list[float]
    residuals: list[float]


Plot = CoefficientsPlot | CvPlot | PathPlot | FitPlot | ResidualsPlot


def plot_numbers(model: Model, kind: PlotKind) -> Plot:
    return _PLOTS[kind](model)


def plot_picture(plot: Plot, picture_format: PictureFormat) -> bytes:
    """Slow, and not thread-safe: run it in a helper process."""
    from app.report.drawing import draw

    return draw(plot, picture_format)


def _coefficients(model: Model) -> CoefficientsPlot:
    importance = model.document["importance"]
    return {
        "kind": "coefficients",
        "outcome": model.response.linear_name,
        "terms": [entry["term"] for entry in importance[:MAX_TERMS]],
        "effects": [entry["effect"] for entry in importance[:MAX_TERMS]],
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
    peaks = np.abs(path.coefficients).max(axis=1, initial=0.0) * path.deviations
    largest = np.argsort(-peaks, kind="stable")[:MAX_TERMS]
    return {
        "kind": "path",
        "outcome": model.response.linear_name,
        "alphas": path.alphas.tolist(),
        "terms": [path.terms[at] for at in largest],
        "effects": (path.coefficients[largest] * path.deviations[largest, None]).tolist(),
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
    x = model.sample.x
    if x is None or np.isnan(x).all():
        return None
    line_x = np.linspace(
        np.nanmin(x), np.nanmax(x), _CURVE_POINTS if isinstance(model.response, TwoClasses) else 2
    )
    line_y = model.baseline + model.slopes[0] * (line_x - model.design.number_means[0])
    field = model.design.schema.numbers[0]
    return {
        "feature": field.name,
        "type": field.type,
        "x": [None if np.isnan(value) else value for value in x.tolist()],
        "line_x": line_x.tolist(),
        "line_y": model.response.mean(line_y).tolist(),
    }


def _classes(model: Model) -> list[str] | None:
    return (
        [level_text(label) for label in model.response.labels]
        if isinstance(model.response, TwoClasses)
        else None
    )


def _needs_cv(what: str) -> NotFoundError:
    return NotFoundError("no_plot", f"This model has no {what}. Train it with /cv to get one.")


_PLOTS: dict[PlotKind, Callable[[Model], Plot]] = {
    "coefficients": _coefficients,
    "cv": _cv,
    "path": _path,
    "fit": _fit,
    "residuals": _residuals,
}
