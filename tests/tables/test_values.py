"""How numbers, dates, truth values, gaps and levels are read."""

import datetime as dt
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

from tests.tables.sending import FORMATS, fitted, levels, post, predicted, refused, send

JANUARY_31 = (dt.date(2024, 1, 31) - dt.date(1970, 1, 1)).days
SPELT = ["columns", "t.csv"]  # the general way, and the one that parses numbers as it goes


@pytest.mark.parametrize("form", SPELT)
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1e3", "+2", ".5", " 7 ", "1.234"], [1000, 2, 0.5, 7, 1.234]),
        (["1,5", "1.234", "1.234,5", "1\u00a0234,5"], [1.5, 1234, 1234.5, 1234.5]),
        (["1,234.5", "1,234", "1'234.5", "1,23,456"], [1234.5, 1234, 1234.5, 123456]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["$1,200.50", "-$3", "($4.00)", "5"], [1200.5, -3, -4, 5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.5%", "0", "-3 %"], [0.125, 0, -0.03]),
        (["−2", "3-", "１２"], [-2, -3, 12]),
    ],
)
def test_numbers_as_people_write_them(client, number_echo, form, cells, numbers):
    answer = send(client, "/predict", {"x": cells}, form, model_id=number_echo)
    assert predicted(answer) == pytest.approx(numbers, rel=1e-14)


@pytest.mark.parametrize("form", SPELT)
def test_long_numbers_are_correctly_rounded(client, form):
    # Just above halfway between two floats: a parser that drops digits rounds it down.
    text = "1.00000000000000011102230246251565404236316680908203125" + "0" * 20 + "1"
    model = fitted(client, {"x": ["1", "1", "2"], "y": [text, text, text]}, form)
    exact = fitted(client, {"x": [1, 1, 2], "y": [float(Fraction(text))] * 3})
    assert model["intercept"] == exact["intercept"] != 1


@pytest.mark.parametrize("form", SPELT)
@pytest.mark.parametrize("stray", ["12o", "1,5", "inf", "1e999", "true", "0x10", "5%", "#DIV/0!"])
def test_a_stray_cell_is_named(client, form, stray):
    columns = {"x": ["1.5", "2.5", "3.5", "4", stray, "6"], "y": [1, 2, 3, 4, 5, 7]}
    detail = refused(send(client, "/fit", columns, form, target="y"), column="x")
    assert stray in detail or "%" in detail
    if stray != "5%":
        assert "Row 4" in detail


@pytest.mark.parametrize("form", ["records", "columns", "matrix", "t.xlsx"])
def test_true_is_no_number(client, number_echo, form):
    answer = send(client, "/predict", {"x": [1.5, True]}, form, model_id=number_echo)
    refused(answer, column="x", row=1)


@pytest.mark.parametrize("form", ["t.csv", "records", "t.parquet"])
def test_a_stray_cell_in_an_unused_column_does_no_harm(client, form):
    columns = {"x": [1, 2, 3, 4], "z": ["1", "2", "oops", "4"], "y": [3, 5, 7, 9]}
    model = fitted(client, columns, form, model="ols", exclude="z")
    assert model["coefficients"] == pytest.approx({"x": 2})


def test_a_comma_that_reads_two_ways_needs_the_option(client, number_echo):
    def read(columns, **options):
        return send(client, "/predict", columns, "t.csv", model_id=number_echo, **options)

    refused(read({"x": ["1,234", "12"]}), option="decimal", column="x")
    assert predicted(read({"x": ["1,234"]}, decimal=",")) == pytest.approx([1.234])
    assert predicted(read({"x": ["1,234"]}, decimal=".")) == pytest.approx([1234])
    assert predicted(read({"x": ["1,234"], "z": ["2,5"]})) == pytest.approx([1.234])


def test_a_decimal_comma_far_down_another_column_counts(client, number_echo):
    columns = {"x": ["1.234"] * 300, "z": ["2"] * 299 + ["2,5"]}
    answer = send(client, "/predict", columns, "t.tsv", model_id=number_echo)
    assert predicted(answer) == pytest.approx([1234] * 300)


def test_numbers_with_a_unit_are_not_taken_for_levels(client):
    columns = {"x": ["1.5 kg", "2 kg", "3 kg"], "y": [1, 2, 3]}
    assert "unit" in refused(send(client, "/fit", columns, target="y"), column="x")
    assert len(levels(fitted(client, columns, categorical="x"), "x")) == 3


