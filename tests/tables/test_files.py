"""Files as people save them give the model of their clean twin."""

import csv
import datetime as dt
import gzip
import io

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables.sending import (
    ARROW,
    CSV,
    FILES,
    PARQUET,
    XLSX,
    accepted,
    as_parquet,
    as_workbook,
    assert_same_model,
    damaged_footers,
    fitted,
    levels,
    post,
    predicted,
    refused,
    rows_of,
    send,
)

TABLE = {
    "size": [1.5, 2.25, 3.0, 4.5, 7.0],
    "town": ["Zürich", "Bern", "Zürich", "Bern", "Zürich"],
    "y": [3.0, 5.5, 7.0, 9.25, 4.0],
}
CLEAN = "size,town,y\n1.5,Zürich,3\n2.25,Bern,5.5\n3,Zürich,7\n4.5,Bern,9.25\n7,Zürich,4\n"
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
TEXTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "spaces for delimiters": CLEAN.replace(",", "  "),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "declared delimiter": "sep=;\n" + GERMAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",Bern", ', "Bern" '),
    "title": "Houses, by town\n\n" + CLEAN,
    "padded title": "Houses,,\nExported,2024-01-31,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,5\n\n" + CLEAN,
    "group names": "Inputs,,Output\n" + CLEAN,
    "empty rows": CLEAN.replace("\n3,", "\n\n,,\n  \n3,") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "delimiter after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "delimiter after the header": HEADER + ",\n" + BODY,
    "two unnamed columns": ",," + HEADER + "\n" + "".join(f"1,2,{row}\n" for row in BODY.split()),
    "row labels": pd.DataFrame(TABLE).to_csv(),
}
ENCODINGS = ["utf-8-sig", "utf-16", "cp1252"]


@pytest.fixture(scope="module")
def clean(client):
    return fitted(client, TABLE)


@pytest.mark.parametrize("name", TEXTS)
def test_layouts(client, clean, name):
    content = TEXTS[name].encode()
    assert_same_model(accepted(post(client, "/fit", content, target="y")), clean)
    assert len(predicted(post(client, "/predict", content, model_id=clean["id"]))) == 5


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings(client, clean, encoding):
    assert_same_model(accepted(post(client, "/fit", CLEAN.encode(encoding), target="y")), clean)


@pytest.mark.parametrize(
    ("encoding", "name", "towns"),
    [
        ("shift_jis", "町", ["、東京", "大阪"]),
        ("gbk", "city", ["上海", "北京"]),
        ("cp1252", "°C;m²", ["Málaga", "Århus"]),
    ],
)
def test_an_encoding_that_is_not_declared(client, encoding, name, towns):
    content = f"{name},y\n{towns[0]},1\n{towns[1]},2\n".encode(encoding)
    assert levels(accepted(post(client, "/fit", content, target="y", delimiter=",")), name) == towns


def test_a_declared_charset_is_the_encoding(client):
    content = "город,y\nОмск,1\nТула,2\n".encode("cp1251")
    declared = "text/csv; charset=windows-1251"
    for answer in (
        post(client, "/fit", content, declared, target="y"),
        client.post("/fit", files={"file": ("t.csv", content, declared)}, data={"target": "y"}),
        post(client, "/fit", content, "text/csv; charset=utf-8", target="y", encoding="cp1251"),
    ):
        assert levels(accepted(answer), "город") == ["Омск", "Тула"]


def test_options_settle_encoding_and_delimiter(client):
    content = "город:y\nОмск:1\nТула:2\n".encode("cp1251")
    model = accepted(post(client, "/fit", content, target="y", encoding="cp1251", delimiter=":"))
    assert levels(model, "город") == ["Омск", "Тула"]


@pytest.mark.parametrize(
    "option",
    [{"encoding": "ascii"}, {"encoding": "hex"}, {"delimiter": "ab"}, {"date_format": "%Q"}],
)
def test_an_option_that_cannot_work_is_named(client, option):
    answer = post(client, "/fit", CLEAN.encode(), target="y", **option)
    refused(answer, option=next(iter(option)))


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("x,y\n1,2\n\n3\n4,5\n", {"code": "ragged_rows", "row": 1}),
        ("x,y\n1,2\n3,4,5\n6,7\n", {"code": "ragged_rows", "row": 1}),
        ('y,t\n1,a\n2,"b\n3,c\n4,d\n', {"code": "unclosed_quote", "row": 1}),
        ("x, x,y\n1,2,3\n", {"code": "duplicate_column", "column": "x"}),
        ("x,y\nm,7\n1,2\n2,3\n3,5\n", {"code": "stray_cell", "row": 0, "line": 2}),
        (" \n\n", {"code": "empty_table"}),
    ],
)
def test_faults_are_named(client, text, fields):
    refused(post(client, "/fit", text.encode(), target="y"), **fields)


def test_quotes_hold_delimiters_and_line_breaks(client):
    towns = ["a, b", 'say "hi"', "two\nlines"]
    assert levels(fitted(client, {"t": towns * 2, "y": [1, 2, 3] * 2}, "t.csv"), "t") == towns


def test_numbers_can_be_names(client):
    model = accepted(post(client, "/fit", b"Spectra\n400,410,y\n1,2,3\n2,1,5\n4,4,4\n", target="y"))
    assert list(model["coefficients"]) == ["400", "410"]


def test_an_empty_line_in_one_column_is_a_row(client, number_echo):
    options = {"model_id": number_echo, "unknown": "average"}
    answer = post(client, "/predict", b'x\n1,5\n\n3\n""\n\n\n', **options)
    assert predicted(answer) == pytest.approx([1.5, 0, 3, 0])


