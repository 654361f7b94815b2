"""Quantile regression with an L1 penalty, solved to an exact vertex with a dual certificate."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.quantile.pivots import pivot

_TOLERANCE = 1e-11
_MAX_ROUNDS = 2000
_SMOOTHING_STEPS = 12
_STEPS_A_GRAM = 3
_BLUR = 0.03  # of the median residual: no row weighs more than one this near the plane


class Observations(NamedTuple):
    """`columns` is terms × rows, each of about unit size; an intercept is a term like any other.

    `jitter` is added to y while solving. It is far too small to matter, but it breaks the ties on
    which the simplex method would stall.
    """

    columns: Floats
    y: Floats
    jitter: Floats
    weights: Floats


class Vertex(NamedTuple):
    beta: Floats  # passes exactly through its pinned rows
    jittered: Floats  # the same vertex of the jittered problem
    optimal: bool


class Simplex:
    """Minimises 2 Σ w·pinball(y − Xβ) + Σ cost·|β|, each solve starting where the last ended.

    Only the terms that are non-zero, or want to be, take part in the steps.
    """

    def __init__(self, data: Observations, level: float, start: Floats) -> None:
        self._data, self._rows = data, len(data.y)
        self._above, self._below = 2 * level * data.weights, 2 * (1 - level) * data.weights
        self._beta, self._signs = start.copy(), np.sign(start)
        self._residuals = data.y + data.jitter - start @ data.columns
        self._slopes = np.where(self._residuals >= 0, self._above, -self._below)
        self._duals = self._slopes  # the slopes, and for pinned rows what balances them
        self._pinned = np.empty(0, np.int64)  # rows with a residual of zero
        self._loose = start != 0  # terms held where they started, until a step frees them
        self._zero = start == 0  # terms held at zero
        self._tolerance = _TOLERANCE * float(data.weights.sum() / np.sqrt(self._rows))
        self._terms: Ints = np.empty(0, np.int64)
        self._columns, self._gram = data.columns[:0], np.empty((0, 0))

    def solve(self, costs: Floats) -> Vertex:
        joining = (costs == 0) & self._zero
        self._loose |= joining
        self._zero &= ~joining
        joining[:] = False
        for _ in range(_MAX_ROUNDS):
            terms = np.flatnonzero(~self._zero | joining)
            self._focus(terms if len(costs) > 1.5 * len(terms) + 20 else np.arange(len(costs)))
            if self._walk(costs[self._terms]):
                joining = self._wanting(costs)
                if not joining.any():
                    return self._vertex(costs)
        return Vertex(self._beta.copy(), self._beta.copy(), False)

    def descent(self, costs: Floats) -> Floats:
        """Minus a subgradient of the loss, for each term, at the optimum for these costs."""
        self.solve(costs)
        return self._data.columns @ self._duals

    def _focus(self, terms: Ints) -> None:
        if not np.array_equal(terms, self._terms):
            everything = len(terms) == len(self._beta)
            self._terms = terms
            self._columns = self._data.columns if everything else self._data.columns[terms]
            self._gram = self._columns @ self._columns.T + 1e-6 * np.eye(len(terms))

    def _walk(self, costs: Floats) -> bool:
        """Pivots from freshly inverted pins. Says whether no edge descends any more."""
        terms, rows = self._terms, self._rows
        zero, loose = np.flatnonzero(self._zero[terms]), np.flatnonzero(self._loose[terms])
        pins = np.concatenate([self._pinned, rows + zero, -1 - loose])
        normals = np.vstack([self._columns[:, self._pinned].T, np.eye(len(terms))[[*zero, *loose]]])
        edges = np.ascontiguousarray(np.linalg.inv(normals.T))
        lengths = np.maximum(np.einsum("ij,ij->i", edges @ self._gram, edges), 1e-300)
        residuals = np.concatenate([self._residuals, -self._beta[terms]])
        slopes = np.concatenate([self._slopes, -self._signs[terms] * costs])
        descent = self._columns @ self._slopes + slopes[rows:]
        above, below = np.append(self._above, costs), np.append(self._below, costs)
        most = 200 + 2 * len(terms)
        problem = self._columns, self._gram, above, below
        moved = pivot(
            *problem, residuals, slopes, descent, edges, lengths, pins, self._tolerance, most
        )

        self._residuals, self._slopes = residuals[:rows], slopes[:rows]
        self._beta[terms] = -residuals[rows:]
        self._signs[terms] = np.sign(np.where(costs > 0, -slopes[rows:], self._beta[terms]))
        on_row = (pins >= 0) & (pins < rows)
        self._pinned = pins[on_row]
        self._zero[terms], self._loose[terms] = False, False
        self._zero[terms[pins[pins >= rows] - rows]] = True
        self._loose[terms[-1 - pins[pins < 0]]] = True
        self._beta[self._zero] = 0.0
        self._duals = self._slopes.copy()
        self._duals[self._pinned] = -(edges[on_row] @ descent)
        return moved < most

    def _wanting(self, costs: Floats) -> Bools:
        """The terms outside the working set that would lower the objective most."""
        wanting = np.zeros(len(costs), bool)
        if len(self._terms) < len(costs):
            pulls = np.abs(self._data.columns @ self._duals)
            excess = pulls - costs * (1 + 1e-9) - self._tolerance
            excess[self._terms] = 0.0
            if excess.max() > 0:
                # Near misses join too: they are likely to be wanted once the others have moved.
                excess[self._terms] = -np.inf
                most = min(20 + len(self._terms) // 4, len(costs))
                wanting[np.argpartition(excess, -most)[-most:]] = True
        wanting &= self._zero
        return wanting

    def _vertex(self, costs: Floats) -> Vertex:
        """Solves the pins afresh, and checks the result against the bound that the duals give."""
        columns, y, jitter, weights = self._columns, *self._data[1:]
        pinned, moving = self._pinned, ~(self._zero | self._loose)[self._terms]
        both = np.tile(self._beta[self._terms] * ~moving, (2, 1))
        targets = np.stack([y[pinned], (y + jitter)[pinned]]) - both @ columns[:, pinned]
        both[:, moving] = np.linalg.solve(columns[np.ix_(moving, pinned)].T, targets.T).T
        beta, costs = both[0], costs[self._terms]
        residuals = y - beta @ columns
        objective = np.maximum(self._above * residuals, -self._below * residuals).sum()
        objective += costs @ np.abs(beta)
        duals = np.clip(self._duals, -self._below, self._above)
        pull = columns @ duals
        bound = duals @ residuals + np.clip(pull, -costs, costs) @ beta
        feasible = np.all(np.abs(pull) <= costs * (1 + 1e-7) + 1e-9 * weights.sum())
        slack = 1e-9 * objective + 4 * weights @ np.abs(jitter)
        full = np.zeros((2, len(self._beta)))
        full[:, self._terms] = both
        return Vertex(full[0], full[1], bool(feasible and objective - bound <= slack))


def smoothed_start(data: Observations, level: float) -> Floats:
    """A point near the unpenalised optimum, by reweighted least squares (Hunter and Lange, 2000).

    A few of these matrix products save thousands of simplex steps. Only the gradient needs all
    its digits, since each step corrects the last.
    """
    columns, y, _, weights = data
    beta, residuals, typical = np.zeros(len(columns)), y, np.abs(y).mean()
    if not typical:
        return beta
    rough, sizes = columns.astype(np.float32), np.full(len(y), typical)
    for step in range(_SMOOTHING_STEPS):
        if step % _STEPS_A_GRAM == 0 or step < 2:
            scaled = rough * np.sqrt(weights / weights.max() * (typical / sizes), dtype=np.float32)
            gram = (scaled @ scaled.T).astype(float) * (weights.max() / typical)
            gram[np.diag_indices(len(gram))] += 1e-5 * (gram.diagonal() + 1e-6 * gram.trace())
        descent = columns @ (weights * (residuals / sizes + (2 * level - 1) * bool(step)))
        direction = np.linalg.solve(gram, descent)
        moves = direction @ columns
        length = _best_length(residuals, moves, weights, level) if step else 1.0
        beta, residuals = beta + length * direction, residuals - length * moves
        sizes = np.abs(residuals)
        sizes += _BLUR * np.median(sizes) + 1e-9 * typical
    return beta


def _best_length(residuals: Floats, moves: Floats, weights: Floats, level: float) -> float:
    def loss(length: float) -> float:
        left = residuals - length * moves
        return float(weights @ np.maximum(level * left, (level - 1) * left))

    length, least = 0.5, loss(0.5)
    while length < 64 and (lower := loss(2 * length)) < least:
        length, least = 2 * length, lower
    return length
