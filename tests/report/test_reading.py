"""Every export reads cells as the model was told to."""

import numpy as np
import pandas as pd
import pytest

from tests.report.cases import ROWS, assert_same, mixed, predicted, sql, train, with_levels
from tests.report.running import load_pipeline, run_onnx


@pytest.fixture(scope="module")
def coded(client):
    frame = mixed().astype(object)
    for start, column in enumerate(["size", "town", "zone", "garden"]):
        frame.loc[start::9, column] = "-999"
    frame.loc[::7, "built"] = "1900-01-01"
    return train(client, frame, categorical="zone", na_values=["-999", "1900-01-01"])


def test_na_values_are_gaps_in_sql(client, coded, run):
    expression, text = sql(client, coded), coded.frame(dtype=str)
    assert_same(run(expression, text), coded)
    types = {"size": "double precision", "zone": "numeric(5,2)", "built": "date"}
    assert_same(run(expression, text, **types), coded)


def test_na_values_are_gaps_in_sklearn_and_onnx(client, coded):
    pipeline, frame = load_pipeline(client, coded), coded.frame()
    assert_same(pipeline.predict(frame), coded)
    assert_same(pipeline.predict(coded.frame(dtype=str)), coded)
    assert_same(pipeline.predict(frame.astype({"zone": float})), coded)
    garden = frame.garden.map({"true": 1, "false": 0, "-999": -999})
    assert_same(run_onnx(client, coded, frame.assign(garden=garden))[0], coded)


@pytest.mark.parametrize("column", ["size", "town"])
def test_an_na_value_is_refused_where_training_had_no_gap(client, run, column):
    case = train(client, mixed()[["size", "town", "y"]], na_values="-999")
    frame = case.frame().head(1).assign(**{column: -999})
    assert run(sql(client, case), frame) == [None]
    assert np.isnan(run_onnx(client, case, frame)[0]).all()
    with pytest.raises(ValueError, match=r"NaN|unknown categories"):
        load_pipeline(client, case).predict(frame)


@pytest.fixture(scope="module")
def commas(client):
    frame = pd.DataFrame({"x": ["1,250", "2,5", "-3", "0,125"], "y": [1, 3, 4, 2]})
    return train(client, frame, decimal=",")


def test_decimal_commas_in_sql(client, commas, run):
    expression = sql(client, commas)
    assert_same(run(expression, commas.frame()), commas)
    assert run(expression, pd.DataFrame({"x": ["1.250", "-1.250", "1.250,5"]})) == [None] * 3
    stored = run(expression, pd.DataFrame({"x": [1.125, -1.125]}))
    np.testing.assert_allclose(stored, predicted(client, commas, x=[1.125, -1.125]))


def test_decimal_commas_in_sklearn(client, commas):
    pipeline = load_pipeline(client, commas)
    assert_same(pipeline.predict(commas.frame()), commas)
    for cells in ([1.125], ["1.250,5"]):
        got = pipeline.predict(pd.DataFrame({"x": cells}))
        np.testing.assert_allclose(got, predicted(client, commas, x=cells))
    with pytest.raises(ValueError, match="unclear number"):
        pipeline.predict(pd.DataFrame({"x": ["1.250"]}))


DAYS = pd.date_range("2001-01-02", periods=ROWS, freq="17D")


def dated(client, date_format):
    frame = pd.DataFrame({"day": DAYS.strftime(date_format), "y": np.arange(ROWS) + 1})
    return train(client, frame.mask(frame == frame.day[5]), model="ols", date_format=date_format)


@pytest.mark.parametrize("date_format", ["%y/%m/%d", "%Y%d%m", "%d%m%Y", "%Y.%d.%m", "%d/%m/%Y"])
def test_a_date_format_is_followed_or_refused(client, run, date_format):
    case = dated(client, date_format)
    pipeline, text = load_pipeline(client, case), case.frame(dtype=str)
    stored = pd.DataFrame({"day": DAYS.where(text.day.notna())})
    assert_same(pipeline.predict(text), case)
    assert_same(pipeline.predict(stored), case)
    with pytest.raises(ValueError, match=r"infinity|unclear date"):
        pipeline.predict(pd.DataFrame({"day": ["1022021"]}))
    assert_same(run(sql(client, case), stored), case)
    assert set(run(sql(client, case), text.dropna())) == {None}


@pytest.mark.parametrize("export_format", ["sql", "sklearn"])
def test_dates_that_would_pass_for_iso_are_not_exported(client, export_format):
    case = dated(client, "%Y-%d-%m")
    answer = client.get(f"/models/{case.model['id']}/export?format={export_format}")
    assert (answer.status_code, answer.json()["code"]) == (422, "not_exportable")


def test_levels_fold(client, run):
    case = train(client, with_levels(["New York", "Évry", "Inc.", "A 12", "1 2"]))
    usual = ["NEW YORK", "new york", "NewYork", "ÉVRY", "évry", "inc", "Ｉｎｃ", "a 12", "1 2."]
    unusual = ["nEW  yORK.", "iNC"]
    expected = predicted(client, case, code=usual + unusual)
    frame, unseen = pd.DataFrame({"code": usual + unusual}), pd.DataFrame({"code": ["12", "A 1 2"]})

    np.testing.assert_allclose(load_pipeline(client, case).predict(frame), expected)
    np.testing.assert_allclose(run(sql(client, case), frame), expected)
    in_onnx = run_onnx(client, case, frame)[0]
    np.testing.assert_allclose(in_onnx, expected[: len(usual)] + [np.nan] * len(unusual))
    assert run(sql(client, case), unseen) == [None, None]
    with pytest.raises(ValueError, match="unknown categories"):
        load_pipeline(client, case).predict(unseen.head(1))
