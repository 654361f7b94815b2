"""The compiled products and factors, beside numpy's."""

import numpy as np
import pytest
from pytest import approx

from app.solvers.quadratic.active_terms import refactor
from app.solvers.thin_products import times, times_transposed


@pytest.mark.parametrize("count", [1, 5, 11, 12, 13])
def test_thin_products_agree_at_every_edge_of_a_tile(count):
    rng = np.random.default_rng(count)
    for rows in (0, 1, 2, 5, 31, 32, 33, 255, 256, 257, 515):
        for width in (0, 1, 3, 4, 5, 18):
            matrix = rng.normal(size=(rows, width))
            by_row, by_column = rng.normal(size=(count, rows)), rng.normal(size=(count, width + 1))
            np.testing.assert_allclose(times(by_row, matrix), by_row @ matrix, atol=1e-12)
            product = times_transposed(by_column[:, :width], matrix)
            np.testing.assert_allclose(product, by_column[:, :width] @ matrix.T, atol=1e-12)


@pytest.mark.parametrize("shortfall", [0, 1e-9], ids=["definite", "indefinite by rounding"])
def test_a_new_factor_is_that_of_the_chosen_terms(shortfall):
    root = np.random.default_rng(0).normal(size=(6, 20))
    if shortfall:
        root[2] = root[4]
    gram, terms = root @ root.T, np.array([4, 0, 5, 2])
    diagonal = gram.diagonal() * (1 - shortfall)
    upper = np.triu(refactor(gram, False, diagonal, np.empty((0, 0)), terms)[:4, :4])
    assert upper.T @ upper == approx(gram[np.ix_(terms, terms)], abs=1e-6)