@pytest.mark.parametrize("form", SPELT)
@pytest.mark.parametrize("gap", ["", "NA", "n/a", " NaN ", "?", "nUll", "-999.0", "n.d."])
def test_gaps_among_numbers(client, form, gap):
    columns = {"x": ["1", "2", gap, "4"], "y": [3, 5, 100, 9]}
    model = fitted(client, columns, form, model="ols", missing="drop", na_values=["-999", "n.d."])
    assert model["coefficients"] == pytest.approx({"x": 2})


@pytest.mark.parametrize("form", SPELT)
@pytest.mark.parametrize(
    ("text", "hours"),
    [
        *((text, 0) for text in ("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024")),
        *((text, 0) for text in ("31 Jan 2024", "31-JAN-24", "Wed, January 31st, 2024")),
        ("2024-01-31 06:00", 6),
        ("2024-01-31T06:00:00.000Z", 6),
        ("2024-01-31T06:00:00+05:30", 0.5),
        ("1/31/2024 12:30 AM", 0.5),
        ("1/31/2024 1:00:00 pm", 13),
    ],
)
def test_dates_as_people_write_them(client, date_echo, form, text, hours):
    answer = send(client, "/predict", {"x": [text]}, form, model_id=date_echo)
    assert predicted(answer) == pytest.approx([JANUARY_31 + hours / 24], abs=1e-8)


@pytest.mark.parametrize(
    "kind", [pa.timestamp("s"), pa.timestamp("ns", "Asia/Tokyo"), pa.date32(), pa.date64()]
)
def test_stored_dates_are_days_in_utc(client, date_echo, kind):
    column = pa.array([dt.datetime(2024, 1, 31, tzinfo=dt.UTC)]).cast(kind)
    answer = send(client, "/predict", {"x": column}, "t.arrows", model_id=date_echo)
    assert predicted(answer) == pytest.approx([JANUARY_31], abs=1e-8)


def test_the_order_of_day_and_month_is_asked_for_then_learnt(client):
    columns = {"x": ["01/02/2021", "02/02/2021", "03/02/2021"], "y": [1, 2, 3]}
    refused(send(client, "/fit", columns, target="y"), option="date_format", column="x")
    model = fitted(client, columns, model="ols", date_format="%d/%m/%Y")["id"]
    answer = send(client, "/predict", {"x": ["01/03/2021", "2021-02-04"]}, model_id=model)
    assert predicted(answer) == pytest.approx([29, 4])
    refused(send(client, "/predict", {"x": ["02/13/2021"]}, model_id=model), column="x", row=0)


@pytest.mark.parametrize("form", ["records", "t.csv", "t.parquet"])
def test_date_format_makes_dates_of_digits(client, form):
    columns = {"x": [20210130, 20210131, 20210201], "y": [1, 2, 3]}
    model = fitted(client, columns, form, model="ols", date_format="%Y%m%d")
    assert model["coefficients"] == pytest.approx({"x": 1})


@pytest.mark.parametrize("form", SPELT)
def test_a_day_that_does_not_exist_is_named(client, form):
    columns = {"x": ["2021-02-27", "2021-02-28", "2021-02-29", "2021-03-01"], "y": [1, 2, 3, 4]}
    refused(send(client, "/fit", columns, form, target="y"), column="x", row=2)


@pytest.mark.parametrize("form", FORMATS)
def test_integers_and_floats_predict_alike(client, form):
    model = fitted(client, {"x": [1, 2, 3, 4], "y": [3, 5, 7, 9]}, form, model="ols")["id"]
    for cells, expected in (([2], [5]), ([2.0], [5]), ([2, 2.0, 2.5], [5, 5, 6])):
        answer = send(client, "/predict", {"x": cells}, form, model_id=model)
        assert predicted(answer) == pytest.approx(expected)


@pytest.mark.parametrize("form", FORMATS)
def test_text_is_not_rewritten(client, form):
    columns = {"area": ["NA", "EU"] * 2, "code": ["007", "007", "7", "7"], "y": [1, 2, 11, 12]}
    model = fitted(client, columns, form, model="ols", categorical="code")
    assert (levels(model, "area"), levels(model, "code")) == (["EU", "NA"], ["007", "7"])
    for area, code, expected in (("NA", "007", 1), ("EU", 7, 12), ("NA", 7.0, 11)):
        row = {"area": [area], "code": [code]}
        answer = send(client, "/predict", row, form, model_id=model["id"])
        assert predicted(answer) == pytest.approx([expected])


