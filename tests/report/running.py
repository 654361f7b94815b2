"""Runs the scikit-learn and ONNX exports as the manual says to."""

import io

import joblib
import onnx
import onnxruntime
import pandas as pd

from tests.report.cases import export


def load_pipeline(client, case):
    return joblib.load(io.BytesIO(export(client, case, "sklearn")))


def load_session(client, case):
    content = export(client, case, "onnx")
    onnx.checker.check_model(content, full_check=True)
    return onnxruntime.InferenceSession(content)


def run_onnx(client, case, frame):
    """Feeds every feature that the frame has."""
    features = [each for each in case.model["features"] if each["name"] in frame]
    if exposure := case.model["params"].get("exposure"):
        features.append({"name": exposure, "type": "number"})
    inputs = {each["name"]: _tensor(frame[each["name"]], each["type"]) for each in features}
    return load_session(client, case).run(None, inputs)


def _tensor(column, kind):
    if kind == "category":
        return column.astype(object).fillna("").astype(str).to_numpy(object)
    if kind == "date":
        column = (pd.to_datetime(column) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return column.to_numpy(float)
