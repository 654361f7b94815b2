"""Stored models: reading one, predicting with it, and managing them."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.steps import (
    FITS_THE_SCREEN,
    button,
    cells,
    control,
    downloaded,
    drop,
    fit,
    opened_model,
    region,
    run_fetch_call,
    saved,
    value_of,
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
    expect(region(page, "Use it on a file")).to_contain_text("200 rows predicted")


def test_doubtful_rows_are_marked_by_their_row_in_the_sheet(page, server, client, houses, tmp_path):
    frame = pd.read_csv(houses)
    frame.loc[30, "town"] = "Atlantis"
    frame.loc[40, "area"] = 1e6
    page.goto(f"{server.url}/#/models/{fit(client, houses)}")
    drop(page, saved(tmp_path, frame))
    card = region(page, "Use it on a file")
    expect(card).to_contain_text("199 rows predicted, 1 in doubt")
    expect(card.locator(".doubtful")).to_contain_text("Row 32 of “town”")
    expect(card.get_by_role("list", name="Warnings")).to_contain_text("area")
    returned = pd.read_csv(downloaded(page, button(page, "Download as CSV").click))
    assert list(returned.error.dropna().index) == [30]
    card.get_by_label("Count unseen values as average").check()
    expect(card).to_contain_text("200 rows predicted")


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


def test_an_alias_changes_only_after_asking_and_a_move_is_noticed(
    page, server, client, houses, questions
):
    old, new = fit(client, houses, name="Old"), fit(client, houses, name="New")
    client.put("/aliases/live", json={"model_id": old})
    page.goto(f"{server.url}/#/models/{new}")
    control(page, "Alias").fill("live")
    button(page, "Set alias").click()
    cross = button(page, "Remove alias live")
    expect(cross).to_be_visible()
    assert "from “Old”" in questions.asked[0]
    assert "to “New”" in questions.asked[0]

    history = page.get_by_role("list", name="History of live")
    expect(history.get_by_role("listitem")).to_contain_text(["This model", old[:8]])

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


def test_a_new_file_is_compared_checked_for_drift_and_retrained_on(
    page, server, client, houses, tmp_path
):
    weak = fit(client, houses, name="Weak", features="age")
    model_id = fit(client, houses, name="Strong", alpha=0.25)
    frame = pd.read_csv(houses)[:120]
    frame["age"] += 60
    path = saved(tmp_path, frame)
    page.goto(f"{server.url}/#/models/{model_id}")
    drop(page, path)
    control(page, "Compare with").select_option(weak)
    expect(region(page, "Use it on a file")).to_contain_text("This model is better")
    score = client.post(f"/models/{weak}/score", files={"file": path.read_bytes()}).json()
    assert value_of(cells(page, "Scores")[1][2]) == pytest.approx(
        score["metrics"]["rmse"], rel=1e-3
    )

    button(page, "Check for drift").click()
    verdicts = {row[0]: row[1] for row in cells(page, "Drift")}
    assert (verdicts["age"], verdicts["town"]) == ("drifted", "steady")

    button(page, "Retrain on this file").click()
    page.wait_for_url(lambda url: model_id not in url)
    again = opened_model(page, client)
    assert (again["rows"]["train"], again["params"]["alpha"]) == (120, 0.25)


def test_one_model_is_found_among_many_and_back_keeps_the_place(page, server, client, houses):
    fit(client, houses, name="needle", test_size=0.2)
    for number in range(70):
        client.post("/fit", json={"X": [[1], [2], [4]], "y": [1, 2, 3], "name": f"straw {number}"})
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/#/models")
    button(page, "Show more").click()
    link = page.get_by_role("link", name="straw 5", exact=True)
    link.click()
    expect(page.get_by_role("heading", name="straw 5")).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_in_viewport()

    page.get_by_role("searchbox").press_sequentially("needle")
    expect(page.locator("tbody tr")).to_have_count(1)
    [[_, _, _, file, score, created, _]] = cells(page, "Models")
    assert (file, score[:5]) == ("houses.csv", "R² 0.")
    assert ", 20" in created
    assert page.evaluate(FITS_THE_SCREEN)


OVERLAPPING_LABELS = """() => {
  const ticks = [...document.querySelectorAll("[id^=xtick] text")];
  const boxes = ticks.map((tick) => tick.getBoundingClientRect());
  return [boxes.length, boxes.slice(1).filter((box, left) => box.left < boxes[left].right).length];
}"""


@pytest.mark.parametrize("kind", ["fit", "residuals", "coefficients"])
def test_prices_on_an_axis_stand_apart(page, client, houses, tmp_path, kind):
    frame = pd.read_csv(houses)
    frame["price"] = 1_000_000 + 3700 * frame.price
    model_id = fit(client, saved(tmp_path, frame))
    page.set_content(client.get(f"/models/{model_id}/plots/{kind}.svg").text)
    labels, overlapping = page.evaluate(OVERLAPPING_LABELS)
    assert (labels >= 2, overlapping) == (True, 0)
