"""BLAS and LAPACK routines that work in place, on the upper triangle of an array's top left corner.

numpy's copy their matrices, which takes as long as the arithmetic, and scipy's hold the
interpreter's lock, so that folds cannot run side by side.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from app.arrays import Floats
from app.solvers.compiled import compiled

_LOWER, _AS_IS = ord("L"), ord("N")  # Fortran's columns are our rows


def _routine(library: str, name: str, pointers: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"{library}_{name}", address)
    return types.ExternalFunction(f"{library}_{name}", types.void(*[types.voidptr] * pointers))


_dpotrf = _routine("lapack", "dpotrf", 5)
_dsyrk = _routine("blas", "dsyrk", 10)


@compiled("f8[:,::1], i8")
def factorise(upper: Floats, size: int) -> bool:
    """Overwrites a matrix of this size with its Cholesky factor. False if it is not definite."""
    triangle, status = np.full(1, _LOWER, np.uint8), np.zeros(1, np.int32)
    side, stride = np.full(1, size, np.int32), np.full(1, len(upper), np.int32)
    _dpotrf(triangle.ctypes, side.ctypes, upper.ctypes, stride.ctypes, status.ctypes)
    return bool(status[0] == 0)


@compiled("f8[:,::1], f8, f8[:,::1]")
def add_cross_products(upper: Floats, amount: float, values: Floats) -> None:
    """upper += amount · valuesᵀ · values"""
    triangle, order = np.full(1, _LOWER, np.uint8), np.full(1, _AS_IS, np.uint8)
    rows, side = np.full(1, len(values), np.int32), np.full(1, values.shape[1], np.int32)
    times, kept, stride = np.full(1, amount), np.ones(1), np.full(1, len(upper), np.int32)
    _dsyrk(
        triangle.ctypes, order.ctypes, side.ctypes, rows.ctypes,
        times.ctypes, values.ctypes, side.ctypes,
        kept.ctypes, upper.ctypes, stride.ctypes,
    )  # fmt: skip
