"""The operator of a design matrix that is held in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.solvers.newton.operator import Gram, Predictions, Products, RowValues
from app.solvers.thin_products import times_transposed
from app.solvers.vectors import times_matrix

# With this many terms for each row, and for each non-zero coefficient, it pays to skip the zeros.
_WORTH_SKIPPING = 4


@dataclass(frozen=True)
class DenseOperator:
    """An `Operator` of one block, whose fits all have the same terms and weights."""

    columns: Floats  # (terms, rows)
    y: Floats  # (rows,)
    weights: Floats  # (rows,)
    intercept: bool

    def select(self, fits: Ints) -> DenseOperator:
        return self

    def predict(
        self, thetas: Floats, summarise: Callable[[Predictions], list[float]]
    ) -> list[float]:
        return summarise(self._predictions(thetas))

    def products(self, thetas: Floats, by_row: Callable[[Predictions], RowValues]) -> Products:
        totals, values = by_row(self._predictions(thetas))
        sums = np.empty((*values.shape[:-1], 1 + len(self.columns)))
        sums[..., 0] = values.sum(axis=-1)
        by_term = times_transposed(values.reshape(-1, len(self.y)), self.columns)
        sums[..., 1:] = by_term.reshape(*values.shape[:-1], len(self.columns))
        return Products(totals, sums)

    def grams(
        self, thetas: Floats, by_row: Callable[[Predictions], Iterable[Floats]]
    ) -> list[list[Gram]]:
        by_fit = zip(*by_row(self._predictions(thetas)), strict=True)
        return [list(map(self._gram, diagonals)) for diagonals in by_fit]

    def _predictions(self, thetas: Floats) -> Predictions:
        betas, columns = thetas[..., 1:], self.columns
        if len(columns) > _WORTH_SKIPPING * len(self.y):
            used = np.flatnonzero(betas.any(axis=tuple(range(betas.ndim - 1))))
            if len(used) * _WORTH_SKIPPING < len(columns):
                betas, columns = betas[..., used], columns[used]
        linear = thetas[..., :1] + times_matrix(betas, columns)
        return Predictions(self.y, self.weights[None].repeat(len(thetas), axis=0), linear)

    def _gram(self, weights: Floats) -> Gram:
        weight, mean = 0.0, np.zeros(len(self.columns))
        if self.intercept:
            weight = float(weights.sum())
            mean = self.columns @ (weights / weight)
        root = self.columns - mean[:, None]
        root *= np.sqrt(weights)
        terms, rows = root.shape
        if terms > rows + 1:  # the root is then the smaller form
            return Gram(weight, mean, root, is_root=True)
        return Gram(weight, mean, root @ root.T)
