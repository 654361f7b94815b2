"""An upper Cholesky factor U that gains and loses columns, at the cost of one solve each.

Golub and Van Loan, Matrix Computations, section 6.5. U lives in the top left corner of a larger
square array, `upper`; what lies outside it, or below its diagonal, means nothing.
"""

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled, inlined
from app.solvers.vectors import dot

_SPARE_COLUMNS = 24  # so that the array is seldom replaced


@inlined
def _after(place: int, size: int) -> range:
    """Unsigned: with no check for a negative place, a loop over them vectorises."""
    return range(np.uint64(place + 1), np.uint64(size))


@compiled()
def _solve_transposed(upper: Floats, size: int, x: Floats) -> None:
    """Overwrites the first `size` places of each row of x with U⁻ᵀ times them.

    Memory sets the pace, so U is read once for all rows of x, and each once for four rows of U.
    """
    for a in range(0, size, 4):
        b, c, d, stop = a + 1, a + 2, a + 3, min(a + 4, size)
        for k in range(len(x)):
            for i in range(a, stop):
                x[k, i] /= upper[i, i]
                for j in range(i + 1, stop):
                    x[k, j] -= x[k, i] * upper[i, j]
            if stop < size:
                x_a, x_b, x_c, x_d = x[k, a], x[k, b], x[k, c], x[k, d]
                for j in _after(d, size):
                    x[k, j] -= (
                        x_a * upper[a, j]
                        + x_b * upper[b, j]
                        + x_c * upper[c, j]
                        + x_d * upper[d, j]
                    )


@compiled("f8[:,::1], f8[::1]")
def solve(upper: Floats, x: Floats) -> None:
    """Overwrites x with (UᵀU)⁻¹x."""
    size = len(x)
    _solve_transposed(upper, size, x.reshape(1, size))
    for i in range(size - 1, -1, -1):
        known = 0.0
        for j in _after(i, size):
            known += upper[i, j] * x[j]
        x[i] = (x[i] - known) / upper[i, i]


@compiled()
def append(upper: Floats, columns: Floats, least: Floats) -> Floats:
    """Adds last columns to UᵀU, whose squared pivots are at least `least`.

    `columns` (added, new size) has each down to the diagonal, and is overwritten. Returns the
    array, which is a new one if the old was too small.
    """
    added, new_size = columns.shape
    size = new_size - added
    if new_size > len(upper):
        grown = with_room(upper, new_size * 3 // 2)
        for i in range(size):
            for j in range(i, size):
                grown[i, j] = upper[i, j]
        upper = grown
    _solve_transposed(upper, size, columns)
    for at in range(added):
        column, j = columns[at], size + at
        for i in range(size, j):
            earlier = columns[i - size]
            column[i] = (column[i] - dot(earlier[:i], column)) / earlier[i]
        column[j] = np.sqrt(max(column[j] - dot(column[:j], column), least[at]))
    for i in range(new_size):
        for at in range(max(i - size, 0), added):
            upper[i, size + at] = columns[at, i]
    return upper


@compiled()
def remove(upper: Floats, size: int, at: int) -> None:
    """Closes the gap that column `at` leaves, and restores the triangle by Givens rotations."""
    for i in range(size):
        row = upper[i, max(at, i - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(at, size - 1):
        above, below = upper[i, i : size - 1], upper[i + 1, i : size - 1]
        length = np.hypot(above[0], below[0])
        cosine, sine = above[0] / length, below[0] / length
        for j in range(len(above)):
            a, b = above[j], below[j]
            above[j], below[j] = cosine * a + sine * b, cosine * b - sine * a


@compiled()
def with_room(upper: Floats, size: int) -> Floats:
    """An array for a new factor of this size: `upper` itself if it is large enough."""
    room = size + _SPARE_COLUMNS
    return upper if len(upper) >= size else np.empty((room, room))
