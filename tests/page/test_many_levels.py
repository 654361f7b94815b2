"""A model of very many levels on the page."""

import pandas as pd
import pytest
from playwright.sync_api import expect
from pytest import approx

from tests.life.stores import sales
from tests.page.steps import button, cells, choose, control, downloaded, fit, region, saved, train

pytestmark = pytest.mark.slow


def test_training_finding_a_term_and_typing_a_level(page, server, client, tmp_path):
    page.goto(server.url)
    choose(page, saved(tmp_path, sales()))
    expect(region(page, "Columns")).to_contain_text("6,000 levels")
    model = train(page, client)
    stores = model["features"][1]["levels"]  # without those that only held-out rows had
    assert len(stores) > 5000

    control(page, "Find a term").fill("STORE 432")
    found = {f"store={store}" for store in stores if store.startswith("Store 432")}
    assert {row[0] for row in cells(page, "Coefficients")} == found
    terms = pd.read_csv(downloaded(page, button(page, "Download all terms").click))
    assert len(terms) == 1 + len(model["coefficients"])

    card = region(page, "Try a prediction")
    control(card, "store").fill("5999")
    expect(card.locator("datalist option")).to_have_attribute("value", "Store 5999")
    control(card, "store").fill("Store 5999")
    with page.expect_response(lambda it: it.url.endswith("/predict") and it.ok) as answer:
        button(card, "Predict").click()
    row = {"x": None, "store": "Store 5999", "kind": None}
    request = {"model_id": model["id"], "data": [row], "unknown": "average"}
    expected = client.post("/predict", json=request).json()["predictions"]
    assert answer.value.json()["predictions"] == approx(expected)


def test_absorbed_levels_have_no_standard_errors(page, server, client, tmp_path):
    model_id = fit(client, saved(tmp_path, sales()), target="y", model="ols")
    page.goto(f"{server.url}/#/models/{model_id}")
    expect(region(page, "Coefficients")).to_contain_text("levels of “store” have none")
    errors = {row[0]: row[2] for row in cells(page, "Coefficients")}
    assert float(errors["x"]) > 0
    assert {error for term, error in errors.items() if term.startswith("store=")} == {""}
