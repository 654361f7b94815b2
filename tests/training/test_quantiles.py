"""A list of quantiles in one model, and the standard errors of any quantile."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.stats import norm
from sklearn import metrics
from sklearn.model_selection import KFold

from tests.training.calls import sums_of_contributions, warning
from tests.training.oracles import mixed, numbers, pipeline

LEVELS = [0.11, 0.52, 0.93]


def fan(seed, rows, spread=1.0):
    """The errors' size grows with x by `spread`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.exponential(size=rows), "z": rng.normal(size=rows)})
    return table.assign(y=table.x + (1 + spread * table.x) * rng.normal(size=rows))


def errors(inference):
    return [each["se"] for each in (inference["intercept"], *inference["coefficients"].values())]


@pytest.mark.parametrize("alpha", [0, 0.0137])
def test_each_level_is_its_own_fit_and_predictions_never_cross(api, alpha):
    table = numbers(1, 61, 5)
    new = table.drop(columns="y") * 20
    model = api.fit(table, model="quantile", quantile=LEVELS[::-1], alpha=alpha)
    singles = [api.fit(table, model="quantile", quantile=level, alpha=alpha) for level in LEVELS]
    assert model["params"]["quantile"] == LEVELS
    assert model["solver"]["objective"] == approx(sum(it["solver"]["objective"] for it in singles))
    for output, single in zip(model["outputs"], singles, strict=True):
        assert output["name"] == str(single["params"]["quantile"])
        for field in ("intercept", "coefficients", "importance", "inference"):
            assert output[field] == single[field]
    assert model["coefficients"] == singles[1]["coefficients"]
    apart, answer = np.array([api.predict(it, new) for it in singles]), api.answer(model, new)
    assert (np.diff(apart, axis=0) < 0).any()
    assert list(answer["quantiles"].values()) == approx(np.sort(apart, axis=0), rel=1e-12)
    assert answer["predictions"] == answer["quantiles"]["0.52"]


def test_a_search_scores_the_mean_pinball_loss_of_the_sorted_predictions(api):
    table, alphas = numbers(2, 62, 4), [0.31, 0.0137]
    scores = []
    for train, held in KFold(2, shuffle=True, random_state=0).split(table):
        train, held = table.iloc[train], table.iloc[held]
        for alpha in alphas:
            fits = [pipeline(table, model="quantile", quantile=it, alpha=alpha) for it in LEVELS]
            band = np.sort(
                [it.fit(train.drop(columns="y"), train.y).predict(held) for it in fits], 0
            )
            pairs = zip(band, LEVELS, strict=True)
            scores.append(
                np.mean([metrics.mean_pinball_loss(held.y, p, alpha=q) for p, q in pairs])
            )
    model = api.cv(table, model="quantile", quantile=LEVELS, alphas=alphas, folds=2)
    assert model["cv"]["mean"] == approx(np.reshape(scores, (2, 2)).mean(axis=0), rel=1e-7)


@pytest.mark.parametrize("formula", ["y ~ .", "log(y) ~ ."])
def test_metrics_scores_intervals_and_explanations(api, formula):
    table = mixed(3, 200).assign(y=lambda rows: np.exp(rows.y / 4))
    model = api.cv(table, target=None, formula=formula, model="quantile", quantile=LEVELS, folds=3)
    answer = api.answer(model, table, explain=True, interval=0.8)
    pairs = zip(answer["quantiles"].values(), LEVELS, strict=True)
    pinball = np.mean([metrics.mean_pinball_loss(table.y, p, alpha=q) for p, q in pairs])
    mae = metrics.mean_absolute_error(table.y, answer["predictions"])
    scored = api.send(f"/models/{model['id']}/score", table).json()["metrics"]
    assert scored == approx(model["metrics"]["train"])
    assert (scored["pinball"], scored["mae"]) == approx((pinball, mae))
    assert table.y.between(answer["lower"], answer["upper"]).mean() == approx(0.8, abs=0.08)
    sums = sums_of_contributions(answer)
    band = np.sort(np.exp(sums) if "log" in formula else sums, axis=0)
    assert list(answer["quantiles"].values()) == approx(band)


