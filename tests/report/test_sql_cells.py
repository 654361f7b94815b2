"""The SQL export reads a cell as /predict does, whichever type stores it."""

import itertools

import numpy as np
import pandas as pd
import pytest

from tests.report.cases import assert_same, predicted, sql, train, with_levels
from tests.report.databases import in_duckdb


@pytest.fixture(scope="module")
def line(client):
    """A model of one number, which had a gap."""
    return train(client, pd.DataFrame({"x": [1, 2, 4, None], "y": [1, 3, 4, 9]}), model="ols")


@pytest.fixture(scope="module")
def trend(client):
    days = ["2020-01-01", "2020-03-01", "2021-01-01"]
    return train(client, pd.DataFrame({"x": days, "y": [1, 3, 4]}), model="ols")


def assert_as_predict(client, case, run, cells, stored_as="text", sent=None):
    got = run(sql(client, case), pd.DataFrame({"x": cells}), x=stored_as)
    expected = [predicted(client, case, x=[cell]) for cell in sent or cells]
    assert got == [each and pytest.approx(each[0], rel=1e-11) for each in expected]


def test_log_odds_of_any_size(client, run):
    frame = pd.DataFrame({"x": range(8), "y": [0, 0, 1, 0, 1, 0, 1, 1]})
    case = train(client, frame, model="logistic")
    log_odds = np.array([40, 700, 707.9, 708.1, 710, 744, 746, 999, 1e12])
    x = 3.5 + np.concatenate([log_odds, -log_odds]) / case.model["coefficients"]["x"]
    got = run(sql(client, case), pd.DataFrame({"x": x}))
    np.testing.assert_allclose(got, predicted(client, case, x=x.tolist()), 1e-11, atol=1e-307)


def test_numbers_stored_as_text(client, line, run):
    numbers = ["12", " 1.5 ", "-.5", "+3.", "007", "1e3", "-2.5E-07", "1e+20", "1e-320"]
    gaps = ["", None, "NaN", "NA", "n/a", "-", "."]
    refused = ["large", "1.2.3", "--5", "1e", "e5", "1e+-2", "1e999", "inf", "-Infinity", "0x1f"]
    assert_as_predict(client, line, run, numbers + gaps + refused)


def test_no_text_aborts_the_query_or_is_misread(client, line, run):
    texts = ["".join(each) for n in range(1, 6) for each in itertools.product("1.-e ", repeat=n)]
    at_gap, at_0, at_1 = predicted(client, line, x=[None, 0, 1])

    def expected(text):
        if text.strip() in ("", ".", "..", "-", "--"):
            return pytest.approx(at_gap)
        try:
            return pytest.approx(at_0 + (at_1 - at_0) * float(text))
        except ValueError:
            return None

    assert run(sql(client, line), pd.DataFrame({"x": texts})) == list(map(expected, texts))


@pytest.mark.parametrize("stored_as", ["real", "numeric(5,2)", "char(8)", "varchar(8)"])
def test_numbers_of_other_types(client, line, run, stored_as):
    assert_as_predict(client, line, run, ["1.5", "-20.25", "100", None], stored_as)


@pytest.mark.parametrize("stored_as", ["double precision", "real"])
def test_a_stored_nan_is_a_gap_and_infinity_is_refused(client, line, trained, run, stored_as):
    assert_as_predict(client, line, run, ["NaN", "Infinity", "-Infinity", "2"], stored_as)
    without_gaps = trained("large offset")
    assert_as_predict(client, without_gaps, run, ["NaN", "2"], stored_as)


@pytest.mark.parametrize("stored_as", ["numeric(5,2)", "real", "double precision", "char(8)"])
def test_levels_stored_as_numbers(client, run, stored_as):
    frame = with_levels(["0", "0.1", "1.5", "7", "100", ""]).rename(columns={"code": "x"})
    case = train(client, frame, categorical="x")
    assert_as_predict(client, case, run, ["0", "0.1", "1.5", "7", "100", "10", None], stored_as)
    assert_as_predict(client, case, run, ["NaN", "7"], "double precision", sent=[None, "7"])


@pytest.mark.parametrize("stored_as", ["boolean", "integer", "numeric(5,2)", "real", "char(8)"])
def test_true_and_false_of_any_type(client, run, stored_as):
    case = train(client, pd.DataFrame({"x": [True, False, None, True], "y": [1, 3, 4, 2]}))
    assert_as_predict(client, case, run, ["1", "0", None], stored_as)
    assert_as_predict(client, case, run, ["TRUE", "False", "NA", "2", "10"])


ZONED = ["2021-02-03 23:30:00+02:00", "2021-02-03 00:10:20.25-03:30", "1890-02-03 10:00:00+00"]


def test_timestamps_with_zones(client, trend, run):
    assert_as_predict(client, trend, run, ZONED, "timestamptz")


def test_dates_as_text(client, trend, run):
    dates = [*ZONED, "2021-02-03T10:00Z", "2021-02-03T10:00+0530", "2000-02-29", "2024-02-29"]
    refused = ["1900-02-29", "2021-04-31", "0000-00-00", "abcd-ef-gh", "infinity"]
    refused += ["2021-02-03 25:00", "2021-02-03 10:00:1.2.3", "2021-02-03 10:00+x", None]
    assert_as_predict(client, trend, run, dates + refused)


def test_a_decimal_with_no_whole_digits(client, line, run):
    assert_as_predict(client, line, run, ["0.25", "-0.5"], "numeric(2,2)")


def test_numbers_and_levels_in_an_enum(client, line):
    assert_as_predict(client, line, in_duckdb, ["1", "2.5", "x"], "ENUM('1', '2.5', 'x')")
    case = train(client, with_levels(["1", "2"]), categorical="code")
    assert_same(in_duckdb(sql(client, case), case.frame(dtype=str), code="ENUM('1', '2')"), case)
