"""Sheets, merged cells, formulas, and the older and the open format."""

import datetime as dt
import io
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt

from tests.tables.sending import XLSX, accepted, as_workbook, post, refused, warning

ROWS = [["x", "y"], *([x, 3 * x] for x in (1, 4, 2, 8, 5, 7, 3, 9, 6, 11))]


def fit(client, content, name="t.xlsx", **options):
    fields = {"target": "y", "model": "ols"} | options
    return client.post("/fit", files={"file": (name, content)}, data=fields)


def as_xls(rows):
    book, sink = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(sink)
    return sink.getvalue()


def as_ods(rows, repeats=1):
    def cell(value):
        kind = 'string"' if isinstance(value, str) else f'float" office:value="{value}"'
        return (
            f'<table:table-cell table:number-columns-repeated="{repeats}" '
            f'office:value-type="{kind}><text:p>{value}</text:p></table:table-cell>'
        )

    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    body = "".join(f"{start}{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="d">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return sink.getvalue()


@pytest.mark.parametrize(("name", "write"), [("t.xls", as_xls), ("t.ods", as_ods)])
def test_other_workbooks(client, name, write):
    for sent_as in (name, "blob"):
        assert accepted(fit(client, write(ROWS), sent_as))["coefficients"] == pytest.approx(
            {"x": 3}
        )


def test_repeated_cells_count_towards_the_limit(confined):
    refused(fit(confined, as_ods(ROWS, repeats=1000), "t.ods"), 413)


def test_each_cell_of_a_merged_range_has_its_value(client):
    index = pd.MultiIndex.from_product([[10, 20, 40], [1, 3, 2]], names=["dose", "run"])
    frame = pd.DataFrame({"y": [dose / 2 + run for dose, run in index]}, index)
    frame.to_excel(sink := io.BytesIO())
    model = accepted(fit(client, sink.getvalue()))
    assert model["coefficients"] == pytest.approx({"dose": 0.5, "run": 1})


def test_a_merged_title_is_no_header(client):
    book = openpyxl.load_workbook(io.BytesIO(as_workbook(data=[["Results"], *ROWS])))
    book.active.merge_cells("A1:B1")
    book.save(sink := io.BytesIO())
    assert accepted(fit(client, sink.getvalue()))["coefficients"] == pytest.approx({"x": 3})


def with_formulas(value=None):
    with xlsxwriter.Workbook(sink := io.BytesIO()) as book:
        sheet = book.add_worksheet("a & b")
        sheet.write_row(0, 0, ["x", "y", "square"])
        for row, (x, y) in enumerate(ROWS[1:], 1):
            sheet.write_row(row, 0, [x, y])
            sheet.write_formula(row, 2, f"=A{row + 1}^2", value=value(x) if value else 0)
    return sink.getvalue()


def test_formulas_that_were_never_worked_out(client):
    rows = [["x", "y", "square"], *([*row, f"=A{at}^2"] for at, row in enumerate(ROWS[1:], 2))]
    for content in (as_workbook(data=rows), with_formulas()):
        detail = refused(fit(client, content), code="unrun_formula", column="square", line=2)
        assert "save" in detail
        accepted(fit(client, content, exclude="square"))
    accepted(fit(client, with_formulas(lambda x: (x - 1) ** 2)))


@pytest.mark.parametrize(
    "first",
    [
        [["Report"], ["As of", dt.date(2024, 1, 31)]],
        [["x", "y"], [1, 1], [2, 7], [3, 2], [5, 4]],
    ],
    ids=["cover", "summary"],
)
def test_a_small_sheet_before_the_table_is_passed_over(client, first):
    content = as_workbook(Front=first, Data=ROWS)
    model = accepted(fit(client, content))
    assert model["coefficients"] == pytest.approx({"x": 3})
    assert "Front" in warning(model, "other_sheets")["message"]
    answer = accepted(post(client, "/columns", content, XLSX))
    assert (answer["sheet"], answer["sheets"]) == ("Data", ["Front", "Data"])


def test_an_error_names_the_row_of_the_sheet(client):
    rows = [[], ["Results"], [], *ROWS[:4], [], ["lots", 3], *ROWS[4:]]
    refused(fit(client, as_workbook(data=rows)), code="stray_cell", row=3, line=9)
