"""An effect plot shows what `explain` says."""

import numpy as np
import pandas as pd
import pytest

from tests.report import formulas
from tests.report.cases import train

FORMULA = "log(y) ~ spline(a) + poly(b, 2)*g + C(log1p(k)) + t + season(d) + weekday(d) + a:b + g:h"


@pytest.fixture(scope="module")
def shaped(client):
    return train(client, formulas.table(0, gaps="ag"), formula=FORMULA, model="ridge", alpha=1)


def get(client, case, name, *columns):
    return client.get(f"/models/{case.model['id']}/plots/{name}", params={"column": columns})


def cells(axis):
    if axis["type"] == "date":
        return pd.to_datetime(axis["values"], unit="D").round("s").astype(str).tolist()
    return [None if value == "(missing)" else value for value in axis["values"]]


@pytest.mark.parametrize("column", ["a", "b", "k", "t", "d", "g", "a:b", "g:b", "g:h", "t:d"])
def test_is_the_sum_of_the_columns_contributions(client, shaped, column):
    plot = get(client, shaped, "effect.json", column).json()
    axes = [axis for axis in (plot["by"], plot["x"]) if axis]
    grid = pd.MultiIndex.from_product(map(cells, axes), names=[axis["name"] for axis in axes])
    usual = shaped.frame().dropna().iloc[0].drop("y").to_dict()
    rows = grid.to_frame(index=False).astype(object)
    rows = [usual | row for row in rows.where(rows.notna(), None).to_dict("records")]
    request = {"model_id": shaped.model["id"], "data": rows, "explain": True}
    expected = [
        sum(value for key, value in row.items() if set(key.split(":")) <= set(grid.names))
        for row in client.post("/predict", json=request).json()["contributions"]
    ]
    assert plot["outcome"] == "log(y)"
    np.testing.assert_allclose(np.ravel(plot["effects"]), expected, atol=1e-7)


@pytest.mark.parametrize("columns", [["d"], ["g"], ["a", "b"], ["g", "b"], ["g", "h"]], ids=str)
def test_is_drawn(client, shaped, columns):
    assert "Change in log(y)" in get(client, shaped, "effect.svg", *columns).text


def test_a_plain_column_runs_over_its_range(client, trained):
    case = trained("mixed")
    plot, size = get(client, case, "effect.json", "size").json(), case.frame()["size"]
    x = np.array(plot["x"]["values"])
    assert [x[0], x[-1]] == pytest.approx([size.min(), size.max()])
    slope = case.model["coefficients"]["size"]
    np.testing.assert_allclose(plot["effects"][0], slope * (x - size.mean()), atol=1e-9)


@pytest.mark.parametrize("columns", [[], ["nope"], ["a:nope"], ["a", "b", "g"], ["h"]], ids=str)
def test_refuses_what_it_cannot_draw(client, shaped, columns):
    answer = get(client, shaped, "effect.json", *columns)
    assert (answer.status_code, answer.json()["option"]) == (422, "column")


def test_a_curve_is_one_bar_and_one_fitted_line(client):
    case = train(client, formulas.table(0), formula="log(y) ~ spline(b)", model="ols")
    bars = get(client, case, "coefficients.json").json()
    assert bars["terms"] == bars["curves"] == ["spline(b)"]
    assert bars["effects"] == [pytest.approx(np.log(case.numbers).std(), rel=0.1)]
    fit = get(client, case, "fit.json").json()
    assert fit["curve"]["x"] == case.frame().b.tolist()
    assert fit["predicted"] == pytest.approx(case.numbers)
    on_line = np.interp(fit["curve"]["x"], fit["curve"]["line_x"], fit["curve"]["line_y"])
    np.testing.assert_allclose(on_line, case.numbers, rtol=0.01)
