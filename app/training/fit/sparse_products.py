"""From the slots' `LevelSums` to the products of one fold's terms."""

import numpy as np

from app.arrays import Floats
from app.solvers.sparse.gram import SparseGram
from app.training.data.level_sums import Categories, LevelSums
from app.training.data.terms import Terms

_ONE, _Y = -2, -1  # among the values of `LevelSums`
# Up to so many levels of small categories, an exact Hessian costs less than conjugate gradients;
# but their products with the other levels must stay within so many cells.
_MOST_DENSE_LEVELS, _DENSE_LEVEL_CELLS = 100, 1 << 23


def sparse_gram(terms: Terms, sums: LevelSums, intercept: bool) -> SparseGram:
    """The largest category is eliminated, and the smallest are dense, as the numbers are."""
    layout = terms.layout
    numbers = int(terms.slots.searchsorted(layout.width))
    # (values, 1 + numbers): the constant and each number, as a combination of the values but y.
    mixture = terms.select(slice(numbers)).products(np.eye(layout.width + 1))
    mixture = np.vstack([mixture, np.zeros(1 + numbers)])

    categories = Categories.of(layout.category_slots)
    most_dense = min(_MOST_DENSE_LEVELS, _DENSE_LEVEL_CELLS // categories.levels)
    levels = terms.slots[numbers:] - layout.width
    is_eliminated = categories.has([categories.largest])[levels]
    is_sparse = categories.has(categories.beyond(most_dense))[levels] & ~is_eliminated
    is_dense = ~(is_eliminated | is_sparse)
    eliminated, sparse, dense = levels[is_eliminated], levels[is_sparse], levels[is_dense]

    by_dense = mixture.T @ sums.by_level.T  # (dense, levels)
    of_numbers = np.vstack([mixture.T @ sums.among_values @ mixture, by_dense[:, dense].T])
    if len(dense):
        by_dense = np.vstack([by_dense, sums.pairs[:, dense].toarray().T])
    places, pairs = 1 + numbers + np.arange(len(levels)), sums.pairs[:, sparse]
    # Sparse products take half the time where neighbouring rows are equally long.
    order = np.argsort(np.diff(pairs.indptr)[eliminated], kind="stable")
    eliminated = eliminated[order]
    return SparseGram(
        intercept=intercept,
        kept=np.concatenate([np.arange(1 + numbers), places[is_dense], places[is_sparse]]),
        eliminated=places[is_eliminated][order],
        by_dense=np.vstack([of_numbers.T, by_dense[:, dense].T, by_dense[:, sparse].T]),
        among_sparse=pairs[sparse],
        dense_links=by_dense.take(eliminated, axis=1).T,
        sparse_links=pairs[eliminated],
        diagonal=by_dense[0, eliminated],
    )


def weighted_sums(terms: Terms, sums: LevelSums) -> Floats:
    """Σ weight · (1, terms)."""
    return terms.products(_by_slot(sums, _ONE))


def products_with_y(terms: Terms, sums: LevelSums, y_centre: float) -> Floats:
    """Σ weight · (y − y_centre) · (1, terms)."""
    return terms.products(_by_slot(sums, _Y) - y_centre * _by_slot(sums, _ONE))


def _by_slot(sums: LevelSums, value: int) -> Floats:
    """One value's products, in the order of `Rows.sum_slots`."""
    of_values = sums.among_values[value]
    return np.concatenate([of_values[:_ONE], sums.by_level[:, value], [of_values[_ONE]]])
