"""Quantile regression with an L1 penalty, solved to an exact vertex with a dual certificate.

The dual (Koenker, 2005, chapter 6) has a value d for each row:

    maximise dᵀy   with   −below ≤ d ≤ above   and   |Xᵀd| ≤ cost, term by term

At a vertex, a row that is not pinned has the d of its side, and the pinned rows' follow from the
terms' conditions. The vertex is optimal if those are within their limits. pivots.py explains pins
and edges.
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.losses import Pinball
from app.solvers.quantile.observations import Observations
from app.solvers.quantile.pivots import TINY, pivot

_TOLERANCE = 1e-11  # of the steepest fall that an edge can have
_MAX_ROUNDS = 2000
# A round ends after 200 steps and two more for each term, before its updates lose their digits.
_ROUND_STEPS, _ROUND_STEPS_PER_TERM = 200, 2
# A working set pays only if all the terms are half as many again as its own, and 20 more.
_WORTH_A_SUBSET, _FEW_TERMS = 1.5, 20
_JOINING, _WORKING_PER_JOINING = 20, 4  # a round admits 20 terms, and one more for every 4 it had
_LEAST_LENGTH = 1e-6  # squared, for an edge of unit size: collinear terms' would be 0
_COST_ROUNDING = 1e-9  # a gradient that exceeds a term's cost by this share does not count
# The certificate allows these shares of a term's cost, of the rows' weight, and of the objective.
_COST_SLACK, _WEIGHT_SLACK, _OBJECTIVE_SLACK = 1e-7, 1e-9, 1e-9


class Vertex(NamedTuple):
    """A solution. The coefficients are (terms,)."""

    beta: Floats  # passes exactly through its pinned rows
    jittered: Floats  # the same vertex of the jittered problem
    optimal: bool


class Simplex:
    """Minimises Σ weight·loss + Σ cost·|β|, each solve starting where the last ended.

    Only the *working* terms, which are non-zero or would lower the objective, take part in steps.
    """

    def __init__(self, data: Observations, loss: Pinball, start: Floats) -> None:
        self._data, self._loss = data, loss
        self._above, self._below = loss.cost_above * data.weights, loss.cost_below * data.weights
        self._tolerance = _TOLERANCE * float(data.weights.sum() / np.sqrt(len(data.y)))
        # The vertex. Each of its pins is a row, a term at zero, or a term at its start.
        self._beta, self._signs = start.copy(), np.sign(start)
        self._pinned_rows = np.empty(0, np.int64)
        self._at_zero, self._at_start = start == 0, start != 0
        self._residuals = data.y + data.jitter - start @ data.columns
        self._slopes = np.where(self._residuals >= 0, self._above, -self._below)
        self._duals = self._slopes
        # The working terms, with their columns and cross-products.
        self._working: Ints = np.empty(0, np.int64)
        self._columns, self._gram = data.columns[:0], np.empty((0, 0))

    def solve(self, costs: Floats) -> Vertex:
        """The optimum for these `costs` (terms,)."""
        unpenalised = (costs == 0) & self._at_zero
        self._at_start |= unpenalised
        self._at_zero &= ~unpenalised
        joining = np.zeros(len(costs), bool)
        for _ in range(_MAX_ROUNDS):
            working = np.flatnonzero(~self._at_zero | joining)
            if len(costs) <= _WORTH_A_SUBSET * len(working) + _FEW_TERMS:
                working = np.arange(len(costs))
            self._work_on(working)
            if self._round(costs[working]):
                joining = self._terms_to_join(costs)
                if not joining.any():
                    return self._vertex(costs[working])
        return Vertex(self._beta.copy(), self._beta.copy(), optimal=False)

    def gradient(self) -> Floats:
        """The subgradient of the loss, (terms,), that proves the last solution optimal."""
        return -(self._data.columns @ self._duals)

    def _work_on(self, terms: Ints) -> None:
        if not np.array_equal(terms, self._working):
            everything = len(terms) == len(self._beta)
            self._working = terms
            self._columns = self._data.columns if everything else self._data.columns[terms]
            self._gram = self._columns @ self._columns.T + _LEAST_LENGTH * np.eye(len(terms))

    def _round(self, costs: Floats) -> bool:
        """Pivots from freshly inverted pins. Says whether no edge goes down any more."""
        working, rows = self._working, len(self._data.y)
        at_zero = np.flatnonzero(self._at_zero[working])
        at_start = np.flatnonzero(self._at_start[working])
        pins = np.concatenate([self._pinned_rows, rows + at_zero, -1 - at_start])
        pinned_terms = np.eye(len(working))[np.append(at_zero, at_start)]
        pin_matrix = np.vstack([self._columns[:, self._pinned_rows].T, pinned_terms])
        edges = np.ascontiguousarray(np.linalg.inv(pin_matrix.T))
        residuals = np.concatenate([self._residuals, -self._beta[working]])
        slopes = np.concatenate([self._slopes, -self._signs[working] * costs])
        gradient = -(self._columns @ self._slopes + slopes[rows:])
        most_steps = _ROUND_STEPS + _ROUND_STEPS_PER_TERM * len(working)
        steps = pivot(
            columns=self._columns,
            gram=self._gram,
            above=np.append(self._above, costs),
            below=np.append(self._below, costs),
            residuals=residuals,
            slopes=slopes,
            gradient=gradient,
            edges=edges,
            lengths=np.maximum(np.einsum("ij,ij->i", edges @ self._gram, edges), TINY),
            pins=pins,
            tolerance=self._tolerance,
            most_steps=most_steps,
        )

        self._residuals, self._slopes = residuals[:rows], slopes[:rows]
        self._beta[working] = -residuals[rows:]
        self._signs[working] = np.sign(np.where(costs > 0, -slopes[rows:], self._beta[working]))
        pins_a_row = (pins >= 0) & (pins < rows)
        self._pinned_rows = pins[pins_a_row]
        self._at_zero[working], self._at_start[working] = False, False
        self._at_zero[working[pins[pins >= rows] - rows]] = True
        self._at_start[working[-1 - pins[pins < 0]]] = True
        self._beta[self._at_zero] = 0.0
        self._duals = self._slopes.copy()
        self._duals[self._pinned_rows] = edges[pins_a_row] @ gradient
        return steps < most_steps

    def _terms_to_join(self, costs: Floats) -> Bools:
        """The terms outside the working set that would lower the objective most."""
        joining = np.zeros(len(costs), bool)
        if len(self._working) == len(costs):
            return joining
        excess = np.abs(self.gradient()) - costs * (1 + _COST_ROUNDING) - self._tolerance
        excess[self._working] = -np.inf
        if excess.max() > 0:
            # Near misses join too: they are likely to be wanted once the others have moved.
            most = min(_JOINING + len(self._working) // _WORKING_PER_JOINING, len(costs))
            joining[np.argpartition(excess, -most)[-most:]] = True
        joining &= self._at_zero
        return joining

    def _vertex(self, costs: Floats) -> Vertex:
        """Solves the pins afresh, for y without its jitter and with it."""
        data, pinned, columns = self._data, self._pinned_rows, self._columns
        held = (self._at_zero | self._at_start)[self._working]
        betas = np.tile(np.where(held, self._beta[self._working], 0.0), (2, 1))
        targets = np.stack([data.y[pinned], data.y[pinned] + data.jitter[pinned]])
        targets -= betas @ columns[:, pinned]
        betas[:, ~held] = np.linalg.solve(columns[np.ix_(~held, pinned)].T, targets.T).T
        exact, jittered = np.zeros(len(self._beta)), np.zeros(len(self._beta))
        exact[self._working], jittered[self._working] = betas
        return Vertex(exact, jittered, self._is_optimal(exact[self._working], costs))

    def _is_optimal(self, beta: Floats, costs: Floats) -> bool:
        """Whether the duals are feasible, and their lower bound meets the objective.

        The bound dᵀy is written as dᵀ(y − Xβ) + (Xᵀd)ᵀβ, whose parts do not cancel.
        """
        data, linear = self._data, beta @ self._columns
        objective = data.weights @ self._loss.value(data.y, linear) + costs @ np.abs(beta)
        duals = np.clip(self._duals, -self._below, self._above)
        by_term = self._columns @ duals
        limits = costs * (1 + _COST_SLACK) + _WEIGHT_SLACK * data.weights.sum()
        bound = duals @ (data.y - linear) + np.clip(by_term, -costs, costs) @ beta
        # A row costs at most 2 for each unit, so jitter moves both the objective and the bound.
        slack = _OBJECTIVE_SLACK * objective + 4 * data.weights @ np.abs(data.jitter)
        return bool(np.all(np.abs(by_term) <= limits) and objective - bound <= slack)
