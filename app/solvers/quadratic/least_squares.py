"""One ridge or OLS solution, by the cheapest factorisation that keeps its digits.

Cross-products square the condition number, so they are trusted only while it is moderate. Every
column is first brought to length one, so that no choice of units can make one look negligible.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from app.arrays import Floats

# A combination of unit columns that is shorter than this, plus their rounding, is zero.
COLLINEAR = 1e-11


class Columns(Protocol):
    """A least-squares problem |Xβ − y|², in forms of rising cost."""

    @property
    def gram(self) -> Floats:
        """XᵀX."""

    @property
    def linear(self) -> Floats:
        """Xᵀy."""

    @property
    def rounding(self) -> Floats:
        """The length of each column's rounding error."""

    def lengths(self, directions: Floats) -> Floats:
        """|Xd| for each column d, from the rows themselves."""

    def root(self) -> tuple[Floats, Floats]:
        """A and b with AᵀA = XᵀX and Aᵀb = Xᵀy, made without squaring."""


class LeastSquares(NamedTuple):
    beta: Floats  # the shortest of the minimisers
    inverse_root: Floats  # W with WWᵀ the pseudo-inverse of XᵀX + ridge
    null: Floats  # orthonormal columns that X sends to zero


def least_squares(columns: Columns, ridge: Floats, max_condition: float) -> LeastSquares:
    """Minimises |Xβ − y|² + Σ ridge·β²."""
    norms = np.sqrt(columns.gram.diagonal() + ridge)
    unit = (columns.gram + np.diag(ridge)) / norms / norms[:, None]
    solution = (
        _by_cholesky(columns, unit, norms, max_condition)
        or (None if ridge.any() else _by_eigenvectors(columns, unit, norms, max_condition))
        or _by_root(columns, ridge, norms)
    )
    return _shortest(solution, norms)


def triangular_factor(matrix: Floats) -> Floats:
    """R of the QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _by_cholesky(
    columns: Columns, unit: Floats, norms: Floats, max_condition: float
) -> LeastSquares | None:
    try:
        upper = np.linalg.cholesky(unit).T
    except np.linalg.LinAlgError:
        return None
    inverse: Any = lapack.dtrtri(upper)[0] if len(upper) else upper
    blur = np.linalg.norm(inverse * (columns.rounding / norms)[:, None])
    if np.linalg.norm(inverse) ** 2 > max_condition or blur > 0.5:
        return None
    return _through(inverse, columns.linear / norms, np.empty((len(unit), 0)))


def _by_eigenvectors(
    columns: Columns, unit: Floats, norms: Floats, max_condition: float
) -> LeastSquares | None:
    """For the usual cause of a singular matrix: the rows confirm an exact collinearity."""
    values, vectors = np.linalg.eigh(unit)
    zero = _zero_length(columns, vectors, norms)
    small = values < np.maximum(1 / max_condition, zero**2)
    null = vectors[:, small]
    if small.any() and (columns.lengths(null / norms[:, None]) > zero[small]).any():
        return None
    return _through(vectors[:, ~small] / np.sqrt(values[~small]), columns.linear / norms, null)


def _by_root(columns: Columns, ridge: Floats, norms: Floats) -> LeastSquares:
    root, target = columns.root()
    stacked = np.vstack([root, np.diag(np.sqrt(ridge))]) / norms
    left, values, right = np.linalg.svd(stacked, full_matrices=False)
    vectors = right.T
    kept = values > _zero_length(columns, vectors, norms)
    inverse = vectors[:, kept] / values[kept]
    onto = left[: len(root), kept]
    beta = inverse @ (target @ onto)
    beta += inverse @ (left[:, kept].T @ (np.append(target, 0 * ridge) - stacked @ beta))
    return LeastSquares(beta, inverse, vectors[:, ~kept])


def _zero_length(columns: Columns, vectors: Floats, norms: Floats) -> Floats:
    length: Floats = COLLINEAR + (columns.rounding / norms) @ np.abs(vectors)
    return length


def _through(inverse: Floats, linear: Floats, null: Floats) -> LeastSquares:
    return LeastSquares(inverse @ (linear @ inverse), inverse, null)


def _shortest(solution: LeastSquares, norms: Floats) -> LeastSquares:
    """Back in the columns' own lengths, with nothing along the null directions."""
    beta, inverse, null = (
        solution.beta / norms,
        solution.inverse_root / norms[:, None],
        solution.null,
    )
    if null.size:
        # Rounding puts a trace of every column in a null vector; a short column would magnify it.
        involved = np.linalg.norm(null, axis=1) > 1e-6
        null = np.zeros_like(null)
        null[involved] = np.linalg.qr(solution.null[involved] / norms[involved, None])[0]
        beta, inverse = beta - null @ (beta @ null), inverse - null @ (null.T @ inverse)
    return LeastSquares(beta, inverse, null)
