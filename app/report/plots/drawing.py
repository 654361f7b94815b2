"""Draws each plot from its numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from app.report.plots import canvas
from app.report.plots.canvas import BLUE, FAINT, INK, MUTED, ORANGE, PALETTE, add_legend, printable
from app.report.plots.documents import (
    CoefficientsPlot,
    Curve,
    CvPlot,
    FitPlot,
    PathPlot,
    PictureFormat,
    Plot,
    ResidualsPlot,
)
from app.report.plots.effect_drawing import draw_effect

_SCORE_NAMES = {
    "mse": "Mean squared error",
    "mae": "Mean absolute error",
    "r2": "R²",
    "pinball": "Pinball loss",
    "log_loss": "Log loss",
    "auc": "AUC",
    "accuracy": "Accuracy",
}
_MANY_POINTS = 500  # from here on points overlap, so they are drawn smaller and fainter
_MANY_ALPHAS = 15  # from here on a line needs no dot at each alpha
_LOG_AXIS_RATIO = 10  # alphas that span this factor get a logarithmic axis
_WIDEST_LOG_SPAN = 1e30  # on an axis that includes zero; a much wider one overflows in matplotlib
_LEGEND_BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.19), "ncols": 2}
_LEGEND_BESIDE = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "handlelength": 1.2}


def draw(plot: Plot, picture_format: PictureFormat) -> bytes:
    """The plot as an SVG or PNG file."""
    with canvas.styled_axes() as axes:
        _PAINTERS[plot["kind"]](axes, plot)
        return canvas.save(axes, picture_format)


def _coefficients(axes: Axes, plot: CoefficientsPlot) -> None:
    effects, rows = plot["effects"], range(len(plot["terms"]))
    axes.set_position((0.25, 0.1, 0.65, _height_of_bars(len(rows))))  # left, bottom, width, height
    colours = [BLUE if effect > 0 else ORANGE for effect in effects]
    labels = [_signed(effect) for effect in effects]
    for at, term in enumerate(plot["terms"]):
        if term in plot["curves"]:  # which have no sign
            colours[at], labels[at] = MUTED, labels[at].replace("+", "±", 1)
    bars = axes.barh(rows, effects, height=0.68, color=colours)
    axes.bar_label(bars, labels, padding=4, size=8.5, color=MUTED)
    axes.set_yticks(rows, [printable(term) for term in plot["terms"]], color=INK)
    axes.set_ylim(max(1, len(rows)) - 0.4, -0.6)
    axes.use_sticky_edges = False
    axes.margins(x=0.2)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_title("Effects" + _share_shown(plot))
    axes.set_xlabel(f"Change in {printable(plot['outcome'])} per standard deviation")


def _height_of_bars(count: int) -> float:
    """As a share of the figure's height. It grows with the bars, more slowly once they are many."""
    roomy, compact, least = 0.096 * count, 0.36 + 0.05 * count, 0.3
    return max(least, min(roomy, compact))


def _cv(axes: Axes, plot: CvPlot) -> None:
    alphas = plot["alphas"]
    mean, se = np.array(plot["mean"], float), np.array(plot["se"], float)
    _alpha_axis(axes, alphas)
    axes.fill_between(alphas, mean - se, mean + se, color=BLUE, alpha=0.15, linewidth=0)
    if len(alphas) == 1:
        axes.errorbar(alphas, mean, se, color=BLUE, capsize=5)
    axes.plot(alphas, mean, color=BLUE, marker=_alpha_marker(alphas))
    chosen, one_se = plot["chosen_alpha"], plot["one_se_alpha"]
    marks = [_mark_chosen(axes, chosen), axes.axvline(one_se, color=ORANGE, linestyle=":")]
    add_legend(
        axes, marks, [f"Chosen: {chosen:.3g}", f"One standard error: {one_se:.3g}"], **_LEGEND_BELOW
    )
    axes.set_title(f"Cross-validation, {plot['folds']:,} folds")
    axes.set_ylabel(f"{_SCORE_NAMES[plot['scoring']]} ± standard error")


def _path(axes: Axes, plot: PathPlot) -> None:
    alphas = plot["alphas"]
    named = len(PALETTE)  # the largest terms get a colour and a name, and the rest are grey
    axes.set_position((0.1, 0.1, 0.62, 0.77))
    _alpha_axis(axes, alphas)
    for effects in plot["effects"][named:]:
        axes.plot(alphas, effects, color=FAINT, linewidth=0.9, marker=_alpha_marker(alphas))
    lines = [
        axes.plot(alphas, effects, color=colour, marker=_alpha_marker(alphas))[0]
        for effects, colour in zip(plot["effects"], PALETTE, strict=False)
    ]
    lines.append(_mark_chosen(axes, plot["chosen_alpha"]))
    names = [*plot["terms"][:named], f"Chosen: {plot['chosen_alpha']:.3g}"]
    add_legend(axes, lines, names, **_LEGEND_BESIDE)
    axes.set_title("Coefficient path" + _share_shown(plot))
    axes.set_ylabel(f"Effect on {printable(plot['outcome'])}")


