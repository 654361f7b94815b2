"""LAD and quantile regression.

A few rows go to the simplex method as they are. Of many, a sample gives a guess, and then only the
rows in a band around it take part: see band.py.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from app.arrays import Floats
from app.solvers.losses import Pinball
from app.solvers.quantile.observations import Observations
from app.solvers.quantile.simplex import Simplex, Vertex
from app.solvers.quantile.start import smoothed_start
from app.solvers.solutions import Solution, Solutions
from app.training import limits
from app.training.data.rows import Rows
from app.training.fit.engines.band import Band, MergedRows, jitter
from app.training.fit.engines.base import Engine, Task
from app.training.fit.matrices import term_columns, y_and_weights
from app.training.fit.problem import Problem

_LEAST_SAMPLE = 2000  # rows
_LARGEST_SAMPLE_SHARE = 1 / 3  # beyond it, solving all the rows at once costs less
_BAND_ERRORS = 3  # the band's share of the rows, in standard errors of a sample's guess
_WORTH_SMOOTHING = 25  # terms
# Around a smoothed start the band holds at least 5 rows for each term, and 3% of the rows.
_BAND_ROWS_PER_TERM, _LEAST_BAND_SHARE = 5, 0.03
# A solution that would add half to the band, and 1% of the rows, has left it.
_MOST_GROWTH, _SPARE_SHARE = 1.5, 0.01
_BEYOND_ANY_COST = 1e6  # times the weight of the rows
# A threshold is raised by these factors, to cover rounding or else the error of a sample.
_EXACT_MARGIN, _SAMPLED_MARGIN = 1 + 1e-6, 1.2


@dataclass(frozen=True)
class PinballEngine(Engine):
    """Takes an L1 penalty only, and no bounds."""

    loss: Pinball
    grid_size = 50

    def threshold(self, problem: Problem) -> float:
        return _Solver(self.loss, problem).threshold()

    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> list[Solutions]:
        paths = []
        for task in tasks:
            solver, count = _Solver(self.loss, task.problem), len(task.l1s)
            path = Solutions(np.empty((count, 1 + task.problem.size)), np.empty(count, bool))
            for index, l1 in enumerate(task.l1s):
                path.thetas[index], path.converged[index] = solver.solve(l1)
                advance(1 / count)
            paths.append(path)
        return paths

    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        return _Solver(self.loss, problem, start).solve(l1)


class _Solver:
    """Solves one problem at penalty after penalty.

    For the simplex method every term has size 1, and an intercept is the first of them. So its
    `beta` is the `_fitted` part of theta, times `_units`.
    """

    def __init__(self, loss: Pinball, problem: Problem, start: Floats | None = None) -> None:
        self._loss, self._problem, self._terms = loss, problem, problem.terms
        if problem.setting.intercept:
            self._fitted, self._y_offset = slice(0, None), 0.0
        else:
            self._fitted, self._y_offset = slice(1, None), problem.y_centre
        self._units = np.append(1.0, problem.terms.sizes)[self._fitted]
        self._start = np.zeros(len(self._units))
        if start is not None:
            self._start = start[self._fitted] * self._units
        y_sizes = np.abs(problem.data.sample.y)
        self._y_scale = float(np.median(y_sizes) or y_sizes.mean() or 1.0) + abs(self._y_offset)

        # A sample of about (rows · terms)^⅔ balances its own cost with the band's.
        rows, terms = problem.data.split.train_rows, max(len(self._units), 1)
        sample_size = max(0.5 * (rows * terms) ** (2 / 3), _LEAST_SAMPLE)
        self._is_sampled = sample_size <= _LARGEST_SAMPLE_SHARE * rows
        share, self._band_share = 1.0, 0.0
        if self._is_sampled:
            share = sample_size / rows
            self._band_share = _BAND_ERRORS * np.sqrt(terms / sample_size)
        limits.check_dense(int(rows * share), terms)
        self._sample = problem.data.sum(partial(_sample_of, share), problem.fold.training)
        self._sample_error = np.zeros(len(self._units))  # of its solution at the last penalty

    def threshold(self) -> float:
        """The smallest λ1 that leaves every penalised term at zero."""
        costs = self._costs(1.0)
        penalised = costs > 0
        self._simplex.solve(np.where(penalised, _BEYOND_ANY_COST * self._problem.weight, 0.0))
        ratios = np.abs(self._simplex.gradient()[penalised]) / costs[penalised]
        margin = _SAMPLED_MARGIN if self._is_sampled else _EXACT_MARGIN
        return float(ratios.max(initial=0.0) * margin)

    def solve(self, l1: float) -> Solution:
        """The solution for all the problem's rows."""
        if not len(self._units):
            return Solution(np.array([self._y_offset]), converged=True)
        costs = self._costs(l1)
        terms, rows = self._sampled_rows.columns.shape
        if not costs.any() and _WORTH_SMOOTHING <= terms <= rows / 2:
            share = max(self._band_share, _BAND_ROWS_PER_TERM * terms / rows, _LEAST_BAND_SHARE)
            vertex = self._solve_near(smoothed_start(self._sampled_rows, self._loss), costs, share)
        elif self._is_sampled:
            rough = self._simplex.solve(costs).jittered
            guess = np.where(rough != 0, rough + self._sample_error, 0.0)
            vertex = self._solve_near(guess, costs, self._band_share)
            self._sample_error = vertex.jittered - rough
        else:
            vertex = self._simplex.solve(costs)
        return Solution(self._theta(vertex.beta), vertex.optimal)

    @cached_property
    def _sampled_rows(self) -> Observations:
        """All the rows unless they are many. They weigh as much as all, so penalties carry over."""
        data = self._observations(self._sample)
        return data._replace(weights=data.weights * (self._problem.weight / data.weights.sum()))

    @cached_property
    def _simplex(self) -> Simplex:
        return Simplex(self._sampled_rows, self._loss, self._start)

    def _costs(self, l1: float) -> Floats:
        factors = np.append(0.0, self._problem.penalty.factors)[self._fitted]
        costs: Floats = l1 * factors / self._units
        return np.minimum(costs, _BEYOND_ANY_COST * self._problem.weight)

    def _solve_near(self, guess: Floats, costs: Floats, share: float) -> Vertex:
        """Solves on the `share` of the rows that are nearest the guess, and more if need be."""
        while (vertex := self._solve_in_band(guess, costs, share)) is None:
            share *= 2
        return vertex

    def _solve_in_band(self, guess: Floats, costs: Floats, share: float) -> Vertex | None:
        """None if the solution moves so far that a pass would return too many rows."""
        data, training = self._problem.data, self._problem.fold.training
        band, start = self._band(guess, share), guess
        while True:
            inside, merged = data.sum(band.divide, training)
            reduced = self._observations(inside).followed_by(self._merged_observations(merged))
            vertex = Simplex(reduced, self._loss, start).solve(costs)
            start = vertex.jittered
            band = band.with_solution(self._slot_coefficients(start))
            held = np.concatenate([band.holds(block) for block in self._sample])
            if held.mean() > _MOST_GROWTH * share + _SPARE_SHARE:
                return None
            if not data.sum(band.count_joining, training):  # no merged row changed sides
                return vertex

    def _band(self, guess: Floats, share: float) -> Band:
        variances = self._terms.deviations**2
        inverse = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0)
        band = Band(self._slot_coefficients(guess), np.append(inverse, 1.0), np.inf, self._y_scale)
        if share >= 1:
            return band
        distances = np.concatenate([band.distances(block) for block in self._sample])
        return band._replace(width=float(np.quantile(distances, share)))

    def _observations(self, blocks: list[Rows]) -> Observations:
        limits.check_dense(sum(block.size for block in blocks), len(self._units))
        y, weights = y_and_weights(blocks)
        ones = self._problem.setting.intercept
        return Observations(
            columns=term_columns(self._terms, blocks, unit_size=True, ones=ones),
            y=y - self._y_offset,
            jitter=np.concatenate([jitter(block, self._y_scale) for block in blocks]),
            weights=weights,
        )

    def _merged_observations(self, merged: MergedRows) -> Observations:
        sides = merged.weights > 0
        weights = merged.weights[sides]
        means = self._terms.products(merged.slots[sides] / weights[:, None])
        return Observations(
            columns=(means[:, self._fitted] / self._units).T,
            y=merged.y[sides] / weights - self._y_offset,
            jitter=merged.jitter[sides] / weights,
            weights=weights,
        )

    def _theta(self, beta: Floats) -> Floats:
        theta = np.full(1 + self._problem.size, self._y_offset)
        theta[self._fitted] = beta / self._units
        return theta

    def _slot_coefficients(self, beta: Floats) -> Floats:
        return self._terms.slot_coefficients(self._theta(beta)[None])


def _sample_of(share: float, rows: Rows) -> list[Rows]:
    return [rows if share == 1 else rows.random_share(share)]
