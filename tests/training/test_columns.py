"""How columns become terms, and labels classes; and the refusals that name a cause."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.training.calls import slopes, warning
from tests.training.oracles import mixed, numbers

TABLE = numbers(0, 12, 2)
CLASSES = TABLE.assign(y=[0, 1] * 6)


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        ({"model": "ridge"}, ["c=2", "c=10", "c=b", "c=(missing)", "d=v", "e"]),
        ({"model": "ols"}, ["c=10", "c=b", "c=(missing)", "d=v", "e"]),
        (
            {"model": "ols", "fit_intercept": False},
            ["c=2", "c=10", "c=b", "c=(missing)", "d=v", "e"],
        ),
    ],
)
def test_terms(api, options, terms):
    table = {"c": ["b", "10", "2", None] * 3, "d": list("uvv") * 4, "e": [True] * 5 + [False] * 7}
    model = api.fit(table | {"y": TABLE.y}, categorical=["c"], **options)
    assert list(model["coefficients"]) == terms
    assert model["features"][0] == {
        "name": "c",
        "type": "category",
        "levels": ["2", "10", "b"],
        "gaps": True,
    }


def test_importance_is_the_effect_of_a_standard_deviation(api):
    table = mixed(0, 80)
    model = api.fit(table)
    x = pd.get_dummies(table.fillna({"x1": table.x1.mean(), "town": "(missing)"}), prefix_sep="=")
    effects = {term: value * x[term].std(ddof=0) for term, value in model["coefficients"].items()}
    assert {row["term"]: row["effect"] for row in model["importance"]} == approx(effects)
    assert [row["term"] for row in model["importance"]] == sorted(
        effects, key=lambda t: -abs(effects[t])
    )


def test_row_labels_are_left_out_unless_named(api):
    table = numbers(0, 30, 1).assign(id=[f"r{at}" for at in range(30)], **{"Unnamed: 0": range(30)})
    model = api.fit(table)
    assert list(model["coefficients"]) == ["x0"]
    assert sorted(warning(model, "row_labels")["columns"]) == ["Unnamed: 0", "id"]
    assert len(api.fit(table, features=["id", "Unnamed: 0"])["coefficients"]) == 31


def test_dropping_gaps_is_sending_the_whole_rows(api):
    table = mixed(0, 80)
    dropped, whole = (
        api.fit(table, missing="drop", test_size=9),
        api.fit(table.dropna(), test_size=9),
    )
    assert slopes(dropped) == approx(slopes(whole))
    assert dropped["rows"]["dropped"] == 80 - len(table.dropna())


def test_the_model_knows_nothing_of_its_test_rows(api):
    table = TABLE.assign(c=list("ab") * 6)
    held = np.random.RandomState(0).permutation(12)[0]
    table.loc[held, ["c", "x0"]] = "new", np.nan
    model = api.fit(table, test_size=1)
    assert model["features"] == api.fit(table.drop(held))["features"]
    fitted = api.predict(model, table.loc[[held]], unknown="average")
    assert model["metrics"]["test"]["mae"] == approx(abs(table.y[held] - fitted[0]))


@pytest.mark.parametrize(
    ("new", "column"),
    [({"c": ["a", "z"]}, "c"), ({"c": ["a", None]}, "c"), ({"x": [1, None]}, "x")],
)
def test_what_was_never_seen(api, new, column):
    model = api.fit({"x": [1, 2, 3, 6], "c": list("aaab"), "y": [1, 3, 2, 8]})
    rows = {"x": [1, 3], "c": ["a", "a"]} | new
    problem = api.refusal("/predict", rows, model_id=model["id"])
    assert (problem["row"], problem["column"]) == (1, column)
    averaged = api.answer(model, rows, unknown="average", explain=True)
    assert averaged["contributions"][1][column] == 0


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 7], [0.5, 2.0], ["0", "1"]])
def test_labels_come_back_as_sent(api, labels):
    table = pd.DataFrame(
        {"x": range(8), "y": pd.Series(labels, dtype=object)[[0, 0, 0, 1, 0, 1, 1, 1]].values}
    )
    last, first = (
        api.fit(table, model="logistic", **more) for more in ({}, {"positive": labels[0]})
    )
    for model in (last, first):
        answer = api.answer(model, {"x": [0, 7]})
        assert repr(answer["predictions"]) == repr(answer["classes"]) == repr(labels)
        scored = api.send(f"/models/{model['id']}/score", table).json()["metrics"]
        assert scored == approx(model["metrics"]["train"])
    assert api.predict(first, table) == approx(1 - api.predict(last, table))


@pytest.mark.parametrize(
    ("route", "table", "options", "code", "words"),
    [
        ("/fit", TABLE, {"target": "yy"}, "missing_column", "'y'"),
        ("/fit", TABLE, {"features": ["y"]}, "conflicting_options", "target"),
        ("/fit", TABLE, {"exclude": ["x0", "x1"]}, "no_features", "No column"),
        ("/fit", TABLE, {"penalty_factors": {"x00": 1}}, "missing_column", "'x0'"),
        ("/fit", TABLE, {"model": "ridge", "lambda1": 1}, "inapplicable_option", "lasso"),
        ("/fit", TABLE, {"alpha": 1, "lambda2": 1}, "conflicting_options", "not both"),
        ("/fit", TABLE, {"alhpa": 1}, "unknown_option", "'alpha'"),
        ("/fit", TABLE, {"model": "laso"}, "unknown_model", "'lasso'"),
        ("/fit", TABLE, {"test_size": 0.99}, "too_few_rows", "all 12"),
        ("/fit", TABLE.assign(w=[1] * 11 + [-1]), {"weights": "w"}, "invalid_weight", "Row 11"),
        ("/fit", TABLE.assign(w=0), {"weights": "w"}, "no_rows", "weight 0"),
        ("/fit", TABLE.assign(x0=TABLE.x0.shift()), {"missing": "error"}, "missing_value", "Row 0"),
        ("/fit", TABLE.assign(x0=TABLE.x0 * 1e300), {}, "extreme_values", "'x0'"),
        ("/fit", TABLE.assign(y=list("ab") * 6), {}, "text_target", "logistic"),
        ("/fit", TABLE.assign(y=1), {"model": "logistic"}, "one_class", "[1]"),
        ("/fit", TABLE.assign(y=[0, 0.5, 1] * 4), {"model": "logistic"}, "too_many_classes", "0.5"),
        ("/fit", CLASSES, {"model": "logistic", "positive": 2}, "unknown_class", "[0, 1]"),
        ("/cv", TABLE, {"folds": 13}, "too_many_folds", "12"),
        ("/cv", TABLE, {"folds": "loo", "scoring": "r2"}, "undefined_score", "one row"),
        ("/cv", TABLE, {"scoring": "auc"}, "inapplicable_option", "mse"),
        ("/cv", TABLE, {"alphas": [1]}, "conflicting_options", "single"),
        ("/cv", TABLE[:6].assign(y=[0] * 5 + [1]), {"model": "logistic"}, "rare_class", "class 1"),
        ("/cv", CLASSES.assign(g=CLASSES.y), {"groups": "g"}, "rare_class", "fold"),
    ],
)
def test_refusals_name_the_cause(api, route, table, options, code, words):
    problem = api.refusal(route, table, **options)
    assert problem["code"] == code
    assert words in problem["detail"]


def test_a_category_too_large_for_quantiles_is_refused_by_name(api):
    table = numbers(0, 30_000, 1).assign(zip=[f"z{at % 6000}" for at in range(30_000)])
    assert api.refusal("/cv", table, 413, model="lad")["column"] == "zip"


@pytest.mark.parametrize("twin", ["SALEM", "Salem.", "Ｓalem"])
def test_levels_that_may_be_one_are_named(api, twin):
    table = {"town": ["Salem", "Lynn", twin] * 4, "code": ["7", "007", "a"] * 4, "y": TABLE.y}
    notice = warning(api.fit(table), "similar_levels")
    assert notice["columns"] == ["town"]
    assert repr(twin) in notice["message"]
