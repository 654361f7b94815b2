"""A model's plots.

    Model ──numbers──▶ Plot, one of `documents` ──drawing, on a `canvas`──▶ SVG or PNG

A new plot is a document, a function in `numbers` and one in `drawing`.
"""

from app.report.plots.documents import PictureFormat, Plot, PlotKind
from app.report.plots.numbers import plot_numbers

__all__ = ["PictureFormat", "Plot", "PlotKind", "plot_numbers", "plot_picture"]


def plot_picture(plot: Plot, picture_format: PictureFormat) -> bytes:
    """The plot as a file. This is slow and not thread-safe, so run it in a worker process."""
    from app.report.plots.drawing import draw  # loads matplotlib

    return draw(plot, picture_format)
