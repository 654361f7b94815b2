import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from tests.report.cases import assert_same, train, wide
from tests.report.running import run_onnx


def test_agrees_with_predict(client, case):
    outputs = run_onnx(client, case, case.frame())
    assert_same(outputs[-1], case)
    if "classes" in case.model:
        assert outputs[0].tolist() == case.answer["predictions"]


@pytest.mark.parametrize(
    ("column", "value"), [("town", "Boston"), ("town", None), ("size", None), ("size", np.inf)]
)
def test_a_row_that_it_cannot_predict_is_nan(client, trained, column, value):
    case = trained("mixed")
    frame = case.frame().head(2)
    frame.loc[0, column] = value
    (predictions,) = run_onnx(client, case, frame)
    np.testing.assert_allclose(predictions, [np.nan, case.numbers[1]], rtol=1e-11)


def test_gives_no_label_to_such_a_row(client, trained):
    case = trained("logistic")
    with pytest.raises(InvalidArgument, match="unseen_level"):
        run_onnx(client, case, case.frame().assign(town="Boston"))


@pytest.mark.slow
def test_ten_thousand_columns(client):
    case = train(client, wide(10_000))
    assert_same(run_onnx(client, case, case.frame())[0], case)
