"""Each family's loss against finite differences and a numerical search."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn import metrics

from app.contract.families import FAMILIES
from app.contract.options import FitOptions
from app.solvers.losses import (
    Domain,
    Logistic,
    Multinomial,
    Pinball,
    SmoothLoss,
    Squared,
    Tweedie,
    elementary,
)
from app.training.data.losses import loss_of

OPTIONS = FitOptions(model="quantile", quantile=0.8)
LOSSES = list(dict.fromkeys(loss_of(model, OPTIONS) for model in FAMILIES))
SMOOTH = [loss for loss in LOSSES if isinstance(loss, SmoothLoss)]
STEP = 1e-5


def rows(loss):
    """Targets in the loss's domain, weights, and two fits' linear predictors."""
    rng = np.random.default_rng(0)
    y = rng.integers(-3, 6, 300).astype(float)
    y = y[loss.domain.contains(y)][:41]
    return y, rng.uniform(0.2, 3, len(y)), rng.normal(0, 2, (2, len(y)))


def slope(function, y, linear):
    return (function(y, linear + STEP) - function(y, linear - STEP)) / (2 * STEP)


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
def test_derivatives_are_finite_differences(loss):
    y, _, linear = rows(loss)
    assert loss.gradient(y, linear) == approx(slope(loss.value, y, linear), rel=1e-7, abs=1e-9)
    assert loss.hessian(y, linear) == approx(slope(loss.gradient, y, linear), rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
def test_one_fit_or_several_in_any_memory_order_give_the_same(loss):
    y, _, linear = rows(loss)
    values, gradients = loss.value_and_gradient(y, np.asfortranarray(linear))
    assert values[1] == approx(loss.value(y, linear[1]), rel=1e-14)
    assert gradients[1] == approx(loss.gradient(y, linear[1]), rel=1e-14)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_the_intercept_only_fit_is_the_best_constant(loss):
    y, weights, _ = rows(loss)
    search = minimize_scalar(lambda at: weights @ loss.value(y, np.full(len(y), at)), tol=1e-12)
    assert loss.intercept_only(y, weights) == approx(search.x, abs=1e-6)


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
def test_a_perfect_prediction_costs_nothing(loss):
    y, _, _ = rows(loss)
    best = np.clip([loss.link(each) for each in y], -100, 100)
    assert loss.value(y, best) == approx(0, abs=1e-14)


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
def test_the_loss_falls_for_ever_only_on_its_falling_side(loss):
    y, _, _ = rows(loss)
    for side in (-1, 1):
        still_falls = side * loss.gradient(y, np.full(len(y), 30.0 * side)) < 0
        assert (still_falls == (loss.falling_side(y) == side)).all()


def test_values_are_scikit_learns():
    y, _, (linear, _) = rows(Logistic())
    assert Squared().value(y, linear).mean() == approx(metrics.mean_squared_error(y, linear))
    pinball = metrics.mean_pinball_loss(y, linear, alpha=0.9)
    assert Pinball(0.9).value(y, linear).mean() == approx(2 * pinball)
    log_loss = metrics.log_loss(y, 1 / (1 + np.exp(-linear)))
    assert Logistic().value(y, linear).mean() == approx(log_loss)


def test_logistic_keeps_its_digits_at_extreme_log_odds():
    y, linear = np.array([1.0, 1, 0, 0]), np.array([40.0, -800, -40, 800])
    tiny = np.exp(-40)
    assert Logistic().value(y, linear) == approx([tiny, 800, tiny, 800], rel=1e-14, abs=0)
    assert Logistic().gradient(y, linear) == approx([-tiny, -1, tiny, 1], rel=1e-14, abs=0)
    assert (Logistic().hessian(y, linear) > 0).all()


def test_a_domain_includes_only_the_ends_that_it_says():
    y = np.array([-1, 0, 1, np.inf, np.nan])
    assert Domain(low=0).contains(y).tolist() == [False, False, True, False, False]
    assert Domain(0, includes_low=True).contains(y).tolist() == [False, True, True, False, False]


@pytest.mark.parametrize("power", [1, 1.2, 1.5, 2])
def test_tweedie_keeps_its_digits_beside_a_perfect_prediction(power):
    y, misses = np.full(6, 1e9), np.array([-0.5, -2e-3, -9e-4, 1e-6, 9e-4, 2e-3])
    exact = [
        quad(lambda r: np.exp((1 - power) * r) * np.expm1(r), 0, miss, epsabs=0)[0]
        for miss in misses
    ]
    values = Tweedie(power).value(y, np.log(y) + misses)
    assert values / y ** (2 - power) == approx(exact, rel=1e-7, abs=0)


def test_the_compiled_exp_and_log1p_are_numpys():
    x, small = np.linspace(-700, 700, 2001), np.geomspace(1e-20, 100, 2001)
    assert list(map(elementary.exp, x)) == approx(np.exp(x), rel=1e-13, abs=0)
    assert list(map(elementary.exp, x / 100)) == approx(np.exp(x / 100), rel=1e-15, abs=0)
    assert list(map(elementary.log1p, small)) == approx(np.log1p(small), rel=1e-15, abs=0)
    assert np.isnan(elementary.exp(np.nan))


def test_the_multinomial_loss_and_its_derivatives():
    rng, loss = np.random.default_rng(0), Multinomial(4)
    y, linear = rng.integers(0, 4, 41).astype(float), rng.normal(0, 3, (2, 4, 41))
    assert loss.value(y, linear)[1].mean() == approx(metrics.log_loss(y, softmax(linear[1], 0).T))
    moves = STEP * np.eye(4)[:, :, None]
    slopes = [(loss.value(y, linear + it) - loss.value(y, linear - it)) / 2 / STEP for it in moves]
    assert loss.gradient(y, linear) == approx(np.stack(slopes, axis=1), rel=1e-7, abs=1e-9)
    bends = [loss.gradient(y, linear + it) - loss.gradient(y, linear - it) for it in moves]
    for (first, second), weights in zip(loss.pairs, loss.pair_weights(linear), strict=True):
        assert -weights == approx(bends[first][:, second] / 2 / STEP, rel=1e-7, abs=1e-9)
    assert loss.hessian(y, linear)[:, 0] == approx(bends[0][:, 0] / 2 / STEP, rel=1e-7, abs=1e-9)
    sure = np.array([[40.0], [0], [0], [-800]])
    assert loss.value(np.zeros(1), sure) == approx([2 * np.exp(-40)], rel=1e-14, abs=0)
