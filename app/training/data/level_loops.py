"""The compiled loops over the rows' levels, in which a pass over categories spends its time.

All fits share a row's levels, so each level's values for the fits are held side by side, and are
added four at a time. Places are unsigned, which spares each use a check for a negative one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from app.arrays import Floats, Ints
from app.solvers.compiled import compiled

_LANES = 4  # doubles in one vector instruction
_TILE = 64  # rows, whose values for all fits stay in the nearest cache
_SIGNATURE = "i4[:,::1], f8[:,:], f8[:,:]"


@intrinsic
def _add_lanes(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target[at:at + 4] += source[start:start + 4], of flat arrays, with no check of bounds.

    The compiler will not vectorise a loop so short, so this is written as its instructions.
    """

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(
                context, builder, arguments[array]
            ).data
            first = builder.gep(data, [arguments[array + 1]])
            return builder.bitcast(first, lanes.as_pointer())

        lanes = ir.VectorType(ir.DoubleType(), _LANES)
        sums, terms = address(0), address(2)
        total = builder.fadd(builder.load(sums, align=8), builder.load(terms, align=8))
        builder.store(total, sums, align=8)

    return types.void(target, at, source, start), write


@intrinsic
def _prefetch(_: Any, matrix: Any, row: Any) -> Any:
    """Has the first and the last cell of a row fetched from memory, without waiting for them."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        width, int32 = builder.extract_value(array.shape, 1), ir.IntType(32)
        first = builder.mul(arguments[1], width)
        kind = ir.FunctionType(ir.VoidType(), [array.data.type, int32, int32, int32])
        fetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        to_read, into_every_cache, as_data = int32(0), int32(3), int32(1)
        for cell in first, builder.add(first, builder.sub(width, width.type(1))):
            address = builder.gep(array.data, [cell])
            builder.call(fetch, [address, to_read, into_every_cache, as_data])

    return types.void(matrix, types.int64), write


# A compiled loop calls these without the first argument.
add_lanes: Any = _add_lanes
prefetch: Any = _prefetch


@compiled()
def _side_by_side(by_fit: Floats, width: int) -> Floats:
    """(fits, places) as a flat (places, width), with zeros beyond the fits."""
    flat = np.zeros((by_fit.shape[1], width))
    for fit in range(len(by_fit)):
        for place in range(by_fit.shape[1]):
            flat[place, fit] = by_fit[fit, place]
    return flat.ravel()


@compiled(_SIGNATURE)
def add_level_effects(levels: Ints, effects: Floats, out: Floats) -> None:
    """Adds each row's levels' `effects` (fits, levels) to `out` (fits, rows)."""
    rows, categories = levels.shape
    if len(out) == 1:
        for row in range(rows):
            total = 0.0
            for category in range(categories):
                total += effects[0, np.uint32(levels[row, category])]
            out[0, row] += total
        return
    width = (len(out) + _LANES - 1) // _LANES * _LANES
    by_level, tile = _side_by_side(effects, width), np.empty((_TILE, width))
    flat = tile.ravel()
    for first in range(0, rows, _TILE):
        count = min(_TILE, rows - first)
        flat[:] = 0.0
        for category in range(categories):
            codes = levels[first:, category]
            for lane in range(0, width, _LANES):
                for row in range(count):
                    add_lanes(flat, row * width + lane, by_level, codes[row] * width + lane)
        for fit in range(len(out)):
            of_fit = out[fit, first:]
            for row in range(count):
                of_fit[row] += tile[row, fit]


@compiled(_SIGNATURE)
def sum_by_level(levels: Ints, values: Floats, out: Floats) -> None:
    """Adds each row's `values` (fits, rows) to its levels in `out` (fits, levels)."""
    rows, categories = levels.shape
    if len(out) == 1:
        for row in range(rows):
            value = values[0, row]
            for category in range(categories):
                out[0, np.uint32(levels[row, category])] += value
        return
    width = (len(out) + _LANES - 1) // _LANES * _LANES
    sums, tile = np.zeros((out.shape[1], width)), np.zeros((_TILE, width))
    by_level, flat = sums.ravel(), tile.ravel()
    for first in range(0, rows, _TILE):
        count = min(_TILE, rows - first)
        for fit in range(len(out)):
            of_fit = values[fit, first:]
            for row in range(count):
                tile[row, fit] = of_fit[row]
        for category in range(categories):
            codes = levels[first:, category]
            for lane in range(0, width, _LANES):
                for row in range(count):
                    add_lanes(by_level, codes[row] * width + lane, flat, row * width + lane)
    for fit in range(len(out)):
        for level in range(len(sums)):
            out[fit, level] += sums[level, fit]


@compiled("i4[:,::1], f8[::1], f8[:,::1], f8[:,::1], f8[:,::1]")
def level_products(
    levels: Ints, weights: Floats, values: Floats, by_value: Floats, by_level: Floats
) -> None:
    """Adds each level's products with the rows of `centred`, and its weight with each level.

    `by_level` must be symmetric. A row's levels ascend, so they fill its lower half.
    """
    sum_by_level(levels, values.T * np.sqrt(weights), by_value.T)
    for row in range(len(levels)):
        own, weight = levels[row], weights[row]
        for category in range(len(own)):
            with_level = by_level[np.uint32(own[category])]
            for other in range(category + 1):
                with_level[np.uint32(own[other])] += weight
    for level in range(len(by_level)):
        for other in range(level):
            by_level[other, level] = by_level[level, other]


@compiled("f8[:,::1], f8[::1], f8[::1], i4[:,::1], f8[:,::1], f8[:,::1]")
def value_products(
    dense: Floats, y: Floats, weights: Floats, levels: Ints, among_values: Floats, by_level: Floats
) -> None:
    """Adds the weighted products of each row's (dense, 1, y) with themselves, and to its levels."""
    width = dense.shape[1]
    plain, weighted = np.ones((_TILE, width + 2)), np.empty((_TILE, width + 2))
    for first in range(0, len(y), _TILE):
        count = min(_TILE, len(y) - first)
        for at in range(count):
            row = first + at
            for category in range(levels.shape[1]):
                prefetch(by_level, levels[row, category])
            for j in range(width):
                plain[at, j] = dense[row, j]
            plain[at, width + 1] = y[row]
            for j in range(width + 2):
                weighted[at, j] = plain[at, j] * weights[row]
        for category in range(levels.shape[1]):
            for at in range(count):
                level = np.uint32(levels[first + at, category])
                for j in range(width + 2):
                    by_level[level, j] += weighted[at, j]
        among_values += plain[:count].T @ weighted[:count]
