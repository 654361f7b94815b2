"""A model's record, and retraining with `like`."""

import hashlib

import numpy as np
import pytest

from tests.life.houses import fit, houses, ok, refusal, send
from tests.servers import eventually

ASYNC = {"Prefer": "respond-async"}


def table(seed=0):
    frame = houses(120, seed)
    frame.loc[::11, "income"] = -999
    dear = np.where(frame.price > 230, "yes", "no")
    return frame.assign(street=np.arange(120) % 15, week=np.arange(120) // 4, dear=dear)


def essence(document):
    return {name: value for name, value in document.items() if name not in ("id", "created_at")}


def test_the_record(client):
    content = table().to_csv(index=False).encode()
    options = {"target": "price", "groups": "street", "na_values": "-999", "seed": 3}
    model = fit(client, content, "/cv", **options, exclude="dear")
    expected = options | {"na_values": ["-999"], "folds": 10, "scoring": "mse", "scale": "standard"}
    assert model["request"].items() >= expected.items()
    digest = hashlib.sha256(content).hexdigest()
    assert model["data"] == {"name": "houses.csv", "sha256": digest, "rows": 120}
    assert model["version"] == client.get("/openapi.json").json()["info"]["version"]
    assert ok(client.get(f"/models/{model['id']}")) == model


def test_a_predict_key_sees_none_of_it(predict_only, model):
    assert ok(predict_only.get(f"/models/{model['id']}")).keys() == {"id", "features"}
    for path in ("drift", "score", "plots/drift.svg", "plots/segments.svg"):
        assert send(predict_only, f"/models/{model['id']}/{path}", houses(9)).status_code == 403
    for path in ("/models?q=price", "/jobs", "/aliases/any", "/metrics"):
        assert predict_only.get(path).status_code == 403


@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("/fit", {"target": "price", "test_size": 0.2, "seed": 5, "skip_rows": [3, 4]}),
        ("/fit", {"target": "price", "model": "lasso", "weights": "rooms"}),
        ("/fit", {"target": "price", "model": "elastic_net", "lambda1": 2, "lambda2": 1}),
        ("/fit", {"target": "price", "model": "ols", "bounds": '{"rooms": [0, 5]}'}),
        ("/fit", {"target": "rooms", "model": "tweedie", "exposure": "price"}),
        ("/fit", {"formula": "log(price) ~ spline(income) + town - 1", "model": "quantile"}),
        ("/fit", {"target": "price", "model": "quantile", "quantile": [0.1, 0.9]}),
        ("/cv", {"target": "town", "folds": 3}),
        ("/cv", {"target": "price", "groups": "street", "select": "one_se", "test_size": 0.2}),
        ("/cv", {"target": "price", "model": ["ridge", "lad"], "folds": 3}),
        ("/cv", {"target": "price", "model": "ridge", "folds": "loo"}),
        ("/cv", {"target": "price", "features": ["income", "rooms"], "shape": "auto"}),
        ("/cv", {"target": "dear", "exclude": "price", "time": "week"}),
    ],
)
def test_the_same_bytes_give_the_same_model(client, route, options):
    first = fit(client, table(), route, na_values="-999", name="a.csv", **options)
    assert essence(fit(client, table(), route, name="a.csv", like=first["id"])) == essence(first)


@pytest.mark.parametrize("options", [{"groups": "street"}, {"time": "week"}, {"shape": "auto"}])
def test_fit_repeats_what_cv_chose(client, options):
    chosen = fit(client, table(), "/cv", target="price", na_values="-999", **options)
    again = fit(client, table(), like=chosen["id"])
    assert (again["model"], again["cv"]) == (chosen["model"], None)
    assert again["coefficients"] == pytest.approx(chosen["coefficients"], rel=1e-5, abs=1e-6)


def test_options_that_are_sent_override_the_record(client):
    first = fit(client, houses(99), target="price", model="quantile", quantile=0.9, seed=4)

    def like(earlier, route="/fit", **options):
        return fit(client, houses(99, seed=1), route, like=earlier["id"], **options)

    curved = like(first, formula="price ~ poly(income, 2)")
    assert (curved["params"]["quantile"], curved["request"]["seed"]) == (0.9, 4)
    assert like(curved, target="price")["formula"] == curved["formula"]
    assert list(like(curved, features="rooms")["coefficients"]) == ["rooms"]
    assert like(curved, target="income")["target"] == "income"
    assert like(curved, "/cv", shape="auto", model="ridge")["target"] == "price"
    assert like(first, quantile=0.2)["params"]["quantile"] == 0.2
    ridge = like(first, model="ridge")
    assert (ridge["params"]["alpha"], ridge["request"]["quantile"]) == (1, None)
    assert like(ridge, lambda2=7)["params"]["lambda2"] == 7
    assert like(ridge, model="lasso")["cv"] is not None
    assert like(ridge, "/cv", alphas=[1, 2])["cv"]["alphas"] == [2, 1]


def test_rows_are_skipped_only_in_the_same_file(client):
    first = fit(client, houses(50), target="price", skip_rows=[1, 2])
    assert fit(client, houses(50), like=first["id"])["rows"]["train"] == 48
    assert fit(client, houses(50, seed=1), like=first["id"])["rows"]["train"] == 50


def test_like_in_json_and_in_a_job(client, root):
    houses(60).to_csv(root / "like.csv", index=False)
    first = ok(client.post("/fit", json={"source": "like.csv", "target": "price", "test_size": 9}))
    assert first["data"] == {"name": "like.csv", "sha256": None, "rows": 60}
    client.put("/aliases/liked", json={"model_id": first["id"]})
    assert essence(ok(client.post("/fit?like=liked"))) == essence(first)

    request = {"like": "liked", "data": houses(30).to_dict("list"), "test_size": None}
    job = ok(client.post("/fit", json=request, headers=ASYNC))
    model_id = eventually(lambda: ok(client.get(f"/jobs/{job['id']}"))["model_id"])
    assert ok(client.get(f"/models/{model_id}"))["rows"] == {"train": 30, "test": 0, "dropped": 0}
    for headers in ({}, ASYNC):
        response = client.post("/fit", json=request | {"like": "nothing"}, headers=headers)
        assert refusal(response) == (404, "model_not_found")
    assert refusal(client.post("/fit", json=request | {"like": [1]})) == (422, "invalid_option")
