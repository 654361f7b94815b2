"""Only the columns that have an effect are needed to predict."""

import numpy as np
import pytest
from pytest import approx

from tests.training.oracles import mixed, numbers


@pytest.fixture(scope="module")
def sparse(api):
    table = numbers(0, 80, 30).assign(town=list("ab") * 40)
    model = api.cv(table, model="lasso", alphas=[0.4])
    kept = [term for term, value in model["coefficients"].items() if value]
    assert 1 < len(kept) < 10
    return table, model, kept


def test_the_columns_with_an_effect_are_enough(api, sparse):
    table, model, kept = sparse
    extras = {"interval": 0.8, "explain": True}
    assert api.answer(model, table[kept], **extras) == api.answer(model, table, **extras)
    scored = api.send(f"/models/{model['id']}/score", table[[*kept, "y"]]).json()
    assert scored["metrics"] == approx(model["metrics"]["train"])
    assert api.refusal("/predict", table[kept[1:]], model_id=model["id"])["column"] == kept[0]


def test_a_column_without_effect_may_hold_anything(api, sparse):
    table, model, _ = sparse
    assert api.predict(model, table.assign(town="new")) == approx(api.predict(model, table))


def test_a_matrix_without_names_has_every_column(api, sparse):
    table, model, _ = sparse
    rows = table.drop(columns="y").to_numpy().tolist()
    answer = api.client.post("/predict", json={"model_id": model["id"], "X": rows}).json()
    assert answer["predictions"] == approx(api.predict(model, table))


def test_a_model_without_any_effect_predicts_for_each_row(api):
    table = mixed(0, 40)
    model = api.fit(table, model="lasso", alpha=1e6)
    assert api.predict(model, {"other": [1, 2]}) == approx(np.full(2, table.y.mean()))


def test_a_zero_that_widens_the_interval_is_still_required(api):
    model = api.fit({"x": [-1, -1, 1, 1], "one": [1] * 4, "y": [0, 2, 0, 2]}, model="ols")
    answer = api.answer(model, {"x": [0, 9]}, interval=0.9)
    assert answer["upper"][1] > 2 * answer["upper"][0]
