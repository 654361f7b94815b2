"""Ridge at every penalty from one eigendecomposition, of the table's smaller side.

Dividing each term by √factor turns the penalty into λ2·|β|². Terms with a factor of 0 are first
regressed out of the others and of y, and recovered afterwards (the Frisch-Waugh-Lovell theorem).
"""

import numpy as np

from app.arrays import Bools, Floats
from app.solvers.quadratic.least_squares import COLLINEAR, DenseSystem, System, least_squares
from app.solvers.quadratic.row_space import graded_row_space, is_graded, principal_axes

_WORTH_DECOMPOSING = 4  # penalties: for fewer, a Cholesky factor of each costs less
_ZERO_EIGENVALUE = 1e-14  # of the largest: what rounding leaves of zero in cross-products


def tall_ridge_path(system: System, factors: Floats, l2s: Floats, max_condition: float) -> Floats:
    """The coefficients (penalties, terms), from the cross-products."""
    if len(l2s) >= _WORTH_DECOMPOSING and factors.any():
        betas, solved = _by_eigenvalues(system, factors, l2s, max_condition)
    else:
        betas, solved = np.empty((len(l2s), len(factors))), np.zeros(len(l2s), bool)
    for index in np.flatnonzero(~solved):
        betas[index] = least_squares(system, l2s[index] * factors, max_condition).beta
    return betas


def _by_eigenvalues(
    system: System, factors: Floats, l2s: Floats, max_condition: float
) -> tuple[Floats, Bools]:
    """β = V (D + λ2)⁻¹ Vᵀc for G = VDVᵀ; and the penalties at which that keeps enough digits."""
    gram, xty = system.gram, system.xty
    penalised, free = factors > 0, factors == 0
    if free.any():
        lengths = np.sqrt(gram.diagonal()[free])[:, None]
        unit_gram = gram[free][:, free] / lengths / lengths.T
        inverse = np.linalg.pinv(unit_gram, _ZERO_EIGENVALUE) / lengths / lengths.T
        terms_on_free, y_on_free = inverse @ gram[free][:, penalised], inverse @ xty[free]
        xty = xty[penalised] - xty[free] @ terms_on_free
        gram = gram[penalised][:, penalised] - gram[penalised][:, free] @ terms_on_free

    scales = 1 / np.sqrt(factors[penalised])
    values, vectors = np.linalg.eigh(gram * scales * scales[:, None])
    # Regressing out leaves the rounding of the terms as they were before.
    largest = max(values[-1], np.max(system.gram.diagonal()[penalised] * scales**2))
    solved = values[0] + l2s > largest / max_condition
    rotated = (xty * scales) @ vectors / (values + l2s[solved, None])
    shrunk = (rotated @ vectors.T) * scales

    betas = np.empty((len(l2s), len(factors)))
    betas[np.ix_(solved, penalised)] = shrunk
    if free.any():
        betas[np.ix_(solved, free)] = y_on_free - shrunk @ terms_on_free.T
    return betas, solved


def wide_ridge_path(
    columns: Floats, y: Floats, factors: Floats, l2s: Floats, max_condition: float
) -> Floats:
    """The coefficients (penalties, terms), from `columns` (terms, rows)."""
    free = factors == 0
    if not free.any():
        return _all_penalised(columns, y, factors, l2s, max_condition)
    lengths = np.linalg.norm(columns[free], axis=1)
    free_columns, others = columns[free] / lengths[:, None], columns[~free]
    inverse = np.linalg.pinv(free_columns, COLLINEAR)
    terms_on_free, y_on_free = others @ inverse, y @ inverse
    shrunk = _all_penalised(
        others - terms_on_free @ free_columns,
        y - y_on_free @ free_columns,
        factors[~free],
        l2s,
        max_condition,
    )
    betas = np.empty((len(l2s), len(factors)))
    betas[:, ~free] = shrunk
    betas[:, free] = (y_on_free - shrunk @ terms_on_free) / lengths
    return betas


def _all_penalised(
    columns: Floats, y: Floats, factors: Floats, l2s: Floats, max_condition: float
) -> Floats:
    """β = Xᵀ(XXᵀ + λ2)⁻¹y, whose matrix has the size of the rows."""
    roots = np.sqrt(factors)
    scaled = columns if (factors == 1).all() else columns / roots[:, None]
    if is_graded(scaled, max_condition):
        span = graded_row_space(scaled)
        ones = np.ones(len(span.columns))
        rotated = tall_ridge_path(DenseSystem(span.columns, y), ones, l2s, max_condition)
        return span.rotate_back(rotated) / roots
    axes = principal_axes(scaled.T, max_condition)

    def duals_of(targets: Floats) -> Floats:
        duals: Floats = (targets @ axes.vectors / (axes.values + l2s[:, None])) @ axes.vectors.T
        return duals

    duals = duals_of(y)
    betas: Floats = duals @ columns.T / factors
    if len(l2s) == 1:  # iterative refinement wins back the digits that XXᵀ cost a stored fit
        betas += duals_of(y - betas @ columns - l2s * duals) @ columns.T / factors
    return betas
