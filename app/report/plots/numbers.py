"""Takes the numbers of each plot from a model."""

from collections.abc import Callable, Sequence

import numpy as np

from app.arrays import Floats
from app.design.expansion import PlainColumns
from app.design.features import NumberFactor
from app.errors import NotFoundError
from app.model.expression import class_labels
from app.model.model import Model
from app.model.several import SeveralClasses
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
from app.report.plots.effects import effect_plot, spread_of
from app.tables.names import level_text
from app.tables.table import Table

_MAX_TERMS = 30  # more bars or lines than this cannot be told apart
_CURVE_POINTS = 101  # enough for a curve to look smooth


def plot_numbers(model: Model, kind: PlotKind, columns: Sequence[str] = ()) -> Plot:
    """The numbers that a plot is drawn from. Only `effect` is of some `columns`."""
    return effect_plot(model, columns) if kind == "effect" else _PLOTS[kind](model)


def _coefficients(model: Model) -> CoefficientsPlot:
    effects = {entry["term"]: entry["effect"] for entry in model.document["importance"]}
    unranked = 0 if model.has_term is None else int(model.has_term.sum()) - len(effects)
    expansion, curves = model.design.expansion, {}
    for at, feature in enumerate(() if isinstance(expansion, PlainColumns) else expansion.features):
        if any(isinstance(each, NumberFactor) and each.basis for each in feature.factors):
            for term in feature.slot_names:
                effects.pop(term, None)
            curves[feature.name] = spread_of(model, at)
    effects |= curves
    largest = sorted(effects, key=lambda term: -abs(effects[term]))[:_MAX_TERMS]
    return {
        "kind": "coefficients",
        "outcome": model.response.linear_name,
        "terms": largest,
        "effects": [effects[term] for term in largest],
        "curves": [term for term in largest if term in curves],
        "total_terms": len(effects) + unranked,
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
    effects = _shown(model, path.coefficients) * path.deviations[:, None]  # terms × alphas
    peaks = np.abs(effects).max(axis=1, initial=0.0)
    largest = np.argsort(-peaks, kind="stable")[:_MAX_TERMS]
    return {
        "kind": "path",
        "outcome": model.response.linear_name,
        "alphas": path.alphas.tolist(),
        "terms": [path.terms[at] for at in largest],
        "effects": effects[largest].tolist(),
        "total_terms": len(path.terms) + path.left_out,
        "chosen_alpha": model.document["params"]["alpha"],
    }


def _shown(model: Model, by_output: Floats) -> Floats:
    return by_output[model.response.shown] if model.several else by_output


def _actual(model: Model) -> Floats:
    """Of several classes: whether it is the shown one."""
    if isinstance(model.response, SeveralClasses):
        return np.asarray(model.sample.actual == model.response.shown, float)
    return model.sample.actual


def _fit(model: Model) -> FitPlot:
    return {
        "kind": "fit",
        "target": model.document["target"],
        "classes": _classes(model),
        "actual": _actual(model).tolist(),
        "predicted": _shown(model, model.sample.fitted).tolist(),
        "curve": _curve(model),
    }


def _residuals(model: Model) -> ResidualsPlot:
    return {
        "kind": "residuals",
        "target": model.document["target"],
        "classes": _classes(model),
        "predicted": _shown(model, model.sample.fitted).tolist(),
        "residuals": (_actual(model) - _shown(model, model.sample.fitted)).tolist(),
    }


def _curve(model: Model) -> Curve | None:
    """The fitted line, if the model has a single feature and that is no category."""
    x = model.sample.x
    if x is None or np.isnan(x).all():
        return None
    design = model.design
    is_straight = model.response.link == "identity" and isinstance(design.expansion, PlainColumns)
    line_x = np.linspace(
        np.nanmin(x), np.nanmax(x), 2 if is_straight and not model.several else _CURVE_POINTS
    )
    means = model.response.mean(model.per_unit(Table(design.schema, line_x[:, None])))
    field = model.design.schema.numbers[0]
    return {
        "feature": field.name,
        "type": field.type,
        "x": [None if np.isnan(value) else value for value in x.tolist()],
        "line_x": line_x.tolist(),
        "line_y": _shown(model, means).tolist(),
        "outputs": dict(zip(model.response.output_names, means.tolist(), strict=False)),
    }


def _classes(model: Model) -> list[str] | None:
    if isinstance(response := model.response, SeveralClasses):
        return ["(other)", response.output_names[response.shown]]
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
