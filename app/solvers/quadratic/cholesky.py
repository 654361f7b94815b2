"""An upper Cholesky factor U that gains and loses columns, at the cost of one solve each.

Golub and Van Loan, Matrix Computations, section 6.5. U lives in the top left corner of a larger
square array, `upper`; what lies outside it, or below its diagonal, means nothing.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from app.arrays import Floats
from app.solvers.compiled import compiled, inlined
from app.solvers.vectors import dot

_SPARE_COLUMNS = 24  # so that the array is seldom replaced

# LAPACK's own routine works in place. numpy's copies, which takes longer than the factorisation.
llvmlite.binding.add_symbol(
    "lapack_dpotrf", get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")
)
_dpotrf: Any = types.ExternalFunction("lapack_dpotrf", types.void(*[types.voidptr] * 5))
_FORTRAN_LOWER = ord("L")  # its columns are our rows


@inlined
def _after(place: int, size: int) -> range:
    """Unsigned: with no check for a negative place, a loop over them vectorises."""
    return range(np.uint64(place + 1), np.uint64(size))


@compiled()
def _solve_transposed(upper: Floats, x: Floats) -> None:
    """Overwrites x with U⁻ᵀx."""
    size = len(x)
    for i in range(size):
        if x[i] != 0.0:
            x[i] /= upper[i, i]
            solved = x[i]
            for j in _after(i, size):
                x[j] -= solved * upper[i, j]


@compiled()
def solve(upper: Floats, x: Floats) -> None:
    """Overwrites x with (UᵀU)⁻¹x."""
    _solve_transposed(upper, x)
    size = len(x)
    for i in range(size - 1, -1, -1):
        known = 0.0
        for j in _after(i, size):
            known += upper[i, j] * x[j]
        x[i] = (x[i] - known) / upper[i, i]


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
def with_room(upper: Floats, size: int) -> Floats:
    """An array for a new factor of this size: `upper` itself if it is large enough."""
    room = size + _SPARE_COLUMNS
    return upper if len(upper) >= size else np.empty((room, room))


@compiled()
def factorise(upper: Floats, size: int) -> bool:
    """Overwrites a matrix's upper triangle with its factor. False if it is not definite."""
    triangle, status = np.full(1, _FORTRAN_LOWER, np.uint8), np.zeros(1, np.int32)
    side, stride = np.full(1, size, np.int32), np.full(1, len(upper), np.int32)
    _dpotrf(triangle.ctypes, side.ctypes, upper.ctypes, stride.ctypes, status.ctypes)
    return bool(status[0] == 0)
