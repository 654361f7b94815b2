"""Preconditioned conjugate gradients (Golub and Van Loan, Matrix Computations, section 11.5).

scipy's cannot solve for several right-hand sides in one pass, nor stop by each component's size.
"""

from collections.abc import Callable

import numpy as np

from app.arrays import Floats

# A few steps suffice, unless few rows connect the levels of two categories.
_PATIENCE, _MAX_STEPS = 200, 5000

Linear = Callable[[Floats], Floats]


def conjugate_gradients(
    times: Linear,
    precondition: Linear,
    if_slow: Callable[[], Linear | None],
    target: Floats,
    allowed: Floats,
    reduction: float = 0.0,
) -> Floats:
    """The x with `times(x)` = `target`, which is (size,) or (size, count).

    It stops once every residual is within `allowed`, or their length has fallen to `reduction` of
    what it was. `if_slow` may make a costlier preconditioner, with which it begins anew.
    """
    solution, residual = np.zeros_like(target), target.copy()
    direction = precondition(residual)
    energy = np.vecdot(residual.T, direction.T)
    low_enough = reduction**2 * energy
    for step in range(_MAX_STEPS):
        unsolved = (np.abs(residual) > allowed).any(axis=0) & (energy > low_enough)
        if not unsolved.any():
            break
        if step == _PATIENCE and (better := if_slow()):
            return conjugate_gradients(times, better, lambda: None, target, allowed, reduction)
        product = times(direction)
        curvature = np.vecdot(direction.T, product.T)
        if (curvature[unsolved] <= 0).any():  # only rounding is left
            break
        length = np.where(unsolved, energy, 0.0) / np.where(unsolved, curvature, 1.0)
        solution += length * direction
        residual -= length * product
        preconditioned, previous = precondition(residual), np.where(unsolved, energy, np.inf)
        energy = np.vecdot(residual.T, preconditioned.T)
        direction = preconditioned + energy / previous * direction
    return solution
