"""A model's life: fitted, read, listed, aliased and deleted."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.journeys import fit, line, listed, predict, refused, slope_of


def test_a_fit_answers_with_the_model_at_its_location(client):
    response = client.post("/fit", json=line())
    assert response.status_code == 201
    assert response.headers["location"] == f"/models/{response.json()['id']}"
    assert client.get(response.headers["location"]).content == response.content


def test_models_are_listed_newest_first_across_pages(client):
    name = uuid4().hex
    ids = [fit(client, name=name, model=model) for model in ["ols", "ridge"] * 3]
    assert listed(client, name=name, limit=4) == ids[::-1]
    assert listed(client, name=name, model="Ridge", limit=1) == ids[::-2]
    page = client.get("/models", params={"name": name, "limit": 6}).json()
    assert page["next_cursor"] is None
    summary = page["models"][0]
    assert (summary.pop("aliases"), summary.pop("held_out")) == ([], None)
    assert summary.items() <= client.get(f"/models/{ids[-1]}").json().items()


def test_a_cursor_outlives_its_model(client):
    name = uuid4().hex
    older, newer = fit(client, name=name), fit(client, name=name)
    cursor = client.get("/models", params={"name": name, "limit": 1}).json()["next_cursor"]
    client.delete(f"/models/{newer}")
    page = client.get("/models", params={"name": name, "cursor": cursor}).json()
    assert [model["id"] for model in page["models"]] == [older]


@pytest.mark.parametrize(
    ("query", "code", "option"),
    [
        ("limit=0", "invalid_option", "limit"),
        ("limit=1&limit=2", "repeated_option", "limit"),
        ("limt=5", "unknown_option", "limt"),
        ("cursor=99999999999999999999999", "invalid_option", "cursor"),
        ("name=%00", "invalid_option", "name"),
        ("model=forest", "unknown_model", "model"),
    ],
)
def test_a_bad_listing_names_its_option(client, query, code, option):
    assert refused(client.get(f"/models?{query}"), 422, code)["option"] == option


def test_a_deleted_model_is_gone_everywhere(client, server):
    model_id = fit(client)
    assert slope_of(client, model_id) == 2
    assert client.delete(f"/models/{model_id}").status_code == 204
    assert model_id in refused(predict(client, model_id), 404, "model_not_found")["detail"]
    refused(client.get(f"/models/{model_id}"), 404, "model_not_found")
    refused(client.delete(f"/models/{model_id}"), 404, "model_not_found")
    assert model_id not in listed(client)
    assert not (server.models_dir / f"{model_id}.joblib").exists()


@pytest.mark.parametrize("reference", ["", "../catalogue", "\0", "é" * 4096, "0" * 32])
def test_a_strange_id_is_not_found(client, reference):
    refused(predict(client, reference), 404, "model_not_found")


def test_an_alias_serves_as_an_id_and_moves(client):
    first, second, alias = fit(client, 2), fit(client, 3), f"live-{uuid4().hex}"
    for model_id, slope in ((first, 2), (second, 3), (first, 2)):
        record = {"alias": alias, "model_id": model_id}
        assert client.put(f"/aliases/{alias}", json={"model_id": model_id}).json() == record
        assert client.get(f"/aliases/{alias}").json().items() >= record.items()
        assert record in client.get("/aliases").json()["aliases"]
        assert slope_of(client, alias) == slope
        assert predict(client, alias).json()["model_id"] == model_id
        assert client.get(f"/models/{alias}").json()["id"] == model_id
    scored = client.post(f"/models/{alias}/score", json={"data": line()["data"]})
    assert scored.json()["metrics"]["r2"] == pytest.approx(1)


def test_an_alias_protects_its_model(client):
    model_id, alias = fit(client), f"live-{uuid4().hex}"
    client.put(f"/aliases/{alias}", json={"model_id": model_id})
    assert alias in refused(client.delete(f"/models/{model_id}"), 409, "model_in_use")["detail"]
    assert client.delete(f"/aliases/{alias}").status_code == 204
    refused(client.delete(f"/aliases/{alias}"), 404, "alias_not_found")
    refused(predict(client, alias), 404, "model_not_found")
    assert client.delete(f"/models/{model_id}").status_code == 204


def test_bad_aliases_are_refused(client):
    target = {"model_id": fit(client)}
    for name in ("-x", "a b", "a" * 101, "f" * 32):
        refused(client.put(f"/aliases/{name}", json=target), 422, "invalid_alias")
    refused(client.put("/aliases/a", json={"model_id": "0" * 32}), 404, "model_not_found")
    refused(client.put("/aliases/a", json={"modelid": "a"}), 422, "unknown_option")
    refused(client.put("/aliases/a", json=[]), 422, "invalid_body")
    refused(client.put("/aliases/a", content=b"{"), 400, "invalid_json")
    refused(client.put("/aliases/a", content=b" " * 5000), 413, "body_too_large")


def test_a_moving_alias_always_predicts(client):
    ids, alias = [fit(client, 2), fit(client, 3)], f"live-{uuid4().hex}"

    def move(turn):
        return client.put(f"/aliases/{alias}", json={"model_id": ids[turn % 2]}).status_code

    move(0)
    with ThreadPoolExecutor(2) as threads:
        moves = threads.map(move, range(30))
        assert {slope_of(client, alias) for _ in range(60)} <= {2, 3}
        assert set(moves) == {200}


def test_unknown_paths_and_methods_are_problems_too(client):
    refused(client.get("/nothing"), 404, "not_found")
    wrong = client.get("/predict")
    refused(wrong, 405, "method_not_allowed")
    assert wrong.headers["allow"] == "POST"
