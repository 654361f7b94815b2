"""The derivatives by theta of L = Σ weight · loss(y, linear), for any loss and any operator.

Since linear = Xθ, the chain rule gives

    gradient = Xᵀ (weight · loss′)        Hessian = Xᵀ diag(weight · loss″) X
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.solvers.losses import Multinomial, SmoothLoss
from app.solvers.newton.operator import Gram, Operator, Predictions, RowValues
from app.solvers.newton.stacking import stacked_hessian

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
    if isinstance(loss, Multinomial):
        return [stacked_hessian(loss, by_pair) for by_pair in grams]
    return [gram for (gram,) in grams]


def _weighted_gradients(loss: SmoothLoss, rows: Predictions) -> RowValues:
    with np.errstate(over="ignore", invalid="ignore"):
        values, gradients = loss.value_and_gradient(rows.y, rows.linear)
        gradients *= rows.weights[:, None] if loss.shape else rows.weights
        totals = np.vecdot(values, rows.weights)
    if not sum(totals.tolist()) < _LARGEST_LOSS:
        overshot = ~(totals < _LARGEST_LOSS)
        totals[overshot], gradients[overshot] = np.inf, 0.0
    return RowValues(totals, gradients)


def _weighted_hessians(loss: SmoothLoss, rows: Predictions) -> Iterable[Floats]:
    if isinstance(loss, Multinomial):
        return (rows.weights * weights for weights in loss.pair_weights(rows.linear))
    return [rows.weights * loss.hessian(rows.y, rows.linear)]
