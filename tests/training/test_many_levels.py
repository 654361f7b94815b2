"""Categories of thousands of levels, against oracles that work on a sparse design."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import sparse
from scipy.sparse.linalg import splu, spsolve
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor

from tests.servers import Server
from tests.training.calls import Calls, slopes, warning

ROWS, PEOPLE, FIRMS = 24_000, 3000, 600
NUMBERS = ["x0", "x1"]


def jobs(seed=0):
    """Each person has eight rows, and the same `schooling` in all of them."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(99)
    person, firm = rng.permutation(ROWS) % PEOPLE, rng.integers(FIRMS, size=ROWS)
    ability, year = effects.normal(0, 0.5, PEOPLE)[person], rng.integers(4, size=ROWS)
    x0, x1 = rng.normal(size=ROWS) + ability, rng.normal(size=ROWS)
    linear = x0 / 2 - x1 / 4 + year / 10 + ability + effects.normal(0, 0.3, FIRMS)[firm]
    return pd.DataFrame(
        {
            "x0": x0,
            "x1": x1,
            "schooling": effects.normal(12, 2, PEOPLE)[person],
            "year": [f"y{each}" for each in year],
            "person": [f"p{each:04}" for each in person],
            "firm": [f"f{each:03}" for each in firm],
            "y": linear + rng.normal(size=ROWS),
            "visits": rng.poisson(np.exp(linear)),
        }
    )


TABLE = jobs()
FEATURES = [*NUMBERS, "person", "firm"]


def indicators(*columns):
    codes = [pd.factorize(TABLE[column], sort=True)[0].astype(np.int32) for column in columns]
    rows = np.arange(ROWS, dtype=np.int32)
    return sparse.hstack([sparse.csc_array((np.ones(ROWS), (rows, each))) for each in codes])


DESIGN = sparse.hstack([sparse.csc_array(TABLE[NUMBERS]), indicators("person", "firm")], "csc")


@pytest.mark.parametrize(
    ("options", "covariance"),
    [
        ({}, {}),
        ({"se": "robust"}, {"cov_type": "HC1"}),
        (
            {"cluster": "firm"},
            {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(TABLE.firm)[0]}},
        ),
    ],
)
def test_ols_is_the_regression_within_levels(api, options, covariance):
    model = api.fit(TABLE, model="ols", features=[*FEATURES, "schooling", "year"], **options)
    levels = indicators("person", "firm").tocsc()[:, :-1]
    shown = pd.get_dummies(TABLE[[*NUMBERS, "year", "y"]], prefix_sep="=", drop_first=True)
    shown = shown.astype(float)
    within = shown - levels @ splu((levels.T @ levels).tocsc()).solve(levels.T @ shown.to_numpy())
    oracle = sm.OLS(within.pop("y"), within).fit(**covariance)
    # statsmodels does not know that the levels were estimated too.
    errors = oracle.bse * np.sqrt(oracle.df_resid / (oracle.df_resid - levels.shape[1]))

    inference = model["inference"]
    assert (inference["absorbed"], inference["omitted"]) == (["person", "firm"], ["schooling"])
    assert inference["intercept"] is None
    assert inference["coefficients"].keys() == {*within, "schooling"}
    for term in within:
        assert model["coefficients"][term] == approx(oracle.params[term], rel=1e-9)
        assert inference["coefficients"][term]["se"] == approx(errors[term], rel=1e-8)
    assert warning(model, "collinear_columns")["columns"] == ["schooling"]
    assert api.predict(model, TABLE) == approx((TABLE.y - oracle.resid).to_numpy(), abs=1e-8)


def test_intervals_cover_new_rows_of_known_levels(api):
    model, fresh = api.fit(TABLE, model="ols", features=FEATURES), jobs(1)
    answer = api.answer(model, fresh, interval=0.9)
    assert 0.88 < np.mean((answer["lower"] <= fresh.y) & (fresh.y <= answer["upper"])) < 0.92


