"""Standard errors against statsmodels, and intervals against new rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from tests.training.oracles import mixed, numbers


def encoded(table, intercept):
    x = pd.get_dummies(table.drop(columns=["y", "w"]), prefix_sep="=", drop_first=intercept)
    return (sm.add_constant(x) if intercept else x).astype(float)


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def dress(request):
    weights = np.linspace(0.2, 3, 150) if request.param else 1.0
    return lambda name: numbers(0, 150, 3, name).assign(town=list("abc") * 50, w=weights)


@pytest.mark.parametrize("name", ["ols", "logistic"])
@pytest.mark.parametrize("intercept", [True, False])
def test_inference(api, dress, name, intercept):
    x = encoded(table := dress(name), intercept)
    if name == "ols":
        oracle = sm.WLS(table.y, x, table.w).fit()
    else:
        family = sm.families.Binomial()
        oracle = sm.GLM(table.y, x, family, var_weights=table.w / table.w.mean()).fit(tol=1e-14)
    inference = api.fit(
        table, model=name, alpha=0, weights="w", se="classical", fit_intercept=intercept
    )["inference"]
    ours = {"const": inference["intercept"], **inference["coefficients"]}
    for term in x:
        low, high = oracle.conf_int().loc[term]
        theirs = {
            "se": oracle.bse[term],
            "p_value": oracle.pvalues[term],
            "lower": low,
            "upper": high,
        }
        assert ours[term] == approx(theirs, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "ridge"},
        {"model": "lad", "alpha": 0.01},
        {"model": "ols", "bounds": {"x0": [0, None]}},
    ],
)
def test_no_inference_where_it_would_mislead(api, options):
    assert api.fit(numbers(0, 50, 2), **options)["inference"] is None


@pytest.mark.parametrize("intercept", [True, False])
def test_ols_intervals(api, dress, intercept):
    x = encoded(table := dress("ols"), intercept)
    fitted = sm.WLS(table.y, x, table.w).fit()
    oracle = fitted.get_prediction(x, weights=table.w.mean()).conf_int(True, 0.1)
    model = api.fit(table, model="ols", weights="w", fit_intercept=intercept)
    answer = api.answer(model, table, interval=0.9)
    assert np.transpose([answer["lower"], answer["upper"]]) == approx(oracle, rel=1e-9)


@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("/cv", {"model": "lasso"}),
        ("/cv", {"model": "lad", "alphas": [0.001]}),
        ("/fit", {"model": "ridge", "test_size": 0.5}),
    ],
)
def test_intervals_cover_heavy_tails(api, route, options):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(24_000, 4))).add_prefix("x")
    table["y"] = table.x0 - 2 * table.x1 + rng.standard_t(2, len(table))
    new = table[4000:]
    answer = api.answer(api.fit(table[:4000], route, **options), new, interval=0.9)
    assert 0.88 <= new.y.between(answer["lower"], answer["upper"]).mean() <= 0.92


def test_a_model_without_intervals_says_how_to_get_them(api):
    table = mixed(0, 40)
    plain, few = api.fit(table), api.fit(table, test_size=5)
    refused = api.refusal("/predict", table, model_id=plain["id"], interval=0.9)
    assert "/cv" in refused["detail"]
    assert "needs 9" in api.refusal("/predict", table, model_id=few["id"], interval=0.9)["detail"]
