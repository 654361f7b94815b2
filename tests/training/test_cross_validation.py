"""Cross-validation equals scikit-learn's, over a pipeline that learns inside each fold."""

import numpy as np
import pytest
from pytest import approx
from sklearn import model_selection as splitters
from sklearn.metrics import make_scorer, mean_pinball_loss, mean_tweedie_deviance

from tests.training.calls import slopes
from tests.training.oracles import MODELS, mixed, numbers, pipeline

SCORERS = {
    "mse": "neg_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "log_loss": "neg_log_loss",
    "pinball": make_scorer(mean_pinball_loss, alpha=0.731),
    "deviance": make_scorer(mean_tweedie_deviance, power=1.3),
    "auc": "roc_auc",
}
PENALISED = {name: options for name, options in MODELS.items() if "alpha" in options}


def fold_scores(table, folds, scoring, **options):
    scores = splitters.cross_val_score(
        pipeline(table, **options),
        table.drop(columns="y"),
        table.y,
        cv=folds,
        scoring=SCORERS.get(scoring, scoring),
        error_score="raise",
    )
    return -scores if str(SCORERS.get(scoring)).startswith("neg_") else scores


def assert_equal_curves(model, table, folds, options, rel=1e-5):
    curve = model["cv"]
    scores = np.array(
        [
            fold_scores(table, folds, curve["scoring"], **options | {"alpha": a})
            for a in curve["alphas"]
        ]
    )
    assert curve["mean"] == approx(scores.mean(axis=1), rel=rel)
    assert curve["se"] == approx(scores.std(axis=1, ddof=1) / scores.shape[1] ** 0.5, rel=10 * rel)


def grid(options):
    searched = {name: value for name, value in options.items() if name != "alpha"}
    return searched | {"alphas": [options["alpha"] * k for k in (0.5, 3, 1)]}


@pytest.mark.parametrize("options", PENALISED.values(), ids=PENALISED)
@pytest.mark.parametrize("shape", ["mixed", pytest.param("wide", marks=pytest.mark.slow)])
def test_every_model(api, options, shape):
    name = options["model"]
    table = mixed(0, 164, name) if shape == "mixed" else numbers(0, 44, 105, name)
    kind = splitters.StratifiedKFold if name == "logistic" else splitters.KFold
    model = api.cv(table, folds=4, seed=3, **grid(options))
    assert_equal_curves(model, table, kind(4, shuffle=True, random_state=3), options)


@pytest.mark.parametrize(
    ("name", "scoring"),
    [("ridge", "r2"), ("ridge", "mae"), ("logistic", "auc"), ("logistic", "accuracy")],
)
@pytest.mark.parametrize("rows", [103, 13_000])
def test_scorings_after_a_hold_out(api, name, scoring, rows):
    table, options = mixed(1, rows, name), MODELS[name]
    model = api.cv(
        table, folds=3, shuffle=False, test_size=0.1, seed=5, scoring=scoring, **grid(options)
    )
    train, _ = splitters.train_test_split(table, test_size=0.1, random_state=5)
    assert_equal_curves(model, train, 3, options)
    assert model["cv"]["best_score"] == (min if scoring == "mae" else max)(model["cv"]["mean"])


@pytest.mark.parametrize(
    "options", [MODELS[name] for name in ("ols", "ridge", "lasso", "logistic")]
)
@pytest.mark.parametrize("shape", ["numbers", "levels", "gaps", "wide"])
def test_leave_one_out(api, options, shape):
    name = options["model"]
    table = numbers(2, 24, 105 if shape == "wide" else 3, name)
    if shape == "levels":
        table["town"] = list("abc") * 8
    if shape == "gaps":
        table.loc[:3, "x0"] = np.nan
    scoring = "accuracy" if name == "logistic" else "mse"
    search = {"model": "ols"} if name == "ols" else grid(options) | {"alphas": [options["alpha"]]}
    model = api.cv(table, folds="loo", scoring=scoring, **search)
    assert_equal_curves(model, table, splitters.LeaveOneOut(), options)


@pytest.mark.parametrize("scale", ["none", "l2", "standard"])
@pytest.mark.parametrize("folds", ["loo", 3])
def test_weighted_scores_are_those_of_separate_fits(api, scale, folds):
    table = numbers(3, 15, 3).assign(w=np.linspace(0.5, 4, 15))
    options = {"model": "ridge", "weights": "w", "scale": scale, "penalty_factors": {"x0": 4}}
    errors = []
    for train, held in splitters.KFold(15 if folds == "loo" else folds).split(table):
        fitted = api.predict(api.fit(table.iloc[train], alpha=0.7, **options), table.iloc[held])
        errors.append(np.average((table.y[held] - fitted) ** 2, weights=table.w[held]))
    model = api.cv(table, folds=folds, shuffle=False, alphas=[0.7], **options)
    fold_weights = table.w if folds == "loo" else None
    assert model["cv"]["best_score"] == approx(np.average(errors, weights=fold_weights))


