"""Recognises a direction in which the objective falls for ever, so that it has no minimum.

Along such a direction each row's linear predictor stays as it is, or moves to the side on which
its loss keeps falling. Two classes that a plane separates are the best known case (Albert and
Anderson, 1984); a group of rows whose counts are all zero is another. Newton's method runs off in
that direction, so its solution, or its last stretch, is the candidate to test.
"""

from functools import partial

import numpy as np

from app.arrays import Bools, Floats
from app.solvers.losses import SmoothLoss
from app.solvers.newton.operator import Operator, Predictions
from app.solvers.penalty import Penalty

_LEAST_GAIN = 0.5  # of a linear predictor: the steps to a true optimum end far shorter
_STANDING_STILL = 1e-7  # of the largest gain: what the solver's tolerance leaves of no move at all


def endless_direction(
    loss: SmoothLoss, operator: Operator, penalty: Penalty, free: Bools, candidate: Floats
) -> Floats | None:
    """The part of `candidate`, a change of theta, along which the loss falls for ever; or None.

    Only the `free` terms, which bear no penalty, can take part, and only where no bound stops them.
    """
    unbounded = np.where(candidate[..., 1:] > 0, penalty.high == np.inf, penalty.low == -np.inf)
    direction = candidate.copy()
    direction[..., 1:][~(free & unbounded)] = 0.0
    gains = operator.predict(direction[None], partial(_extreme_gains, loss))
    if max(gains) > _LEAST_GAIN and min(gains) >= -_STANDING_STILL * max(gains):
        return direction
    return None


def _extreme_gains(loss: SmoothLoss, rows: Predictions) -> list[float]:
    gains = loss.gains(rows.y, rows.linear[0])
    return [gains.min(), gains.max()]
