"""Robust and clustered errors equal statsmodels', and p-values mean what they say."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

from tests.training.calls import slopes, warning
from tests.training.oracles import numbers

both_models = pytest.mark.parametrize("name", ["ols", "logistic"])
# statsmodels doubts sandwiches for weighted GLMs, of which the repeated rows below are a check.
pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")


def dressed(name, rows=180):
    rng = np.random.default_rng(1)
    return numbers(0, rows, 3, name).assign(
        town=rng.choice(list("abc"), rows), w=rng.integers(1, 6, rows), g=rng.integers(0, 25, rows)
    )


def oracle(name, table, intercept=True, **covariance):
    x = pd.get_dummies(table.drop(columns=["y", "w", "g"]), prefix_sep="=", drop_first=intercept)
    x = (sm.add_constant(x) if intercept else x).astype(float)
    if name == "ols":
        return sm.WLS(table.y, x, table.w).fit(**covariance)
    return sm.GLM(table.y, x, sm.families.Binomial(), var_weights=table.w).fit(
        tol=1e-14, **covariance
    )


def column(model, field):
    inference = model["inference"]
    estimates = {"const": inference["intercept"], **inference["coefficients"]}
    return {term: estimate[field] for term, estimate in estimates.items() if estimate}


@both_models
@pytest.mark.parametrize("intercept", [True, False])
def test_relative_weights_get_robust_errors(api, name, intercept):
    table = dressed(name)
    model = api.fit(table, model=name, alpha=0, weights="w", exclude="g", fit_intercept=intercept)
    theirs = oracle(name, table, intercept, cov_type="HC1" if name == "ols" else "HC0")
    assert model["inference"]["se"] == "robust"
    assert column(model, "se") == approx(dict(theirs.bse), rel=1e-7)


@both_models
@pytest.mark.parametrize("weights", [{}, {"weights": "w"}])
def test_clustered_errors(api, name, weights):
    table = dressed(name) if weights else dressed(name).assign(w=1)
    model = api.fit(table, model=name, alpha=0, cluster="g", exclude="w", **weights)
    theirs = oracle(name, table, cov_type="cluster", cov_kwds={"groups": table.g})
    assert (model["inference"]["se"], model["inference"]["cluster"]) == ("clustered", "g")
    assert column(model, "se") == approx(dict(theirs.bse), rel=1e-7)
    p_values = 2 * stats.t.sf(np.abs(theirs.tvalues), table.g.nunique() - 1)
    assert list(column(model, "p_value").values()) == approx(p_values, rel=1e-6)


def test_groups_are_the_clusters_unless_errors_are_to_be_classical(api):
    table = dressed("ols").drop(columns="w")
    clustered = api.fit(table, model="ols", cluster="g")
    assert column(api.cv(table, model="ols", groups="g"), "se") == approx(column(clustered, "se"))
    classical = api.cv(table, model="ols", groups="g", se="classical")
    plain = api.fit(table, model="ols", exclude="g")
    assert column(classical, "se") == approx(column(plain, "se"))


def test_robust_errors_keep_their_digits_among_nearly_collinear_columns(api):
    rng = np.random.default_rng(0)
    year = rng.uniform(1990, 2020, 300)
    table = pd.DataFrame({f"p{power}": year**power for power in (1, 2, 3)})
    table["y"] = rng.normal(size=300) * (year - 1985)
    centred = sm.add_constant(np.column_stack([(year - 2005) ** power for power in (1, 2, 3)]))
    theirs = sm.OLS(table.y.to_numpy(), centred).fit(cov_type="HC1").bse[-1]
    assert column(api.fit(table, model="ols", se="robust"), "se")["p3"] == approx(theirs, rel=1e-6)


@both_models
@pytest.mark.parametrize("errors", [{}, {"se": "classical"}, {"cluster": "g"}])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_units_of_relative_weights_do_not_matter(api, name, errors, unit):
    table, options = dressed(name), {"model": name, "alpha": 0, "weights": "w", **errors}
    before, after = api.fit(table, **options), api.fit(table.assign(w=table.w * unit), **options)
    assert column(after, "p_value") == approx(column(before, "p_value"), rel=1e-6)


@both_models
@pytest.mark.parametrize("errors", [{}, {"se": "robust"}, {"cluster": "g"}])
def test_counts_are_repeated_rows(api, name, errors):
    table, options = dressed(name), {"model": name, "alpha": 0, **errors}
    counted = api.fit(table, weights="w", weight_kind="count", **options)
    repeated = api.fit(table.loc[table.index.repeat(table.w)], exclude="w", **options)
    for field in ("se", "p_value", "lower"):
        assert column(counted, field) == approx(column(repeated, field), rel=1e-6)


@both_models
def test_a_term_that_cannot_be_estimated_is_omitted(api, name):
    table = numbers(0, 80, 3, name)
    without = api.fit(table, model=name, alpha=0)
    model = api.fit(table.assign(one=1, both=table.x0 - 2 * table.x1), model=name, alpha=0)
    assert model["inference"]["omitted"] == ["one", "both"]
    assert model["inference"]["coefficients"]["both"] is None
    assert slopes(model) == approx([*slopes(without), 0, 0], rel=1e-10, abs=0)
    assert column(model, "se") == approx(column(without, "se"))


def test_what_a_persons_own_effect_absorbs_is_omitted(api):
    rng = np.random.default_rng(0)
    person = np.arange(200) % 40
    table = pd.DataFrame(
        {
            "schooling": rng.integers(8, 18, 40)[person],
            "region": rng.choice(["north", "south", "west"], 40)[person],
            "experience": rng.uniform(0, 30, 200),
            "person": [f"p{each:02}" for each in person],
        }
    )
    table["y"] = 0.1 * table.schooling + 0.02 * table.experience + rng.normal(size=200)
    model = api.fit(table, model="ols")
    within = api.fit(table, model="ols", features=["experience", "person"])
    assert model["inference"]["omitted"] == ["schooling", "region=south", "region=west"]
    assert model["coefficients"]["schooling"] == 0
    assert column(model, "se") == approx(column(within, "se"))
    assert "'schooling'" in warning(model, "collinear_columns")["message"]


def test_filled_gaps_give_no_p_values(api):
    table = numbers(0, 100, 2)
    table.loc[::5, "x0"] = np.nan
    model = api.fit(table, model="ols")
    assert model["inference"] is None
    assert warning(model, "no_inference")["columns"] == ["x0"]
    assert "missing to drop" in warning(model, "no_inference")["message"]
    assert api.fit(table, model="ols", missing="drop")["inference"]


def test_rows_in_time_give_p_values_only_when_asked(api):
    table = numbers(0, 100, 2).assign(t=range(100), year=np.arange(100) // 10)
    options = {"model": "ols", "time": "t", "features": ["x0", "x1"]}
    model = api.cv(table, **options)
    assert model["inference"] is None
    assert warning(model, "no_inference")["columns"] == ["t"]
    assert api.cv(table, se="robust", **options)["inference"]["se"] == "robust"
    assert api.cv(table, cluster="year", **options)["inference"]["se"] == "clustered"


def weighted_table(rng, name):
    """Weights as in a survey: they say nothing of the errors."""
    x = rng.normal(size=(400, 2))
    y = x[:, 0] + rng.logistic(size=400)
    table = {"x": x[:, 0], "useless": x[:, 1], "w": 1000 * rng.uniform(0.2, 1, 400) ** 3}
    return table | {"y": y if name == "ols" else (y > 0) * 1}, {"weights": "w"}


def grouped_table(rng, name):
    group = np.arange(400) // 8
    x, useless = rng.normal(size=400), rng.normal(size=50)[group]
    y = x + 1.5 * rng.normal(size=50)[group] + rng.logistic(size=400)
    table = {"x": x, "useless": useless, "g": group}
    return table | {"y": y if name == "ols" else (y > 0) * 1}, {"cluster": "g"}


@pytest.mark.slow
@both_models
@pytest.mark.parametrize("draw", [weighted_table, grouped_table])
def test_a_column_without_effect_is_significant_one_time_in_twenty(api, name, draw):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(400):
        table, options = draw(rng, name)
        model = api.fit(table, model=name, alpha=0, **options)
        p_values.append(column(model, "p_value")["useless"])
    assert 0.025 <= np.mean(np.array(p_values) < 0.05) <= 0.085