def test_ridge_solves_its_normal_equations(api):
    model = api.fit(TABLE, model="ridge", alpha=3, features=FEATURES, scale="none")
    design = sparse.hstack([DESIGN, np.ones((ROWS, 1))], "csc")
    ridge = sparse.diags_array([3.0] * DESIGN.shape[1] + [0.0])
    theta = spsolve((design.T @ design + ridge).tocsc(), design.T @ TABLE.y.to_numpy())
    assert [*slopes(model), model["intercept"]] == approx(theta, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "oracle"),
    [
        ({"model": "lasso", "alpha": 1e-4}, Lasso(1e-4, tol=1e-12, max_iter=10_000)),
        ({"model": "logistic", "alpha": 2}, LogisticRegression(alpha=2, tol=1e-12, max_iter=5000)),
        (
            {"model": "poisson", "alpha": 1e-3},
            PoissonRegressor(alpha=1e-3, tol=1e-10, max_iter=5000),
        ),
    ],
)
def test_penalised_fits_are_scikit_learns(api, options, oracle):
    y = {"lasso": TABLE.y, "logistic": TABLE.y > 0, "poisson": TABLE.visits}[options["model"]]
    model = api.fit(TABLE.assign(y=y), features=FEATURES, scale="none", **options)
    assert model["solver"]["converged"]
    assert slopes(model) == approx(oracle.fit(DESIGN, y).coef_.ravel(), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["linear", "auto"])
def test_the_default_search_finds_the_levels_effects(api, shape):
    model, fresh = api.cv(TABLE, features=FEATURES, shape=shape), jobs(1)
    assert (model["solver"]["converged"], model["warnings"]) == (True, [])
    without = api.cv(TABLE, features=NUMBERS)
    errors = [np.mean((fresh.y - api.predict(each, fresh)) ** 2) for each in (model, without)]
    assert errors[0] < 0.9 * errors[1]
    assert errors[0] == approx(model["cv"]["best_score"], rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("/fit", {"model": "ols", "cluster": "firm"}),
        ("/fit", {"model": "poisson", "target": "visits", "alpha": 1e-3}),
        ("/cv", {"model": "lasso", "folds": 2}),
    ],
)
def test_chunks_on_dask_give_the_same_model(dask_cluster, tmp_path, route, options):
    for at in range(3):
        TABLE[at * ROWS // 3 : (at + 1) * ROWS // 3].to_parquet(tmp_path / f"{at}.parquet")
    options = {"target": "y", "features": FEATURES, **options}
    with Server(data_root=tmp_path, scheduler=dask_cluster.address) as server:
        answer = server.client.post(route, json={"source": "*.parquet", **options})
        assert answer.status_code == 201, answer.text
        ours = answer.json()
        whole = Calls(server.client).fit(TABLE, route, **options)
    assert ours["solver"]["converged"]
    assert ours["params"] == approx(whole["params"])
    assert ours["metrics"]["train"] == approx(whole["metrics"]["train"], rel=1e-8)
    if whole["inference"]:
        estimates = [each["inference"]["coefficients"]["x0"] for each in (ours, whole)]
        assert estimates[0] == approx(estimates[1])


def test_levels_that_are_linked_only_in_a_chain(api):
    """Person k works at the firms k and k + 1, so that iterating takes a step for each person."""
    rng, people = np.random.default_rng(0), 12_000
    person, is_later = np.repeat(np.arange(people), 4), np.tile([0, 0, 1, 1], people)
    firm, x = person + is_later, is_later + rng.normal(0, 0.3, len(person))
    y = x + rng.normal(size=people)[person] + rng.normal(size=people + 1)[firm]
    y += rng.normal(size=len(y))
    table = pd.DataFrame({"x": x, "person": person, "firm": firm, "y": y})
    model = api.fit(table, categorical=["person", "firm"], model="ols")

    assert model["solver"]["converged"]
    # A chain has no cycle, so each job has a mean of its own.
    within = table[["x", "y"]] - table.groupby(["person", "firm"]).transform("mean")
    oracle = sm.OLS(within.y, within.x).fit()
    error = oracle.bse.x * np.sqrt(oracle.df_resid / (oracle.df_resid - 2 * people))
    assert model["coefficients"]["x"] == approx(oracle.params.x, rel=1e-9)
    assert model["inference"]["coefficients"]["x"]["se"] == approx(error, rel=1e-7)
