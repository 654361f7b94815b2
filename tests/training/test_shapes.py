"""`shape=auto` finds what is there, claims nothing where nothing is, and can be sent back."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.training.calls import warning


def bent(rows, seed=0, noise=0.3):
    """A curve in a, a line in b, a pair of c and g, and nothing in z. `mean` is the truth."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (rows, 4)), columns=list("abcz"))
    table["g"] = rng.choice(list("pqr"), rows)
    mean = np.sin(2 * table.a) + 0.5 * table.b + 0.6 * table.c * (table.g == "q")
    return table.assign(y=mean + noise * rng.normal(size=rows)), mean.to_numpy()


def pairs_of(api, model, table):
    (parts,) = api.answer(model, table[:1], explain=True)["contributions"]
    return {frozenset(name.split(":")) for name in parts if ":" in name}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture(scope="module")
def found(api):
    table, _ = bent(1500)
    return table, api.cv(table, shape="auto")


def test_it_finds_a_curve_and_a_pair(api, found):
    table, model = found
    new, mean = bent(2000, 1)
    assert "spline(a" in model["formula"]
    assert pairs_of(api, model, table) == {frozenset("cg")}
    assert rms(api.predict(model, new) - mean) < 0.08
    assert model["cv"]["best_score"] == approx(
        np.mean((api.predict(model, new) - new.y) ** 2), rel=0.1
    )


def test_the_plain_model_stays_in_the_comparison(api, found):
    table, model = found
    winner, plain = model["cv"]["comparison"]
    assert winner["formula"] == model["formula"]
    assert plain["formula"] == "y ~ a + b + c + z + g"
    assert plain["score"] == approx(api.cv(table)["cv"]["best_score"])


def test_its_formula_can_be_sent_back(api, found):
    table, model = found
    options = {
        "formula": model["formula"],
        "model": model["model"],
        "alpha": model["params"]["alpha"],
    }
    assert api.fit(table, target=None, **options)["coefficients"] == approx(model["coefficients"])


def test_a_column_named_as_a_category_is_one_in_the_formula(api):
    table = bent(600)[0].assign(g=lambda rows: rows.g.map({"p": 1, "q": 2, "r": 3}))
    assert "C(g)" in api.cv(table, shape="auto", categorical="g")["formula"]


def test_a_target_that_multiplies_is_logged_and_stays_tame(api):
    table, _ = bent(1500, noise=0.2)
    model = api.cv(table.assign(y=np.exp(table.y)), shape="auto")
    assert model["formula"].startswith("log(y) ~")
    far = table[:50].assign(a=1e3, b=1e3, c=1e3, z=-1e3)
    assert (
        0
        < api.predict(model, far).min()
        <= api.predict(model, far).max()
        < 2 * np.exp(table.y.max())
    )


@pytest.mark.parametrize("name", ["logistic", "poisson", "lad"])
def test_it_serves_other_losses(api, name):
    rng, (table, mean) = np.random.default_rng(0), bent(2500)
    draws = {
        "logistic": 2 * mean + rng.logistic(size=2500) > 0,
        "poisson": rng.poisson(np.exp(mean)),
        "lad": table.y,
    }
    options = {"alphas": [1e-4]} if name == "lad" else {}
    model = api.cv(table.assign(y=draws[name]), shape="auto", model=name, folds=4, **options)
    winner, plain = model["cv"]["comparison"]
    assert frozenset("cg") in pairs_of(api, model, table)
    assert winner["score"] < 0.9 * plain["score"]


def test_it_finds_the_parts_of_a_date(api):
    rng, days = np.random.default_rng(0), pd.date_range("2018-01-01", periods=1400)
    mean = np.cos(2 * np.pi * days.day_of_year / 365.25) + (days.day_of_week >= 5)
    table = pd.DataFrame({"day": days.astype(str), "y": mean + 0.3 * rng.normal(size=1400)})
    model = api.cv(table[:1200], shape="auto", time="day", features=["day"], folds=3)
    assert "weekday(day)" in model["formula"]
    assert rms(api.predict(model, table[1200:]) - mean[1200:]) < 0.15


@pytest.mark.parametrize("kind", ["normal", "skewed", "classes"])
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in range(1, 6))]
)
def test_on_noise_it_claims_nothing(api, kind, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(400, 15))).add_prefix("x")
    y = {
        "normal": rng.normal(size=400),
        "skewed": rng.lognormal(size=400),
        "classes": rng.random(400) < 0.4,
    }[kind]
    model = api.cv(table.assign(y=y), shape="auto", folds=5)
    of_a_constant = np.var(y)
    if kind == "classes":
        of_a_constant = -np.mean(np.log(np.where(y, y.mean(), 1 - y.mean())))
    assert ":" not in model["formula"]
    assert model["cv"]["best_score"] > 0.97 * of_a_constant
    assert warning(model, "no_better_than_average")


def test_groups_are_not_learnt_by_heart(api):
    rng, group = np.random.default_rng(0), np.arange(1200) // 30
    table = pd.DataFrame(rng.normal(size=(40, 4))[group]).add_prefix("x").assign(g=group)
    table["y"] = table.x0 + rng.normal(size=40)[group] + 0.1 * rng.normal(size=1200)
    assert api.cv(table, shape="auto", groups="g")["formula"] == "y ~ x0 + x1 + x2 + x3"


def test_gaps_weights_constants_and_bounds(api):
    table, _ = bent(800)
    table = table.assign(w=np.linspace(1e3, 3e3, 800), same=1, empty=np.nan, open=table.z > 0)
    table.loc[::7, "a"] = table.loc[::11, "g"] = np.nan
    model = api.cv(table, shape="auto", weights="w", bounds={"b": [0, 0.2]}, test_size=0.2)
    assert model["coefficients"]["b"] == 0.2
    assert model["metrics"]["test"]["r2"] > 0.7


@pytest.mark.slow
def test_a_thousand_columns(api):
    table, _ = bent(3000)
    others = pd.DataFrame(np.random.default_rng(1).normal(size=(3000, 1000))).add_prefix("n")
    model = api.cv(pd.concat([others, table], axis=1), shape="auto", folds=5)
    assert "spline(a" in model["formula"]
    assert model["cv"]["best_score"] < 0.6 * model["cv"]["comparison"][1]["score"]


def test_it_takes_no_formula(api):
    problem = api.refusal("/cv", bent(50)[0], target=None, formula="y ~ a", shape="auto")
    assert (problem["code"], problem["option"]) == ("conflicting_options", "shape")
