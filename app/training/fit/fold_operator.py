"""The `Operator` of a dataset's folds, whether its rows are held here or streamed.

The rows know only slots. So each theta is turned into slot coefficients before a pass, and the
sums over the slots are turned into sums over each fold's own terms after it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.newton.operator import Gram, Predictions, Products, RowValues
from app.solvers.sparse.gram import SparseGram
from app.solvers.vectors import assign
from app.training.data.level_sums import Categories, LevelSums, level_sums
from app.training.data.moments import Moments, measure
from app.training.data.rows import Rows
from app.training.fit.problem import Problem
from app.training.fit.slot_maps import SlotMaps
from app.training.fit.sparse_products import sparse_gram, weighted_sums


@dataclass(frozen=True)
class _Predictor:
    """What a block of rows needs to know of the fits. It travels to wherever the block is."""

    slot_coefficients: Floats  # (fits, slots + 1), or with an axis of outputs between those
    left_out: Ints  # (fits, 2): the first part that each leaves out, and the one that resumes

    @property
    def slots(self) -> int:
        return int(self.slot_coefficients.shape[-1]) - 1

    def predictions(self, rows: Rows) -> Predictions:
        linear = rows.predict(self.slot_coefficients)
        by_output = linear.reshape(len(linear), -1, rows.size)
        weights = _leave_out(rows.parts.searchsorted(self.left_out), rows.weights, by_output)
        return Predictions(rows.y, weights, linear)


@compiled("i8[:,::1], f8[::1], f8[:,:,::1]")
def _leave_out(spans: Ints, weights: Floats, linear: Floats) -> Floats:
    """Each fit's weights, which are 0 in its span of rows. So is its `linear`, from now on.

    A row that is left out must not overflow: 0 times infinity is not 0.
    """
    by_fit = np.empty((len(spans), len(weights)))
    for fit, (start, stop) in enumerate(spans):
        assign(by_fit[fit], weights)
        by_fit[fit, start:stop] = 0.0
        linear[fit, :, start:stop] = 0.0
    return by_fit


class FoldOperator:
    """Has a fit for each problem. They must all be of one dataset."""

    def __init__(self, problems: list[Problem], maps: SlotMaps | None = None) -> None:
        self.problems = problems
        self._maps = maps or SlotMaps.of([problem.terms for problem in problems])
        folds = [problem.fold for problem in problems]
        self._left_out = np.array([(fold.held, fold.resume) for fold in folds], np.int32)

    @property
    def intercept(self) -> bool:
        return self.problems[0].setting.intercept

    def select(self, fits: Ints) -> FoldOperator:
        return FoldOperator([self.problems[fit] for fit in fits], self._maps.select(fits))

    def predict(
        self, thetas: Floats, summarise: Callable[[Predictions], list[float]]
    ) -> list[float]:
        return self._sum(partial(_summary, summarise), thetas)

    def products(self, thetas: Floats, by_row: Callable[[Predictions], RowValues]) -> Products:
        totals, by_slot = self._sum(partial(_slot_products, by_row), thetas)
        return Products(totals, self._maps.products(by_slot))

    def grams(
        self, thetas: Floats, by_row: Callable[[Predictions], Iterable[Floats]]
    ) -> list[list[Gram]]:
        data = self.problems[0].data
        cross: Callable[[Rows], Moments | LevelSums] = partial(measure, slots=data.layout.slots)
        if data.sparse:
            cross = partial(level_sums, Categories.of(data.layout.category_slots))
        by_diagonal = self._sum(partial(_slot_crosses, cross, by_row), thetas, crossed=True)
        return [
            [gram_of(problem, by_fit[fit]) for by_fit in by_diagonal]
            for fit, problem in enumerate(self.problems)
        ]

    def _sum[Summary](
        self,
        summarise: Callable[[_Predictor, Rows], Summary],
        thetas: Floats,
        crossed: bool = False,
    ) -> Summary:
        predictor = _Predictor(self._maps.slot_coefficients(thetas), self._left_out)
        data = self.problems[0].data
        return data.sum(partial(summarise, predictor), data.split.whole.training, crossed)


def _summary(
    summarise: Callable[[Predictions], list[float]], predictor: _Predictor, rows: Rows
) -> list[float]:
    return summarise(predictor.predictions(rows))


def _slot_products(
    by_row: Callable[[Predictions], RowValues], predictor: _Predictor, rows: Rows
) -> tuple[Floats, Floats]:
    totals, values = by_row(predictor.predictions(rows))
    return totals, rows.sum_slots(values, predictor.slots)


def _slot_crosses[Summary](
    cross: Callable[[Rows], Summary],
    by_row: Callable[[Predictions], Iterable[Floats]],
    predictor: _Predictor,
    rows: Rows,
) -> tuple[dict[int, Summary], ...]:
    """For each diagonal, and each fit that has any of these rows."""
    return tuple(
        {
            fit: cross(rows._replace(weights=weights))
            for fit, weights in enumerate(diagonal)
            if weights.any()
        }
        for diagonal in by_row(predictor.predictions(rows))
    )


def gram_of(problem: Problem, sums: Moments | LevelSums) -> Gram:
    """That of the problem's terms, from the slots' sums under any weights."""
    matrix: Floats | SparseGram
    if isinstance(sums, LevelSums):
        matrix = sparse_gram(problem.terms, sums, problem.setting.intercept)
        totals = weighted_sums(problem.terms, sums)
        weight, mean = float(totals[0]), totals[1:] / totals[0]
    else:
        matrix = problem.cross_products(sums)
        weight, mean = sums.weight, problem.mean_terms(sums)
    if problem.setting.intercept:
        return Gram(weight, mean, matrix)
    return Gram(0.0, np.zeros(problem.size), matrix)
