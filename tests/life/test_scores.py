"""`/score` with `against` and `by`, held against `/predict`, pandas and statsmodels."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from tests.life.houses import fit, houses, ok, refusal, send


def labelled(rows, seed):
    frame, rng = houses(rows, seed), np.random.default_rng(seed)
    dear = np.where(frame.price + rng.normal(0, 30, rows) > 230, "yes", "no")
    return frame.assign(dear=dear, w=rng.integers(1, 5, rows), visits=rng.poisson(frame.rooms))


def predicted(client, model, frame):
    answer = ok(send(client, "/predict", frame, model_id=model["id"]))
    return np.array(answer.get("probabilities", answer["predictions"]))


def poisson_deviance(y, mean):
    return sm.families.Poisson().resid_dev(y, mean) ** 2


LOSSES = {
    "mse": ({"target": "price", "model": "ols"}, lambda y, p: (y - p) ** 2),
    "pinball": (
        {"target": "price", "model": "quantile", "quantile": 0.8},
        lambda y, p: np.maximum(0.8 * (y - p), 0.2 * (p - y)),
    ),
    "deviance": ({"target": "visits", "model": "poisson", "exposure": "w"}, poisson_deviance),
    "log_loss": (
        {"target": "dear", "model": "logistic"},
        lambda y, p: -np.log(np.where(y == "yes", p, 1 - p)),
    ),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("weights", [None, "rooms"])
def test_against(client, loss, weights):
    options, row_losses = LOSSES[loss]
    own = fit(client, labelled(300, 0), features=["income", "rooms"], **options)
    other = fit(client, labelled(300, 0), features=["town"], **options)
    new, given = labelled(200, 1), {"weights": weights} if weights else {}
    answer = ok(send(client, f"/models/{own['id']}/score", new, against=other["id"], **given))

    y = new[options["target"]].to_numpy()
    ours, theirs = (row_losses(y, predicted(client, each, new)) for each in (own, other))
    mean = sm.WLS(ours - theirs, np.ones(200), new[weights] if weights else 1).fit(cov_type="HC1")
    assert answer["against"] == {
        "model_id": other["id"],
        "metrics": ok(send(client, f"/models/{other['id']}/score", new, **given))["metrics"],
        "loss": loss,
        "difference": approx(mean.params[0]),
        "se": approx(mean.bse[0]),
    }


def test_against_another_positive_class_and_another_kind(client, model):
    frame, options = labelled(200, 0), {"target": "dear", "features": "income", "model": "logistic"}
    yes, no = (fit(client, frame, positive=label, **options) for label in ("yes", "no"))
    path = f"/models/{yes['id']}/score"
    assert ok(send(client, path, frame, against=no["id"]))["against"]["difference"] == approx(
        0, abs=1e-8
    )
    assert refusal(send(client, path, frame, against=model["id"])) == (422, "incomparable_models")
    assert refusal(send(client, path, frame, against="nothing")) == (404, "model_not_found")


@pytest.mark.parametrize("by", ["town", "rooms", "shop", "flag", "day", "code"])
def test_by_a_column(client, model, by):
    new = labelled(200, 1).assign(
        shop=["a", "b", None, "a"] * 50,
        flag=["true", "false"] * 100,
        day=["2024-01-31", "2024-02-29"] * 100,
        code=["01", "02"] * 100,
    )
    new.loc[0, "price"] = np.nan
    answer = ok(send(client, f"/models/{model['id']}/score", new, by=by, weights="w"))
    scored = new.assign(p=predicted(client, model, new), key=new[by].fillna("(gap)")).drop(0)
    expected = {
        str(name): {
            "weight": rows.w.sum(),
            "actual": approx(np.average(rows.price, weights=rows.w)),
            "predicted": approx(np.average(rows.p, weights=rows.w)),
        }
        for name, rows in scored.groupby("key")
    }
    assert {each.pop("name"): each for each in answer["segments"]} == expected


@pytest.mark.parametrize("by", ["prediction", "income", "price"])
def test_by_tenths(client, by):
    model = fit(client, labelled(300, 0), target="dear", model="logistic", features="income")
    new = labelled(500, 1)
    new["price"] += np.arange(500) * 1e-6
    segments = ok(send(client, f"/models/{model['id']}/score", new, by=by))["segments"]
    new = new.assign(prediction=predicted(client, model, new), y=new.dear == "yes")
    means = new.groupby(pd.qcut(new[by], 10))[["y", "prediction"]].mean()
    assert [each["weight"] for each in segments] == [50] * 10
    assert [each["actual"] for each in segments] == approx(means.y.tolist())
    assert [each["predicted"] for each in segments] == approx(means.prediction.tolist())


def test_what_by_refuses(client, model):
    new, path = houses(1001).assign(id=[f"h{at}" for at in range(1001)]), f"/models/{model['id']}"
    assert refusal(send(client, f"{path}/score", new, by="id")) == (413, "too_many_segments")
    assert refusal(send(client, f"{path}/score", new, by="twon")) == (422, "missing_column")


def test_the_plot_of_segments_keeps_text_as_text(client, model):
    new = houses(100).assign(shop=["<script>", "$a$"] * 50)
    response = send(client, f"/models/{model['id']}/plots/segments.svg", new, by="shop")
    assert {"<script>", "$a$", "Actual"} <= set(ElementTree.fromstring(response.content).itertext())
    assert "default-src 'none'" in response.headers["content-security-policy"]
    picture = send(client, f"/models/{model['id']}/plots/segments.png", new)
    assert picture.content.startswith(b"\x89PNG")


def test_several_classes(client):
    own, other = (
        fit(client, houses(400), target="town", model="logistic", features=features)
        for features in (["income", "rooms", "price"], "rooms")
    )
    new = houses(300, seed=1)
    answer = ok(send(client, f"/models/{own['id']}/score", new, against=other["id"], by="rooms"))
    losses = answer["metrics"]["log_loss"], answer["against"]["metrics"]["log_loss"]
    assert answer["against"]["difference"] == approx(losses[0] - losses[1])
    chances = ok(send(client, "/predict", new, model_id=own["id"]))["class_probabilities"]
    means = (
        new.assign(y=new.town == "Salem", p=chances["Salem"]).groupby("rooms")[["y", "p"]].mean()
    )
    assert [each["actual"] for each in answer["segments"]] == approx(means.y.tolist())
    assert [each["predicted"] for each in answer["segments"]] == approx(means.p.tolist())
    assert b"town = Salem" in send(client, f"/models/{own['id']}/plots/segments.svg", new).content


def test_several_quantiles(client, model):
    options = {"target": "price", "model": "quantile", "quantile": [0.1, 0.5, 0.9]}
    own, other = (fit(client, houses(400), features=x, **options) for x in ("income", "rooms"))
    new, path = houses(300, seed=1), f"/models/{own['id']}/score"
    answer = ok(send(client, path, new, against=other["id"], by="prediction"))
    losses = answer["metrics"]["pinball"], answer["against"]["metrics"]["pinball"]
    assert answer["against"]["difference"] == approx(losses[0] - losses[1])
    total = sum(each["weight"] * each["predicted"] for each in answer["segments"])
    assert total == approx(predicted(client, own, new).sum())
    assert refusal(send(client, path, new, against=model["id"])) == (422, "incomparable_models")
