import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from tests.report.cases import assert_same, export, train, wide


def tensor(column, kind):
    if kind == "category":
        return column.astype(object).fillna("").astype(str).to_numpy(object)
    if kind == "date":
        column = (pd.to_datetime(column) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.to_numpy(float)


def run(client, case, frame):
    content = export(client, case, "onnx")
    onnx.checker.check_model(content, full_check=True)
    inputs = {it["name"]: tensor(frame[it["name"]], it["type"]) for it in case.model["features"]}
    return onnxruntime.InferenceSession(content).run(None, inputs)


def test_agrees_with_predict(client, case):
    outputs = run(client, case, case.frame())
    assert_same(outputs[-1], case)
    if "classes" in case.model:
        assert outputs[0].tolist() == case.answer["predictions"]


@pytest.mark.parametrize(("column", "value"), [("town", "Boston"), ("town", None), ("size", None)])
def test_a_row_that_it_cannot_predict_is_nan(client, trained, column, value):
    case = trained("mixed")
    frame = case.frame().head(2)
    frame.loc[0, column] = value
    (predictions,) = run(client, case, frame)
    np.testing.assert_allclose(predictions, [np.nan, case.numbers[1]], rtol=1e-11)


def test_gives_no_label_to_such_a_row(client, trained):
    case = trained("logistic")
    with pytest.raises(InvalidArgument, match="unseen_level"):
        run(client, case, case.frame().assign(town="Boston"))


@pytest.mark.slow
def test_ten_thousand_columns(client):
    case = train(client, wide(10_000))
    assert_same(run(client, case, case.frame())[0], case)
