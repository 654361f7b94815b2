"""Columns that are not what they look like, and those that are."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.tables.sending import (
    ARROW,
    CSV,
    PARQUET,
    XLSX,
    accepted,
    as_parquet,
    as_workbook,
    fitted,
    levels,
    post,
    predicted,
    refused,
    send,
    warning,
)

FORMS = ["records", "t.csv", "t.parquet", "t.xlsx"]
Y = [3.5, 1, 4, 1.5, 9, 2, 6, 5]
OTHER = [2.5, 7, 1, 8, 2, 8.5, 1, 4]


def types(model):
    return {feature["name"]: feature["type"] for feature in model["features"]}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("code", [-999, -200, -99, -9.99, 9999])
def test_a_code_for_gaps_is_refused_until_it_is_settled(client, form, code):
    columns = {"x": [3, 5, code, 4, 7, code, 6, 2], "y": Y}
    answer = send(client, "/fit", columns, form, target="y")
    detail = refused(answer, code="gap_code", column="x", row=2, count=2)
    assert all(word in detail for word in (str(code), "na_values", "numeric"))
    gaps = fitted(client, {"x": [3, 5, None, 4, 7, None, 6, 2], "y": Y})["coefficients"]
    assert fitted(client, columns, form, na_values=str(code))["coefficients"] == pytest.approx(gaps)
    real = fitted(client, columns, form, model="ols", numeric="x", na_values=str(code))
    assert real["coefficients"]["x"] == pytest.approx(np.polyfit(columns["x"], Y, 1)[0])


def test_a_code_in_single_precision(client):
    columns = {"x": pa.array([3, 5, -9.99, 4, 7, -9.99, 6, 2], pa.float32()), "y": Y}
    assert "-9.99," in refused(send(client, "/fit", columns, "t.parquet", target="y"))
    model = fitted(client, columns, "t.parquet", na_values="-9.99", missing="drop")
    assert model["rows"]["train"] == 6


@pytest.mark.parametrize(
    "cells",
    [
        [-200, -200, -50, 120, 300, -20, 80, 10],
        [-9, -9, -4, 0, 3, -1, 5, 2],
        [999, 999, 199, 299, 499, 349, 649, 249],
        [0, 999, 0, 999, 0, 0, 0, 999],
        [3, 5, 9999, 4, 7, 1, 6, 2],
    ],
)
def test_real_numbers_are_no_codes(client, cells):
    assert types(fitted(client, {"x": cells, "y": Y})) == {"x": "number"}


@pytest.mark.parametrize("name", ["id", "No", "PID", "rownames", "...1", "PassengerId", "Sr. No."])
def test_row_numbers_are_left_out_unless_named(client, name):
    columns = {name: list(range(1, 9)), "z": OTHER, "y": Y}
    model = fitted(client, columns, "t.csv")
    assert (types(model), warning(model, "row_labels")["columns"]) == ({"z": "number"}, [name])
    for options in ({"numeric": name}, {"features": [name, "z"]}):
        assert types(fitted(client, columns, "t.csv", **options))[name] == "number"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, list(range(2001, 2009))) for name in ("x", "t", "year", "week_no")),
        ("id", [1, 1, 2, 2, 3, 3, 4, 4]),
        ("price index", [100, 103, 104, 109, 111, 118, 119, 125]),
        ("acid", [12, 5, 33, 8, 41, 2, 19, 7]),
    ],
)
def test_other_columns_that_count_stay(client, name, cells):
    assert types(fitted(client, {name: cells, "y": Y})) == {name: "number"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "cells",
    [["00701", "02110", "94110", "94110"], ["1", "1,2", "3", "2,3"], ["NA", "None"] * 2],
    ids=["postcodes", "choices", "answers"],
)
def test_categories_in_disguise(client, form, cells):
    columns = {"x": cells * 2, "z": OTHER, "y": Y}
    assert set(levels(fitted(client, columns, form), "x")) == set(cells)


def test_leading_zeros_far_down_a_file(client):
    columns = {"zip": ["94110", "60601"] * 100 + ["02110"], "y": list(range(201))}
    assert levels(fitted(client, columns, "t.csv"), "zip") == ["02110", "60601", "94110"]
    assert types(fitted(client, columns, "t.csv", numeric="zip")) == {"zip": "number"}


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("month", ["01", "02", "11", "12"], "number"),
        ("x", ["1,5", "2,5", "3", "4,5"], "number"),
        ("x", ["1,3", "1,7", "2,3", "4"], "number"),
        ("x", ["2009-10", "2010-11", "2011-12", "2012-13"], "category"),
        ("x", ["2009-1", "2009-2", "2010-1", "2010-2"], "category"),
        ("x", ["2014", "2014Q1", "2014Q2", "2014Q3"], "category"),
        ("x", ["1a", "2b", "3c", "4d"], "category"),
        ("x", ["2011-11", "2011-12", "2012-01", "2012-02"], "date"),
    ],
)
def test_columns_that_are_what_they_seem(client, name, cells, kind):
    assert types(fitted(client, {name: cells * 2, "y": list(range(8))}, "t.tsv")) == {name: kind}


def test_what_pandas_calls_a_category_is_one(client):
    frame = pd.DataFrame({"shop": pd.Categorical([1, 2, 3, 1] * 2), "y": Y})
    for write, media_type in ((frame.to_parquet, PARQUET), (frame.to_feather, ARROW)):
        write(sink := io.BytesIO())
        model = accepted(post(client, "/fit", sink.getvalue(), media_type, target="y"))
        assert levels(model, "shop") == ["1", "2", "3"]


def test_an_index_that_is_only_in_the_metadata_is_a_column(client):
    frame = pd.DataFrame({"y": [1.0, 3, 5, 7]}, pd.RangeIndex(2001, 2005, name="year"))
    model = accepted(post(client, "/fit", frame.to_parquet(), PARQUET, target="y", model="ols"))
    assert model["coefficients"] == pytest.approx({"year": 2})


def test_sparks_last_day(client, date_echo):
    day = np.array(["9999-12-31"], "datetime64[us]")
    content = as_parquet({"x": day}, use_deprecated_int96_timestamps=True, store_schema=False)
    answer = post(client, "/predict", content, PARQUET, model_id=date_echo)
    assert predicted(answer) == pytest.approx(day.astype("datetime64[D]").astype(float))


@pytest.mark.parametrize(
    "spelling", ["%b %Y", "%B %Y", "%b-%y", "%m/%Y", "%Y-%m", "%YM%m", "Q{} %Y", "%YQ{}", "%Y-Q{}"]
)
def test_months_and_quarters_are_dates(client, date_echo, spelling):
    starts = pd.date_range("2015-01-01", periods=6, freq="QS")
    cells = [start.strftime(spelling.format(start.quarter)) for start in starts]
    assert types(fitted(client, {"x": cells, "y": Y[:6]}, "t.csv")) == {"x": "date"}
    days = (starts - pd.Timestamp("1970-01-01")).days
    assert predicted(send(client, "/predict", {"x": cells}, model_id=date_echo)) == pytest.approx(
        days
    )


def test_spellings_of_one_level(client):
    towns = ["Le Mans", "LE MANS", "Le Mans", "Le  Mans.", "Ｐａｕ", "Pau", "pau", "Pau"]
    columns = {"town": towns, "y": [1] * 4 + [2] * 4}
    model = fitted(client, columns, model="ols")
    assert levels(model, "town") == ["Le Mans", "Pau"]
    assert warning(model, "similar_levels")["columns"] == ["town"]
    new = {"town": ["PAU.", "lemans"]}
    assert predicted(send(client, "/predict", new, model_id=model["id"])) == pytest.approx([2, 1])
    exact = fitted(client, columns, exact_levels="town")
    assert set(levels(exact, "town")) == set(towns)
    refused(send(client, "/predict", new, model_id=exact["id"]), code="unknown_level")


def test_spellings_of_one_class(client):
    labels = ["yes", "No", "YES", "no", "yes", "No", "yes", "No"]
    model = fitted(client, {"x": OTHER, "y": labels}, model="logistic")
    assert model["classes"] == ["No", "yes"]
    answer = send(client, f"/models/{model['id']}/score", {"x": [1, 9], "y": ["Yes", "NO"]})
    assert accepted(answer)["metrics"]["accuracy"] == 1


def test_strays_are_counted_and_may_be_gaps(client):
    columns = {"x": [*map(str, range(10, 30)), "12 - 14", "15 - 19", "12 - 14"], "y": [*range(23)]}
    refused(send(client, "/fit", columns, "t.csv", target="y"), row=20, line=22, count=3)
    model = fitted(client, columns, "t.csv", stray="gap", missing="drop", model="ols")
    assert model["coefficients"] == pytest.approx({"x": 1})
    assert "3 cells" in warning(model, "stray_cells")["message"]


def column(cells):
    return ("x,z,y\n" + "".join(f'"{x}",{z},{z % 3}\n' for z, x in enumerate(cells))).encode()


ROWS = [[x, x % 3] for x in range(7)]
# By the error's code: a file, and a value for each option that the error may name.
ADVICE = {
    "stray_cell": (
        column([1, 2, "n.d.", 4, 5]),
        {"na_values": "n.d.", "stray": "gap", "skip_rows": 2, "categorical": "x"},
    ),
    "gap_code": (column([1, 2, -99, 4, -99]), {"na_values": "-99", "numeric": "x"}),
    "ambiguous_number": (column(["1,234", "2,345", 7]), {"decimal": ","}),
    "ambiguous_date": (column(["01/02/2021", "03/02/2021"]), {"date_format": "%d/%m/%Y"}),
    "ambiguous_levels": (column(["aa", "Aa", "AA", "aa"]), {"exact_levels": "x"}),
    "unit_in_cells": (
        column(["8.5 kmpl", "6.1 km/kg", "9 kmpl"]),
        {"categorical": "x", "exclude": "x"},
    ),
    "ragged_rows": (b"x,y\n1,2\n2,3,4\n3,5\n5,1\n", {"skip_rows": 1}),
    "second_table": (b"x,y\n1,2\n2,3\n4,4\n\nSouth\nx,y\n3,5\n5,1\n", {"skip_rows": [3, 4]}),
    "invalid_encoding": ("x,y\nЃ,1\nb,2\n".encode("cp1251"), {"encoding": "cp1251"}),
    "ambiguous_sheet": (
        as_workbook(Costs=[["a", "b"], *ROWS[:5]], Sales=[["x", "y"], *ROWS]),
        {"sheet": "Sales"},
    ),
    "no_features": (b"id,y\n1,2\n2,3\n3,5\n4,4\n", {"features": "id"}),
}
OPTIONS = (
    "na_values|skip_rows|date_format|exact_levels|categorical|exclude|numeric|features"
    "|(?<=[Ss]et )(?:stray|decimal|delimiter|encoding|sheet|header)"
)


@pytest.mark.parametrize("code", ADVICE)
def test_each_option_that_an_error_names_settles_it(client, code):
    content, values = ADVICE[code]
    media_type = XLSX if content.startswith(b"PK") else CSV
    detail = refused(post(client, "/fit", content, media_type, target="y"), code=code)
    assert set(re.findall(OPTIONS, detail)) == set(values)
    for option, value in values.items():
        accepted(post(client, "/fit", content, media_type, target="y", **{option: value}))


def test_advice_fits_the_route(client, number_echo):
    table = {"x": [1, "?!", 3]}
    assert "train" not in refused(send(client, "/predict", table, model_id=number_echo))
    for option in ("alpha", "seed"):
        detail = refused(send(client, "/predict", table, model_id=number_echo, **{option: 1}))
        assert not re.search("/cv|/fit|Did you mean", detail)
    assert "/cv" in refused(send(client, "/fit", table, target="x", groups="x"), option="groups")
    refused(send(client, "/fit", table, target="x", date_format="%Y" * 40), option="date_format")
