"""The table of terms."""

import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.training.calls import Calls
from tests.training.oracles import numbers

ESTIMATE = ["se", "p_value", "lower", "upper"]


def terms(client, table, **options):
    model = Calls(client).fit(table, **options)
    response = client.get(f"/models/{model['id']}/export", params={"format": "csv"})
    assert response.headers["content-type"].startswith("text/csv")
    return model, pd.read_csv(io.BytesIO(response.content))


@pytest.mark.parametrize("name", ["ols", "ridge", "poisson"])
def test_it_holds_the_documents_numbers(client, name):
    model, table = terms(client, numbers(0, 80, 3, name), model=name)
    assert list(table) == ["term", "coefficient", "multiplier", *ESTIMATE]
    assert list(table.term) == ["(intercept)", "x0", "x1", "x2"]
    assert list(table.coefficient) == [model["intercept"], *model["coefficients"].values()]
    multipliers = np.exp(table.coefficient) if name == "poisson" else [np.nan] * 4
    assert list(table.multiplier) == approx(list(multipliers), nan_ok=True)
    if inference := model["inference"]:
        expected = [inference["intercept"], *inference["coefficients"].values()]
        assert table[ESTIMATE].to_dict("records") == expected
    else:
        assert table[ESTIMATE].isna().all(axis=None)


def test_each_output_has_its_rows_and_names_stay_text(client):
    rows = numbers(0, 90, 2).rename(columns={"x0": "=1+1"}).assign(y=["@a", "b", "c"] * 30)
    model, table = terms(client, rows, model="logistic")
    assert list(table.output.unique()) == ["'@a", "b", "c"]
    assert list(table.term) == ["(intercept)", "'=1+1", "x1"] * 3
    assert table.coefficient[4] == model["outputs"][1]["coefficients"]["=1+1"]