def test_a_row_of_na_is_not_an_empty_row(client, number_echo):
    options = {"model_id": number_echo, "unknown": "average"}
    answer = post(client, "/predict", b"x,z\n1,1\nNA,NA\n,\n3,3\n", **options)
    assert predicted(answer) == pytest.approx([1, 0, 3])


def test_a_workbook_with_a_title_and_several_sheets(client, clean):
    rows = [[None, *row] for row in [list(TABLE), *rows_of(TABLE)]]
    rows = [["Houses"], [None, "As of", dt.date(2024, 1, 31)], [], *rows[:3], [], *rows[3:]]
    content = as_workbook(
        Empty=[],
        About=[["Houses"], ["See the next sheet"]],
        Houses=rows,
        Other=[["a", "y"], [1, 2], [2, 5]],
    )

    def fit(**options):
        return post(client, "/fit", content, XLSX, target="y", **options)

    assert_same_model(accepted(fit()), clean)
    for sheet in ("other", 3):
        assert list(accepted(fit(sheet=sheet))["coefficients"]) == ["a"]
    assert "Houses" in refused(fit(sheet="Huoses"), option="sheet")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", lambda sink: pd.DataFrame(TABLE, index=[9, 4, 1, 7, 3]).to_parquet(sink)),
        ("t.json", lambda sink: pd.DataFrame(TABLE).to_json(sink)),
        ("t.json", lambda sink: pd.DataFrame(TABLE).to_json(sink, orient="records")),
        ("t.json", lambda sink: pd.DataFrame(TABLE).to_json(sink, orient="split")),
        ("t.json", lambda sink: pd.DataFrame(TABLE).to_json(sink, orient="records", lines=True)),
        ("t.xlsx", lambda sink: pd.DataFrame(TABLE).to_excel(sink)),
        ("t.arrow", pl.DataFrame(TABLE, schema_overrides={"town": pl.Categorical}).write_ipc),
        ("t.arrows", pl.DataFrame(TABLE).write_ipc_stream),
        ("t.parquet", pl.DataFrame(TABLE).write_parquet),
    ],
)
def test_what_dataframe_libraries_write(client, clean, name, write):
    write(sink := io.BytesIO())
    answer = client.post("/fit", files={"file": (name, sink.getvalue())}, data={"target": "y"})
    assert_same_model(accepted(answer), clean)


def test_a_column_of_lists_can_be_excluded(client, clean):
    columns = {"tags": [[1, 2]] * 5, "place": [{"a": 1, "b": 2}] * 5} | TABLE
    for form in ("t.parquet", "t.arrows", "records"):
        refused(send(client, "/fit", columns, form, target="y"), column="tags")
        assert_same_model(fitted(client, columns, form, exclude=["tags", "place"]), clean)


@pytest.mark.parametrize("name", FILES)
def test_a_file_without_a_name_or_a_type_is_recognised(client, clean, name):
    part = ("blob", gzip.compress(FILES[name][1](TABLE)), "application/octet-stream")
    answer = client.post("/fit", files={"file": part}, data={"target": "y"})
    assert_same_model(accepted(answer), clean)


@pytest.mark.parametrize("name", ["t.parquet", "t.arrows", "t.feather", "t.xlsx"])
def test_a_file_that_was_cut_short_is_refused(client, name):
    media_type, write = FILES[name]
    for content in (write(TABLE)[:-30], gzip.compress(write(TABLE))[:-30]):
        refused(post(client, "/fit", content, media_type, target="y"), code="unreadable_file")


def test_other_kinds_of_file_are_unsupported(client):
    refused(post(client, "/fit", CLEAN.encode(), "image/png", target="y"), 415)
    part = ("report.pdf", b"%PDF-1.7\n", "application/octet-stream")
    refused(client.post("/fit", files={"file": part}, data={"target": "y"}), 415)


def test_predictions_as_files(client):
    labels = ["-1", "=1+1"]
    model = fitted(client, {"x": [1, 2, 3, 4], "y": sorted(labels * 2)}, model="logistic")
    request = {"model_id": model["id"], "X": [[0], [5]], "explain": True}
    expected = accepted(client.post("/predict", json=request))

    def ask(media_type):
        return client.post("/predict", json=request, headers={"Accept": media_type}).content

    for table in (
        pq.read_table(io.BytesIO(ask(PARQUET))),
        pa.ipc.open_stream(ask(ARROW)).read_all(),
    ):
        assert table["predictions"].to_pylist() == labels
        assert table["probabilities"].to_pylist() == expected["probabilities"]
    first, second = csv.DictReader(io.StringIO(ask(CSV).decode()))
    assert (first["predictions"], second["predictions"]) == ("-1", "'=1+1")
    assert float(first["contributions.x"]) == expected["contributions"][0]["x"] < 0


@pytest.mark.slow
def test_no_damage_to_a_parquet_footer_is_a_fault_of_the_server(client):
    statuses = {
        client.post("/columns", files={"file": each}).status_code for each in damaged_footers()
    }
    assert 422 in statuses
    assert statuses <= {200, 413, 422}


def test_text_in_the_delta_encodings(client, clean):
    options = {"use_dictionary": False, "column_encoding": {"town": "DELTA_BYTE_ARRAY"}}
    answer = post(client, "/fit", as_parquet(TABLE, **options), PARQUET, target="y")
    assert_same_model(accepted(answer), clean)
