"""The look that all plots share, and how a figure becomes a file with its text intact."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

INK, MUTED, FAINT = "#1c2733", "#5b6875", "#c5ccd3"
BLUE, ORANGE = "#1f6f9f", "#d1642a"  # told apart with any colour vision
PALETTE = (BLUE, ORANGE, "#2e9470", "#8a5cb0", "#d6a21e", "#c8507f", "#58b0dc", "#7a5a44")

_FONT = "DejaVu Sans"  # comes with matplotlib
_MAX_LABEL = 160  # characters; a longer one would dwarf the plot
_REGULAR_WEIGHT = 400
_LEAST_TICK_GAP = 10  # pixels between two labels; with less they read as one number
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # of the years 1 to 9999, which matplotlib can name
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is a dollar
    "svg.fonttype": "none",  # labels stay text
    "svg.hashsalt": "ridgeline",  # the same plot is the same bytes
    "font.size": 10,
    "text.color": INK,
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.formatter.limits": (-4, 7),
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.labelpad": 7,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 16,  # room for an axis's multiplier, such as 1e9
    "axes.titlesize": 11.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # to find a place for the title, matplotlib would lay out every label again
    "date.converter": "concise",
    "grid.color": "#eaedf0",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "xtick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.color": FAINT,
    "ytick.labelcolor": MUTED,
}


@contextmanager
def styled_axes() -> Iterator[Axes]:
    """The axes of a new figure. Draw on them and save them before the block ends."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The warning would put a user's text in the log, and an SVG's viewer has its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(5.8, 3.7)).add_subplot()


def printable(text: str) -> str:
    """A user's text as one printable line. A very long one loses its middle."""
    if len(text) > _MAX_LABEL:
        text = f"{text[: _MAX_LABEL // 2]}…{text[-_MAX_LABEL // 2 :]}"
    return _NOT_IN_XML.sub(" ", text)


def add_legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str], **place: Any) -> None:
    """Adds a legend that shows users' names as they were typed."""
    # Named afterwards, because matplotlib hides an entry whose name starts with an underscore.
    legend = axes.legend(handles, ["-"] * len(names), **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(printable(name))


def as_dates(axis: Axis) -> None:
    """Labels an axis of days since 1970 with dates, if matplotlib can name them."""
    first, last = axis.get_view_interval()
    if first > _FIRST_DAY and last < _LAST_DAY:
        axis.axis_date()


def save(axes: Axes, picture_format: str) -> bytes:
    """The figure as a file, without a date or a version, so that it is the same each time."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    texts = figure.findobj(Text)
    families = _families_for({ord(letter) for text in texts for letter in text.get_text()})
    for text in texts:
        text.set_fontfamily(families)
    _thin_x_ticks(axes)
    metadata = {"Date": None, "Creator": None} if picture_format == "svg" else {"Software": None}
    file = io.BytesIO()
    figure.savefig(
        file,
        format=picture_format,
        dpi=200,
        bbox_inches="tight",
        pad_inches=0.15,
        metadata=metadata,
    )
    return file.getvalue()


def _thin_x_ticks(axes: Axes) -> None:
    """Takes fewer ticks until their labels stand apart. matplotlib assumes that they are short."""
    if not isinstance(axes.xaxis.get_major_locator(), MaxNLocator):
        return
    for intervals in (6, 4, 3, 2):
        boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
        if all(right.x0 - left.x1 >= _LEAST_TICK_GAP for left, right in pairwise(boxes)):
            return
        axes.locator_params(axis="x", nbins=intervals)


def _families_for(letters: set[int]) -> list[str]:
    """Our font, then installed ones for the letters that it lacks."""
    families = []
    for family, font in _installed_fonts():
        covered = {letter for letter in letters if font.get_char_index(letter)}
        if covered:
            families.append(family)
            letters = letters - covered
        if not letters:
            break
    return [*families, "sans-serif"]


def _installed_fonts() -> Iterator[tuple[str, FT2Font]]:
    for family in _family_names():
        try:
            path = font_manager.findfont(font_manager.FontProperties(family=[family]))
            yield family, font_manager.get_font(path)
        except OSError, RuntimeError, ValueError:
            continue  # a font that FreeType cannot open is no reason to draw nothing


@cache
def _family_names() -> list[str]:
    """Ours first, then those without serifs. Last Resort has only a box for each letter."""
    names = {
        entry.name
        for entry in font_manager.fontManager.ttflist
        if entry.weight == _REGULAR_WEIGHT
        and entry.style == "normal"
        and "Last Resort" not in entry.name
    }
    return sorted(names, key=lambda name: (name != _FONT, "Sans" not in name, name))
