"""Links: how a linear predictor, which can be any number, becomes the mean of the target."""

from collections.abc import Callable

import numpy as np

from app.arrays import Floats
from app.contract.families import Link


def sigmoid(log_odds: Floats) -> Floats:
    """1 / (1 + exp(−log_odds)), in a form that cannot overflow."""
    smaller_odds = np.exp(-np.abs(log_odds))
    probabilities: Floats = np.where(log_odds > 0, 1.0, smaller_odds) / (1 + smaller_odds)
    return probabilities


def _exp(linear: Floats) -> Floats:
    with np.errstate(over="ignore"):  # whoever answers with an infinite mean refuses it
        return np.exp(linear)


def _unchanged(linear: Floats) -> Floats:
    return linear


INVERSE_LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": _unchanged,
    "log": _exp,
    "logit": sigmoid,
}
