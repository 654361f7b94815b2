"""The penalised quadratic solver behind the lasso, the elastic net, bounds and Newton's steps."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.penalty import Penalty
from app.solvers.quadratic.active_set import new_active_set, walk_path
from app.solvers.quadratic.dual_newton import DualNewton
from app.solvers.thin_products import times_transposed

_FEW_ACTIVE = 150  # so small a factor costs less than the dual's steps, however few the rows


class QuadraticPath(NamedTuple):
    """The minimisers along a path of penalties."""

    betas: Floats  # (penalties, terms)
    converged: Bools  # (penalties,)


class Quadratic:
    """Minimises βᵀGβ − 2cᵀβ + penalty for one G, and keeps its factors from call to call.

    `matrix` is G (terms, terms); or if `is_root`, R (terms, rows) with G = RRᵀ. The active-set
    method does the work until more terms are active than there are rows. The dual's systems are
    then the smaller, and it takes over if every term bears a ridge penalty.
    """

    def __init__(self, matrix: Floats, penalty: Penalty, *, is_root: bool = False) -> None:
        self._matrix, self._is_root, self._penalty = np.ascontiguousarray(matrix), is_root, penalty
        self._all_terms = np.arange(len(matrix))
        self.has_dual = is_root and bool(penalty.factors.all())
        self.active_set = new_active_set(self._matrix, is_root, *penalty)

    def times(self, beta: Floats, among: Ints | None = None) -> Floats:
        """Gβ, for β of (terms,) or (count, terms). `among` must hold the non-zero terms."""
        product = beta @ self._matrix if among is None else beta[..., among] @ self._matrix[among]
        return times_transposed(product, self._matrix) if self._is_root else product

    def path(
        self,
        xty: Floats,
        l1s: Floats,
        l2s: Floats,
        start: Floats,
        tolerance: float,
        among: Ints | None = None,
    ) -> QuadraticPath:
        """The minimiser at each penalty for c = `xty`, beginning at the coefficients `start`.

        Each optimality condition holds to `tolerance` times its penalty, or to rounding. Only the
        terms `among` move, and they must include those that are non-zero in `start`.
        """
        path = QuadraticPath(np.zeros((len(l1s), len(start))), np.zeros(len(l1s), bool))
        beta = start.copy()

        def walk(first: int, terms: Ints, most_active: int) -> int:
            return walk_path(
                self.active_set,
                xty=xty,
                among=terms,
                l1s=l1s[first:],
                l2s=l2s[first:],
                tolerance=tolerance,
                most_active=most_active,
                beta=beta,
                betas=path.betas[first:],
                converged=path.converged[first:],
            )

        terms = self._all_terms if among is None else among
        most_active = len(beta)
        if self.has_dual and l2s.all():
            most_active = max(self._matrix.shape[1], _FEW_ACTIVE)
        done = 0
        if np.count_nonzero(beta) <= most_active:
            done = walk(0, terms, most_active)
        if done == len(l1s):
            return path

        dual = self._dual(among)
        for index in range(done, len(l1s)):
            solved = dual.solve(xty[terms], l1s[index], l2s[index], beta[terms], tolerance)
            if solved is None:
                walk(index, self._all_terms, most_active=len(beta))
                break
            path.betas[index, terms] = beta[terms] = solved
            path.converged[index] = True
        return path

    def _dual(self, among: Ints | None) -> DualNewton:
        if among is None:
            return self._dual_of_all_terms
        return DualNewton(self._matrix[among], self._penalty.select(among))

    @cached_property
    def _dual_of_all_terms(self) -> DualNewton:
        return DualNewton(self._matrix, self._penalty)
