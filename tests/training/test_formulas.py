"""A formula gives the model of the columns that it describes, made by hand or by statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.model_selection import KFold

from tests.training.calls import slopes, warning
from tests.training.oracles import MODELS


def shops(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    seconds = rng.integers(0, 3 * 365 * 24, rows) * 3600
    table = pd.DataFrame(
        {
            "a": rng.lognormal(size=rows),
            "b": rng.uniform(-2, 5, rows),
            "k": rng.choice([3, 7, 20], rows),
            "g": rng.choice(list("pqr"), rows),
            "h": rng.choice(["in", "out"], rows),
            "open": rng.random(rows) < 0.5,
            "d": (pd.Timestamp("2019-03-01") + pd.to_timedelta(seconds, "s")).astype(str),
        }
    )
    mean = 0.5 * np.log(table.a) + np.sin(table.b) + 0.2 * table.b * (table.g == "q")
    return table.assign(y=np.exp(mean + 0.3 * rng.normal(size=rows)))


TABLE, NEW = shops(), shops(60, 1)
SPELT_OUT = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt}
SPELT_OUT |= {
    "year": lambda d: pd.to_datetime(d).dt.year,
    "month": lambda d: pd.to_datetime(d).dt.month.astype("category"),
    "weekday": lambda d: pd.to_datetime(d).dt.day_of_week.astype("category"),
    "hour": lambda d: pd.Categorical(pd.to_datetime(d).dt.hour, range(24)),
    "poly": lambda x, degree: np.column_stack([x**power for power in range(1, degree + 1)]),
    "bins": lambda x, *edges: pd.cut(x, [-np.inf, *edges, np.inf], right=False),
}


def fit(api, formula, table=TABLE, route="/fit", **options):
    return api.fit(table, route, None, formula=formula, **{"model": "ols"} | options)


def by_statsmodels(formula, table=TABLE, kind=smf.ols):
    """It finds the functions among its caller's names."""
    return eval(
        "kind(formula, table)", SPELT_OUT | {"kind": kind, "formula": formula, "table": table}
    )


@pytest.mark.parametrize(
    "right",
    [
        "log(a) + sqrt(a) + log1p(a) + b",
        "a * b",
        "a * g",
        "a:g",
        "g * h",
        "g:h",
        "g + g:h",
        "a * g * h",
        "(a + b + g)**2 - a:b",
        "a:open + b",
        "a * open",
        "g + a - 1",
        "0 + a:g + h",
        "C(k) + k:b",
        "C(k) * b",
        "poly(b, 3) * g",
        "poly(log(a), 2)",
        "bins(b, -1, 0.5, 3) + bins(k, 7)",
        "year(d) + month(d) + weekday(d) + hour(d)",
        "C(year(d)):b",
    ],
)
def test_predictions_and_intervals_equal_statsmodels(api, right):
    model = fit(api, f"y ~ {right.replace('**', '^')}", se="classical")
    theirs = by_statsmodels(f"y ~ {right}").fit().get_prediction(TABLE[:200])
    answer = api.answer(model, TABLE[:200].drop(columns="y"), interval=0.9)
    assert answer["predictions"] == approx(theirs.predicted_mean, rel=1e-8, abs=1e-8)
    assert answer["upper"] == approx(theirs.conf_int(True, 0.1)[:, 1], rel=1e-8)


def test_terms_and_their_errors_equal_statsmodels(api):
    model = fit(api, "y ~ log(a) * g + g * h + C(k)")
    theirs = by_statsmodels("y ~ log(a) * g + g * h + C(k)").fit()
    names = [
        name.replace("C(k)", "k").replace("[T.", "=").replace("]", "")
        for name in theirs.params.index
    ]
    assert model["coefficients"] == approx(dict(zip(names[1:], theirs.params[1:], strict=True)))
    errors = {term: each["se"] for term, each in model["inference"]["coefficients"].items()}
    assert errors == approx(dict(zip(names[1:], theirs.bse[1:], strict=True)))
    assert warning(model, "collinear_columns") is None
    assert [column["name"] for column in model["features"]] == ["a", "k", "g", "h"]


