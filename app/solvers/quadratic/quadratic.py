"""The penalised quadratic solver behind the lasso, the elastic net, bounds and logistic fits."""

from functools import cached_property

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.penalty import Penalty
from app.solvers.quadratic.active_set import walk_path
from app.solvers.quadratic.dual_newton import DualNewton

_TINY = 1e-300
_FEW_MEMBERS = 150  # so small a factor costs less than the dual's steps, however few the rows


class Quadratic:
    """Minimises βᵀGβ − 2cᵀβ + penalty for one G, and keeps its factors from call to call.

    `matrix` is G if `is_gram`, else it has a row for each term and G = matrix · matrixᵀ.
    """

    def __init__(self, matrix: Floats, is_gram: bool, penalty: Penalty) -> None:
        self.matrix, self.is_gram, self.penalty = np.ascontiguousarray(matrix), is_gram, penalty
        squares = matrix.diagonal() if is_gram else np.einsum("ij,ij->i", matrix, matrix)
        self._squares = np.maximum(squares, _TINY)
        self._everything = np.arange(len(matrix))
        self._members = np.empty(len(matrix), np.int64)
        self._upper, self._size, self._factored_l2 = np.empty((0, 0)), 0, 0.0
        self._has_dual = not is_gram and bool(penalty.factors.all())

    def times(self, beta: Floats, among: Ints | None = None) -> Floats:
        """Gβ, for one β or for a row of each. `among` must hold the non-zero terms."""
        half = beta @ self.matrix if among is None else beta[..., among] @ self.matrix[among]
        return half if self.is_gram else half @ self.matrix.T

    def path(
        self,
        linear: Floats,
        l1s: Floats,
        l2s: Floats,
        start: Floats,
        tolerance: float,
        among: Ints | None = None,
    ) -> tuple[Floats, Bools]:
        """A row of coefficients for each penalty, and whether it converged.

        `among` must hold `start`'s non-zero terms.

        Each optimality condition holds to `tolerance` times its penalty, or to rounding.
        """
        out, beta = np.zeros((len(l1s), len(start))), start.copy()
        crowd, converged = len(start), np.zeros(len(l1s), bool)
        if self._has_dual and l2s.all():
            crowd = max(self.matrix.shape[1], _FEW_MEMBERS)
        done = 0
        if np.count_nonzero(beta) <= crowd:
            done = self._walk(linear, l1s, l2s, beta, tolerance, among, crowd, out, converged)
        if done == len(l1s):
            return out, converged
        dual, terms = self._dual(among), slice(None) if among is None else among
        for at in range(done, len(l1s)):
            solved = dual.solve(linear[terms], l1s[at], l2s[at], beta[terms], tolerance)
            if solved is None:
                self._walk(
                    linear,
                    l1s[at:],
                    l2s[at:],
                    beta,
                    tolerance,
                    None,
                    len(beta),
                    out[at:],
                    converged[at:],
                )
                break
            out[at, terms] = beta[terms] = solved
            converged[at] = True
        return out, converged

    def _dual(self, among: Ints | None) -> DualNewton:
        if among is None:
            return self._whole_dual
        return DualNewton(self.matrix[among], self.penalty.select(among))

    @cached_property
    def _whole_dual(self) -> DualNewton:
        return DualNewton(self.matrix, self.penalty)

    def _walk(
        self,
        linear: Floats,
        l1s: Floats,
        l2s: Floats,
        beta: Floats,
        tolerance: float,
        among: Ints | None,
        most_members: int,
        out: Floats,
        converged: Bools,
    ) -> int:
        terms = self._everything if among is None else among
        problem = (self.matrix, self.is_gram, self._squares, linear, *self.penalty, terms)
        factor = (self._upper, self._members, self._size, self._factored_l2)
        done, self._upper, self._size, self._factored_l2 = walk_path(
            *problem, l1s, l2s, tolerance, most_members, beta, *factor, out, converged
        )
        return done
