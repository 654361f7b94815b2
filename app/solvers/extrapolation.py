"""Guesses a path's next solution by the polynomial through its last few."""

import numpy as np

from app.arrays import Floats
from app.solvers.compiled import compiled

# An L1 path is nearly straight in λ, but has a kink wherever a term joins, which a high degree
# would magnify. A ridge path is smooth, and bends least in log λ.
_L1_POINTS, MOST_POINTS = 3, 5


@compiled()
def extrapolation_weights(l1s: Floats, l2s: Floats, index: int) -> Floats:
    """Those of the solutions just before penalty `index`, oldest first.

    At even spacing, the sizes of k weights add up to 2ᵏ − 1. Where they would magnify errors more
    than that, fewer points are used.
    """
    is_ridge = l1s[0] == 0
    places = np.empty(min(index, MOST_POINTS if is_ridge else _L1_POINTS) + 1)
    for at, penalty in enumerate(range(index + 1 - len(places), index + 1)):
        places[at] = np.log(l2s[penalty]) if is_ridge else l1s[penalty] + l2s[penalty]
    while True:
        weights, magnification = _lagrange_weights(places[:-1], places[-1]), 0.0
        for weight in weights:
            magnification += abs(weight)
        if magnification <= 1 << len(weights):
            return weights
        places = places[1:]


@compiled()
def _lagrange_weights(known: Floats, wanted: float) -> Floats:
    weights = np.ones(len(known))
    for own in range(len(known)):
        for other in range(len(known)):
            if other != own:
                weights[own] *= (wanted - known[other]) / (known[own] - known[other])
    return weights