def _fit(axes: Axes, plot: FitPlot) -> None:
    if plot["curve"]:
        _fitted_line(axes, plot, plot["curve"])
    elif plot["classes"]:
        _probabilities_by_class(axes, plot, plot["classes"])
    else:
        _points(axes, plot["predicted"], plot["actual"])
        values = plot["predicted"] + plot["actual"]
        ends = [min(values), max(values)]
        axes.plot(ends, ends, color=ORANGE)
        axes.set_title("Actual against predicted")
        axes.set(xlabel=_predicted_title(plot), ylabel=f"Actual {printable(plot['target'])}")


def _fitted_line(axes: Axes, plot: FitPlot, curve: Curve) -> None:
    _points(axes, np.array(curve["x"], float), plot["actual"])
    for line in curve["outputs"].values():
        axes.plot(curve["line_x"], line, color=ORANGE, linewidth=0.8)
    axes.plot(curve["line_x"], curve["line_y"], color=ORANGE, linewidth=2)
    if curve["type"] == "boolean":
        axes.set_xticks([0, 1], ["false", "true"])
    if curve["type"] == "date":
        canvas.as_dates(axes.xaxis)
    is_straight = len(curve["line_x"]) == 2
    axes.set_title("Data and fitted line" if is_straight else "Data and fitted curve")
    axes.set_xlabel(printable(curve["feature"]))
    axes.set_ylabel(_predicted_title(plot) if plot["classes"] else printable(plot["target"]))


def _probabilities_by_class(axes: Axes, plot: FitPlot, classes: list[str]) -> None:
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(plot["actual"]))
    _points(axes, plot["predicted"], plot["actual"] + jitter)
    axes.axvline(0.5, color=ORANGE)
    axes.set_yticks([0, 1], [printable(name) for name in classes])
    axes.set_title("Actual against predicted")
    axes.set(
        xlim=(-0.03, 1.03),
        xlabel=_predicted_title(plot),
        ylabel=f"Actual {printable(plot['target'])}",
    )


def _residuals(axes: Axes, plot: ResidualsPlot) -> None:
    _points(axes, plot["predicted"], plot["residuals"])
    axes.axhline(0, color=ORANGE)
    axes.set(title="Residuals", xlabel=_predicted_title(plot), ylabel="Actual − predicted")


def _points(axes: Axes, x: ArrayLike, y: list[float] | np.ndarray) -> None:
    size, opacity = (5, 0.55) if len(y) < _MANY_POINTS else (3.2, 0.35)
    axes.plot(x, y, "o", color=BLUE, markersize=size, alpha=opacity, markeredgewidth=0)


def _alpha_axis(axes: Axes, alphas: list[float]) -> None:
    positive = [alpha for alpha in alphas if alpha > 0]
    if len(alphas) == 1:
        axes.set_xticks(alphas)
    elif positive and max(positive) >= _LOG_AXIS_RATIO * min(positive):
        if len(positive) == len(alphas):
            axes.set_xscale("log")
        else:  # a logarithm has no place for an alpha of zero
            axes.set_xscale(
                "symlog", linthresh=max(min(positive), max(positive) / _WIDEST_LOG_SPAN)
            )
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    axes.tick_params(axis="x", which="minor", length=0)
    axes.set_xlabel("Penalty (alpha)")


def _mark_chosen(axes: Axes, alpha: float) -> Line2D:
    return axes.axvline(alpha, color=INK, linestyle="--", linewidth=1)


def _alpha_marker(alphas: list[float]) -> str:
    return "o" if len(alphas) < _MANY_ALPHAS else ""


def _predicted_title(plot: FitPlot | ResidualsPlot) -> str:
    target, classes = plot["target"], plot["classes"]
    if classes:
        _, positive = classes
        return printable(f"Probability of {target} = {positive}")
    return printable(f"Predicted {target}")


def _share_shown(plot: CoefficientsPlot | PathPlot) -> str:
    shown, total = len(plot["terms"]), plot["total_terms"]
    return f", largest {shown} of {total:,}" if shown < total else ""


def _signed(value: float) -> str:
    """Three digits, or the whole number where that is easier to read than an exponent."""
    if value == 0:
        return "0"
    text = f"{value:+,.0f}" if 100 <= abs(value) < 1e7 else f"{value:+.3g}"
    return text.replace("-", "−")


_PAINTERS: dict[str, Callable[[Axes, Any], None]] = {
    "coefficients": _coefficients,
    "effect": draw_effect,
    "cv": _cv,
    "path": _path,
    "fit": _fit,
    "residuals": _residuals,
}
