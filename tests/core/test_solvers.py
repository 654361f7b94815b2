"""The quadratic and quantile solvers on bare arrays, each against an independent answer."""

from itertools import pairwise

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import lsq_linear
from sklearn.linear_model import ElasticNet, QuantileRegressor

from app.solvers.losses import Pinball
from app.solvers.penalty import Penalty
from app.solvers.quadratic import cholesky
from app.solvers.quadratic.dual_newton import DualNewton
from app.solvers.quadratic.least_squares import DenseSystem, least_squares
from app.solvers.quadratic.quadratic import Quadratic
from app.solvers.quadratic.ridge import tall_ridge_path, wide_ridge_path
from app.solvers.quantile import simplex
from app.solvers.quantile.observations import Observations
from app.solvers.quantile.start import smoothed_start
from tests.training.oracles import exact_least_squares


def table(rows, terms):
    """Correlated columns (terms, rows), and y."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(terms, rows)) + rng.normal(size=rows)
    return columns, rng.normal(size=3) @ columns[:3] + rng.normal(size=rows)


def elastic_net(columns, y, l1, l2):
    strength = l1 / 2 + l2
    options = {"fit_intercept": False, "tol": 1e-14, "max_iter": 100_000}
    oracle = ElasticNet(strength / len(y), l1_ratio=l1 / 2 / strength, **options)
    return oracle.fit(columns.T, y).coef_


def ridge_by_lstsq(columns, y, ridge):
    stacked = np.vstack([columns.T, np.diag(np.sqrt(ridge))])
    return np.linalg.lstsq(stacked, np.append(y, 0 * ridge))[0]


@pytest.mark.parametrize(("shape", "is_root"), [((50, 8), False), ((20, 40), True)])
@pytest.mark.parametrize("l2_share", [0, 0.5])
def test_the_active_set_follows_scikit_learns_path(shape, is_root, l2_share):
    columns, y = table(*shape)
    matrix, l1s = columns if is_root else columns @ columns.T, np.array([60.0, 10, 2])
    solver = Quadratic(matrix, Penalty.unbounded(np.ones(len(columns))), is_root=is_root)
    path = solver.path(columns @ y, l1s, l2_share * l1s, np.zeros(len(columns)), 1e-12)
    assert path.converged.all()
    for beta, l1 in zip(path.betas, l1s, strict=True):
        assert beta == approx(elastic_net(columns, y, l1, l2_share * l1), abs=1e-9)


def test_the_active_set_keeps_to_bounds():
    columns, y = table(50, 8)
    low, high = np.linspace(-0.5, 0.1, 8), np.linspace(0.05, 0.4, 8)
    penalty = Penalty(np.ones(8), low, high)
    solver, none = Quadratic(columns @ columns.T, penalty), np.zeros(1)
    path = solver.path(columns @ y, none, none, penalty.nearest_to_zero(), 0.0)
    assert path.betas[0] == approx(lsq_linear(columns.T, y, (low, high), "bvls").x, abs=1e-10)


def test_the_active_set_says_when_it_stops_at_its_limit():
    columns, y = table(50, 8)
    solver = Quadratic(columns @ columns.T, Penalty.unbounded(np.ones(8)))
    unreachable = -1.0
    path = solver.path(columns @ y, np.ones(1), np.zeros(1), np.zeros(8), unreachable)
    assert not path.converged[0]


def test_the_dual_agrees_with_scikit_learn():
    columns, y = table(15, 200)
    solver = DualNewton(columns, Penalty.unbounded(np.ones(200)))
    beta = solver.solve(columns @ y, 0.5, 20.0, np.zeros(200), 1e-9)
    assert np.count_nonzero(beta) > 15
    assert beta == approx(elastic_net(columns, y, 0.5, 20.0), abs=1e-9)


def test_a_cholesky_factor_gains_and_loses_columns():
    columns, _ = table(60, 30)
    gram, upper = columns @ columns.T, np.empty((0, 0))
    for size, new_size in pairwise([0, 1, 2, 9, 10, 28, 30]):
        added = gram[size:new_size, :new_size].copy()
        upper = cholesky.append(upper, added, np.zeros(len(added)))
    cholesky.remove(upper, 30, 4)
    rest = np.delete(columns, 4, axis=0)
    assert np.triu(upper[:29, :29]) == approx(np.linalg.cholesky(rest @ rest.T).T)


@pytest.mark.parametrize("gap", [1.0, 1e-6, 0.0], ids=["plain", "nearly collinear", "collinear"])
def test_least_squares_is_the_shortest_solution(gap):
    columns, y = table(40, 6)
    columns[5] = 3 * columns[0] + gap * columns[5]
    solution = least_squares(DenseSystem(columns, y), np.zeros(6), max_condition=1e6)
    assert solution.beta == approx(np.linalg.lstsq(columns.T, y)[0], rel=1e-7)
    assert solution.null.shape[1] == (0 if gap else 1)


@pytest.mark.parametrize("factors", [[1, 1, 1], [0, 0.2, 5]])
@pytest.mark.parametrize("shape", [(40, 6), (12, 30)])
def test_ridge_paths(shape, factors):
    columns, y = table(*shape)
    factors, l2s = np.append(factors, np.ones(shape[1] - 3)), np.geomspace(100, 0.01, 5)
    expected = np.array([ridge_by_lstsq(columns, y, l2 * factors) for l2 in l2s])
    assert tall_ridge_path(DenseSystem(columns, y), factors, l2s, 1e11) == approx(expected)
    assert wide_ridge_path(columns, y, factors, l2s, 1e11) == approx(expected)


@pytest.mark.parametrize("unit", [1e5, 1e9, 1e40])
def test_wide_ridge_keeps_short_terms_beside_a_long_one(unit):
    columns, y = table(6, 12)
    columns[7] *= unit
    beta = wide_ridge_path(columns, y, np.ones(12), np.array([4.0]), 1e9)[0]
    stacked = np.vstack([columns.T, 2 * np.eye(12)])
    exact = exact_least_squares(stacked, np.append(y, np.zeros(12))).beta
    assert beta == approx(exact, rel=1e-8, abs=0)


def observations(rows, terms):
    columns, y = table(rows, terms)
    rng = np.random.default_rng(1)
    return Observations(columns, y, 1e-12 * rng.normal(size=rows), rng.uniform(0.5, 2, rows))


@pytest.mark.parametrize("quantile", [0.1, 0.5])
@pytest.mark.parametrize(("shape", "costs"), [((60, 5), [9, 1, 0]), ((25, 80), [9, 1])])
def test_the_simplex_agrees_with_a_linear_programme(shape, costs, quantile):
    data = observations(*shape)
    solver = simplex.Simplex(data, Pinball(quantile), np.zeros(shape[1]))
    for cost in costs:
        vertex = solver.solve(np.full(shape[1], float(cost)))
        alpha = cost / 2 / data.weights.sum()
        oracle = QuantileRegressor(quantile=quantile, alpha=alpha, fit_intercept=False)
        assert vertex.optimal
        assert vertex.beta == approx(
            oracle.fit(data.columns.T, data.y, data.weights).coef_, abs=1e-8
        )


def test_the_simplex_says_when_it_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(simplex, "_MAX_ROUNDS", 1)
    solver = simplex.Simplex(observations(25, 80), Pinball(), np.zeros(80))
    assert not solver.solve(np.ones(80)).optimal


def test_the_smoothed_start_is_near_the_optimum():
    data, loss = observations(600, 10), Pinball(0.8)
    best = simplex.Simplex(data, loss, np.zeros(10)).solve(np.zeros(10)).beta
    least, near = (
        data.weights @ loss.value(data.y, beta @ data.columns)
        for beta in (best, smoothed_start(data, loss))
    )
    assert least <= near < 1.002 * least
