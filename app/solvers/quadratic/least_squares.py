"""One ridge or OLS solution, by the cheapest factorisation that keeps its digits.

Cross-products square the condition number, so they are trusted only while it is moderate (Golub
and Van Loan, Matrix Computations, section 5.3). Every term is first brought to length one, so that
no choice of units can make one look negligible.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from app.arrays import Floats

# A combination of unit terms that is shorter than this, plus their rounding, is zero.
COLLINEAR = 1e-11
_MOST_ROUNDING = 0.5  # of a combination's length: with more, it may be nothing but rounding
_TRACE = 1e-6  # a term with a smaller part in the null vectors is there by rounding alone


class System(Protocol):
    """The least-squares system Xβ ≈ y, in forms of rising cost."""

    @property
    def gram(self) -> Floats:
        """XᵀX, (terms, terms)."""

    @property
    def xty(self) -> Floats:
        """Xᵀy, (terms,)."""

    @property
    def rounding(self) -> Floats:
        """The length of the rounding error in each term's values, (terms,)."""

    def lengths(self, directions: Floats) -> Floats:
        """|Xd| for each d in `directions` (terms, count), from the rows themselves."""

    def root(self) -> tuple[Floats, Floats]:
        """A and b with AᵀA = XᵀX and Aᵀb = Xᵀy, made without squaring."""


@dataclass(frozen=True)
class DenseSystem:
    """A `System` in memory, whose values are taken as exact."""

    columns: Floats  # (terms, rows)
    y: Floats  # (rows,)

    @cached_property
    def gram(self) -> Floats:
        return self.columns @ self.columns.T

    @cached_property
    def xty(self) -> Floats:
        return self.columns @ self.y

    @property
    def rounding(self) -> Floats:
        return np.zeros(len(self.columns))

    def lengths(self, directions: Floats) -> Floats:
        return np.asarray(np.linalg.norm(directions.T @ self.columns, axis=1))

    def root(self) -> tuple[Floats, Floats]:
        return self.columns.T, self.y


class LeastSquares(NamedTuple):
    """A solution, and what its factorisation shows of the terms."""

    beta: Floats  # (terms,): the shortest of the minimisers
    inverse_root: Floats  # (terms, rank): W, with WWᵀ the pseudo-inverse of XᵀX + ridge
    null: Floats  # (terms, terms − rank): orthonormal directions that X sends to zero


def least_squares(system: System, ridge: Floats, max_condition: float) -> LeastSquares:
    """Minimises |Xβ − y|² + Σ ridge·β². `max_condition` is the most at which XᵀX is trusted."""
    norms = np.sqrt(system.gram.diagonal() + ridge)
    unit_gram = (system.gram + np.diag(ridge)) / norms / norms[:, None]
    solution = _by_cholesky(system, unit_gram, norms, max_condition)
    if solution is None and not ridge.any():
        solution = _by_eigenvectors(system, unit_gram, norms, max_condition)
    if solution is None:
        solution = _by_svd(system, ridge, norms)
    return _shortest(solution, norms)


def triangular_factor(matrix: Floats) -> Floats:
    """R of the QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _by_cholesky(
    system: System, unit_gram: Floats, norms: Floats, max_condition: float
) -> LeastSquares | None:
    """For terms that are far from collinear. With G = UᵀU, |U⁻¹|² bounds 1 / least eigenvalue."""
    try:
        upper = np.linalg.cholesky(unit_gram).T
    except np.linalg.LinAlgError:
        return None
    inverse_root = np.asarray(lapack.dtrtri(upper)[0] if len(upper) else upper, np.float64)
    rounding = np.linalg.norm(inverse_root * (system.rounding / norms)[:, None])
    if np.linalg.norm(inverse_root) ** 2 > max_condition or rounding > _MOST_ROUNDING:
        return None
    beta = inverse_root @ (system.xty / norms @ inverse_root)
    return LeastSquares(beta, inverse_root, null=np.empty((len(norms), 0)))


def _by_eigenvectors(
    system: System, unit_gram: Floats, norms: Floats, max_condition: float
) -> LeastSquares | None:
    """For the usual cause of a singular matrix: the rows confirm an exact collinearity."""
    values, vectors = np.linalg.eigh(unit_gram)
    zero = _zero_length(system, vectors, norms)
    small = values < np.maximum(1 / max_condition, zero**2)
    null = vectors[:, small]
    if small.any() and (system.lengths(null / norms[:, None]) > zero[small]).any():
        return None
    inverse_root = vectors[:, ~small] / np.sqrt(values[~small])
    return LeastSquares(inverse_root @ (system.xty / norms @ inverse_root), inverse_root, null)


def _by_svd(system: System, ridge: Floats, norms: Floats) -> LeastSquares:
    """For any terms. The penalty is written as more rows, √ridge · β ≈ 0."""
    root, root_y = system.root()
    matrix = np.vstack([root, np.diag(np.sqrt(ridge))]) / norms
    y = np.append(root_y, np.zeros(len(ridge)))
    left, singular_values, right = np.linalg.svd(matrix, full_matrices=False)
    vectors = right.T
    kept = singular_values > _zero_length(system, vectors, norms)
    inverse_root, left = vectors[:, kept] / singular_values[kept], left[:, kept]
    beta = inverse_root @ (y @ left)
    beta += inverse_root @ ((y - matrix @ beta) @ left)  # one round of iterative refinement
    return LeastSquares(beta, inverse_root, null=vectors[:, ~kept])


def _zero_length(system: System, vectors: Floats, norms: Floats) -> Floats:
    """For each combination of unit terms in `vectors`, the length up to which it counts as zero."""
    length: Floats = COLLINEAR + (system.rounding / norms) @ np.abs(vectors)
    return length


def _shortest(unit: LeastSquares, norms: Floats) -> LeastSquares:
    """Back in the terms' own lengths, with nothing along the null directions."""
    beta, inverse_root = unit.beta / norms, unit.inverse_root / norms[:, None]
    null = np.zeros_like(unit.null)
    if null.size:
        # Rounding puts a trace of every term in a null vector; a short term would magnify it.
        involved = np.linalg.norm(unit.null, axis=1) > _TRACE
        null[involved] = np.linalg.qr(unit.null[involved] / norms[involved, None]).Q
        beta = beta - null @ (beta @ null)
        inverse_root = inverse_root - null @ (null.T @ inverse_root)
    return LeastSquares(beta, inverse_root, null)
