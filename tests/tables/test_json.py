"""The shapes of a JSON table, and their faults."""

import pytest

from tests.tables.sending import FORMATS, SHAPES, accepted, fitted, post, predicted, refused, send

Q = {"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "y": [6, 8, 12, 14]}
X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]


@pytest.fixture(scope="module")
def model(client):
    return fitted(client, Q, model="ols")["id"]


@pytest.mark.parametrize("form", FORMATS)
def test_columns_are_matched_by_name(client, model, form):
    for row in ({"b": [0], "a": [1]}, {"note": ["hi"], " B": [0], "A ": [1]}):
        assert predicted(send(client, "/predict", row, form, model_id=model)) == pytest.approx([13])
    refused(send(client, "/predict", {"a": [1], "c": [0]}, form, model_id=model), column="b")


def test_one_column_does_not_stand_in_for_two(client):
    model = fitted(client, {"a": Q["a"], "A": Q["b"], "y": Q["y"]})["id"]
    refused(send(client, "/predict", {"a": [1]}, "records", model_id=model), column="A")


def test_x_is_matched_by_position(client, model):
    def predict(rows):
        return client.post("/predict", json={"model_id": model, "X": rows})

    assert predicted(predict([[1, 0], [0, "1"]])) == pytest.approx([13, 11])
    assert "a, b" in refused(predict([[1, 0, 2]]), code="wrong_width")


def test_x_is_scored_by_position_against_y(client, model):
    request = {"X": X, "y": [6, 8, 12, 16], "weights": [1, 1, 1, 5]}
    answer = accepted(client.post(f"/models/{model}/score", json=request))
    assert answer["metrics"]["mse"] == pytest.approx(5 * 2**2 / 8)


def test_features_may_be_called_y_and_weights(client):
    request = {"X": X, "y": Q["y"], "weights": [1, 2, 3, 4], "feature_names": ["y", "weights"]}
    model = accepted(client.post("/fit", json=request | {"model": "ols"}))
    assert model["coefficients"] == pytest.approx({"y": 3, "weights": 1})
    answer = client.post(f"/models/{model['id']}/score", json=request)
    assert accepted(answer)["metrics"]["r2"] == pytest.approx(1)


def test_a_key_that_a_record_lacks_is_a_gap_and_no_row_is_dropped(client, model):
    records = [{"a": 1}, {}, {"a": None, "b": None}, {"b": 1, "a": 1}]
    request = {"model_id": model, "data": records, "unknown": "average"}
    assert predicted(client.post("/predict", json=request)) == pytest.approx([13, 10, 10, 14])


@pytest.mark.parametrize(
    ("request_", "fields"),
    [
        ({"X": [[1, 2], [3], [4, 5]], "y": [1, 2, 3]}, {"code": "ragged_rows", "row": 1}),
        ({"X": [[1]], "y": [1], "feature_names": ["a", "b"]}, {"code": "ragged_rows", "row": 0}),
        ({"X": [[1], [2], [3]], "y": [1, 2]}, {"code": "unequal_lengths", "row": 2}),
        ({"X": [1, 2], "y": [1, 2]}, {"option": "X", "row": 0}),
        ({"X": [[1], [[2]]], "y": [1, 2]}, {"column": "x0", "row": 1}),
        ({"data": {"x": [1, 2], "y": [1]}, "target": "y"}, {"column": "y", "row": 1}),
        ({"data": [{"x": 1, "y": 1}, [2, 2]], "target": "y"}, {"option": "data", "row": 1}),
        ({"data": {"x": 1, "y": 1}, "target": "y"}, {"column": "x"}),
        ({"data": [], "X": []}, {"code": "conflicting_options"}),
        ([1, 2], {"code": "invalid_table"}),
    ],
)
def test_a_malformed_table_is_named(client, request_, fields):
    refused(client.post("/fit", json=request_), **fields)


@pytest.mark.parametrize(
    "table",
    ['{"x": [1, 2], "x": [3, 5], "y": [1, 2]}', '[{"x": 1, "x": 2, "y": 1}, {"x": 2, "y": 2}]'],
)
def test_a_name_that_is_given_twice_is_refused(client, table):
    body = f'{{"data": {table}, "target": "y"}}'.encode()
    refused(post(client, "/fit", body, "application/json"), code="duplicate_column", column="x")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("NaN", "NaN"),
        ("-Infinity", "Infinity"),
        ("1e999", "1e999"),
        ("[" * 5000 + "]" * 5000, "depth"),
    ],
    ids=["nan", "infinity", "overflow", "deep"],
)
def test_what_json_cannot_hold_is_named(client, model, cell, cause):
    body = f'{{"model_id": "{model}", "data": [{{"a": {cell}, "b": 0}}]}}'.encode()
    assert cause in refused(post(client, "/predict", body, "application/json"), 400)


@pytest.mark.parametrize("form", SHAPES)
@pytest.mark.parametrize("cell", [True, False, "", "a"])
def test_what_is_no_number_is_found_in_a_long_table(client, model, form, cell):
    columns = {"a": [None, *[0.123456] * 20_000], "b": [1] * 20_001}
    columns["a"][15_000] = cell
    answer = send(client, "/predict", columns, form, model_id=model, unknown="average")
    if cell == "":
        assert predicted(answer)[15_000] == pytest.approx(11)
    else:
        refused(answer, code="stray_cell", column="a", row=15_000)
