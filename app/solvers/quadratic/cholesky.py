"""An upper Cholesky factor U that gains and loses columns, at the cost of one solve each.

Golub and Van Loan, Matrix Computations, section 6.5. U lives in the corner of a larger array.
"""

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled


@compiled()
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled()
def subtract_multiple(target: Floats, amount: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] -= amount * source[i]


@compiled()
def _solve_transposed(upper: Floats, x: Floats) -> None:
    size = len(x)
    for i in range(size):
        if x[i] != 0.0:
            x[i] /= upper[i, i]
            subtract_multiple(x[i + 1 :], x[i], upper[i, i + 1 : size])


@compiled()
def solve(upper: Floats, x: Floats) -> None:
    """Overwrites x with (UᵀU)⁻¹x."""
    _solve_transposed(upper, x)
    size = len(x)
    for i in range(size - 1, -1, -1):
        x[i] = (x[i] - dot(upper[i, i + 1 : size], x[i + 1 :])) / upper[i, i]


@compiled()
def append(upper: Floats, column: Floats, diagonal: float, least: float) -> Floats:
    """Adds a last column; its squared pivot is at least `least`. The array may be replaced."""
    size = len(column)
    if size == len(upper):
        grown = np.empty((size * 3 // 2 + 24, size * 3 // 2 + 24))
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
    """Closes the gap that column `at` leaves, and rotates the rest back into a triangle."""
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
