"""A point near the unpenalised optimum, by reweighted least squares (Hunter and Lange, 2000).

Twice the pinball loss of a residual r is |r| + (2·quantile − 1)·r, and |r| lies below the parabola
r² / 2s + s / 2, which touches it at |r| = s. With s the last residual's size, each step is a least
squares problem with the weights 1 / s. A few such matrix products save thousands of pivots.
"""

import numpy as np

from app.arrays import Floats
from app.solvers.losses import Pinball
from app.solvers.quantile.observations import Observations

_STEPS = 12
_NEW_GRAM_AT = (0, 1, 3, 6, 9)  # the weights change most at first
_LEAST_SIZE_OF_MEDIAN = 0.03  # no row weighs more than one whose residual is this share of it
_LEAST_SIZE_OF_Y = 1e-9  # the same, for when most residuals are zero
_DAMPING = 1e-5  # of the diagonal: more than single precision's rounding
_LEAST_DIAGONAL = 1e-6  # of the trace, for a term that is zero in every row
_SHORTEST_STEP, _LONGEST_STEP = 0.5, 64


def smoothed_start(data: Observations, loss: Pinball) -> Floats:
    """The coefficients, (terms,). The first step is plain least squares."""
    beta, y_size = np.zeros(len(data.columns)), np.abs(data.y).mean()
    if not y_size:
        return beta
    # Only the gradient needs all its digits, since each step corrects the last.
    rough_columns = data.columns.astype(np.float32)
    residuals, sizes = data.y, np.full(len(data.y), y_size)
    for step in range(_STEPS):
        if step in _NEW_GRAM_AT:
            gram = _rough_gram(rough_columns, data.weights, sizes / y_size) / y_size
        tilt = 2 * loss.quantile - 1 if step else 0.0
        gradient = -(data.columns @ (data.weights * (residuals / sizes + tilt)))
        direction = np.linalg.solve(gram, -gradient)
        moves = direction @ data.columns
        length = _best_length(loss, residuals, moves, data.weights) if step else 1.0
        beta, residuals = beta + length * direction, residuals - length * moves
        sizes = np.abs(residuals)
        sizes += _LEAST_SIZE_OF_MEDIAN * np.median(sizes) + _LEAST_SIZE_OF_Y * y_size
    return beta


def _rough_gram(columns: np.ndarray, weights: Floats, sizes: Floats) -> Floats:
    """Xᵀ diag(weights / sizes) X, damped. The weights' units are kept out of single precision."""
    root = columns * np.sqrt(weights / weights.max() / sizes, dtype=np.float32)
    gram: Floats = (root @ root.T).astype(float) * weights.max()
    gram[np.diag_indices(len(gram))] += _DAMPING * (
        gram.diagonal() + _LEAST_DIAGONAL * gram.trace()
    )
    return gram


def _best_length(loss: Pinball, residuals: Floats, moves: Floats, weights: Floats) -> float:
    """Doubles the step for as long as the true loss falls."""

    def loss_at(length: float) -> float:
        return float(weights @ loss.value(residuals, length * moves))

    length, least = _SHORTEST_STEP, loss_at(_SHORTEST_STEP)
    while length < _LONGEST_STEP and (lower := loss_at(2 * length)) < least:
        length, least = 2 * length, lower
    return length
