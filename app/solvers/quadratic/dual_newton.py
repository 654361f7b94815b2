"""The elastic net when more coefficients are non-zero than there are rows.

With G = AAᵀ and u = Aᵀβ, each coefficient is a function of u: β(u) = shrink(c − Au) / λ2. Newton's
method on u = Aᵀβ(u) then solves systems the size of the rows, however many terms are in play
(the semismooth Newton step of Li, Sun and Toh, 2018).
"""

import numpy as np
from scipy.linalg import cho_solve

from app.arrays import Bools, Floats
from app.solvers.penalty import Penalty

_MAX_STEPS = 60
_SLOW = 0.2
_FINEST = 1e-9


class DualNewton:
    """Needs λ2 > 0 and every factor positive."""

    def __init__(self, root: Floats, penalty: Penalty) -> None:
        self._root, self._penalty, self._bounded = root, penalty, penalty.bounded
        self._moving = np.zeros(len(root), bool)
        self._kernel = np.zeros((root.shape[1],) * 2)  # Σ aaᵀ / factor over the moving terms
        self._upper: Floats | None = None
        self._longest = np.sqrt(np.max(np.einsum("ij,ij->i", root, root) / penalty.factors**2))

    def solve(
        self, linear: Floats, l1: float, l2: float, start: Floats, tolerance: float
    ) -> Floats | None:
        """The minimiser, or None if rounding keeps it out of reach."""
        root = self._root
        fitted = start @ root
        descent = linear - root @ fitted
        beta, last = self._shrink(descent, l1, l2), np.inf
        for _ in range(_MAX_STEPS):
            gap = beta @ root - fitted
            size = float(np.linalg.norm(gap))
            # No term's optimality condition is violated by more than its norm times the gap's.
            if size * self._longest <= max(tolerance, _FINEST) * (l1 / 2 + l2 * np.abs(beta).max()):
                return beta
            if self._upper is None or size > _SLOW * last:
                self._factorise(self._is_moving(beta, l1), l2)
            step = l2 * cho_solve((self._upper, False), gap, check_finite=False)
            change = root @ step
            share = self._line_search(descent, change, fitted @ step, step @ step, l1, l2)
            fitted, descent = fitted + share * step, descent - share * change
            beta, last = self._shrink(descent, l1, l2), size
        return None

    def _shrink(self, descent: Floats, l1: float, l2: float) -> Floats:
        scaled = descent / self._penalty.factors
        beta = (scaled - np.clip(scaled, -l1 / 2, l1 / 2)) / l2
        return np.clip(beta, self._penalty.low, self._penalty.high) if self._bounded else beta

    def _is_moving(self, beta: Floats, l1: float) -> Bools:
        inside = (beta > self._penalty.low) & (beta < self._penalty.high)
        return inside & (beta != 0) if l1 else inside

    def _factorise(self, moving: Bools, l2: float) -> None:
        for changed, sign in ((moving & ~self._moving, 1), (self._moving & ~moving, -1)):
            rows = self._root[changed] / np.sqrt(self._penalty.factors[changed])[:, None]
            self._kernel += sign * (rows.T @ rows)
        self._moving = moving
        ridge = l2 + 1e-12 * np.trace(self._kernel)
        self._upper = np.linalg.cholesky(self._kernel + ridge * np.eye(len(self._kernel))).T

    def _line_search(
        self, descent: Floats, change: Floats, along: float, length: float, l1: float, l2: float
    ) -> float:
        """Near where the convex dual's slope along the step is zero, by false position."""

        def slope(share: float) -> float:
            beta = self._shrink(descent - share * change, l1, l2)
            return float(along + share * length - beta @ change)

        first, share = slope(0.0), 1.0
        for _ in range(30):
            now = slope(share)
            if now <= 0.1 * abs(first) or first >= 0:
                break
            share *= max(first / (first - now), 0.25)
        return share
