"""Names for the bins of a number or date column."""

import math

import numpy as np

from app.arrays import Floats
from app.contract.documents import ColumnType

GAP = "(gap)"
_DIGITS = 4  # of the distance from the first cut to the last
_TIE_WIDTH = 3e-6  # of a bin that holds one value, beside that value; see `profile`
_SECONDS_A_DAY = 86_400


def bin_names(cuts: Floats, kind: ColumnType) -> list[str]:
    """Of the bins of `Profile.counts`, such as `≤ 1`, `(1, 2.5)`, `2.5`, `> 2.5` and the gaps'."""
    if kind == "boolean":
        names = [""] * (len(cuts) + 1)
        false, true = np.searchsorted(cuts, [0, 1]).tolist()
        names[false], names[true] = "false", "true"
        return [*names, GAP]
    spread, size = cuts[-1] - cuts[0], np.abs(cuts).max() + 1
    if spread <= _TIE_WIDTH * size and len(np.unique(cuts)) <= 2:  # one value fills every tenth
        spread = size
    texts = [value_text(cut, spread, kind) for cut in cuts.tolist()]
    # Of the two cuts around a tie, the first stops short of it.
    is_open = [*(texts[at] == texts[at + 1] and cuts[at] < cuts[at + 1] for at in range(8)), False]
    names = [f"{'<' if is_open[0] else '≤'} {texts[0]}"]
    for low, high, excludes in zip(texts, texts[1:], is_open[1:], strict=False):
        names.append(low if low == high else f"({low}, {high}{')' if excludes else ']'}")
    return [*names, f"> {texts[-1]}", GAP]


def value_text(value: float, spread: float, kind: ColumnType) -> str:
    """With as many digits as tell apart values that are spread so widely."""
    if kind == "date":
        is_timed = spread < 10  # days, so that a tenth is shorter than one
        seconds = round(value * _SECONDS_A_DAY if is_timed else round(value) * _SECONDS_A_DAY)
        return str(np.datetime64(seconds, "s").astype("M8[m]" if is_timed else "M8[D]"))
    if 0 < spread < math.inf:
        value = round(value, _DIGITS - 1 - math.floor(math.log10(spread)))
    return f"{value + 0.0:.15g}"
