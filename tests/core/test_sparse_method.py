"""The sparse method gives the dense one's models, on tables small enough for both."""

import gc

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from app.contract.options import CvOptions, FitOptions
from app.errors import InvalidError
from app.solvers.sparse.gram import Schur
from app.tables import open_file
from app.training.data import method
from app.training.fit import fixed_effects, sparse_products
from app.training.train import train
from tests.training.calls import slopes

ROWS, STORES = 900, 60
# The categories beside `store`, from its codes and from random ones.
LAYOUTS = {
    "alone": lambda store, draw: {},
    "crossed": lambda store, draw: {"b": draw(20), "c": draw(3), "d": draw(2)},
    "nested": lambda store, draw: {"b": store // 4, "c": store // 12},
    "chained": lambda store, draw: {"b": (store + draw(3)) // 2},
    "in three groups": lambda store, draw: {"b": store % 3 * 5 + draw(5)},
}
every_layout = pytest.mark.parametrize("layout", LAYOUTS)


def table(layout, target="amount"):
    """`floor` is the same in all of a store's rows."""
    rng = np.random.default_rng(0)
    store, x = rng.integers(STORES, size=ROWS), rng.normal(size=(2, ROWS))
    categories = {"store": store, **LAYOUTS[layout](store, lambda n: rng.integers(n, size=ROWS))}
    linear = (x[0] - x[1]) / 3
    for codes in categories.values():
        linear += rng.normal(0, 0.4, codes.max() + 1)[codes]
    y = {
        "amount": linear + rng.normal(size=ROWS),
        "count": rng.poisson(np.exp(linear + 2)),
        "two classes": linear + rng.logistic(size=ROWS) > 0,
        "three classes": np.choose(
            np.digitize(linear + rng.logistic(size=ROWS), [-1, 1]), ["p", "q", "r"]
        ),
    }[target]
    return pd.DataFrame(
        {
            "x0": x[0],
            "x1": 1000 + 50 * x[1],
            "floor": rng.normal(size=STORES)[store],
            **{name: [f"{name}{code:02}" for code in codes] for name, codes in categories.items()},
            "w": rng.gamma(2, size=ROWS),
            "y": y,
        }
    )


@pytest.fixture
def both(monkeypatch):
    """Trains by the sparse method, and then by the dense."""
    monkeypatch.setattr(sparse_products, "_MOST_DENSE_LEVELS", 5)
    monkeypatch.setattr(fixed_effects, "_MOST_SHOWN_LEVELS", 5)

    def trained(frame, most_levels, kind, options):
        monkeypatch.setattr(method, "_MOST_DENSE_LEVELS", most_levels)
        monkeypatch.setattr(method, "_MOST_LEVELS_WITH_ERRORS", most_levels)
        options = kind.model_validate({"target": "y", "weights": "w", **options})
        body = frame.to_parquet(index=False)
        return train(lambda: open_file(body, None, None, options, 1 << 30), options).document

    return lambda frame, kind=FitOptions, **options: [
        trained(frame, most_levels, kind, options) for most_levels in (0, 10_000)
    ]


@every_layout
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("amount", {"model": "ridge", "alpha": 1e-3}),
        ("amount", {"model": "ridge", "fit_intercept": False, "penalty_factors": {"store": 3}}),
        ("amount", {"model": "ridge", "bounds": {"store": [0, None], "x1": [0, 1]}}),
        ("amount", {"model": "elastic_net", "alpha": 1e-3, "penalty_factors": {"x0": 0}}),
        ("amount", {"model": "lasso", "alpha": 1e-5}),
        ("count", {"model": "poisson", "alpha": 1e-3, "l1_ratio": 0.5}),
        ("two classes", {"model": "logistic", "alpha": 0.3, "l1_ratio": 1}),
        ("three classes", {"model": "logistic"}),
        ("three classes", {"model": "logistic", "alpha": 2, "l1_ratio": 1}),
    ],
)
def test_penalised_fits(both, layout, target, options):
    sparse, dense = both(table(layout, target), **options)
    assert sparse["solver"] == {
        "converged": True,
        "objective": approx(dense["solver"]["objective"], rel=1e-10),
    }
    assert sparse["metrics"]["train"] == approx(dense["metrics"]["train"], rel=1e-6)
    if dense["params"]["lambda2"]:  # without which several solutions may be equally good
        assert slopes(sparse) == approx(slopes(dense), abs=1e-6)


