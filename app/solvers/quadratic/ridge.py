"""Ridge at every penalty from one eigendecomposition, of the table's smaller side."""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.solvers.quadratic.least_squares import COLLINEAR, Columns, least_squares, triangular_factor

_WORTH_DECOMPOSING = 4


class Axes(NamedTuple):
    """The left singular vectors of a matrix, and its squared singular values that are not zero."""

    vectors: Floats
    values: Floats


def principal_axes(matrix: Floats, max_condition: float) -> Axes:
    wide = matrix.shape[0] <= matrix.shape[1]
    short = matrix if wide else matrix.T
    values, vectors = np.linalg.eigh(short @ short.T)
    largest = values.max(initial=0.0)
    small = values <= largest / max_condition
    if np.linalg.norm(vectors[:, small].T @ short) <= COLLINEAR * np.sqrt(largest):
        values, vectors = values[~small], vectors[:, ~small]
        return Axes(vectors if wide else matrix @ (vectors / np.sqrt(values)), values)
    square = triangular_factor(short.T).T if wide else matrix
    vectors, singular, _ = np.linalg.svd(square, full_matrices=False)
    kept = singular > singular[0] * 1e-14
    return Axes(vectors[:, kept], singular[kept] ** 2)


def tall_path(columns: Columns, factors: Floats, l2s: Floats, max_condition: float) -> Floats:
    """A row of coefficients for each λ2, from the cross-products."""
    out = np.empty((len(l2s), len(factors)))
    done = np.zeros(len(l2s), bool)
    if len(l2s) >= _WORTH_DECOMPOSING and factors.any():
        gram, linear, held, free = columns.gram, columns.linear, factors > 0, factors == 0
        if free.any():
            # The free terms follow the others, so they are regressed out first.
            norms = np.sqrt(gram.diagonal()[free])[:, None]
            inverse = np.linalg.pinv(gram[free][:, free] / norms / norms.T, 1e-14) / norms / norms.T
            follow, alone = inverse @ gram[free][:, held], inverse @ linear[free]
            linear = linear[held] - linear[free] @ follow
            gram = gram[held][:, held] - gram[held][:, free] @ follow
        weights = 1 / np.sqrt(factors[held])
        values, vectors = np.linalg.eigh(gram * weights * weights[:, None])
        largest = max(values[-1], np.max(columns.gram.diagonal()[held] * weights**2))
        done = (values[0] + l2s) * max_condition > largest
        shrunk = (linear * weights) @ vectors / (values + l2s[done, None])
        out[np.ix_(done, held)] = betas = (shrunk @ vectors.T) * weights
        if free.any():
            out[np.ix_(done, free)] = alone - betas @ follow.T
    for at in np.flatnonzero(~done):
        out[at] = least_squares(columns, l2s[at] * factors, max_condition).beta
    return out


def wide_path(
    matrix: Floats, target: Floats, factors: Floats, l2s: Floats, max_condition: float
) -> Floats:
    """A row of coefficients for each λ2, from a rows × terms matrix."""
    free = factors == 0
    if free.any():
        norms = np.linalg.norm(matrix[:, free], axis=0)
        unit, held = matrix[:, free] / norms, matrix[:, ~free]
        inverse = np.linalg.pinv(unit, COLLINEAR)
        follow, alone = inverse @ held, inverse @ target
        out = np.empty((len(l2s), len(factors)))
        out[:, ~free] = betas = wide_path(
            held - unit @ follow, target - unit @ alone, factors[~free], l2s, max_condition
        )
        out[:, free] = (alone - betas @ follow.T) / norms
        return out
    weighted = matrix if (factors == 1).all() else matrix / np.sqrt(factors)
    vectors, values = principal_axes(weighted, max_condition)
    duals = (target @ vectors / (values + l2s[:, None])) @ vectors.T
    path: Floats = duals @ matrix / factors
    return path
