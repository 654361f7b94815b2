"""Newton's method on its own, tall and wide, under the Poisson and the logistic loss."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from app.solvers.losses import Logistic, Tweedie
from app.solvers.newton import paths
from app.solvers.newton.dense import DenseOperator
from app.solvers.newton.driver import newton_paths
from app.solvers.newton.paths import NewtonTask
from app.solvers.newton.separation import endless_direction
from app.solvers.newton.wide import wide_newton_path
from app.solvers.penalty import Penalty

TIGHT = {"solver": "newton-cholesky", "tol": 1e-12, "max_iter": 1000}


def counts(rows, terms, mean=2.0, intercept=True):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(terms, rows))
    y = rng.poisson(mean * np.exp([0.5, -0.4, 0.3] @ columns[:3])).astype(float)
    return DenseOperator(columns, y, rng.uniform(0.5, 2, rows), intercept)


def solve(loss, data, l1s, l2s, tolerance=1e-24, start=None):
    terms, rows = data.columns.shape
    if start is None:
        start = np.zeros(1 + terms)
        start[0] = loss.intercept_only(data.y, data.weights) if data.intercept else 0.0
    task = NewtonTask(Penalty.unbounded(np.ones(terms)), np.array(l1s), np.array(l2s), start)
    if terms > rows:
        return wide_newton_path(loss, data, task, tolerance)
    return newton_paths(loss, data, [task], tolerance)[0]


def theta_of(oracle, data):
    oracle.fit(data.columns.T, data.y, data.weights)
    return np.append(oracle.intercept_, oracle.coef_)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(200, 6), (30, 120)], ids=["tall", "wide"])
def test_ridge_poisson_agrees_with_scikit_learn(shape, intercept):
    data, l2s = counts(*shape, intercept=intercept), [50.0, 10.0, 2.0, 0.5]
    path = solve(Tweedie(1), data, [0.0] * 4, l2s)
    assert path.converged.all()
    for theta, l2 in zip(path.thetas, l2s, strict=True):
        alpha = 2 * l2 / data.weights.sum()
        oracle = PoissonRegressor(alpha=alpha, fit_intercept=intercept, **TIGHT)
        assert theta == approx(theta_of(oracle, data), abs=1e-8)


@pytest.mark.parametrize("l2_share", [0, 0.5])
@pytest.mark.parametrize("shape", [(200, 6), (30, 120)], ids=["tall", "wide"])
def test_l1_poisson_meets_its_optimality_conditions(shape, l2_share):
    data, l1s = counts(*shape), np.geomspace(40, 1, 20)
    path = solve(Tweedie(1), data, l1s, l2_share * l1s)
    assert path.converged.all()
    for theta, l1 in zip(path.thetas, l1s, strict=True):
        beta = theta[1:]
        residuals = data.weights * (data.y - np.exp(theta[0] + beta @ data.columns))
        pull = data.columns @ residuals / l1 - 2 * l2_share * beta
        assert residuals.sum() == approx(0, abs=1e-7)
        assert pull[beta != 0] == approx(np.sign(beta[beta != 0]), abs=1e-7)
        assert np.abs(pull).max() <= 1 + 1e-7


@pytest.mark.parametrize("ridge", [False, True], ids=["L1", "ridge"])
@pytest.mark.parametrize(
    "grid",
    [[90, 89.999999, 89.999998, 2, 1.9, 1e-3], [1e9, 1e6, 1e3, 1, 1e-3, 1e-6, 0], [9, 9, 9, 3, 3]],
    ids=["uneven", "steep", "repeated"],
)
def test_a_path_on_any_grid_ends_where_single_fits_do(grid, ridge):
    data, strengths, none = counts(200, 6), np.array(grid, float), np.zeros(len(grid))
    l1s, l2s = (none, strengths) if ridge else (strengths, none)
    path = solve(Tweedie(1), data, l1s, l2s)
    assert path.converged.all()
    for theta, l1, l2 in zip(path.thetas, l1s, l2s, strict=True):
        assert theta == approx(solve(Tweedie(1), data, [l1], [l2]).thetas[0], abs=1e-8)


@pytest.mark.parametrize("mean", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("far", [False, True], ids=["from the mean", "from zero"])
def test_large_counts_converge_though_the_loss_cancels_and_overflows(mean, far):
    data = counts(200, 6, mean)
    path = solve(Tweedie(1), data, [0.0], [0.0], start=np.zeros(7) if far else None)
    assert path.converged[0]
    residuals = data.weights * (
        data.y - np.exp(path.thetas[0] @ np.vstack([[1] * 200, data.columns]))
    )
    assert data.columns @ residuals / data.y.sum() == approx(0, abs=1e-11)


@pytest.mark.parametrize("shape", [(200, 6), (30, 120)], ids=["tall", "wide"])
def test_logistic_agrees_with_scikit_learn(shape):
    data = counts(*shape)
    data.y[:] = data.y > 1
    path = solve(Logistic(), data, [0.0], [0.5])
    assert path.thetas[0] == approx(theta_of(LogisticRegression(alpha=1, **TIGHT), data), abs=1e-8)


@pytest.mark.parametrize("others", [0.0, 1.0], ids=["all zero", "not all zero"])
def test_a_group_whose_counts_are_all_zero_is_separated(others):
    data = counts(200, 6)
    data.columns[5] = np.arange(200) < 10
    data.y[:9], data.y[9] = 0.0, others
    near = solve(Tweedie(1), data, [0.0], [0.0], tolerance=1e-12).thetas[0]
    final = solve(Tweedie(1), data, [0.0], [0.0], start=near).thetas[0]
    penalty, free = Penalty.unbounded(np.ones(6)), np.ones(6, bool)
    direction = endless_direction(Tweedie(1), data, penalty, free, final - near)
    if others:
        assert direction is None
    else:
        assert direction / -direction[6] == approx([0, 0, 0, 0, 0, 0, -1], abs=1e-7)


@pytest.mark.parametrize(
    ("shape", "l1"), [((200, 6), 1.0), ((30, 120), 1.0), ((30, 120), 0.0)], ids=str
)
def test_it_says_when_it_stops_at_its_limit(monkeypatch, shape, l1):
    monkeypatch.setattr(paths, "_MAX_STEPS", 1)
    assert not solve(Tweedie(1), counts(*shape), [l1], [1.0]).converged[0]