@every_layout
@pytest.mark.parametrize(("model", "target"), [("ols", "amount"), ("poisson", "count")])
@pytest.mark.parametrize(
    "options", [{"se": "classical"}, {"se": "robust"}, {"cluster": "g"}, {"fit_intercept": False}]
)
def test_fixed_effects(both, layout, model, target, options):
    frame = table(layout, target).assign(x1=lambda rows: rows.x1 - 1000)
    if "cluster" in options:
        frame["g"] = np.arange(ROWS) % 37
    sparse, dense = both(frame, model=model, **options)
    assert sparse["solver"]["converged"]
    assert sparse["coefficients"] == approx(dense["coefficients"], abs=1e-7)
    ours, theirs = sparse["inference"], dense["inference"]
    assert "store" in ours["absorbed"]
    assert "floor" in ours["omitted"]
    assert ours["omitted"] == theirs["omitted"]
    assert {"x0", "x1"} <= ours["coefficients"].keys()
    for term, estimate in ours["coefficients"].items():
        expected = theirs["coefficients"][term]
        assert estimate == (expected and approx(expected, rel=1e-6, abs=1e-9))


@every_layout
@pytest.mark.parametrize(
    ("model", "target"), [("ridge", "amount"), ("elastic_net", "amount"), ("poisson", "count")]
)
def test_searches(both, layout, model, target):
    """A level of one row is new to the fold that holds it, and shows any drift of `floor`."""
    frame = table(layout, target)
    frame.loc[:5, "store"] = [f"new{row}" for row in range(6)]
    sparse, dense = both(frame, CvOptions, model=model, folds=2)
    assert sparse["cv"]["alphas"] == approx(dense["cv"]["alphas"], rel=1e-7)
    assert sparse["cv"]["mean"] == approx(dense["cv"]["mean"], rel=1e-4)
    assert sparse["params"] == approx(dense["params"])
    assert sparse["warnings"] == [w for w in dense["warnings"] if w["code"] != "collinear_columns"]


def test_gaps_and_a_formula(both):
    frame = table("crossed")
    frame.loc[::7, "x0"], frame.loc[::11, "store"] = np.nan, None
    sparse, dense = both(frame, model="ridge", target=None, formula="y ~ spline(x0) + x1 + store*c")
    assert sparse["coefficients"] == approx(dense["coefficients"], abs=1e-8)


def test_a_level_whose_counts_are_all_zero_is_refused(both):
    frame = table("crossed", "count")
    frame.loc[frame.store == "store07", "y"] = 0
    with pytest.raises(InvalidError, match="separated from the others by \\['store'\\]"):
        both(frame, model="poisson")


def test_a_fold_that_sees_one_level_of_the_largest_category(both):
    frame = table("crossed").assign(day=np.arange(ROWS))
    frame.loc[: ROWS // 2, "store"] = "store00"
    sparse, dense = both(frame, CvOptions, model="ridge", time="day", folds=2)
    assert sparse["cv"]["mean"] == approx(dense["cv"]["mean"], rel=1e-4)


def test_no_step_waits_for_the_garbage_collector(both):
    """A worker seldom collects, and each step's arrays are as long as the levels are many."""
    gc.collect()
    gc.disable()
    try:
        both(table("crossed"), model="lasso", alpha=1e-3)
        assert not [each for each in gc.get_objects() if type(each) is Schur]
    finally:
        gc.enable()
