"""An upper Cholesky factor U that gains and loses columns, at the cost of one solve each.

Golub and Van Loan, Matrix Computations, section 6.5. U lives in the top left corner of a larger
square array, `upper`; what lies outside it, or below its diagonal, means nothing.
"""

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled
from app.solvers.vectors import add_multiple, dot

_SPARE_COLUMNS = 24  # so that the array is seldom replaced


@compiled()
def _solve_transposed(upper: Floats, x: Floats) -> None:
    """Overwrites x with U⁻ᵀx."""
    size = len(x)
    for i in range(size):
        if x[i] != 0.0:
            x[i] /= upper[i, i]
            add_multiple(x[i + 1 :], -x[i], upper[i, i + 1 : size])


@compiled()
def solve(upper: Floats, x: Floats) -> None:
    """Overwrites x with (UᵀU)⁻¹x."""
    _solve_transposed(upper, x)
    size = len(x)
    for i in range(size - 1, -1, -1):
        x[i] = (x[i] - dot(upper[i, i + 1 : size], x[i + 1 :])) / upper[i, i]


@compiled()
def append(upper: Floats, column: Floats, diagonal: float, least: float) -> Floats:
    """Adds a last column to UᵀU. Its squared pivot is at least `least`.

    `column` is the part above the `diagonal`, and is overwritten. Returns the array, which is a
    new one if the old was full.
    """
    size = len(column)
    if size == len(upper):
        room = size * 3 // 2 + _SPARE_COLUMNS
        grown = np.empty((room, room))
        for i in range(size):
            for j in range(i, size):
                grown[i, j] = upper[i, j]
        upper = grown
    _solve_transposed(upper, column)
    for i in range(size):
        upper[i, size] = column[i]
    upper[size, size] = np.sqrt(max(diagonal - dot(column, column), least))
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
def factorise(matrix: Floats, least_share: float) -> Floats:
    """A new array that holds the factor of `matrix`, which may be overwritten.

    If rounding has made the matrix indefinite, each squared pivot is kept to at least
    `least_share` of its diagonal.
    """
    size = len(matrix)
    upper = np.empty((size + _SPARE_COLUMNS, size + _SPARE_COLUMNS))
    try:
        lower = np.linalg.cholesky(matrix)
    except Exception:  # numba can catch nothing narrower
        for i in range(size):
            append(upper, matrix[i, :i], matrix[i, i], matrix[i, i] * least_share)
        return upper
    for i in range(size):
        for j in range(i, size):
            upper[i, j] = lower[j, i]
    return upper
