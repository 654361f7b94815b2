"""Random tables, and answers that owe nothing to Ridgeline's code."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    ElasticNet,
    LinearRegression,
    LogisticRegression,
    QuantileRegressor,
    Ridge,
    TweedieRegressor,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from app.contract.families import FAMILIES

POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
_OPTIONS = {
    "ridge": {"alpha": 3.0},
    "lasso": {"alpha": 0.05},
    "elastic_net": {"alpha": 0.05, "l1_ratio": 0.4},
    "quantile": {"quantile": 0.731, "alpha": 0.0137},
    "logistic": {"alpha": 2.0},
    "tweedie": {"power": 1.3, "alpha": 0.1},
}
# Every family is tested, at its defaults unless it has options above; then some variants.
MODELS = {name: {"model": name, **_OPTIONS.get(name, {})} for name in FAMILIES} | {
    "penalised lad": {"model": "lad", "alpha": 0.0213},
    "l1 logistic": {"model": "logistic", "alpha": 1.5, "l1_ratio": 1.0},
    "mixed logistic": {"model": "logistic", "alpha": 1.5, "l1_ratio": 0.5},
}


def numbers(seed, rows, columns, model="ols", correlation=0.6):
    """Columns x0, x1, … in assorted units, and a target y."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    for at in range(1, columns):
        x[:, at] = correlation * x[:, at - 1] + np.sqrt(1 - correlation**2) * x[:, at]
    y = x[:, :5] @ rng.normal(size=min(columns, 5)) + rng.standard_t(4, rows)
    x = x * rng.uniform(0.3, 5, columns) + rng.normal(size=columns)
    table = pd.DataFrame(x).add_prefix("x")
    return table.assign(y=_target_for(model, y))


def _target_for(model, y):
    if model == "logistic":
        return (y > np.median(y)) * 1
    if model == "gamma":
        return np.exp(y / 3)
    return np.floor(np.exp(y / 3 + 0.7)) if model in POWERS else y + 3


def mixed(seed, rows, model="ols"):
    """With gaps, two categories and a true/false column."""
    rng, table = np.random.default_rng(seed), numbers(seed, rows, 4, model)
    table["town"] = rng.choice(["Lynn", "Salem", "Bath", "Ayer"], rows)
    table["kind"] = rng.choice(["flat", "house"], rows)
    table["sold"] = rng.random(rows) < 0.4
    table.loc[rng.random(rows) < 0.15, "x1"] = np.nan
    table.loc[rng.random(rows) < 0.15, "town"] = None
    if FAMILIES[model].link == "identity":
        table["y"] += (table.town == "Salem") - 0.5 * table.sold
    return table


def estimator(model, alpha=0.0, l1_ratio=None, quantile=0.5, power=None, fit_intercept=True):
    shared = {"fit_intercept": fit_intercept}
    tight = {"tol": 1e-13, "max_iter": 500_000, **shared}
    if model == "logistic":
        solver = "saga" if l1_ratio else "newton-cholesky"
        return LogisticRegression(alpha=alpha, l1_ratio=l1_ratio or 0.0, solver=solver, **tight)
    if model in POWERS:
        power = power or POWERS[model]
        return TweedieRegressor(power=power, alpha=alpha, solver="newton-cholesky", **tight)
    if model in ("lad", "quantile"):
        return QuantileRegressor(quantile=quantile, alpha=alpha, **shared)
    if model in ("lasso", "elastic_net"):
        return ElasticNet(alpha, l1_ratio=1.0 if model == "lasso" else l1_ratio or 0.5, **tight)
    assert model in ("ols", "ridge"), f"{model} needs an oracle here"
    return Ridge(alpha, solver="svd", **shared) if alpha else LinearRegression(**shared)


def pipeline(table, **options):
    features = table.drop(columns="y")
    texts = list(features.select_dtypes(exclude=["number", "bool"]))
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(features.select_dtypes("number"))),
        (OneHotEncoder(drop="if_binary" if options.get("alpha") else "first"), texts),
        remainder="passthrough",
        sparse_threshold=0,
    )
    return make_pipeline(encoder, estimator(**options))


def expected(fitted, table):
    predict = getattr(fitted, "predict_proba", None)
    return predict(table)[:, 1] if predict else fitted.predict(table)


def violation(model, table, weights=1.0, factors=1.0, low=-np.inf, high=np.inf):
    """How far a squared or logistic fit on number columns is from its optimality conditions,
    as a share of the largest gradient at zero."""
    x, y = table.filter(regex=r"^x").to_numpy(), table.y.to_numpy()
    weights, params = np.ones(len(y)) * weights, model["params"]
    beta = np.array(list(model["coefficients"].values()))
    deviation = np.sqrt(np.average((x - np.average(x, 0, weights)) ** 2, 0, weights))
    scale = {"standard": deviation, "l2": deviation * weights.sum() ** 0.5, "none": 1.0}
    scale = scale[params["scale"]]
    fitted = x @ beta + model["intercept"]
    pull = weights * (y - expit(fitted) if model["model"] == "logistic" else 2 * (y - fitted))
    smooth = pull @ x / scale - 2 * params["lambda2"] * factors * beta * scale
    kink = params["lambda1"] * factors
    up = np.where(beta < high, smooth - np.where(beta >= 0, kink, -kink), 0)
    down = np.where(beta > low, -smooth - np.where(beta <= 0, kink, -kink), 0)
    worst = max(up.max(), down.max(), abs(pull.sum()) * params["fit_intercept"])
    return worst / np.abs((weights * (y - np.average(y, 0, weights))) @ x / scale).max()


def pinball_objectives(model, table, weights=1.0, factors=1.0):
    """The model's objective, and the least one by linear programming (of the dual)."""
    x, y = table.filter(regex=r"^x").to_numpy(), table.y.to_numpy()
    weights, params = np.ones(len(y)) * weights, model["params"]
    level, beta = params.get("quantile", 0.5), np.array(list(model["coefficients"].values()))
    mean = np.average(x, 0, weights)
    costs = params["lambda1"] * factors * np.sqrt(np.average((x - mean) ** 2, 0, weights))
    residuals = y - x @ beta - model["intercept"]
    own = 2 * weights @ (residuals * (level - (residuals < 0))) + costs @ np.abs(beta)
    rows = sparse.hstack([x.T, sparse.eye(len(beta))])
    if params["fit_intercept"]:
        rows = sparse.vstack([rows, [np.append(np.ones(len(y)), 0 * beta)]])
    limits = np.r_[np.outer(2 * weights, [level - 1, level]), np.outer(costs, [-1, 1])]
    dual = linprog(-np.append(y, 0 * beta), A_eq=rows, b_eq=np.zeros(rows.shape[0]), bounds=limits)
    return own, -dual.fun


class Exact(NamedTuple):
    beta: np.ndarray
    errors: np.ndarray  # the classical standard errors


def exact_least_squares(x, y):
    """Solves the normal equations in rational arithmetic, taking the floats as exact."""
    rows, terms = x.shape
    x, y = (np.vectorize(Fraction, otypes=[object])(each) for each in (x, y))
    system = np.column_stack([x.T @ x, x.T @ y, np.eye(terms, dtype=int).astype(object)])
    for at in range(terms):  # Gauss-Jordan elimination
        pivot = system[at] / system[at, at]
        system -= np.outer(system[:, at], pivot)
        system[at] = pivot
    beta, inverse = system[:, terms], system[:, terms + 1 :]
    residuals = y - x @ beta
    variances = inverse.diagonal() * (residuals @ residuals) / (rows - terms)
    return Exact(beta.astype(float), np.sqrt(variances.astype(float)))