@pytest.mark.parametrize("name", ["ols", "ridge", "lasso"])
def test_what_only_one_fold_holds_counts_as_the_average(api, name):
    table = mixed(4, 60).assign(spike=[1e6] + [0.3] * 59, lone=[2.0, 3.0] + [None] * 58)
    table.loc[25, "town"] = "Zion"
    options, errors = MODELS[name], []
    for train, held in splitters.KFold(3).split(table):
        rows = table.iloc[train].dropna(axis=1, how="all")
        fitted = api.predict(api.fit(rows, **options), table.iloc[held], unknown="average")
        errors.append(np.mean((table.y[held] - fitted) ** 2))
    search = grid(options) | {"alphas": [options["alpha"]]} if "alpha" in options else options
    model = api.cv(table, folds=3, shuffle=False, **search)
    assert model["cv"]["best_score"] == approx(np.mean(errors))


def test_groups(api):
    table, options = numbers(5, 200, 3), MODELS["ridge"]
    groups = np.random.default_rng(0).integers(0, 23, 200)
    model = api.cv(
        table.assign(g=groups), groups="g", folds=4, test_size=0.2, seed=2, **grid(options)
    )
    train, _ = next(
        splitters.GroupShuffleSplit(test_size=0.2, random_state=2).split(table, None, groups)
    )
    folds = list(splitters.GroupKFold(4).split(train, None, groups[train]))
    assert list(model["coefficients"]) == ["x0", "x1", "x2"]
    assert_equal_curves(model, table.iloc[train], folds, options)


@pytest.mark.parametrize("name", ["ridge", "logistic"])
def test_time(api, name):
    table, options = numbers(6, 200, 3, name), MODELS[name]
    times = np.random.default_rng(0).permutation(200) // 4
    model = api.cv(table.assign(t=times), time="t", folds=5, test_size=0.19, **grid(options))
    folds = [
        (np.flatnonzero(np.isin(times, past)), np.flatnonzero(np.isin(times, future)))
        for past, future in splitters.TimeSeriesSplit(5).split(range(40))
    ]
    assert model["rows"]["test"] == 40
    assert_equal_curves(model, table, folds, options)


def test_one_standard_error(api):
    curve = (model := api.cv(numbers(7, 80, 12), model="lasso", select="one_se"))["cv"]
    alphas, mean, se = (np.array(curve[key]) for key in ("alphas", "mean", "se"))
    chosen = alphas[mean <= mean.min() + se[mean.argmin()]].max()
    assert model["params"]["alpha"] == chosen > alphas[mean.argmin()]
    assert curve["best_score"] == mean[alphas == chosen][0]


def test_auto_compares_what_separate_searches_find(api):
    table = mixed(8, 120)
    auto = api.cv(table, test_size=0.25)
    rows = auto["cv"]["comparison"]
    assert sorted(row["model"] for row in rows) == ["elastic_net", "lasso", "ols", "ridge"]
    assert [row["score"] for row in rows] == sorted(row["score"] for row in rows)
    assert auto["model"] == rows[0]["model"]
    for row in rows:
        alone = api.cv(table, test_size=0.25, model=row["model"])
        assert (row["alpha"], row["score"]) == approx(
            (alone["params"]["alpha"], alone["cv"]["best_score"])
        )
        assert row["test"] == approx(alone["metrics"]["test"])


def test_auto_classifies_two_values(api):
    table = mixed(9, 120, "logistic")
    rows = api.cv(table.assign(y=table.y * 3 + 2))["cv"]["comparison"]
    assert sorted((row["model"], row["l1_ratio"]) for row in rows) == [
        ("logistic", r) for r in (0, 0.5, 1)
    ]


def test_a_list_of_ratios_keeps_the_best(api):
    table, ratios = numbers(10, 60, 20), [0.0, 0.3, 1.0]
    scores = [api.cv(table, model="elastic_net", l1_ratio=r)["cv"]["best_score"] for r in ratios]
    model = api.cv(table, model="elastic_net", l1_ratio=ratios)
    assert model["params"]["l1_ratio"] == ratios[np.argmin(scores)]
    assert model["cv"]["best_score"] == approx(min(scores))


@pytest.mark.parametrize("name", ["lasso", "elastic_net", "penalised lad", "l1 logistic"])
@pytest.mark.parametrize("columns", [6, 120])
def test_the_path_starts_at_zero_and_holds_each_fit(api, name, columns):
    options = {key: value for key, value in MODELS[name].items() if key != "alpha"}
    table = numbers(11, 61, columns, options["model"])
    model = api.cv(table, folds=3, **options)
    path = api.client.get(f"/models/{model['id']}/path").json()
    values = np.array(list(path["coefficients"].values()))
    assert path["alphas"] == model["cv"]["alphas"] == sorted(path["alphas"], reverse=True)
    assert not values[:, 0].any()
    assert values[:, 1].any()
    fit = api.fit(table, alpha=path["alphas"][20], **options)
    assert [fit["coefficients"][term] for term in path["coefficients"]] == approx(
        values[:, 20], abs=1e-5
    )


def test_the_grid_grows_while_the_best_is_at_its_edge(api):
    table = numbers(12, 50, 3)
    table["y"] = 1e6 * table.x0 + table.x1
    model = api.cv(table, model="lasso")
    assert len(model["cv"]["alphas"]) > 100
    assert slopes(model)[1] == approx(1, abs=0.1)
