"""Stored models: reading one, predicting with it, and managing them."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.steps import (
    FITS_THE_SCREEN, button, cells, control, downloaded, drop, fit, region, run_fetch_call, saved, value_of,
)

pytestmark = pytest.mark.slow


def test_a_dropped_file_comes_back_with_its_own_columns(page, server, client, houses, tmp_path):
    model_id = fit(client, houses)
    frame = pd.read_csv(houses).drop(columns="price")
    frame.insert(0, "lot", [f"L{n}" for n in range(len(frame))])
    page.goto(f"{server.url}/#/models/{model_id}")
    drop(page, saved(tmp_path, frame))
    assert cells(page, "Predictions")[0][0] == "L0"
    returned = pd.read_csv(downloaded(page, button(page, "Download as CSV").click))
    sent = client.post("/predict", files={"file": houses.read_bytes()}, data={"model_id": model_id})
    np.testing.assert_allclose(returned.predictions, sent.json()["predictions"])
    assert list(returned.lot) == list(frame.lot)

    frame.to_csv(tmp_path / "colons.csv", sep=";", index=False, encoding="utf-16-le")
    drop(page, tmp_path / "colons.csv")
    page.get_by_text("Reading options", exact=True).click()
    control(page, "Encoding").fill("utf-16-le")
    with page.expect_response("**/predict") as answer:
        button(page, "Read again").click()
    assert answer.value.ok
    expect(region(page, "Predict a file")).to_contain_text("200 rows predicted")


def test_a_time_enough_digits_and_a_stale_answer(page, server, client, tmp_path):
    hours = np.arange(200)
    noise = np.random.default_rng(0).normal(0, 0.1, 200)
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    path = saved(tmp_path, pd.DataFrame({"at": at, "pressure": 1013 + hours / 50 + noise}))
    model_id = fit(client, path, target="pressure", model="ols")
    page.goto(f"{server.url}/#/models/{model_id}")
    form = region(page, "Try a prediction")
    control(form, "at").fill("2024-01-01")
    control(form, "Time of at (UTC)").fill("19:30")
    button(form, "Predict").click()
    request = {"model_id": model_id, "data": [{"at": "2024-01-01T19:30"}], "interval": 0.9}
    answer = client.post("/predict", json=request).json()
    shown = form.locator(".tile strong").inner_text()
    limits = form.get_by_text("90% interval").inner_text().partition(": ")[2].split(" to ")
    expected = [answer[name][0] for name in ("predictions", "lower", "upper")]
    assert list(map(value_of, [shown, *limits])) == pytest.approx(expected, abs=0.005)

    expect(form).not_to_contain_text("earlier values")
    control(form, "at").fill("2024-01-05")
    expect(form).to_contain_text("earlier values")


@pytest.mark.parametrize("width", [360, 1280])
def test_every_coefficient_can_be_read(page, server, client, tmp_path, width):
    values = np.random.default_rng(0).normal(size=(300, 14))
    frame = pd.DataFrame(values[:, 1:]).add_prefix("a_very_long_name_of_a_column_" * 3)
    frame["price"] = 1e5 * values.sum(axis=1)
    model_id = fit(client, saved(tmp_path, frame), model="ols")
    page.set_viewport_size({"width": width, "height": 740})
    page.goto(f"{server.url}/#/models/{model_id}")
    rows = cells(page, "Coefficients")
    assert len(rows) == 14
    assert {row[4] for row in rows[:-1]} == {"< 0.0001"}
    assert page.evaluate(FITS_THE_SCREEN)
    frame_of_table = region(page, "Coefficients").locator(".scroll")
    assert frame_of_table.evaluate("it => it.scrollHeight <= it.clientHeight")


def test_exports_pictures_and_deletion(page, server, client, houses, questions):
    model_id = fit(client, houses, name="To be deleted")
    client.put("/aliases/in-use", json={"model_id": model_id})
    page.goto(f"{server.url}/#/models")
    page.get_by_role("link", name="To be deleted").click()
    for name in ("SQL", "ONNX"):
        exported = client.get(f"/models/{model_id}/export?format={name.lower()}").content
        assert downloaded(page, button(page, name).click).read_bytes() == exported
    picture = downloaded(page, button(page, "Save the fit plot as PNG").click)
    assert picture.read_bytes().startswith(b"\x89PNG")

    button(page, "Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("in-use")
    client.delete("/aliases/in-use")
    page.get_by_role("link", name="Models").click()
    button(page, "Delete To be deleted").click()
    expect(page.get_by_role("link", name="To be deleted")).to_be_hidden()
    page.go_back()
    expect(page.get_by_role("heading", name="This cannot be shown")).to_be_visible()


def test_an_alias_changes_only_after_asking_and_a_move_is_noticed(page, server, client, houses, questions):
    old, new = fit(client, houses, name="Old"), fit(client, houses, name="New")
    client.put("/aliases/live", json={"model_id": old})
    page.goto(f"{server.url}/#/models/{new}")
    control(page, "Alias").fill("live")
    button(page, "Set alias").click()
    cross = button(page, "Remove alias live")
    expect(cross).to_be_visible()
    assert "from “Old”" in questions.asked[0]
    assert "to “New”" in questions.asked[0]

    questions.agree = False
    with page.expect_response("**/aliases/live"):
        cross.click()
    assert "Remove “live” from “New”" in questions.asked[1]
    assert client.get("/aliases/live").json()["model_id"] == new

    questions.agree = True
    client.put("/aliases/live", json={"model_id": old})  # as from another tab
    cross.click()
    expect(page.get_by_role("alert")).to_contain_text("has been moved to “Old”")
    assert client.get("/aliases/live").json()["model_id"] == old

    page.goto(f"{server.url}/#/models/live")
    expect(page.get_by_role("heading", name="Old")).to_be_visible()
    button(page, "Predict").click()
    expect(page.get_by_role("group", name="curl call")).to_contain_text('"model_id": "live"')
    assert run_fetch_call(page)["model_id"] == old
    cross.click()
    expect(cross).to_be_hidden()
    assert client.get("/aliases/live").status_code == 404