def test_a_logistic_formula_equals_statsmodels(api):
    table = TABLE.assign(y=(TABLE.y * np.random.default_rng(0).lognormal(size=300) > 1.2) * 1)
    model = fit(api, "y ~ log(a) + b * g", table, model="logistic", alpha=0)
    theirs = by_statsmodels("y ~ log(a) + b * g", table, smf.logit).fit(disp=False, tol=1e-12)
    assert api.predict(model, NEW) == approx(theirs.predict(NEW).to_numpy())


@pytest.mark.parametrize("options", MODELS.values(), ids=MODELS)
def test_every_model_equals_that_of_the_columns_made_by_hand(api, options):
    table = TABLE.assign(w=np.linspace(0.5, 2, 300))
    table.loc[::9, "a"] = np.nan
    if options["model"] == "logistic":
        table["y"] = table.y > 1.2
    by_hand = table[["y", "w", "g"]].assign(log=np.log(table.a), product=table.a * table.b)
    search = {key: value for key, value in options.items() if key != "alpha"} | {"weights": "w"}
    search |= {"alphas": [options["alpha"]], "folds": 3} if "alpha" in options else {"folds": 3}
    ours, theirs = (
        fit(api, "y ~ g + log(a) + a:b", table, "/cv", **search),
        api.cv(by_hand, **search),
    )
    assert ours["cv"]["mean"] == approx(theirs["cv"]["mean"], rel=1e-6)
    assert api.predict(ours, table) == approx(api.predict(theirs, by_hand), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "inverse"), [("log", np.exp), ("log1p", np.expm1), ("sqrt", np.square)]
)
def test_a_transformed_target_comes_back_as_a_mean(api, name, inverse):
    def smeared(train, new):
        theirs = by_statsmodels(f"{name}(y) ~ log(a) + g", train).fit()
        linear = theirs.predict(new).clip(lower=0 if name == "sqrt" else None).to_numpy()
        return inverse(linear[:, None] + theirs.resid.to_numpy()).mean(axis=1)

    model = fit(api, f"{name}(y) ~ log(a) + g", route="/cv", folds=3, shuffle=False, se="classical")
    assert api.predict(model, NEW) == approx(smeared(TABLE, NEW))
    errors = [
        np.mean((TABLE.y[held] - smeared(TABLE.iloc[train], TABLE.iloc[held])) ** 2)
        for train, held in KFold(3).split(TABLE)
    ]
    assert model["cv"]["best_score"] == approx(np.mean(errors))
    assert model["metrics"]["train"]["mse"] == approx(
        np.mean((TABLE.y - smeared(TABLE, TABLE)) ** 2)
    )
    scored = api.send(f"/models/{model['id']}/score", TABLE).json()
    assert scored["metrics"] == approx(model["metrics"]["train"])
    limits = by_statsmodels(f"{name}(y) ~ log(a) + g").fit().get_prediction(NEW).conf_int(True, 0.2)
    assert api.answer(model, NEW, interval=0.8)["upper"] == approx(inverse(limits[:, 1]))


def test_a_median_needs_no_smearing(api):
    model = fit(api, "log(y) ~ b", TABLE[:101], model="lad")
    by_hand = api.fit(TABLE[:101].assign(y=np.log(TABLE.y)), model="lad", features=["b"])
    assert api.predict(model, NEW) == approx(np.exp(api.predict(by_hand, NEW)))


