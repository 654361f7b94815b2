"""What a model remembers of its training columns: ranges, bins and counts, and no rows."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.tables.table import Schema

_TENTHS = np.arange(1, 10) / 10
# Of a column's spread. A tie stays in its bin even if it comes back in single precision.
_TIE_TOLERANCE = 1e-6
_CELLS_FOR_CUTS = 20_000  # sorting is the costly step, and rough tenths do as well as exact ones
_FEWEST_ROWS_FOR_CUTS = 64


@dataclass(frozen=True)
class Profile:
    """In the order of the design's `schema.numbers` and `schema.categories`.

    The ranges are those of all rows. The counts are those of a random sample. Numbers are cut
    near their tenths; where many values tie, some bins are empty.
    """

    lowest: Floats
    highest: Floats
    cuts: Floats  # (numbers, 9), in order; a bin holds what is above one cut and up to the next
    counts: Ints  # (numbers, 11): the rows in each bin, and last those with a gap
    level_counts: Ints  # category by category: of each of its levels, and then of all others

    def far_limits(self, own: Schema, wanted: Schema) -> tuple[Floats, Floats]:
        """For `wanted.numbers`: the range, and its width again on either side.

        A flag has no limits, and nor has a column that is not among the profile's `own`.
        """
        low, high = np.full((2, 1, len(wanted.numbers)), np.nan)
        for at, field in enumerate(wanted.numbers):
            if field.name in own.by_name and field.type != "boolean":
                position = own.positions[field.name]
                low[0, at], high[0, at] = self.lowest[position], self.highest[position]
        return low - (high - low), high + (high - low)


def count_in_bins(columns: Floats, cuts: Floats) -> Ints:
    """`Profile.counts` of (columns, rows)."""
    filled = _count(columns == columns)
    above = [_count(columns > cut[:, None]) for cut in cuts.T]
    in_bins = -np.diff([filled, *above, np.zeros_like(filled)], axis=0)
    return np.column_stack([*in_bins, columns.shape[1] - filled])


def _count(flags: np.ndarray) -> Ints:
    """In each row. Several times as fast as `sum`."""
    counts: Ints = np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64)
    return counts


def cuts_of(columns: Floats) -> Floats:
    """`Profile.cuts` of (columns, rows), with the rows in a random order."""
    rows = max(_CELLS_FOR_CUTS // max(len(columns), 1), _FEWEST_ROWS_FOR_CUTS)
    ordered = np.sort(columns[:, :rows], axis=1)  # gaps come last
    last = np.maximum(_count(ordered == ordered) - 1, 0)[:, None]
    places = np.rint(last * np.r_[0, _TENTHS, 1]).astype(np.int64)
    values = np.nan_to_num(np.take_along_axis(ordered, places, axis=1))
    tenths = values[:, 1:-1]
    spread = tenths[:, -1:] - tenths[:, :1]
    spread = np.where(spread > 0, spread, values[:, -1:] - values[:, :1])
    margin = _TIE_TOLERANCE * np.where(spread > 0, spread, np.abs(tenths[:, :1]) + 1)
    # A value that fills several tenths gets a bin of its own, by a cut on either side.
    is_repeated = np.diff(tenths, axis=1, append=np.inf) <= margin
    is_first = np.diff(tenths, axis=1, prepend=-np.inf) > margin
    return np.sort(np.where(is_repeated & is_first, tenths - margin, tenths + margin), axis=1)
