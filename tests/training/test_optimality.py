"""Hard and odd problems, checked against their optimality conditions or a linear programme."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.training.calls import slopes
from tests.training.oracles import numbers, pinball_objectives, violation

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)
shapes = st.sampled_from([(9, 3), (12, 30), (150, 20), (40, 130), (30, 420), (130, 110), (200, 40)])
correlations = st.sampled_from([0.0, 0.9, 0.9999])


def dressed(seed, shape, correlation, model):
    """With a repeated column, weights and penalty factors, or not, as the seed falls."""
    rng, table = np.random.default_rng(seed), numbers(seed, *shape, model, correlation)
    if rng.random() < 0.3:
        table["x2"] = table.x0
    table["w"] = rng.uniform(0.1, 3, len(table)) if rng.random() < 0.5 else 1.0
    factors = np.ones(shape[1])
    if rng.random() < 0.5:
        factors[:2] = rng.choice([0.0, 0.3, 5] if model != "logistic" else [0.3, 5], 2)
    options = {"weights": "w", "penalty_factors": {"x0": factors[0], "x1": factors[1]}}
    return table, factors, {"model": model, "fit_intercept": rng.random() < 0.7, **options}


@pytest.mark.slow
@seeded
@given(
    seed=st.integers(0, 10_000),
    shape=shapes,
    correlation=correlations,
    model=st.sampled_from(["elastic_net", "logistic"]),
    l1_ratio=st.sampled_from([0, 0.02, 0.5, 1]),
    alpha=st.sampled_from([1e-4, 1e-2, 1]),
    scale=st.sampled_from(["standard", "l2", "none"]),
    bounds=st.sampled_from([(-np.inf, np.inf), (0, np.inf), (0.01, 0.2), (-0.1, 0.1)]),
)
def test_smooth_losses(api, seed, shape, correlation, model, l1_ratio, alpha, scale, bounds):
    table, factors, options = dressed(seed, shape, correlation, model)
    low, high = np.full(shape[1], -np.inf), np.full(shape[1], np.inf)
    low[1::2], high[1::2] = bounds
    pair = [bound if np.isfinite(bound) else None for bound in bounds]
    options["bounds"] = {f"x{at}": pair for at in range(1, shape[1], 2)}
    fitted = api.fit(table, alpha=alpha, l1_ratio=l1_ratio, scale=scale, **options)
    assert fitted["solver"]["converged"]
    assert ((low <= slopes(fitted)) & (slopes(fitted) <= high)).all()
    assert violation(fitted, table, table.w.to_numpy(), factors, low, high) < 1e-8


@pytest.mark.slow
@seeded
@given(
    seed=st.integers(0, 10_000),
    shape=shapes,
    correlation=correlations,
    level=st.sampled_from([0.02, 0.5, 0.8]),
    alpha=st.sampled_from([0, 1e-3, 0.05]),
    tied=st.booleans(),
)
def test_pinball_loss(api, seed, shape, correlation, level, alpha, tied):
    table, factors, options = dressed(seed, shape, correlation, "quantile")
    if tied:
        table = (2 * table).round().assign(w=table.w)
    fitted = api.fit(table, alpha=alpha, quantile=level, **options)
    own, least = pinball_objectives(fitted, table, table.w.to_numpy(), factors)
    assert fitted["solver"]["converged"]
    assert fitted["solver"]["objective"] == approx(own, rel=1e-9, abs=1e-7)
    assert own == approx(least, rel=1e-8, abs=1e-7)


@pytest.mark.parametrize("kind", ["plain", "fanning", "tied", "rare", "sorted"])
@pytest.mark.parametrize(
    ("shape", "level", "alpha"),
    [
        ((12_000, 4), 0.5, 0),
        ((12_000, 4), 0.97, 0.002),
        ((1500, 30), 0.5, 0),
        ((1500, 30), 0.97, 0),
    ],
)
def test_pinball_loss_with_merged_rows(api, kind, shape, level, alpha):
    table = numbers(7, *shape)
    table = {
        "plain": table,
        "fanning": table.assign(x0=np.exp(table.x0 / 2), y=table.y * np.exp(table.x0 / 2)),
        "tied": table.round(),
        "rare": table.assign(x3=(table.index % 4000 == 1) * 1.0),
        "sorted": table.sort_values("y"),
    }[kind]
    fitted = api.fit(table, model="quantile", quantile=level, alpha=alpha)
    own, least = pinball_objectives(fitted, table)
    assert fitted["solver"]["converged"]
    assert own == approx(least, rel=1e-8)


def test_lad_passes_through_as_many_rows_as_it_has_coefficients(api):
    table = numbers(0, 5000, 30)
    residuals = table.y - api.predict(api.fit(table, model="lad"), table)
    assert (residuals.abs() < 1e-12).sum() == 31


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lasso", "ridge"])
def test_ten_thousand_columns(api, name):
    table = numbers(0, 500, 10_001)
    fitted = api.cv(table, model=name, folds=3)
    assert fitted["solver"]["converged"]
    assert violation(fitted, table) < 1e-8


def test_wide_ols_is_the_shortest_solution(api):
    table = numbers(0, 20, 150)
    x = table.drop(columns="y")
    shortest = np.linalg.pinv((x - x.mean()) / x.std(ddof=0), 1e-10) @ table.y / x.std(ddof=0)
    assert slopes(api.fit(table, model="ols")) == approx(shortest.to_numpy())


@pytest.mark.parametrize("degree", [5, 8, 11])
@pytest.mark.parametrize(
    "options",
    [{"model": "lasso", "lambda1": 1e-13}, {"model": "ols", "bounds": {"x1": [-1e30, None]}}],
)
def test_a_fit_is_optimal_or_says_that_it_is_not(api, degree, options):
    t = np.linspace(1, 3, 80)
    y = np.sin(6 * t) + np.cos(40 * t) / 50
    table = {f"x{power}": t**power for power in range(1, degree + 1)} | {"y": y}
    least = np.square(np.polynomial.Legendre.fit(t, y, degree)(t) - y).sum()
    fitted = api.fit(table, **options)
    reached = 80 * fitted["metrics"]["train"]["mse"] == approx(least, rel=1e-6)
    assert reached or not fitted["solver"]["converged"]
    assert reached or degree > 5


def test_each_candidate_fits_its_own_quantile(api):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    table = {"x": x, "y": x + rng.normal(size=200)}
    both = {"model": ["lad", "quantile"], "quantile": 0.9, "folds": 3}
    median = api.cv(table, **both, scoring="mae")
    upper = api.cv(table, **both)
    assert (median["model"], upper["model"]) == ("lad", "quantile")
    for model, quantile in ((median, 0.5), (upper, 0.9)):
        below = np.mean(table["y"] < api.predict(model, {"x": x}))
        assert below == pytest.approx(quantile, abs=0.011)


@pytest.mark.parametrize("shape", [(150, 20), (40, 130)], ids=["tall", "wide"])
def test_one_case_of_each_loss(api, shape):
    """The quick tier's share of the two searches above."""
    for model in ("elastic_net", "logistic"):
        case = (1, shape, 0.9, model, 0.5, 1e-2, "standard", (0, np.inf))
        test_smooth_losses.hypothesis.inner_test(api, *case)
    test_pinball_loss.hypothesis.inner_test(api, 1, shape, 0.9, 0.8, 1e-3, tied=True)


def test_ols_on_wide_spectra_fits_its_rows_exactly(api):
    """Smooth curves with a little noise, whose cross-products keep only a few digits."""
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, 400) - rng.random((10, 1))) / 0.1) ** 2))
    x = rng.gamma(2, size=(150, 10)) @ peaks + rng.normal(0, 0.002, (150, 400))
    table = {f"x{at}": column for at, column in enumerate(x.T)} | {"y": rng.normal(size=150)}
    model = api.fit(table, model="ols")
    assert model["solver"]["converged"]
    assert model["metrics"]["train"]["rmse"] < 1e-11
