import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline

from tests.report.cases import ROWS, assert_same, export, mixed, train, wide, with_levels
from tests.report.running import load_pipeline

WITHOUT_RIDGELINE = """
import json, sys
sys.modules.update(app=None, numba=None, pydantic=None)  # which makes importing them an error
import joblib, pandas
print(json.dumps(joblib.load("model.joblib").predict(pandas.read_csv("t.csv")).tolist()))
"""


def test_agrees_with_predict(client, case):
    pipeline, frame = load_pipeline(client, case), case.frame()
    assert isinstance(pipeline, Pipeline)
    if "classes" in case.model:
        assert pipeline.predict(frame).tolist() == case.answer["predictions"]
        assert_same(pipeline.predict_proba(frame)[:, 1], case)
    else:
        assert_same(pipeline.predict(frame), case)


@pytest.mark.slow
def test_loads_without_ridgeline(client, trained, tmp_path):
    case = trained("gaps")
    (tmp_path / "model.joblib").write_bytes(export(client, case, "sklearn"))
    (tmp_path / "t.csv").write_bytes(case.csv)
    command = [sys.executable, "-I", "-W", "error", "-c", WITHOUT_RIDGELINE]
    assert_same(json.loads(subprocess.check_output(command, cwd=tmp_path)), case)


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": str, "keep_default_na": False},
        {"parse_dates": ["built", "seen"]},
        {"dtype_backend": "numpy_nullable"},
        {"dtype_backend": "pyarrow"},
        {"dtype": {"town": "category", "zone": "category"}},
    ],
    ids=str,
)
def test_takes_a_frame_however_it_was_read(client, trained, options):
    case = trained("gaps")
    frame = case.frame(**options).iloc[:, ::-1].rename(columns={"size": " size "})
    saved_again = pickle.loads(pickle.dumps(load_pipeline(client, case)))
    assert_same(saved_again.predict(frame), case)


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%m/%d/%y %H:%M",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y/%m/%d",
        "%Y-%m-%dT%H:%M:%S+02:00",
        "%d %b %Y %I:%M %p",
    ],
)
def test_reads_dates_as_the_model_did(client, spelling):
    days = pd.date_range("1969-01-02 13:45", "2068-01-01", periods=ROWS)
    frame = pd.DataFrame({"day": days.strftime(spelling), "y": np.arange(ROWS) + 1})
    case = train(client, frame, model="ols")
    assert_same(load_pipeline(client, case).predict(case.frame()), case)


def test_reads_words_for_gaps(client):
    frame = mixed().astype(object)
    frame.loc[:2, ["size", "garden", "built"]] = "?"
    case = train(client, frame)
    assert_same(load_pipeline(client, case).predict(case.frame()), case)


@pytest.mark.parametrize(
    "levels", [["007", "012", "1.50"], ["007", "8", ""], ["NA", "EU"], ["TRUE", "False"]], ids=str
)
def test_recovers_levels_that_pandas_respells(client, levels):
    case = train(client, with_levels(levels), categorical="code")
    assert_same(load_pipeline(client, case).predict(case.frame()), case)


@pytest.mark.parametrize("levels", [["007", "7"], ["NA", "", "EU"]], ids=str)
def test_refuses_levels_that_pandas_merged(client, levels):
    case = train(client, with_levels(levels), categorical="code")
    pipeline = load_pipeline(client, case)
    with pytest.raises(ValueError, match="keep_default_na=False"):
        pipeline.predict(case.frame())
    assert_same(pipeline.predict(case.frame(dtype=str, keep_default_na=False)), case)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("town", "Boston", "unknown categories"),
        ("town", None, "unknown categories"),
        ("garden", None, "NaN"),
        ("garden", 2, "neither true nor false"),
        ("size", np.inf, "infinity"),
        ("size", np.nan, "NaN"),
        ("built", "03/02/2021", "unclear date"),
        ("built", 18661, "unclear date"),
    ],
)
def test_refuses_what_predict_refuses(client, trained, column, value, message):
    case = trained("mixed")
    with pytest.raises(ValueError, match=message):
        load_pipeline(client, case).predict(case.frame().assign(**{column: value}))


@pytest.mark.slow
def test_ten_thousand_columns(client):
    case = train(client, wide(10_000))
    assert_same(load_pipeline(client, case).predict(case.frame()), case)
