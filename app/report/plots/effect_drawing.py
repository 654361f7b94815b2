"""Draws the effect plot: bars, a curve, a curve for each level, or a heat map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap

from app.report.plots.canvas import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PALETTE,
    add_legend,
    as_dates,
    printable,
)
from app.report.plots.documents import EffectAxis, EffectPlot

_FEW_POINTS = 30  # so few are the only values that the model knows, and each gets a dot
_SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "white", BLUE])


def draw_effect(axes: Axes, plot: EffectPlot) -> None:
    """In the form that suits the types of its columns."""
    x, by = plot["x"], plot["by"]
    scale = f"Change in {printable(plot['outcome'])}"
    if by is None and _has_levels(x):
        _bars(axes, x, plot["effects"][0], scale)
    elif by is None or (_has_levels(by) and not _has_levels(x)):
        _lines(axes, plot, scale)
    else:
        _heat_map(axes, x, by, plot["effects"], scale)
    names = x["name"] if by is None else f"{x['name']} and {by['name']}"
    axes.set_title(printable(f"Effect of {names}"))


def _bars(axes: Axes, levels: EffectAxis, effects: list[float], scale: str) -> None:
    height = max(0.77, 0.05 * len(effects))  # as a share of the figure's
    axes.set_position((0.25, 0.1, 0.65, height))
    colours = [BLUE if effect > 0 else ORANGE for effect in effects]
    axes.barh(range(len(effects)), effects, height=0.68, color=colours)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.grid(False, axis="y")
    axes.invert_yaxis()
    axes.set_xlabel(scale)
    _label(axes.yaxis, levels)


def _lines(axes: Axes, plot: EffectPlot, scale: str) -> None:
    x: Any = plot["x"]["values"]
    axes.axhline(0, color=MUTED, linewidth=0.8)
    lines = [
        axes.plot(x, effects, color=colour, marker="o" if len(x) < _FEW_POINTS else "")[0]
        for effects, colour in zip(plot["effects"], PALETTE, strict=False)
    ]
    if by := plot["by"]:
        names = list(map(str, by["values"]))
        add_legend(axes, lines, names, title=_title(by), loc="upper left", bbox_to_anchor=(1.01, 1))
    axes.set_ylabel(scale)
    _label(axes.xaxis, plot["x"])


def _heat_map(
    axes: Axes, x: EffectAxis, y: EffectAxis, effects: list[list[float]], scale: str
) -> None:
    across, up = (np.arange(len(a["values"])) if _has_levels(a) else a["values"] for a in (x, y))
    if _has_levels(y):
        axes.set_position((0.1, 0.1, max(0.8, 0.04 * len(across)), max(0.77, 0.05 * len(up))))
    mesh = axes.pcolormesh(
        across, up, effects, shading="nearest", cmap=_SIGNED, norm=CenteredNorm(), rasterized=True
    )
    axes.grid(False)
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.04, 1)), label=scale)
    _label(axes.xaxis, x)
    _label(axes.yaxis, y)
    if _has_levels(x):
        axes.tick_params(axis="x", labelrotation=90)


def _label(axis: Axis, column: EffectAxis) -> None:
    axis.set_label_text(_title(column))
    if _has_levels(column):
        names = [printable(str(level)) for level in column["values"]]
        axis.set_ticks(range(len(names)), names, color=INK)
    elif column["type"] == "date":
        as_dates(axis)


def _title(column: EffectAxis) -> str:
    shown, total = len(column["values"]), column["total"]
    return printable(column["name"]) + (f", {shown} of {total:,} levels" if shown < total else "")


def _has_levels(column: EffectAxis) -> bool:
    return column["type"] in ("category", "boolean")