def test_a_list_in_a_form_and_a_list_of_one(api):
    table, file = numbers(1, 61, 3), {"file": numbers(1, 61, 3).to_csv(index=False)}
    for sent, levels in ((["0.9", "0.1"], [0.1, 0.9]), ("0.9", 0.9), ("", 0.5)):
        options = {"target": "y", "model": "quantile", "quantile": sent}
        model = api.client.post("/fit", files=file, data=options).json()
        assert model["params"]["quantile"] == levels
        assert model.get("shown_output") == ("0.1" if isinstance(sent, list) else None)
    assert (
        api.refusal("/cv", table, model=["lad", "quantile"], quantile=LEVELS)["option"]
        == "quantile"
    )
    assert api.refusal("/fit", table, model="quantile", quantile=[0.5, 1])["option"] == "quantile"


@pytest.mark.parametrize("level", [0.5, 0.83])
def test_classical_errors_are_statsmodels(api, level):
    table = fan(0, 1001, spread=0)
    inference = api.fit(table, model="quantile", quantile=level)["inference"]
    oracle = sm.QuantReg(table.y, sm.add_constant(table[["x", "z"]]))
    oracle = oracle.fit(level, vcov="iid", p_tol=1e-12, max_iter=10_000)
    assert inference["se"] == "classical"
    assert errors(inference) == approx(oracle.bse.to_numpy(), rel=1e-4)
    assert inference["coefficients"]["z"]["p_value"] == approx(oracle.pvalues.z, rel=1e-3)


def test_errors_of_uneven_size_get_robust_errors_near_the_true_ones(api):
    table, level = fan(1, 20_001), 0.8
    inference = api.fit(table, model="quantile", quantile=level)["inference"]
    x, densities = (
        sm.add_constant(table[["x", "z"]]).to_numpy(),
        norm.pdf(norm.ppf(level)) / (1 + table.x),
    )
    bread = np.linalg.inv(x.T * densities.to_numpy() @ x)
    true = np.sqrt(np.diag(level * (1 - level) * bread @ x.T @ x @ bread))
    assert inference["se"] == "robust"
    assert errors(inference) == approx(true, rel=0.15)
    classical = api.fit(table, model="quantile", quantile=level, se="classical")["inference"]
    assert errors(classical)[1] < 0.7 * true[1]


def test_repeated_rows_in_one_cluster_add_no_certainty(api):
    table = fan(2, 801).assign(row=np.arange(801))
    once = api.fit(table, model="lad", cluster="row")["inference"]
    thrice = api.fit(pd.concat([table] * 3), model="lad", cluster="row")["inference"]
    counted = api.fit(table.assign(row=3), model="lad", weights="row", weight_kind="count")
    assert thrice["se"] == "clustered"
    assert errors(thrice) == approx(errors(once), rel=0.15)
    plain = api.fit(pd.concat([table.drop(columns="row")] * 3), model="lad")
    assert errors(counted["inference"]) == approx(errors(plain["inference"]), rel=1e-7)


def test_an_exact_fit_says_why_it_has_no_errors(api):
    model = api.fit(fan(3, 50).assign(y=lambda rows: 2 * rows.x), model="lad")
    assert model["inference"] is None and warning(model, "no_inference")


@pytest.mark.slow
def test_a_search_of_shapes_finds_a_bend(api):
    table = fan(4, 400, spread=0).assign(y=lambda rows: rows.y + 4 * np.abs(rows.z))
    model = api.cv(table, shape="auto", folds=3, model="quantile", quantile=LEVELS)
    plain = api.cv(table, folds=3, model="quantile", quantile=LEVELS)["cv"]
    assert model["cv"]["best_score"] < 0.7 * plain["best_score"]
