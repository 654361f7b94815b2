"""Small tables on which linear-model libraries are known to go wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.training.calls import slopes, warning

L = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [3.0, 5, 7, 9]})
M = pd.DataFrame({"x": [1.0, 2, 3, 4, 5], "y": [3.0, 5, 7, 9, 100]})
Q = pd.DataFrame({"a": [-1.0, -1, 1, 1], "b": [-1.0, 1, -1, 1], "y": [6.0, 8, 12, 14]})


@pytest.mark.parametrize(
    ("table", "options", "intercept", "coefficients"),
    [
        (Q.assign(a=Q.a * 1e7), {"model": "ols"}, 10, [3e-7, 1]),
        (L.assign(x=L.x + 1.7e9), {"model": "ols"}, 1 - 3.4e9, [2]),
        (Q, {"model": "lasso", "alpha": 0.5}, 10, [2.5, 0.5]),
        (Q, {"model": "lasso", "lambda1": 4}, 10, [2.5, 0.5]),
        (Q, {"model": "elastic_net", "lambda1": 4, "lambda2": 4}, 10, [1.25, 0.25]),
        (M, {"model": "lad"}, 1, [2]),
        (M.assign(y=M.y * 1e-8), {"model": "lad"}, 1e-8, [2e-8]),
        (M.assign(y=[3, 5, 7, 9, 1e14]), {"model": "lad"}, 1, [2]),
        (
            {"x": [1, 1, 1], "y": [1, 2, 9], "w": [1, 1, 5]},
            {"model": "lad", "weights": "w"},
            9,
            [0],
        ),
        (Q, {"model": "lasso", "alpha": 2, "penalty_factors": {"b": 0}}, 10, [1, 1]),
        (Q, {"model": "ols", "bounds": {"a": [None, 2]}}, 10, [2, 1]),
        (Q, {"model": "lasso", "alpha": 9, "bounds": {"a": [1, 2]}}, 10, [1, 0]),
        (L.assign(one=1.0), {"model": "ols", "fit_intercept": False}, 0, [2, 1]),
        (L[:1], {"model": "ols"}, 3, [0]),
    ],
)
def test_known_lines(api, table, options, intercept, coefficients):
    model = api.fit(table, **options)
    assert model["solver"]["converged"]
    assert model["intercept"] == approx(intercept, rel=1e-12, abs=0)
    assert slopes(model) == approx(coefficients, rel=1e-12, abs=0)


def test_rounding_noise_is_not_scaled_up(api):
    model = api.fit(L.assign(c=[0.3, 0.30000000000000004, 0.3, 0.3]), model="ridge")
    assert model["coefficients"]["c"] == 0
    assert warning(model, "constant_columns")["columns"] == ["c"]


def test_a_tiny_column_is_not_constant(api):
    table = Q.assign(a=Q.a * 1e-15)
    assert api.predict(api.fit(table, model="lasso", alpha=0.5), table) == approx([7, 8, 12, 13])


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("ols", L.assign(z=L.x + 0.1)),
        ("ols", L.assign(z=L.x / 3 + 1.7e9)),
        ("lad", M.assign(z=M.x)),
    ],
)
def test_collinear_columns(api, name, table):
    model = api.fit(table, model=name)
    assert model["solver"]["converged"]
    assert api.predict(model, table) == approx(1 + 2 * table.x)
    assert np.abs(slopes(model)).max() <= 3.01
    assert warning(model, "collinear_columns")["columns"] == ["x", "z"]


@pytest.mark.parametrize("route", ["/fit", "/cv"])
@pytest.mark.parametrize("name", ["ols", "ridge", "lasso", "elastic_net", "lad"])
def test_a_constant_target(api, route, name):
    model = api.fit(Q.assign(y=5), route, model=name)
    assert (model["intercept"], *slopes(model)) == (5, 0, 0)
    assert model["solver"]["converged"]
    assert model["metrics"]["train"]["r2"] is None


def test_lad_on_a_million_rows_that_nearly_all_tie(api):
    x = np.arange(1_000_000.0)
    model = api.fit({"x": x, "y": 1 + 2 * x + 1000 * (x % 21 == 0)}, model="lad")
    assert model["solver"]["converged"]
    assert [model["intercept"], *slopes(model)] == approx([1, 2], abs=1e-7)


def test_the_grid_follows_the_units(api):
    model = api.cv(L.assign(x=L.x * 0.001), model="ridge", scale="none")
    assert slopes(model) == approx([2000], rel=0.01)


def test_units_do_not_change_a_logistic_fit(api):
    table = {"x": [0] * 4 + [1e-6] * 4, "y": [0, 0, 0, 1, 0, 1, 1, 1]}
    model = api.fit(table, model="logistic", alpha=0)
    assert api.predict(model, {"x": [0, 1e-6]}) == approx([0.25, 0.75], rel=1e-9)


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]},
        {"x": [1, 2, 3, 3, 4, 5], "y": [0, 0, 0, 1, 1, 1]},
        {"z": [1, 2, 3, 4, 5, 6, 2, 3], "x": list("aaaaaabb"), "y": [0, 1, 0, 0, 1, 1, 1, 1]},
    ],
)
def test_separation_asks_for_a_penalty(api, table):
    problem = api.refusal("/fit", table, model="logistic", alpha=0)
    assert (problem["code"], problem["column"]) == ("separation", "x")
    assert "penalty" in problem["detail"]
    assert api.fit(table, model="logistic")["solver"]["converged"]


def test_a_far_row_is_no_separation(api):
    near = {"x": [1, 2, 3, 4, 5, 6], "y": [0, 1, 0, 0, 1, 1]}
    far = {"x": [*near["x"], 1e5], "y": [*near["y"], 1]}
    without, with_it = (api.fit(table, model="logistic", alpha=0) for table in (near, far))
    assert slopes(with_it) == approx(slopes(without))


def test_rows_of_weight_zero_are_absent(api):
    table = pd.DataFrame({"x": np.arange(10.0), "y": np.arange(10.0) ** 2, "w": [0] * 5 + [1] * 5})
    options = {"model": "ridge", "folds": 2, "shuffle": False}
    weighted, absent = (
        api.cv(table, weights="w", **options),
        api.cv(table[5:][["x", "y"]], **options),
    )
    assert weighted["cv"]["mean"] == approx(absent["cv"]["mean"])
    assert weighted["rows"] == {"train": 5, "test": 0, "dropped": 5}


def test_standard_errors(api):
    model = api.fit({"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]}, model="ols")
    estimate = model["inference"]["coefficients"]["x"]
    assert [*slopes(model), estimate["se"], estimate["p_value"]] == approx(
        [0.8, 0.34641, 0.10409], abs=1e-5
    )


def test_a_penalty_that_zeroes_everything_points_to_cv(api):
    assert "/cv" in warning(api.fit(Q, model="lasso", alpha=9), "all_coefficients_zero")["message"]


def test_a_lasso_without_alpha_is_the_one_that_cv_picks(api):
    assert api.fit(M, model="lasso")["params"] == api.cv(M, model="lasso")["params"]


def test_terms_keep_distinct_names(api):
    model = api.fit(Q.assign(b=list("uvuv"), **{"b=v": [1, 0, 0, 0]}), model="ridge")
    assert list(model["coefficients"]) == ["a", "b=v'", "b=v"]
