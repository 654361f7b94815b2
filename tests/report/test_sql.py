import numpy as np
import pandas as pd
import pytest

from tests.report.cases import assert_same, mixed, sql, train, wide
from tests.report.databases import in_duckdb, in_sqlite


def test_agrees_with_predict(client, case, run):
    assert_same(run(sql(client, case), case.frame()), case)


def test_reads_columns_of_text_and_of_timestamps(client, trained, run):
    case = trained("gaps")
    expression = sql(client, case)
    assert_same(run(expression, case.frame(dtype=str, keep_default_na=False)), case)
    assert_same(run(expression, case.frame(parse_dates=["built", "seen"])), case)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("town", "Boston"),
        ("town", None),
        ("size", None),
        ("garden", None),
        ("built", "03/02/2021"),
        ("seen", "2021-02-03T10:00:00 CET"),
    ],
)
def test_a_row_that_it_cannot_predict_is_null(client, trained, run, column, value):
    case = trained("mixed")
    frame = case.frame(dtype=str).head(2)
    frame.loc[0, column] = value
    assert run(sql(client, case), frame) == [None, pytest.approx(case.numbers[1], rel=1e-11)]


def test_sqlite_takes_neither_text_nor_an_absent_column_for_zero(client, trained):
    case = trained("gaps")
    expression, frame = sql(client, case), case.frame().head(1)
    assert in_sqlite(expression, frame.assign(size="large")) == [None]
    assert in_sqlite(expression, frame.drop(columns="size")) == [None]


def test_counts_days_across_leap_years(client, run):
    days = pd.date_range("1896-01-01", "2104-12-31", freq="11D").strftime("%Y-%m-%d")
    case = train(client, pd.DataFrame({"day": days, "y": np.arange(len(days)) + 1}), model="ols")
    assert_same(run(sql(client, case), case.frame()), case)


def test_extreme_log_odds_do_not_overflow(client, trained, run):
    case = trained("logistic")
    frame = case.frame().head(2).assign(size=[-1e9, 1e9])
    assert run(sql(client, case), frame) == [0, 1]


@pytest.mark.slow
def test_ten_thousand_columns(client):
    case = train(client, wide(10_000))
    assert_same(in_duckdb(sql(client, case), case.frame()), case)


@pytest.mark.parametrize("name", ["SIZE", "nul\0inside"])
def test_refuses_names_that_sql_cannot_spell(client, name):
    frame = mixed()[["size", "y"]]
    data = frame.assign(**{name: frame["size"] ** 2}).to_dict("list")
    model = client.post("/fit", json={"data": data, "target": "y"}).json()
    answer = client.get(f"/models/{model['id']}/export?format=sql")
    assert (answer.status_code, answer.json()["code"]) == (422, "not_exportable")


@pytest.mark.parametrize("query", ["", "?format=pmml"])
def test_needs_a_known_format(client, trained, query):
    answer = client.get(f"/models/{trained('mixed').model['id']}/export{query}")
    assert (answer.status_code, answer.json()["option"]) == (422, "format")
