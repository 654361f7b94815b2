"""The compiled loops over rows: what BLAS cannot do, and numpy only with copies."""

import numpy as np

from app.arrays import Floats, Ints
from app.solvers.compiled import compiled

# A tile of a transpose stays in the cache. With a width of 2ⁿ, its rows would evict each other.
_ROW_TILE, _TERM_TILE = 256, 136


@compiled("Array(f8, 2, 'A', readonly=True), i8[::1], f8[::1], i8[::1], i8[::1], f8[:,::1]")
def arrange(
    numbers: Floats, columns: Ints, shift: Floats, flagged: Ints, places: Ints, out: Floats
) -> None:
    """Copies each row to its place (none if negative), shifted, with a gap as 0 and a flag."""
    count = len(columns)
    for i, place in enumerate(places):
        if place < 0:
            continue
        row = out[place]
        for j in range(count):
            row[j] = numbers[i, columns[j]] - shift[j]
        for at, j in enumerate(flagged):
            gap = np.isnan(row[j])
            row[count + at] = gap
            if gap:
                row[j] = 0.0


@compiled("f8[:,::1], f8[::1], f8[::1], f8[::1]")
def centred(dense: Floats, y: Floats, weights: Floats, mean: Floats) -> Floats:
    """√weight · (value − mean), with y as a last column."""
    rows, width = dense.shape
    out = np.empty((rows, width + 1))
    for i in range(rows):
        root = np.sqrt(weights[i])
        for j in range(width):
            out[i, j] = (dense[i, j] - mean[j]) * root
        out[i, width] = (y[i] - mean[width]) * root
    return out


@compiled(
    "f8[:,::1], i4[:,::1], i8[::1], i8[::1], f8[::1], i8[::1], f8[::1], f8[::1], f8[::1], f8[:,:]"
)
def term_values(
    dense: Floats,
    levels: Ints,
    slots: Ints,
    flags: Ints,
    fills: Floats,
    term_of_level: Ints,
    centre: Floats,
    per_term: Floats,
    per_row: Floats,
    out: Floats,
) -> None:
    """Writes terms × rows of (value − centre) · per_term · per_row, a tile at a time."""
    rows, width = dense.shape
    tile = np.empty((_ROW_TILE, _TERM_TILE))
    for first in range(0, len(slots), _TERM_TILE):
        own_slots = slots[first : first + _TERM_TILE]
        for start in range(0, rows, _ROW_TILE):
            block, per_own_row = dense[start : start + _ROW_TILE], per_row[start:]
            for i in range(len(block)):
                for at, slot in enumerate(own_slots):
                    tile[i, at] = block[i, np.uint64(slot)] if slot < width else 0.0
            for at, term in enumerate(range(first, first + len(own_slots))):
                flag, fill, middle, unit = flags[term], fills[term], centre[term], per_term[term]
                column = out[term, start:]
                for i in range(len(block)):
                    value = tile[i, at]
                    if flag >= 0:
                        value += fill * block[i, flag]
                    column[i] = (value - middle) * unit * per_own_row[i]
    for i in range(rows):
        for level in levels[i]:
            term = term_of_level[level]
            if term >= 0:
                out[term, i] = (1 - centre[term]) * per_term[term] * per_row[i]


@compiled("i8[::1], i8")
def hashed_uniform(row_numbers: Ints, stream: int) -> Floats:
    """A number in [0, 1) for each row that looks random, and is the same wherever the row is.

    It is the mixing step of SplitMix64 (Steele, Lea and Flood, 2014). `stream` is 0 or 1.
    """
    out = np.empty(len(row_numbers))
    for at, row in enumerate(row_numbers):
        mixed = np.uint64(2 * row + stream + 1) * np.uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        out[at] = (mixed >> np.uint64(11)) * 2.0**-53
    return out
