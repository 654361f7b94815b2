"""The span of a wide table's rows, in which every ridge solution lies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from app.arrays import Floats
from app.solvers.quadratic.least_squares import COLLINEAR, triangular_factor

_ZERO_SINGULAR_VALUE = 1e-14  # of the largest: what an SVD's rounding leaves of zero
# A long term's coefficient is a small difference of large ones, so it loses digits sooner than the
# condition number says.
_GRADED_MARGIN = 100


class Axes(NamedTuple):
    """A matrix's left singular vectors, for the singular values that are not zero."""

    vectors: Floats  # (the matrix's rows, rank)
    values: Floats  # (rank,): the singular values, squared


class RowSpace(NamedTuple):
    """New terms XQ, where Q is an orthonormal basis of the span. Then β = Qγ, and |β| = |γ|."""

    columns: Floats  # (rank, rows)
    rotate: Callable[[Floats], Floats]  # β (…, terms) → γ (…, rank)
    rotate_back: Callable[[Floats], Floats]


def principal_axes(matrix: Floats, max_condition: float) -> Axes:
    """From the cross-products of the shorter side, or by an SVD if they would lose digits."""
    is_flat = matrix.shape[0] <= matrix.shape[1]
    flat = matrix if is_flat else matrix.T
    values, vectors = np.linalg.eigh(flat @ flat.T)
    largest = values.max(initial=0.0)
    small = values <= largest / max_condition
    small_ones_are_zero = np.linalg.norm(vectors[:, small].T @ flat) <= COLLINEAR * np.sqrt(largest)
    if small_ones_are_zero:
        values, vectors = values[~small], vectors[:, ~small]
        if not is_flat:  # these are the right singular vectors V, and U = XV / s
            vectors = matrix @ (vectors / np.sqrt(values))
        return Axes(vectors, values)
    if is_flat:
        matrix = triangular_factor(matrix.T).T  # square, with the same left singular vectors
    vectors, singular_values, _ = np.linalg.svd(matrix, full_matrices=False)
    kept = singular_values > singular_values[0] * _ZERO_SINGULAR_VALUE
    return Axes(vectors[:, kept], singular_values[kept] ** 2)


def row_space(columns: Floats, max_condition: float) -> RowSpace:
    """The span of the rows of `columns` (terms, rows)."""
    if is_graded(columns, max_condition):
        return graded_row_space(columns)
    # With X = USVᵀ the basis is V = XᵀU / S. It is as large as X, so it is never formed.
    axes = principal_axes(columns.T, max_condition)
    singular_values = np.sqrt(axes.values)
    return RowSpace(
        columns=np.ascontiguousarray((axes.vectors * singular_values).T),
        rotate=lambda beta: beta @ columns @ axes.vectors / singular_values,
        rotate_back=lambda gamma: gamma / singular_values @ axes.vectors.T @ columns.T,
    )


def is_graded(columns: Floats, max_condition: float) -> bool:
    """Whether a few terms are so long that they would drown the others that span the rows."""
    squares = np.sort(np.einsum("ij,ij->i", columns, columns))
    spanning = squares[-columns.shape[1] :]
    return len(spanning) > 0 and bool(spanning[-1] > max_condition / _GRADED_MARGIN * spanning[0])


def graded_row_space(columns: Floats) -> RowSpace:
    """The span, with each term exact to the rounding of its own length, however they differ.

    Householder QR achieves that if it pivots, and is given the longest terms first (Cox and
    Higham, 1998). The new terms are as unequal as the old, so their solver must not mind units.
    """
    lengths = np.linalg.norm(columns, axis=1)
    order = np.argsort(-lengths, kind="stable")
    sorted_basis, upper, pivots = qr(columns[order], mode="economic", pivoting=True)
    kept = np.abs(upper.diagonal()) > COLLINEAR * lengths[order[: len(upper)]]
    basis = sorted_basis[np.argsort(order)][:, kept]
    return RowSpace(
        columns=np.ascontiguousarray(upper[kept][:, np.argsort(pivots)]),
        rotate=lambda beta: beta @ basis,
        rotate_back=lambda gamma: gamma @ basis.T,
    )
