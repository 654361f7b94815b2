"""The penalised quadratic solver for a `SparseGram`."""

import numpy as np

from app.arrays import Floats
from app.solvers.extrapolation import extrapolation_weights
from app.solvers.penalty import Penalty
from app.solvers.quadratic.quadratic import QuadraticPath
from app.solvers.screening import with_stops
from app.solvers.sparse.descent import Descent
from app.solvers.sparse.gram import SparseGram
from app.solvers.sparse.step import LEAST_DAMPING, Blocks, breakpoints

_STOP_TOLERANCE = 1e-3  # at a penalty that was not asked for


class SparseQuadratic:
    """Minimises βᵀGβ − 2cᵀβ + penalty for one G. It has the interface of `Quadratic`."""

    def __init__(self, gram: SparseGram, penalty: Penalty) -> None:
        self._gram, self._penalty, self._blocks = gram, penalty, Blocks(gram, penalty)
        self._damping = LEAST_DAMPING  # with which the next penalty begins

    def times(self, beta: Floats) -> Floats:
        """Gβ."""
        return self._gram.times(beta)

    def path(
        self, xty: Floats, l1s: Floats, l2s: Floats, start: Floats, tolerance: float
    ) -> QuadraticPath:
        """The minimiser at each penalty for c = `xty`, beginning at the coefficients `start`."""
        gram, products = self._gram, self._gram.raw_products(xty)
        kept_xty, level_xty = products[gram.kept], products[gram.eliminated]
        path = QuadraticPath(np.empty((len(l1s), len(start))), np.zeros(len(l1s), bool))
        # From zero, a weak L1 penalty is reached faster by way of stronger ones.
        route = with_stops(0.0 if start.any() else self._penalty.threshold(2 * xty), l1s, l2s)
        asked = {stop: index for index, stop in enumerate(route.asked)}
        guess = gram.raw_theta(start)[gram.kept]
        found = np.empty((len(route.l1s), len(guess)))
        for stop, (l1, l2) in enumerate(zip(route.l1s.tolist(), route.l2s.tolist(), strict=True)):
            if stop:
                weights = extrapolation_weights(route.l1s, route.l2s, stop)
                ahead = weights @ found[stop - len(weights) : stop]
                guess = np.clip(ahead, *breakpoints(self._blocks.kept_penalty, found[stop - 1], l1))
            descent = Descent(self._blocks, kept_xty, level_xty, l1, l2)
            end = descent.run(guess, self._damping, tolerance if stop in asked else _STOP_TOLERANCE)
            found[stop], self._damping = end.point.kept, end.next_damping
            if stop in asked:
                theta = gram.joined(end.point.kept, end.point.levels.beta)
                path.betas[asked[stop]], path.converged[asked[stop]] = (
                    gram.beta(theta),
                    end.converged,
                )
        return path
