"""The elastic net when more coefficients are non-zero than there are rows.

Write G = RRᵀ, and u = Rᵀβ for the fitted values, (rows,). Given u, each coefficient's optimality
condition can be solved by itself, by soft thresholding and then clipping to its bounds:

    β(u) = shrink((c − Ru) / factor, λ1 / 2) / λ2

So the solution is the root of  gap(u) = Rᵀβ(u) − u,  which is minus the gradient of a convex dual.
Its Jacobian is −(I + K / λ2), where the kernel K = Σ rrᵀ / factor is summed over the terms that
are neither at zero nor at a bound. Newton's method thus solves systems of the size of the rows,
however many terms are in play (the semismooth Newton method of Li, Sun and Toh, 2018).
"""

import numpy as np

from app.arrays import Bools, Floats
from app.solvers import blas
from app.solvers.penalty import Penalty
from app.solvers.quadratic import cholesky

_MAX_STEPS = 60
_SLOW_SHRINKAGE = 0.2  # a gap above this share of the last calls for a new factor
_FINEST_TOLERANCE = 1e-9  # dividing by λ2 magnifies rounding, so no less can be reached
_DAMPING = 1e-12  # of the kernel's trace: it stays positive definite as terms are taken out
_MAX_SEARCHES = 30
_FLAT_ENOUGH = 0.1  # of the slope at the start of a step
_SHORTEST_CUT = 0.25  # a search keeps at least this share of the step's length


class DualNewton:
    """For `root` R (terms, rows). Needs λ2 > 0 and every factor positive."""

    def __init__(self, root: Floats, penalty: Penalty) -> None:
        self._root, self._penalty, self._bounded = root, penalty, penalty.bounded
        rows = root.shape[1]
        self._in_kernel = np.zeros(len(root), bool)
        self._kernel = np.zeros((rows, rows))  # only its upper triangle is kept
        self._upper = np.empty((rows, rows))  # the Cholesky factor of K + λ2·I, perhaps out of date
        self._has_factor = False
        self._longest = np.sqrt(np.max(np.einsum("ij,ij->i", root, root) / penalty.factors**2))

    def solve(
        self, xty: Floats, l1: float, l2: float, start: Floats, tolerance: float
    ) -> Floats | None:
        """The minimiser, or None if rounding keeps it out of reach."""
        root, tolerance = self._root, max(tolerance, _FINEST_TOLERANCE)
        fitted = start @ root
        gradient = root @ fitted - xty  # of half the loss
        beta, last_size = self._coefficients(gradient, l1, l2), np.inf
        for _ in range(_MAX_STEPS):
            gap = beta @ root - fitted
            size = float(np.linalg.norm(gap))
            # No term's optimality condition is violated by more than its length times the gap's.
            if size * self._longest <= tolerance * (l1 / 2 + l2 * np.abs(beta).max()):
                return beta
            if not self._has_factor or size > _SLOW_SHRINKAGE * last_size:
                self._factorise(self._active(beta, l1), l2)
            if not self._has_factor:
                break
            step = l2 * gap
            cholesky.solve(self._upper, step)
            gradient_change = root @ step
            share = self._line_search(fitted, step, gradient, gradient_change, l1, l2)
            fitted = fitted + share * step
            gradient = gradient + share * gradient_change
            beta, last_size = self._coefficients(gradient, l1, l2), size
        return None

    def _coefficients(self, gradient: Floats, l1: float, l2: float) -> Floats:
        """β(u), from Ru − c."""
        scaled = gradient / self._penalty.factors
        beta = (np.clip(scaled, -l1 / 2, l1 / 2) - scaled) / l2
        return np.clip(beta, self._penalty.low, self._penalty.high) if self._bounded else beta

    def _active(self, beta: Floats, l1: float) -> Bools:
        inside = (beta > self._penalty.low) & (beta < self._penalty.high)
        return inside & (beta != 0) if l1 else inside

    def _factorise(self, active: Bools, l2: float) -> None:
        """Brings the kernel up to date by the terms that joined or left, and factorises it."""
        self._add_to_kernel(active & ~self._in_kernel, 1.0)
        self._add_to_kernel(self._in_kernel & ~active, -1.0)
        self._in_kernel = active
        ridge = l2 + _DAMPING * np.trace(self._kernel)
        np.copyto(self._upper, self._kernel)
        np.fill_diagonal(self._upper, self._kernel.diagonal() + ridge)
        self._has_factor = blas.factorise(self._upper, len(self._upper))

    def _add_to_kernel(self, terms: Bools, sign: float) -> None:
        scaled = self._root[terms] / np.sqrt(self._penalty.factors[terms])[:, None]
        blas.add_cross_products(self._kernel, sign, scaled)

    def _line_search(
        self,
        fitted: Floats,
        step: Floats,
        gradient: Floats,
        gradient_change: Floats,
        l1: float,
        l2: float,
    ) -> float:
        """The share of the step near which the dual's slope, −gap · step, is 0 (false position)."""
        along, squared_length = fitted @ step, step @ step

        def slope(share: float) -> float:
            beta = self._coefficients(gradient + share * gradient_change, l1, l2)
            return float(along + share * squared_length - beta @ gradient_change)

        first_slope, share = slope(0.0), 1.0
        for _ in range(_MAX_SEARCHES):
            end_slope = slope(share)
            if end_slope <= _FLAT_ENOUGH * abs(first_slope) or first_slope >= 0:
                break
            share *= max(first_slope / (first_slope - end_slope), _SHORTEST_CUT)
        return share
