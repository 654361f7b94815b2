"""Each fold's moments and terms, against the same sums over rows that were encoded by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from app.contract.options import CvOptions
from app.solvers.newton import paths
from app.tables import open_file
from app.training.data.moments import measure
from app.training.data.prepare import plain_dataset
from app.training.data.table import training_table
from app.training.fit.problem import Setting
from app.training.fit.problems import Problems
from app.training.parallel.threads import run_here
from app.training.progress import Progress
from app.training.train import train
from tests.training.calls import warning
from tests.training.oracles import mixed, numbers

TABLE = mixed(0, 90).assign(w=np.linspace(0.5, 3, 90), x3=lambda rows: rows.x3 + 1e9)


def loader(table, options):
    return lambda: open_file(table.to_parquet(index=False), None, None, options, 1 << 30)


def dataset(table, options):
    data = plain_dataset(
        training_table(loader(table, options), options, run_here, Progress(id)), options
    )
    data.measure_parts()
    return data


def assert_moments_of(moments, data, rows):
    values = rows.as_sparse(data.layout.slots).toarray()
    values[:, -1] = rows.y
    assert moments.weight == approx(rows.weights.sum())
    assert moments.mean == approx(np.average(values, 0, rows.weights))
    covariance = np.cov(values.T, aweights=rows.weights, ddof=0)
    assert moments.cross == approx(covariance * moments.weight, abs=1e-9)


def test_moments_add_up_and_subtract():
    data = dataset(TABLE, CvOptions(target="y", weights="w"))
    first, rest = data.rows.take(slice(25)), data.rows.take(slice(25, None))
    of_first, of_rest = (measure(rows, data.layout.slots) for rows in (first, rest))
    assert_moments_of(of_first, data, first)
    assert_moments_of(of_first + of_rest, data, data.rows)
    assert_moments_of(data.moments.without(of_first), data, rest)
    assert measure(first, data.layout.slots, crossed=False).squares == approx(of_first.squares)


def test_a_subtraction_that_would_cancel_is_refused():
    table = numbers(0, 30, 2)
    table.loc[0, "x0"] = 1e9
    data = dataset(table, CvOptions(target="y", folds=3, shuffle=False))
    assert data.moments.without(data.kept_moments(0)) is None
    assert_moments_of(
        data.training_moments(data.split.folds[0]), data, data.rows.take(slice(10, 30))
    )


@pytest.mark.parametrize("penalised", [True, False])
def test_a_folds_terms_are_its_own_filled_centred_and_scaled_columns(penalised):
    options = CvOptions(target="y", weights="w", folds=3, shuffle=False)
    data = dataset(TABLE, options)
    problem = Problems(data, Setting.of(data.layout, options), data.split.folds[0]).get(penalised)
    weights, x = TABLE.w[30:], TABLE.filter(regex="^x") - [0, 0, 0, 1e9]
    x = x - x[30:].mul(weights, axis=0).sum() / x[30:].notna().mul(weights, axis=0).sum()
    x = x.fillna(0)
    x /= np.sqrt(np.average(x[30:] ** 2, 0, weights))
    towns = pd.get_dummies(TABLE.town, dummy_na=True, drop_first=not penalised)
    indicators = np.column_stack([TABLE.sold, towns, TABLE.kind == "house"]).astype(float)
    terms = np.hstack([x, indicators - np.average(indicators[30:], 0, weights)])

    assert problem.gram == approx(terms[30:].T * weights.to_numpy() @ terms[30:], abs=1e-9)
    theta = np.random.default_rng(0).normal(size=1 + problem.size)
    linear = data.rows.predict(problem.terms.slot_coefficients(theta[None]))[0]
    assert linear == approx(theta[0] + terms @ theta[1:])


def test_a_fold_whose_solver_stops_at_its_limit_is_reported(monkeypatch):
    """The strong penalty wins, and needs no more steps. The weak one does."""
    options = CvOptions(target="y", model="logistic", alphas=[1e9, 1e-3], folds=3)
    table = numbers(0, 60, 15).assign(y=[0, 1] * 30)
    assert warning(train(loader(table, options), options).document, "not_converged") is None
    monkeypatch.setattr(paths, "_MAX_STEPS", 3)
    model = train(loader(table, options), options).document
    assert model["solver"]["converged"]
    assert "folds" in warning(model, "not_converged")["message"]