@pytest.mark.parametrize("name", ["ols", "ridge", "lasso"])
def test_a_spline_follows_a_curve_and_is_flat_beyond_it(api, name):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 1500)
    table = {"x": x, "y": np.sin(x) + x / 3 + 0.2 * rng.normal(size=1500)}
    model = fit(api, "y ~ . + spline(x)", table, "/cv", model=name)
    grid = np.linspace(0.1, 9.9, 50)
    assert api.predict(model, {"x": grid}) == approx(np.sin(grid) + grid / 3, abs=0.1)
    beyond = api.predict(model, {"x": [-1e9, x.min(), x.max(), 1e9]})
    assert beyond[[0, 3]] == approx(beyond[[1, 2]])


@pytest.mark.parametrize(
    "values", [[0, 1], [1, 2, 3], [0, 0, 0, 1, 5, 1e6], [1.7e9, 1.7e9 + 1, 1.7e9 + 3]]
)
def test_a_spline_of_few_values_meets_each_mean(api, values):
    table = pd.DataFrame({"x": values * 10}).assign(
        y=np.random.default_rng(0).normal(size=10 * len(values))
    )
    model = fit(api, "y ~ spline(x)", table)
    assert api.predict(model, table) == approx(table.groupby("x").y.transform("mean").to_numpy())
    assert model["inference"]["omitted"] == []


def test_a_season_repeats_each_year(api):
    days = pd.date_range("2016-01-01", periods=1100)
    table = {"d": days.astype(str), "y": np.cos(2 * np.pi * (days.day_of_year - 30) / 365.25) ** 3}
    later = api.predict(fit(api, "y ~ season(d)", table), {"d": ["2031-01-30", "2031-07-31"]})
    assert later == approx([1, -1], abs=0.02)


def test_a_dot_is_the_other_columns_but_for_row_labels(api):
    table = TABLE[["y", "a", "b", "g"]].assign(id=[f"row {at}" for at in range(300)], w=1)
    table = table.rename(columns={"a": "sold `on`"})
    model = fit(api, "Y ~ . - b + log(`sold \\`on\\``)", table, weights="w")
    assert list(model["coefficients"]) == ["sold `on`", "g=q", "g=r", "log(sold `on`)"]
    assert warning(model, "row_labels")["columns"] == ["id"]
    excluding = fit(api, "y ~ .", table, exclude=["b", "w"])
    assert slopes(fit(api, excluding["formula"], table)) == approx(slopes(excluding))


def test_each_column_and_each_pair_has_one_contribution(api):
    model = fit(api, "log(y) ~ a + log(a) + spline(b) + b:g + g:poly(b, 2) + g * h", model="ridge")
    answer = api.answer(model, TABLE, explain=True)
    parts = pd.DataFrame(answer["contributions"])
    assert sorted(parts) == ["a", "b", "b:g", "g", "g:h", "h"]
    linear = np.log(np.array(answer["predictions"]) / model["params"]["smear"])
    assert answer["baseline"] + parts.sum(axis=1).to_numpy() == approx(linear)
    assert parts.mean().to_numpy() == approx(np.zeros(6), abs=1e-12)


def test_what_training_never_saw(api):
    table = TABLE[(TABLE.g != "r") | (TABLE.h == "in")]
    table = table[pd.to_datetime(table.d).dt.month < 12]
    model = fit(api, "y ~ g * h + b:g + month(d) + spline(a)", table, model="ridge")
    row = {"g": ["r"], "h": ["out"], "b": [1], "d": ["2020-01-01"], "a": [1]}
    assert np.isfinite(api.predict(model, row)).all()  # known levels that never met
    for column, value in [("g", "new"), ("d", "2020-12-24"), ("a", None)]:
        assert (
            api.refusal("/predict", row | {column: [value]}, model_id=model["id"])["column"]
            == column
        )
        answer = api.answer(model, row | {column: [value]}, unknown="average", explain=True)
        parts = answer["contributions"][0]
        assert all(part == 0 for name, part in parts.items() if column in name.split(":"))


