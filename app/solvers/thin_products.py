"""Products of a few vectors, such as one for each fold, with a large matrix.

BLAS first copies the matrix into an order that suits it, which for a dozen vectors costs as much as
the arithmetic. These loops read it where it lies, and hold the vectors side by side in `lanes`.
"""

import numpy as np

from app.arrays import Floats
from app.solvers import lanes
from app.solvers.compiled import compiled, inlined
from app.solvers.lanes import LANES

_FEWEST_VECTORS = 5  # below this, and above `LANES`, BLAS is as fast
# Rows of the matrix at a time. Those that are read down their columns must fit the nearest cache.
_TILE, _LONG_TILE = 32, 256


def times(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix"""
    return _times(vectors, matrix) if _is_thin(vectors, matrix) else vectors @ matrix


def times_transposed(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix.T"""
    return _times_transposed(vectors, matrix) if _is_thin(vectors, matrix) else vectors @ matrix.T


def _is_thin(vectors: Floats, matrix: Floats) -> bool:
    return vectors.ndim == 2 and _FEWEST_VECTORS <= len(vectors) <= LANES and matrix.flags.carray


@inlined
def _add_product(sums: Floats, matrix: Floats, by_lane: Floats) -> None:
    """sums += matrix @ by_lane, four rows at a time. `sums` needs three spare rows.

    The four lie far apart, so that each is part of a long run that memory can deliver ahead.
    """
    last, apart = len(matrix) - 1, (len(matrix) + 3) // 4
    for a in range(apart):
        b, c, d = a + apart, a + 2 * apart, a + 3 * apart
        sum_a, sum_b = lanes.load(sums, a), lanes.load(sums, b)
        sum_c, sum_d = lanes.load(sums, c), lanes.load(sums, d)
        for k in range(matrix.shape[1]):
            values = lanes.load(by_lane, k)
            sum_a = lanes.plus_multiple(sum_a, matrix[a, k], values)
            sum_b = lanes.plus_multiple(sum_b, matrix[min(b, last), k], values)
            sum_c = lanes.plus_multiple(sum_c, matrix[min(c, last), k], values)
            sum_d = lanes.plus_multiple(sum_d, matrix[min(d, last), k], values)
        lanes.store(sums, a, sum_a)
        lanes.store(sums, b, sum_b)
        lanes.store(sums, c, sum_c)
        lanes.store(sums, d, sum_d)


@inlined
def _copy_transposed(source: Floats, target: Floats) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[column, row] = source[row, column]


@compiled("f8[:,:], f8[:,::1]")
def _times(vectors: Floats, matrix: Floats) -> Floats:
    count, width = len(vectors), matrix.shape[1]
    sums, by_lane = np.zeros((width + 3, LANES)), np.zeros((_TILE, LANES))
    for start in range(0, len(matrix), _TILE):
        _copy_transposed(vectors[:, start : start + _TILE], by_lane)
        _add_product(sums, matrix[start : start + _TILE].T, by_lane)
    return sums[:width, :count].T.copy()


@compiled("f8[:,:], f8[:,::1]")
def _times_transposed(vectors: Floats, matrix: Floats) -> Floats:
    count, width = vectors.shape
    sums, by_lane = np.empty((_LONG_TILE + 3, LANES)), np.zeros((width, LANES))
    _copy_transposed(vectors, by_lane)
    product = np.empty((count, len(matrix)))
    for start in range(0, len(matrix), _LONG_TILE):
        tile = matrix[start : start + _LONG_TILE]
        sums.fill(0.0)
        _add_product(sums, tile, by_lane)
        for at in range(count):
            of_vector = product[at, start:]
            for row in range(len(tile)):
                of_vector[row] = sums[row, at]
    return product
