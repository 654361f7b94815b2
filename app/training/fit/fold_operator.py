"""The `Operator` of a dataset's folds, whether its rows are held here or streamed.

The rows know only slots. So each theta is turned into slot coefficients before a pass, and the
sums over the slots are turned into sums over each fold's own terms after it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Floats
from app.solvers.newton.operator import Gram, Predictions, Products, RowValues
from app.training.data.chunks import Summary
from app.training.data.moments import Moments, measure
from app.training.data.rows import Rows
from app.training.data.splits import Fold
from app.training.fit.problem import Problem


@dataclass(frozen=True)
class _Predictor:
    """What a block of rows needs to know of the fits. It travels to wherever the block is."""

    slot_coefficients: Floats  # (fits, slots + 1), or with an axis of outputs between those
    folds: list[Fold]

    @property
    def slots(self) -> int:
        return int(self.slot_coefficients.shape[-1]) - 1

    def predictions(self, rows: Rows) -> Predictions:
        linear = rows.predict(self.slot_coefficients)
        weights = np.tile(rows.weights, (len(self.folds), 1))
        left_out = np.array([(fold.held, fold.resume) for fold in self.folds], np.int32)
        for fit, (start, stop) in enumerate(rows.parts.searchsorted(left_out).tolist()):
            # A row that is left out must not overflow either: 0 times infinity is not 0.
            weights[fit, start:stop] = linear[fit, ..., start:stop] = 0.0
        return Predictions(rows.y, weights, linear)


@dataclass(frozen=True)
class FoldOperator:
    """Has a fit for each problem. They must all be of one dataset."""

    problems: list[Problem]

    @property
    def intercept(self) -> bool:
        return self.problems[0].setting.intercept

    def select(self, fits: list[int]) -> "FoldOperator":
        return FoldOperator([self.problems[fit] for fit in fits])

    def predict(
        self, thetas: list[Floats], summarise: Callable[[Predictions], list[float]]
    ) -> list[float]:
        return self._sum(partial(_summary, summarise), thetas)

    def products(
        self, thetas: list[Floats], by_row: Callable[[Predictions], RowValues]
    ) -> list[Products]:
        totals, by_slot = self._sum(partial(_slot_products, by_row), thetas)
        return [
            Products(float(totals[fit]), problem.terms.products(by_slot[fit]))
            for fit, problem in enumerate(self.problems)
        ]

    def grams(
        self, thetas: list[Floats], by_row: Callable[[Predictions], Iterable[Floats]]
    ) -> list[list[Gram]]:
        by_diagonal = self._sum(partial(_slot_moments, by_row), thetas, crossed=True)
        return [
            [_gram(problem, by_fit[fit]) for by_fit in by_diagonal]
            for fit, problem in enumerate(self.problems)
        ]

    def _sum(
        self,
        summarise: Callable[[_Predictor, Rows], Summary],
        thetas: list[Floats],
        crossed: bool = False,
    ) -> Summary:
        pairs = zip(self.problems, thetas, strict=True)
        predictor = _Predictor(
            np.vstack([problem.terms.slot_coefficients(theta[None]) for problem, theta in pairs]),
            [problem.fold for problem in self.problems],
        )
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


def _slot_moments(
    by_row: Callable[[Predictions], Iterable[Floats]], predictor: _Predictor, rows: Rows
) -> tuple[dict[int, Moments], ...]:
    """For each diagonal, and each fit that has any of these rows."""
    return tuple(
        {
            fit: measure(rows._replace(weights=weights), predictor.slots)
            for fit, weights in enumerate(diagonal)
            if weights.any()
        }
        for diagonal in by_row(predictor.predictions(rows))
    )


def _gram(problem: Problem, moments: Moments) -> Gram:
    matrix = problem.cross_products(moments)
    if problem.setting.intercept:
        return Gram(moments.weight, problem.mean_terms(moments), matrix)
    return Gram(0.0, np.zeros(problem.size), matrix)
