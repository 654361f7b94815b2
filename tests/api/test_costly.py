"""Costly requests get their right answers, and the costly part is not the event loop's."""

import pytest

from tests.api.test_operations import total
from tests.costly_requests import costly_requests, train_models
from tests.servers import Server, exchange

pytestmark = pytest.mark.slow

TOO_COSTLY_FOR_THE_LOOP = {
    "spelt-out dates, 1093",
    "numbers as text, 25000",
    "upper-case names",
    "Arrow, a batch a row, 5120",
    "Arrow, shared views, 8000",
    "Arrow, truths, 1000000",
    "CSV, wide, 4000",
    "/v2, empty inputs, 340000",
    "/v2, bytes as rows, 125000",
}


@pytest.fixture(scope="module")
def stocked():
    with Server(api_keys="full", predict_keys="public") as server:
        train_models(server.client)
        yield server


def helper_calls(server):
    return total(server.client, "ridgeline_helper_seconds_count")


def test_each_gets_its_answer_and_the_worst_go_to_a_helper(stocked):
    wrong, helped = {}, set()
    for request in costly_requests("public"):
        watched = request.name in TOO_COSTLY_FOR_THE_LOOP
        before = watched and helper_calls(stocked)
        status, body = exchange(stocked, request.wire)
        if status not in request.statuses:
            wrong[request.name] = body[:300]
        if watched and helper_calls(stocked) > before:
            helped.add(request.name)
    assert wrong == {}
    assert helped == TOO_COSTLY_FOR_THE_LOOP


def test_ordinary_predictions_need_no_helper(stocked):
    client, before = stocked.client, helper_calls(stocked)
    names = [f"x{at}" for at in range(20)]
    for request in (
        {"model_id": "twenty", "X": [[0.123456789] * 20] * 1000},
        {"model_id": "twenty", "data": [dict.fromkeys(names, 0.123456789)] * 1000},
        {"model_id": "twenty", "X": [[1] * 20], "explain": True},
        {"model_id": "number", "data": [{"x": 1, "id": "a"}] * 100, "keep": "id"},
        {"model_id": "town", "data": [{"x": "a"}] * 1000},
        {"model_id": "date", "data": [{"x": "2021-01-31"}]},
    ):
        assert client.post("/predict", json=request).status_code == 200
    assert helper_calls(stocked) == before
