"""What lies around a table is left out and named, and nothing else is."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.tables.sending import (
    FORMATS,
    XLSX,
    accepted,
    as_workbook,
    assert_same_model,
    fitted,
    post,
    predicted,
    refused,
    send,
    warning,
)

TABLE = {
    "zone": ["n", "s", "n", "s", "e", "e"],
    "staff": [3, 4, 8, 7, 2, 6],
    "y": [11.5, 14, 12, 19.25, 16, 15],
}
HEAD = "zone,staff,y\n"
BODY = "n,3,11.5\ns,4,14\nn,8,12\ns,7,19.25\ne,2,16\ne,6,15\n"
SPACED = (HEAD + BODY).replace(",", " ")
# The text, and what the warning must say of it.
SURROUNDED = {
    "total last": (HEAD + BODY + "Total,30,87.75\n", "row 6"),
    "total first": (HEAD + "All zones (total),30,87.75\n" + BODY, "row 0"),
    "total unlabelled": (HEAD + BODY + ",30,87.75\n", "row 6"),
    "total by another name": (HEAD + BODY + "World,30,87.75\n", "row 6"),
    "total beside a mean": (HEAD + BODY + "Sum,30,14.6\n", "row 6"),
    "total and mean": (HEAD + BODY + "Total,30,87.75\nAverage,5,14.63\n", "row 7"),
    "total then note": (HEAD + BODY + "Total,30,87.75\nSource: invented,,\n", "Source"),
    "subtotals": (
        HEAD + BODY.replace("s,7", "Subtotal,15,37.5\ns,7") + "Subtotal,15,50.25\nTotal,30,87.75\n",
        "row 3",
    ),
    "footer": (HEAD + BODY + "\nFigures are provisional\nSource: a, b, c and d, 2020\n", "Figures"),
    "footer of details": (HEAD + BODY + "\nRows,6\nExported,2024-01-31\n", "Rows"),
    "footnote": (HEAD + BODY + "* estimated,,\n", "estimated"),
    "count of rows": (HEAD + BODY + "(6 rows)\n", "6 rows"),
    "units": (HEAD + ",[people],[kg]\n" + BODY, "[kg]"),
    "one unit": (HEAD + ",,$\n" + BODY, "$"),
    "a fence": ("```csv\n" + HEAD + BODY + "```\n", "```"),
    "bare units": (HEAD + "name,people,kg\n" + BODY, "people"),
    "survey": (HEAD + 'Where?,How many?,How much?\n"{""a"":1}","{""a"":2}",{3}\n' + BODY, "row 1"),
    "comments": ("# one, two, three\n# four\n" + HEAD + BODY, "line 1"),
    "comment between": (HEAD + BODY.replace("s,7", "# recalibrated\ns,7"), "recalibrated"),
    "comments over spaces": ("# Units: kg, monthly\n" + SPACED, "Units"),
    "prose around spaces": (
        "Staff, by zone\n\n" + SPACED + "\nSee the notes of last year\n",
        "See",
    ),
}
PLAIN = {
    "write.table": '"zone" "staff" "y"\n'
    + "".join(f'"{n}" {row}\n' for n, row in enumerate(SPACED.splitlines()[1:], 1)),
    "spaces and a tab": "".join(
        f'{staff}   {y}\t"{zone}"\n' for zone, staff, y in map(str.split, SPACED.splitlines())
    ),
    "header in a comment": "# " + SPACED,
}


@pytest.fixture(scope="module")
def clean(client):
    return fitted(client, TABLE)


def fit(client, text, **options):
    return post(client, "/fit", text.encode(), **{"target": "y"} | options)


def described(client, text, **options):
    return accepted(post(client, "/columns", text.encode(), **options))


@pytest.mark.parametrize("name", SURROUNDED)
def test_what_lies_around_a_table_is_left_out_and_named(client, clean, name):
    text, named = SURROUNDED[name]
    model = accepted(fit(client, text))
    assert_same_model(model, clean)
    assert named in warning(model, "skipped_rows")["message"]
    assert len(predicted(post(client, "/predict", text.encode(), model_id=clean["id"]))) == 6
    scored = accepted(post(client, f"/models/{clean['id']}/score", text.encode()))
    assert scored["metrics"] == pytest.approx(clean["metrics"]["train"])


@pytest.mark.parametrize("name", PLAIN)
def test_columns_between_spaces(client, clean, name):
    assert accepted(fit(client, PLAIN[name]))["coefficients"] == pytest.approx(
        clean["coefficients"]
    )
    assert len(described(client, PLAIN[name])["columns"]) == 3


def test_aligned_columns_may_hold_spaces(client):
    text = "no  club       y\n 4  Old Town  30\n 7  New Bay   27\n12  East End  21\n"
    samples = [column["sample"] for column in described(client, text)["columns"]]
    assert samples == [["4", "7", "12"], ["Old Town", "New Bay", "East End"], ["30", "27", "21"]]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("options", [{}, {"exclude": "zone"}], ids=["label used", "label excluded"])
def test_a_total_in_any_format(client, form, options):
    total = {"zone": "Total", "staff": 30, "y": 87.75}
    columns = {name: [*cells, total[name]] for name, cells in TABLE.items()}
    assert_same_model(fitted(client, columns, form, **options), fitted(client, TABLE, **options))


def test_a_total_in_a_column_of_years(client):
    model = accepted(fit(client, "year,y\n2001,3\n2002,5\n2003,7\nTotal,15\n", model="ols"))
    assert model["coefficients"] == pytest.approx({"year": 2})


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n2,3\n3,5\n",
        "t,x,y\na,1,2\nb,2,4\nc,3,6\n",
        "x,y\n1,1\n2,2\n3,3\n4,4\n10,10\n",
        "t,x,y\nSome,1,2\nNone,2,3\nSome,5,1\nTotal,4,9\n",
        "t,x,y\nGood,1,2\nAverage,2,3\nPoor,3,7\nAverage,2,4\n",
        "t,x,y\n#ff0000,1,2\n#00ff00,2,3\n#ff0000,3,7\n",
        "#,x,y\n4,1,2\n4,2,3\n6,3,7\n",
        "t,x,y\na,1,2\nb,2,3\na,4,7\nb,,\n",
    ],
)
def test_rows_that_only_look_like_something_else_stay(client, text):
    answer = described(client, text)
    assert (answer["rows"], answer["skipped"]) == (text.count("\n") - 1, [])


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("0.5,10.5\n2.5,12\n3,17.5\n4.5,18\n6,25.5\n", 5),
        ("2,2,9.5\n4,1,12\n6,3,17.5\n7,5,18\n", 4),
        ("red,1,2\nblue,2,3\ngreen,4,1\n", 3),
        ("2001 3.5\n2002 4.5\n2003 4.25\n", 3),
        ("2020-01-01;1,5\n2020-01-02;2,5\n2020-01-03;2\n", 3),
        ("1,,3\n2,5,4\n4,6,8\n", 3),
        ("1,,,,3\n2,5,1,1,4\n4,6,2,7,8\n", 3),
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(client, text, rows):
    last = described(client, text)["columns"][-1]["name"]
    model = accepted(fit(client, text, target=last))
    assert model["rows"]["train"] == rows
    assert model["features"][0]["name"] == "x0"
    assert "header" in warning(model, "no_header")["message"]
    assert len(predicted(post(client, "/predict", text.encode(), model_id=model["id"]))) == rows


@pytest.mark.parametrize(
    "header", ["2019,2020,2021", "0,1,2", "40000,41000,45000", "2020-01,2020-02,2020-03", "a,7,y"]
)
def test_a_header_of_numbers_is_still_a_header(client, header):
    answer = described(client, f"{header}\n2100,1900,2000\n1800,2300,2050\n1950,2000,1700\n")
    assert [column["name"] for column in answer["columns"]] == header.split(",")


def test_the_header_is_as_the_request_says(client):
    text = "3,5\n1,2\n2,4\n4,8\n"
    for options in ({"header": True}, {}):  # naming a cell of the first row says it too
        model = accepted(fit(client, text, target="5", model="ols", **options))
        assert model["coefficients"] == pytest.approx({"3": 2})
    answer = post(client, "/predict", text.encode(), model_id=model["id"])
    assert predicted(answer) == pytest.approx([2, 4, 8])
    assert described(client, "a,b\nc,d\n", header=False)["rows"] == 2


@pytest.mark.parametrize(
    ("second", "line"),
    [("\nThe south\nzone,staff,y\n", 9), ("\nplace,people,sales,costs\n", 9), (HEAD, 8)],
)
def test_a_second_table_is_refused(client, second, line):
    refused(fit(client, HEAD + BODY + second + BODY), code="second_table", row=6, line=line)


@pytest.mark.parametrize("form", FORMATS)
def test_skip_rows(client, clean, form):
    odd = {"zone": "x", "staff": 1, "y": 1e6}
    columns = {name: [cells[0], odd[name], *cells[1:], odd[name]] for name, cells in TABLE.items()}
    assert_same_model(fitted(client, columns, form, skip_rows=[7, 1]), clean)
    refused(send(client, "/fit", columns, form, target="y", skip_rows=8), option="skip_rows")


def test_rows_that_are_left_out_do_not_shift_later_errors(client, clean):
    text = "Sales\n\n" + HEAD + ",[people],[kg]\nTotal,31,88.75\n" + BODY + "\nq,1,1\nw,lots,2\n"
    refused(fit(client, text, skip_rows=3), code="stray_cell", row=9, line=14, count=1)
    answer = post(client, "/predict", text.encode(), model_id=clean["id"], skip_rows=9)
    refused(answer, code="unknown_level", row=8, line=13)
    weighted = "x,w,y\n[m],[1],[kg]\n1,1,2\n2,1,3\n3,-1,5\n"
    refused(fit(client, weighted, weights="w", skip_rows=1), code="invalid_weight", row=3, line=5)


def test_columns_says_what_it_skipped(client):
    answer = described(client, "Sales\n" + HEAD + BODY + "Total,30,87.75\n", skip_rows=1)
    assert [(each["reason"], each["row"], each["line"]) for each in answer["skipped"]] == [
        ("title", None, 1),
        ("skip_rows", 1, 4),
    ]
    assert (answer["encoding"], answer["sheet"], answer["header"]) == ("utf-8", None, True)


FLAWS = ["title", "comments", "units", "total", "blank", "footer", "id", "spelling", "gap code"]


@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    seed=st.integers(0, 10**6),
    flaws=st.sets(st.sampled_from(FLAWS), min_size=2),
    form=st.sampled_from([",", ";", "\t", "xlsx"]),
)
def test_a_clean_table_in_any_mix_of_flaws_gives_the_clean_model(client, seed, flaws, form):
    random = np.random.default_rng(seed)
    count = int(random.integers(9, 70))
    table = {"town": [["Lyon", "Nice", "Metz"][row % 3] for row in range(count)]}
    for name in [*"abc"[: random.integers(1, 4)], "y"]:
        table[name] = random.normal(random.choice([0, 50]), 5, count).round(2).tolist()
    options = {}
    if "gap code" in flaws:
        table["a"][2] = table["a"][5] = None
        options["na_values"] = "-999"
    header, rows = list(table), [list(row) for row in zip(*table.values(), strict=True)]
    total = [random.choice(["Total", None])]
    total += [round(sum(filter(None, cells)), 2) for cells in list(table.values())[1:]]
    rows = [[-999 if cell is None else cell for cell in row] for row in rows]
    if "spelling" in flaws:
        rows[3][0], rows[4][0] = "LYON", "Nice."
    if "total" in flaws:
        rows.insert(int(random.choice([0, count])), total)
    if "units" in flaws:
        rows.insert(0, [None] + ["[kg]"] * (len(header) - 1))
    if "id" in flaws:
        numbers = iter(range(1, count + 1))
        is_data = lambda row: row is not total and row[-1] != "[kg]"  # noqa: E731
        rows = [[*row, next(numbers) if is_data(row) else None] for row in rows]
        header.append("No")
    if "blank" in flaws:
        rows.insert(int(random.integers(2, count)), [])
    above = [["# exported nightly"]] * 2 if "comments" in flaws else []
    above += [["Sales by town"], []] if "title" in flaws else []
    lines = [*above, header, *rows, *([[], ["Source: invented"]] if "footer" in flaws else [])]
    if form == "xlsx":
        answer = post(client, "/fit", as_workbook(data=lines), XLSX, target="y", **options)
    else:
        cells = (["" if cell is None else str(cell) for cell in line] for line in lines)
        answer = fit(client, "\n".join(map(form.join, cells)), **options)
    assert_same_model(accepted(answer), fitted(client, table))
