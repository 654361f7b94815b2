"""Draws the checks of a model against a new table: its drift, and its segments."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from app.contract.checks import ColumnDrift, Drift, Segment
from app.report.plots import canvas
from app.report.plots.canvas import BLUE, FAINT, INK, ORANGE, add_legend, printable
from app.report.plots.documents import PictureFormat

_MOST_PANELS, _PANELS_ABREAST = 12, 3
_PANEL_INCHES = 3.9, 2.9
_MOST_SEGMENTS = 40
_LONGEST_TICK, _LONGEST_TITLE = 26, 30  # characters


def draw_drift(drift: Drift, picture_format: PictureFormat) -> bytes:
    """A panel for the predictions, and for each of the columns that moved most."""
    columns = [drift["predictions"], *drift["columns"]][:_MOST_PANELS]
    abreast = min(len(columns), _PANELS_ABREAST)
    rows = -(-len(columns) // abreast)  # rounded up
    with canvas.styled_axes() as first:
        figure = first.get_figure(root=True)
        assert figure is not None
        first.remove()
        figure.set_size_inches(_PANEL_INCHES[0] * abreast, _PANEL_INCHES[1] * rows + 0.4)
        figure.set_layout_engine("constrained")
        for at, column in enumerate(columns, 1):
            axes = figure.add_subplot(rows, abreast, at)
            _panel(axes, column)
        title = f"Training rows (grey) and {drift['rows']:,} new rows (orange if drifted)"
        if len(columns) <= len(drift["columns"]):
            title += f": the worst {len(columns) - 1} of {len(drift['columns']):,} columns"
        figure.suptitle(title, x=0.01, ha="left", weight="bold")
        return canvas.save(axes, picture_format)


def _panel(axes: Axes, column: ColumnDrift) -> None:
    bins, colour = column["bins"], ORANGE if column["drifted"] else BLUE
    rows = np.arange(len(bins))
    axes.barh(rows - 0.2, [each["then"] for each in bins], height=0.4, color=FAINT)
    axes.barh(rows + 0.2, [each["now"] for each in bins], height=0.4, color=colour)
    names = [_shortened(each["name"], _LONGEST_TICK) for each in bins]
    axes.set_yticks(rows, names, size=min(8.5, 130 / len(bins)))
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    verdict = ", drifted" if column["drifted"] else ""
    name = _shortened(column["name"], _LONGEST_TITLE)
    axes.set_title(f"{name}\nPSI {column['psi']:.2f}{verdict}", size=9.5, pad=5)


def draw_segments(
    segments: list[Segment], by: str, target: str, picture_format: PictureFormat
) -> bytes:
    """Actual beside predicted. By tenths of the prediction, this is a calibration or lift chart."""
    heaviest = np.argsort([-each["weight"] for each in segments], kind="stable")[:_MOST_SEGMENTS]
    shown = [segments[at] for at in sorted(heaviest)]
    places = np.arange(len(shown))
    actual = np.array([each["actual"] for each in shown], float)
    predicted = np.array([each["predicted"] for each in shown], float)
    with canvas.styled_axes() as axes:
        axes.vlines(places, actual, predicted, color=FAINT)
        marks = [
            *axes.plot(places, actual, "o", color=INK),
            *axes.plot(places, predicted, "D", color=ORANGE, fillstyle="none"),
        ]
        names = [_shortened(each["name"], _LONGEST_TICK) for each in shown]
        size = min(9, 260 / len(shown))
        axes.set_xticks(places, names, rotation=40, ha="right", rotation_mode="anchor", size=size)
        axes.set_xlim(-0.5, len(shown) - 0.5)
        axes.grid(False, axis="x")
        add_legend(axes, marks, ["Actual", "Predicted"], loc="upper left", bbox_to_anchor=(1, 1))
        share = f", the largest {len(shown)} of {len(segments)}" if shown != segments else ""
        axes.set_title(f"Actual and predicted by {printable(by)}{share}")
        axes.set_ylabel(printable(target))
        return canvas.save(axes, picture_format)


def _shortened(text: str, length: int) -> str:
    return printable(text if len(text) <= length else f"{text[: length - 1]}…")
