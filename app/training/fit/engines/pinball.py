"""LAD and quantile regression.

With many rows, only those near the plane can decide it (Portnoy and Koenker, 1997). A sample says
roughly where it is; the rows well above and well below are merged into one each; and the answer
stands once a pass finds no merged row on the wrong side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.solvers.losses import Pinball
from app.solvers.quantile.simplex import Observations, Simplex, Vertex, smoothed_start
from app.training import limits
from app.training.data import loops
from app.training.data.rows import Rows
from app.training.fit.engines.base import Engine, Solution, Solutions, Task
from app.training.fit.problem import Problem, term_columns

_JITTER = 1e-12
_FEW_ROWS = 2000
_WORTH_SMOOTHING = 25  # terms
_NEAR_ROWS = 5  # for each term
_BEYOND_ANY_COST = 1e6  # times the weight of the rows


@dataclass(frozen=True)
class PinballEngine(Engine):
    loss: Pinball
    grid_size = 50

    def threshold(self, problem: Problem) -> float:
        fitter = _Fitter(self.loss, problem)
        costs = fitter.costs(1.0)
        descent = fitter.simplex.descent((costs > 0) * _BEYOND_ANY_COST * problem.weight)
        exact = np.max(np.abs(descent[costs > 0]) / costs[costs > 0], initial=0.0)
        return float(exact * (1 + 1e-6 if fitter.share == 1 else 1.2))

    def paths(self, tasks: list[Task], advance: Callable[[float], None]) -> list[Solutions]:
        paths = []
        for problem, l1s, _ in tasks:
            fitter, solutions = _Fitter(self.loss, problem), []
            for l1 in l1s:
                solutions.append(fitter.solve(l1))
                advance(1 / len(l1s))
            thetas = np.array([solution.theta for solution in solutions])
            converged = np.array([solution.converged for solution in solutions])
            paths.append(Solutions(thetas, converged))
        return paths

    def fit(self, problem: Problem, l1: float, l2: float, start: Floats | None) -> Solution:
        return _Fitter(self.loss, problem, start).solve(l1)


class Band(NamedTuple):
    """Says which rows are near `planes[0]`, or on another side of any later plane."""

    planes: Floats
    inverse_variances: Floats  # of the slots: a row far from the centre is near from farther off
    width: float
    spread: float

    def distances(self, rows: Rows) -> tuple[Floats, Floats]:
        """Each row's jittered residuals, and its size beside the other rows."""
        squares = rows._replace(dense=np.square(rows.dense)).predict(self.inverse_variances[None])
        return rows.y + jitter(rows, self.spread) - rows.predict(self.planes), np.sqrt(squares[0])

    def sides(self, rows: Rows) -> tuple[Bools, Bools]:
        """Which rows are near, and which are above the first plane."""
        residuals, sizes = self.distances(rows)
        above, near = residuals[0] > 0, np.abs(residuals[0]) <= self.width * sizes
        for later in residuals[1:]:
            rounding = _JITTER / 100 * (self.spread + np.abs(rows.y))
            near |= np.where(above, -later, later) > rounding
        return near, above

    def divide(self, rows: Rows) -> tuple[list[Rows], Floats]:
        """The near rows; and for the others, by side, the sums of slots, weight, y and jitter."""
        near, above = self.sides(rows)
        weights = np.stack([above & ~near, ~(above | near)]) * rows.weights
        sums = rows.sum_slots(weights, len(self.inverse_variances) - 1)
        targets = [weights @ rows.y, weights @ jitter(rows, self.spread)]
        return [rows.take(near)], np.column_stack([sums, *targets])


def jitter(rows: Rows, spread: float) -> Floats:
    return (loops.scatter(rows.serial, 1) - 0.5) * _JITTER * (spread + np.abs(rows.y))


