import pytest

CSV = """size,town,sold,day,flag
1.5,Lynn,true,2021-01-31,0
,Salem,false,,1
3,Essex,true,,1
4,,,2021-02-01,0
"""
DATA = {
    "size": [1.5, None, 3, 4],
    "town": ["Lynn", "Salem", "Essex", None],
    "sold": [True, False, True, None],
    "day": ["2021-01-31", None, None, "2021-02-01"],
    "flag": [0, 1, 1, 0],
}
WAYS = {
    "json": {"json": {"data": DATA}},
    "form": {"files": {"file": ("t.csv", CSV)}},
    "raw": {"content": CSV, "headers": {"Content-Type": "text/csv"}},
}


@pytest.mark.parametrize("way", WAYS)
def test_describes_each_column(client, way):
    answer = client.post("/columns", **WAYS[way]).json()
    assert answer["rows"] == 4
    fields = ("name", "type", "gaps", "levels", "two_valued", "problem")
    assert [tuple(map(column.get, fields)) for column in answer["columns"]] == [
        ("size", "number", 1, None, False, None),
        ("town", "category", 1, 3, False, None),
        ("sold", "boolean", 1, None, True, None),
        ("day", "date", 2, None, True, None),
        ("flag", "number", 0, None, True, None),
    ]


def test_says_what_kind_of_number_a_column_holds(client):
    columns = client.post("/columns", json={"data": DATA}).json()["columns"]
    assert [(column["lowest"], column["whole"]) for column in columns] == [
        (1.5, False),
        (None, False),
        (None, False),
        (None, False),
        (0, True),
    ]


def test_an_unreadable_column_leaves_the_others_readable(client):
    data = {"a": [1, 2, 3], "day": ["01/02/2021"] * 3, "b": [1, 2, "x"], "c": [None] * 3}
    columns = client.post("/columns", json={"data": data}).json()["columns"]
    assert [column["type"] for column in columns] == ["number", None, None, "number"]
    assert columns[1]["problem"]["option"] == "date_format"
    assert columns[2]["problem"]["row"] == 2

    settled = client.post("/columns", json={"data": data, "date_format": "%d/%m/%Y"}).json()
    assert settled["columns"][1]["type"] == "date"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({}, "missing_table"),
        ({"data": DATA, "target": "size"}, "unknown_option"),
        ({"data": DATA, "date_format": "soon"}, "invalid_option"),
    ],
)
def test_refuses_a_bad_request(client, body, code):
    answer = client.post("/columns", json=body)
    assert (answer.status_code, answer.json()["code"]) == (422, code)
