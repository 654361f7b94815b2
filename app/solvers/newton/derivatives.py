"""The derivatives by theta of L = Σ weight · loss(y, linear), for any loss and any operator.

Since linear = Xθ, the chain rule gives

    gradient = Xᵀ (weight · loss′)        Hessian = Xᵀ diag(weight · loss″) X
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled
from app.solvers.losses import Multinomial, SmoothLoss
from app.solvers.newton.operator import Gram, Operator, Predictions, RowValues
from app.solvers.newton.stacking import stacked_hessian
from app.solvers.vectors import dot

# A step that overshoots can make an exponential loss overflow. Past this, so might its gradient
# times a term, which is at most 1e100.
_LARGEST_LOSS = 1e200


class Evaluation(NamedTuple):
    """The loss at each fit's theta, without the penalty."""

    values: Floats  # infinite if a theta is out of the loss's range; its gradient is meaningless
    gradients: Floats  # in the shape of the thetas


def evaluate(loss: SmoothLoss, operator: Operator, thetas: Floats) -> Evaluation:
    """Each fit's loss and gradient, in one pass."""
    return Evaluation(*operator.products(thetas, partial(_weighted_gradients, loss)))


def hessians(loss: SmoothLoss, operator: Operator, thetas: Floats) -> list[Gram]:
    """Each fit's Hessian, in one pass. That of several classes is by their `stacked` theta."""
    grams = operator.grams(thetas, partial(_weighted_hessians, loss))
    return [_hessian(loss, by_diagonal) for by_diagonal in grams]


def flat_hessian(loss: SmoothLoss, theta: Floats, y_mean: float, gram: Gram) -> Gram:
    """The expected Hessian where only the intercept predicts, with no pass over the rows.

    All rows then have one loss″, so it is a multiple of their dense `gram` under their own weights.
    """
    matrix = gram.matrix
    assert isinstance(matrix, np.ndarray)
    one_row = Predictions(np.array([y_mean]), np.ones((1, 1)), theta[None, ..., :1])
    sizes = [each.item() for each in _weighted_hessians(loss, one_row)]
    return _hessian(loss, [Gram(h * gram.weight, gram.mean, h * matrix) for h in sizes])


def _hessian(loss: SmoothLoss, by_diagonal: list[Gram]) -> Gram:
    return stacked_hessian(loss, by_diagonal) if isinstance(loss, Multinomial) else by_diagonal[0]


def _weighted_gradients(loss: SmoothLoss, rows: Predictions) -> RowValues:
    with np.errstate(over="ignore", invalid="ignore"):
        values, gradients = loss.value_and_gradient(rows.y, rows.linear)
    by_output = np.ascontiguousarray(gradients).reshape(len(values), -1, len(rows.y))
    totals = _weigh(np.ascontiguousarray(values), by_output, rows.weights)
    return RowValues(totals, by_output.reshape(gradients.shape))


@compiled("f8[:,::1], f8[:,:,::1], f8[:,::1]")
def _weigh(values: Floats, gradients: Floats, weights: Floats) -> Floats:
    """Each fit's total loss. Multiplies its `gradients` (fits, outputs, rows) by its weights."""
    totals = np.empty(len(values))
    for fit in range(len(weights)):
        own_weights = weights[fit]
        totals[fit] = dot(values[fit], own_weights)
        if not totals[fit] < _LARGEST_LOSS:
            totals[fit] = np.inf
            gradients[fit].fill(0.0)
        for output in range(gradients.shape[1]):
            gradient = gradients[fit, output]
            for row in range(len(gradient)):
                gradient[row] *= own_weights[row]
    return totals


def _weighted_hessians(loss: SmoothLoss, rows: Predictions) -> Iterable[Floats]:
    if isinstance(loss, Multinomial):
        return (rows.weights * weights for weights in loss.pair_weights(rows.linear))
    return [rows.weights * loss.hessian(rows.y, rows.linear)]
