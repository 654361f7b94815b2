"""Every export of a formula gives what /predict gives, and refuses what it refuses."""

import numpy as np
import pandas as pd
import pytest

from tests.report import formulas
from tests.report.cases import export, labelled, predicted, sql, train
from tests.report.databases import in_duckdb, in_postgres, in_sqlite
from tests.report.running import load_pipeline, run_onnx

ALL_PIECES = " + ".join(formulas.NUMBERS + formulas.CURVES + formulas.CATEGORIES)
SEARCHED = (
    "log(y) ~ spline(a, 16) + spline(b, 1) + g + spline(a, 4):spline(b, 4) + spline(a, 3):g + g:h"
    " + season(d) + weekday(d) + hour(d):weekday(d)"
)


def fitted(client, frame, formula, **options):
    return train(client, frame, formula=formula, **({"model": "ridge", "alpha": 1} | options))


def assert_exports_agree(client, postgres_url, case, usual, odd):
    """/predict takes all `usual` rows, and may refuse each `odd` one."""

    def answer(rows):
        cells = rows.astype(object).where(rows.notna(), None)
        return predicted(client, case, **cells.to_dict("list")) or [np.nan]

    answers = [answer(usual), *(answer(odd[at : at + 1]) for at in range(len(odd)))]
    expected, rows = np.concatenate(answers), pd.concat([usual, odd], ignore_index=True)
    is_taken = ~np.isnan(expected)

    def check(numbers, among=slice(None)):
        numbers, formula = np.array(numbers, float), case.model["formula"]
        np.testing.assert_allclose(numbers, expected[among], 1e-9, 1e-10, err_msg=formula)

    expression = sql(client, case)
    check(in_sqlite(expression, rows))
    check(in_duckdb(expression, rows))
    check(in_postgres(postgres_url, expression, rows))
    pipeline = load_pipeline(client, case)
    if "classes" in case.model:
        check(run_onnx(client, case, rows[is_taken])[1], is_taken)
        check(pipeline.predict_proba(rows[is_taken])[:, 1], is_taken)
    else:
        check(run_onnx(client, case, rows)[0])
        check(pipeline.predict(rows[is_taken]), is_taken)
    for at in np.flatnonzero(~is_taken):
        with pytest.raises(ValueError, match=r"NaN|unknown categories"):
            pipeline.predict(rows[at : at + 1])


def assert_formula_agrees(client, postgres_url, frame, formula, **options):
    case = fitted(client, frame, formula, **options)
    usual = case.frame(dtype={"t": str}).drop(columns="y").head(40)
    odd = formulas.odd_rows(frame)
    as_truths = {"true": True, "false": False, "True": True, "False": False}
    usual, odd = (each.assign(t=each.t.map(as_truths).astype(float)) for each in (usual, odd))
    assert_exports_agree(client, postgres_url, case, usual, odd)


@pytest.mark.slow
@pytest.mark.parametrize("gaps", ["", "abktghd"])
@pytest.mark.parametrize("formula", [f"sqrt(y) ~ {ALL_PIECES}", SEARCHED], ids=["all", "searched"])
def test_large_formulas(client, postgres_url, formula, gaps):
    assert_formula_agrees(client, postgres_url, formulas.table(0, gaps=gaps), formula)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]
)
def test_random_formulas(client, postgres_url, seed):
    random = np.random.default_rng(seed)
    frame = formulas.table(seed, gaps=[name for name in "abktghd" if random.random() < 0.4])
    target, terms = random.choice(formulas.TARGETS), formulas.random_terms(random)
    options = [{}, {"model": "lasso", "alpha": 0.003}, {"model": "logistic"}][seed % 3]
    if options.get("model") == "logistic":
        frame, target = labelled(frame, "no", "yes"), "y"
    assert_formula_agrees(client, postgres_url, frame, f"{target} ~ {terms}", **options)


def test_date_parts_across_centuries(client, postgres_url):
    days = pd.date_range("1696-01-01", "2104-12-31", periods=200).round("h")
    ends = pd.to_datetime([f"{year}-03-01" for year in (1700, 1900, 1970, 2000, 2024, 2100)])
    days = days.append([ends, ends - pd.Timedelta(seconds=1), ends - pd.Timedelta(days=59.5)])
    frame = pd.DataFrame({"d": days.strftime("%Y-%m-%d %H:%M:%S"), "y": np.sin(range(len(days)))})
    case = fitted(client, frame, "y ~ year(d) + month(d) + weekday(d) + hour(d)")
    assert_exports_agree(client, postgres_url, case, frame[["d"]], frame[["d"]][:0])


@pytest.mark.parametrize("terms", ["poly(x, 12)", "spline(x)", "log1p(x)", "x + C(x)"])
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-13)])
def test_numbers_far_from_one(client, postgres_url, terms, offset, unit):
    random = np.random.default_rng(0)
    x = offset + unit * np.round(random.lognormal(4, 1, 80))
    frame = pd.DataFrame({"x": x, "y": random.normal(size=80)})
    if terms == "log1p(x)" and offset:
        frame["x"] -= offset  # else the last digit of a logarithm would be all that differs
    case = fitted(client, frame, f"y ~ {terms}")
    assert_exports_agree(client, postgres_url, case, frame[["x"]], frame[["x"]][:0])


def test_an_infinity_is_no_large_number(client):
    case = fitted(client, formulas.table(0), "y ~ spline(a) + bins(b, 0)")
    rows = pd.DataFrame({"a": [np.inf, 1], "b": [1, -np.inf]})
    assert np.isnan(run_onnx(client, case, rows)[0]).all()
    assert in_duckdb(sql(client, case), rows) == [None, None]
    with pytest.raises(ValueError, match="infinity"):
        load_pipeline(client, case).predict(rows[:1])


def test_duckdb_keeps_the_rows_in_order(client):
    """It works on 2,048 rows at a time. The column's name is one that the SQL would use itself."""
    frame = formulas.table(0, rows=5000)[["a", "y"]].rename(columns={"a": "V_1_1"})
    case = fitted(client, frame, "y ~ spline(V_1_1)")
    np.testing.assert_allclose(in_duckdb(sql(client, case), frame), case.numbers, 1e-9)


def test_a_short_formula_is_a_plain_expression(client):
    assert "SELECT" not in sql(client, fitted(client, formulas.table(0), "y ~ log(a) + b*g"))


def test_exports_are_small(client):
    case = fitted(client, formulas.table(0), SEARCHED)
    assert all(len(export(client, case, each)) < 200_000 for each in ("sql", "onnx", "sklearn"))


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_a_log_link_with_an_exposure(client, postgres_url, family):
    options = {"model": family, "alpha": 0.01, "exposure": "a"}
    assert_formula_agrees(client, postgres_url, formulas.table(1), "y ~ spline(b) + g", **options)