@pytest.mark.parametrize("right", ["C(k) + k:b", "k + C(k):b", "k + C(k):g"])
def test_a_new_value_of_a_number_taken_as_a_category_is_refused(api, right):
    model = fit(api, f"y ~ {right}", model="ridge")
    problem = api.refusal("/predict", NEW.assign(k=[3] * 59 + [4]), model_id=model["id"])
    assert (problem["code"], problem["column"], problem["row"]) == ("unknown_level", "k", 59)


def test_a_value_outside_a_domain_names_its_row(api):
    table = TABLE.copy()
    table.loc[3, ["y", "a"]] = np.nan, -1  # left out, and so no fault
    table.loc[7, "a"] = 0
    problem = api.refusal("/fit", table, target=None, formula="y ~ log(a)")
    assert (problem["code"], problem["column"], problem["row"]) == ("outside_domain", "a", 7)
    assert api.refusal("/fit", TABLE, target=None, formula="sqrt(b) ~ a")["column"] == "b"
    model = fit(api, "y ~ log(a) + spline(b, 24):g")
    new = shops(5000).assign(a=lambda rows: rows.a.where(rows.index != 4321, -1))
    assert api.refusal("/predict", new, model_id=model["id"])["row"] == 4321


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ a +", "formula's end"),
        ("y ~ a + bb", "character 9"),
        ("y ~ lgo(a)", "Did you mean 'log'"),
        ("y ~ __import__('os')", "character 16"),
        ("y ~ log(g)", "takes numbers"),
        ("y ~ weekday(a)", "takes a date"),
        ("y ~ a^2", "poly(x, 2)"),
        ("y ~ poly(k, 3)", "4 distinct values"),
        ("y ~ bins(a, 2, 1)", "rise"),
        ("y ~ log(y)", "is the target"),
        ("year(d) ~ a", "log, log1p, sqrt"),
        ("y ~ 1", "no term"),
        ("y ~ " + "(" * 30 + "a" + ")" * 30, "nested"),
        ("y ~ " + "+".join([".:."] * 5), "dots"),
        ("y ~ " + "a + " * 6000 + "a", "20000 characters"),
    ],
)
def test_a_fault_in_a_formula_is_pointed_at(api, formula, words):
    problem = api.refusal("/fit", TABLE[:20], target=None, formula=formula)
    assert problem["option"] == "formula"
    assert words in problem["detail"]


def test_a_formula_that_expands_too_far_is_refused(api):
    assert (
        "5,000" in api.refusal("/fit", TABLE, 413, target=None, formula="y ~ C(a):C(b):k")["detail"]
    )
    assert api.refusal("/fit", TABLE, formula="y ~ a")["code"] == "conflicting_options"


def test_penalty_factors_and_bounds_take_a_term_or_a_column(api):
    formula, options = "y ~ a + log(a) + b", {"model": "lasso", "alpha": 1e3}
    assert list(map(bool, slopes(fit(api, formula, penalty_factors={"a": 0}, **options)))) == [
        1,
        1,
        0,
    ]
    assert slopes(fit(api, formula, bounds={"log(a)": [2, 3]}, **options)) == approx([0, 2, 0])


def test_a_source_gives_the_model_of_the_table_sent_whole(serve, tmp_path):
    table = shops(900)
    for at in range(3):
        table[300 * at : 300 * (at + 1)].to_csv(tmp_path / f"part-{at}.csv", index=False)
    server = serve(data_root=tmp_path)
    options = {"formula": "log(y) ~ spline(a) + spline(b):g + g:h + C(year(d))", "model": "ridge"}
    read = server.client.post("/cv", json={"source": "*.csv", **options}).json()
    sent = server.client.post("/cv", files={"file": table.to_csv(index=False)}, data=options).json()
    assert read["coefficients"] == approx(sent["coefficients"], rel=1e-7)
    server.stop()
    server.start()
    answer = server.client.post(f"/models/{read['id']}/score", files={"file": table.to_csv()})
    assert answer.json()["metrics"] == approx(sent["metrics"]["train"])
