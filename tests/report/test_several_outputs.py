"""Exports, plots and tensors of models with several classes or quantiles."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.report.cases import train
from tests.report.databases import in_duckdb, in_postgres, in_sqlite
from tests.report.running import load_pipeline, run_onnx
from tests.training.calls import Calls

BAND = {"model": "quantile", "quantile": [0.1, 0.5, 0.6]}
KINDS = {
    "classes": {"model": "logistic", "formula": "kind ~ spline(a) + g"},
    "constant classes": {"model": "logistic", "formula": "kind ~ a", "alpha": 1e4, "l1_ratio": 1},
    "band": {"formula": "y ~ a + g", **BAND},
    "logged band": {"formula": "log(y) ~ a", **BAND},
}
NEW = pd.DataFrame({"a": [-60.0, -1, 0.3, 2, 60], "g": list("uvwuv")})  # the ends cross quantiles


@pytest.fixture(scope="module", params=KINDS)
def case(request, client):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=90), "g": rng.choice(list("uvw"), 90)})
    frame["y"] = np.exp(frame.a / 3 + rng.normal(size=90))
    frame["kind"] = np.array(["low", "mid", "top"])[np.digitize(frame.y, [0.7, 1.5])]
    return train(client, frame, **KINDS[request.param])


def answered(client, case):
    answer = Calls(client).answer(case.model, NEW)
    return answer["predictions"], pd.DataFrame(
        answer.get("quantiles") or answer["class_probabilities"]
    )


def test_every_export_gives_what_predict_gives(client, postgres_url, case):
    predictions, columns = answered(client, case)
    pipeline, (first, matrix) = load_pipeline(client, case), run_onnx(client, case, NEW)
    assert list(first) == approx(predictions)
    assert matrix == approx(columns.to_numpy(), rel=1e-9)
    assert getattr(pipeline, "predict_proba", pipeline.predict)(NEW) == approx(matrix, rel=1e-9)
    for name in columns:
        options = {"format": "sql", "output": name}
        sql = client.get(f"/models/{case.model['id']}/export", params=options).text
        for values in in_sqlite(sql, NEW), in_duckdb(sql, NEW), in_postgres(postgres_url, sql, NEW):
            assert list(values) == approx(list(columns[name]), rel=1e-9)


def test_plots_show_the_output_that_is_asked_for(client, case):
    plots, first = f"/models/{case.model['id']}/plots", case.model["outputs"][0]
    asked = {"output": first["name"], "column": "a"}
    for kind in ("coefficients", "effect", "fit", "residuals"):
        assert client.get(f"{plots}/{kind}.json", params=asked).status_code == 200
    assert client.get(f"{plots}/fit.svg").status_code == 200
    plot = client.get(f"{plots}/coefficients.json", params=asked).json()
    assert first["name"] in plot["outcome"]
    effects = dict(zip(plot["terms"], plot["effects"], strict=True))
    assert all(effects.get(it["term"], it["effect"]) == it["effect"] for it in first["importance"])
    assert (
        client.get(f"{plots}/fit.json", params={"output": "no"}).json()["code"] == "unknown_output"
    )


def test_tensors_have_a_column_for_each_output(client, case):
    inputs = [
        {"name": "a", "shape": [5], "datatype": "FP64", "data": list(NEW.a)},
        {"name": "g", "shape": [5], "datatype": "BYTES", "data": list(NEW.g)},
    ]
    route = f"/v2/models/{case.model['id']}"
    outputs = client.post(
        f"{route}/infer", json={"inputs": inputs, "parameters": {"explain": True}}
    ).json()["outputs"]
    assert client.get(route).json()["outputs"][1]["shape"] == [-1, 3]
    assert np.reshape(outputs[1]["data"], outputs[1]["shape"]) == approx(
        answered(client, case)[1].to_numpy()
    )
    assert outputs[-1]["shape"][:2] == [5, 3]


def test_a_faulty_row_is_null_in_every_output(client, case):
    rows = NEW.assign(a=[1, "x", 2, 3, 4])
    answer = Calls(client).answer(case.model, rows, on_error="null", explain=True)
    if answer["errors"]:  # a constant model reads no column
        by_output = answer.get("quantiles") or answer["class_probabilities"]
        for values in (*by_output.values(), *answer["output_contributions"].values()):
            assert [value is None for value in values] == [False, True, False, False, False]
    assert len(answer["predictions"]) == 5