@pytest.mark.parametrize("form", ["records", "t.csv", "t.parquet"])
def test_long_ids_keep_their_digits(client, form):
    ids = [2**62, 2**62 + 1]
    model = fitted(client, {"id": ids * 2, "y": [1, 2, 1, 3]}, form, categorical="id")
    assert levels(model, "id") == list(map(str, ids))


def test_ids_that_json_has_rounded_are_refused(client):
    columns = {"id": [10**25, 10**25 + 1], "y": [1, 2]}
    refused(send(client, "/fit", columns, target="y", categorical="id"), column="id", row=0)


@pytest.mark.parametrize("form", ["records", "t.csv", "t.parquet", "t.xlsx"])
def test_truth_values(client, form):
    columns = {"on": [True, False, True, False], "y": [3, 1, 3, 1]}
    assert fitted(client, columns, form, model="ols")["coefficients"] == pytest.approx({"on": 2})
    assert levels(fitted(client, columns, form, categorical="on"), "on") == ["false", "true"]


@pytest.mark.parametrize("labels", [[0, 1], ["0", "1"], [False, True], ["false", "true"]])
@pytest.mark.parametrize("form", ["records", "t.parquet"])
def test_labels_come_back_as_they_were_sent(client, form, labels):
    model = fitted(client, {"x": [1, 2, 3, 4], "y": sorted(labels * 2)}, form, model="logistic")
    answer = predicted(send(client, "/predict", {"x": [0, 5]}, model_id=model["id"]))
    assert list(map(repr, answer)) == list(map(repr, labels))


@pytest.mark.parametrize(
    "column",
    [
        *(pa.array([1, 2, 3], kind) for kind in (pa.int8(), pa.uint64(), pa.float32())),
        pa.array([1, 2, 3], pa.float32()).cast(pa.float16()),
        pa.array([Decimal("1.00"), Decimal("2.00"), Decimal("3.00")]),
        pa.array([1, 2, 3]).dictionary_encode(),
        pa.array(["1", "2", "3"], pa.string_view()),
        pa.array([dt.timedelta(days) for days in (1, 2, 3)]),
    ],
    ids=lambda column: str(column.type),
)
def test_arrow_types_that_hold_numbers(client, number_echo, column):
    answer = send(client, "/predict", {"x": column}, "t.arrows", model_id=number_echo)
    assert predicted(answer) == pytest.approx([1, 2, 3])


@pytest.mark.parametrize(
    ("large", "other"),
    [(pa.array([2**24 + 1], "int32"), "float32"), (pa.array([2**63 + 2048], "uint64"), "int8")],
)
def test_a_narrow_column_does_not_narrow_its_neighbours(client, large, other):
    model = fitted(client, {"a": [0, 1, 0], "b": [0, 0, 1], "y": [0, 1, 0]}, model="ols")["id"]
    answer = send(
        client, "/predict", {"a": large, "b": pa.array([0], other)}, "t.arrows", model_id=model
    )
    assert predicted(answer) == pytest.approx(large.to_pylist(), rel=1e-12)


def test_a_dictionary_entry_that_no_row_uses_is_no_level(client):
    towns = pa.DictionaryArray.from_arrays([2, 0, 2, 0], ["a", "unused", "b"])
    model = fitted(client, {"town": towns, "y": [1, 2, 3, 4]}, "t.arrows")
    assert levels(model, "town") == ["a", "b"]


def test_infinity_in_a_typed_file_is_named(client, number_echo):
    answer = send(client, "/predict", {"x": [1, float("inf")]}, "t.parquet", model_id=number_echo)
    refused(answer, column="x", row=1)


def test_accents_match_however_they_are_composed(client):
    model = fitted(client, {"town": ["Zürich", "Bern"] * 2, "y": [1, 2, 1, 2]}, model="ols")
    answer = post(client, "/predict", "town\nZu\u0308rich \n".encode(), model_id=model["id"])
    assert predicted(answer) == pytest.approx([1])