class _Fitter:
    """Solves one problem at penalty after penalty. Inside, every term has size 1."""

    def __init__(self, loss: Pinball, problem: Problem, start: Floats | None = None) -> None:
        self._loss = loss
        self._problem, self._terms = problem, problem.terms
        self._ones = problem.setting.intercept
        self._origin = 0.0 if self._ones else problem.origin
        self._units = np.append(np.ones(int(self._ones)), problem.terms.sizes)
        self._start = None if start is None else start[1 - self._ones :] * self._units
        rows, terms = problem.data.split.train_rows, max(len(self._units), 1)
        self._sampled = max(0.5 * (rows * terms) ** (2 / 3), _FEW_ROWS)
        self.share = 1.0 if self._sampled > rows / 3 else self._sampled / rows
        limits.check_dense(int(rows * self.share), terms)
        pick = partial(_pick, self.share)
        self._sample = problem.data.sum(pick, problem.fold.training)
        sizes = np.abs(problem.data.sample.y)
        self._spread = float(np.median(sizes) or sizes.mean() or 1.0) + abs(self._origin)
        self._correction = np.zeros(len(self._units))

    def costs(self, l1: float) -> Floats:
        factors = np.append(np.zeros(int(self._ones)), self._problem.penalty.factors)
        return np.minimum(l1 * factors / self._units, _BEYOND_ANY_COST * self._problem.weight)

    @cached_property
    def simplex(self) -> Simplex:
        """The solver of the sample, which is all the rows unless they are many."""
        start = np.zeros(len(self._units)) if self._start is None else self._start
        return Simplex(self._observed, self._loss.quantile, start)

    def solve(self, l1: float) -> Solution:
        if not len(self._units):
            return Solution(np.array([self._origin]), True)
        costs = self.costs(l1)
        terms, rows = self._observed.columns.shape
        chance = 3 * np.sqrt(terms / self._sampled) * (self.share < 1)
        if not costs.any() and _WORTH_SMOOTHING <= terms <= rows / 2:
            guess = smoothed_start(self._observed, self._loss.quantile)
            vertex = self._refine(guess, costs, max(chance, _NEAR_ROWS * terms / rows, 0.03))
        else:
            vertex = self.simplex.solve(costs)
            if self.share < 1:
                rough = vertex.jittered
                vertex = self._refine(rough + self._correction * (rough != 0), costs, chance)
                self._correction = vertex.jittered - rough
        return Solution(self._theta(vertex.beta), vertex.optimal)

    @cached_property
    def _observed(self) -> Observations:
        data = self._observe(self._sample)
        return data._replace(weights=data.weights * (self._problem.weight / data.weights.sum()))

    def _refine(self, guess: Floats, costs: Floats, share: float) -> Vertex:
        """Solves on the `share` of the rows that are nearest the guess, and more if need be."""
        problem = self._problem
        while True:
            band = self._band(guess, share)
            near, merged = problem.data.sum(band.divide, problem.fold.training)
            start = guess
            while True:
                data = self._with_merged(self._observe(near), merged)
                vertex = Simplex(data, self._loss.quantile, start).solve(costs)
                start = vertex.jittered
                band = band._replace(planes=np.vstack([band.planes, self._plane(start)]))
                if self._near_share(band) > 1.5 * share + 0.01:
                    break  # the plane left the band, so a pass would return too many rows
                before = sum(block.size for block in near)
                near, merged = problem.data.sum(band.divide, problem.fold.training)
                if sum(block.size for block in near) == before:
                    return vertex
            share *= 2

    def _band(self, guess: Floats, share: float) -> Band:
        deviations = self._terms.deviations
        inverse = np.divide(1, deviations**2, np.zeros_like(deviations), where=deviations > 0)
        band = Band(self._plane(guess), np.append(inverse, 1.0), np.inf, self._spread)
        ratios = [np.abs(r[0]) / sizes for r, sizes in map(band.distances, self._sample)]
        width = np.quantile(np.concatenate(ratios), share) if share < 1 else np.inf
        return band._replace(width=float(width))

    def _near_share(self, band: Band) -> float:
        return float(np.concatenate([band.sides(block)[0] for block in self._sample]).mean())

    def _observe(self, blocks: list[Rows]) -> Observations:
        limits.check_dense(sum(block.size for block in blocks), len(self._units))
        columns = term_columns(self._terms, blocks, 1 / self._terms.sizes, ones=self._ones)
        parts = [(b.y - self._origin, jitter(b, self._spread), b.weights) for b in blocks]
        return Observations(columns, *map(np.concatenate, zip(*parts, strict=True)))

    def _with_merged(self, near: Observations, sums: Floats) -> Observations:
        sums = sums[sums[:, -3] > 0]
        means = sums / sums[:, -3:-2]
        columns = self._terms.products(means[:, :-2])[:, 1 - self._ones :] / self._units
        merged = (columns.T, means[:, -2] - self._origin, means[:, -1], sums[:, -3])
        return Observations(*(np.hstack(pair) for pair in zip(near, merged, strict=True)))

    def _theta(self, beta: Floats) -> Floats:
        return np.append([] if self._ones else [self._origin], beta / self._units)

    def _plane(self, beta: Floats) -> Floats:
        return self._terms.planes(self._theta(beta)[None])


def _pick(share: float, rows: Rows) -> list[Rows]:
    return [rows if share == 1 else rows.chosen(share)]
