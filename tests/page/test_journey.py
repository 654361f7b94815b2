"""Whole journeys, from a table to a prediction."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.steps import (
    FITS_THE_SCREEN,
    button,
    cells,
    control,
    drop,
    region,
    run_fetch_call,
    saved,
    train,
)
from tests.servers import eventually


def test_from_a_dropped_file_to_a_prediction(page, server, client, houses):
    page.goto(server.url)
    drop(page, houses)
    columns = cells(page, "Columns")
    assert [row[1].split()[0] for row in columns] == [
        *["number", "number", "number", "category", "true/false", "number"]
    ]
    assert columns[3][2] == " · ".join(pd.read_csv(houses).town[:3])
    expect(control(page, "Target")).to_have_value("price")
    expect(control(page, "Shape")).to_have_value("auto")
    control(page, "Use of age").select_option("Left out")
    model = train(page, client, shape=None)
    assert [feature["name"] for feature in model["features"]] == ["rooms", "area", "town", "garden"]

    page.reload()  # the address alone leads here
    assert len(cells(page, "Comparison")) == len(model["cv"]["comparison"])
    r2 = model["metrics"]["test"]["r2"]
    expect(region(page, "Metrics")).to_contain_text(f"{r2:.4g}")
    gain = f"{100 * (1 - np.sqrt(1 - r2)):.3g}% smaller than from guessing the average"
    expect(region(page, "Verdict")).to_contain_text(gain)
    pictures = page.locator("figure img")
    expect(pictures).to_have_count(page.locator("figure").count())
    expect(region(page, "Effects").locator("img")).to_have_count(3)
    eventually(lambda: pictures.evaluate_all("all => all.every((each) => each.naturalWidth)"))

    form = region(page, "Try a prediction")
    control(form, "rooms").fill("4")
    control(form, "town").select_option("Salem")
    button(form, "Predict").click()
    row = {"rooms": 4, "area": None, "town": "Salem", "garden": None}
    request = {"model_id": model["id"], "data": [row], "unknown": "average", "interval": 0.9}
    answer = client.post("/predict", json=request | {"explain": True}).json()
    expect(form.locator(".tile strong")).to_have_text(f"{answer['predictions'][0]:.4g}")
    expect(form).to_contain_text(f"{answer['lower'][0]:.4g} to {answer['upper'][0]:.4g}")
    assert {row[0] for row in cells(page, "Contributions")} == set(answer["contributions"][0])

    button(form, "Copy the fetch call").click()
    expect(form).to_contain_text("Copied")
    shown = page.get_by_role("group", name="fetch call").inner_text()
    assert page.evaluate("navigator.clipboard.readText()") == shown
    assert run_fetch_call(page) == answer


@pytest.mark.slow
def test_the_search_finds_a_curve_whose_formula_can_be_edited(page, server, client, tmp_path):
    random = np.random.default_rng(0)
    x, z = random.uniform(-3, 3, (2, 400))
    frame = pd.DataFrame({"x": x, "z": z, "y": np.sin(2 * x) + z + random.normal(0, 0.1, 400)})
    path = saved(tmp_path, frame)
    page.goto(server.url)
    drop(page, path)
    found = train(page, client, shape=None)
    assert "spline(x" in found["formula"]
    expect(region(page, "Formula")).to_contain_text(found["formula"])
    assert sum(row[0].startswith("spline(x") for row in cells(page, "Coefficients")) == 1
    assert not any("[" in row[0] for row in cells(page, "Coefficients"))
    expect(page.get_by_role("img", name="The effect of x", exact=True)).to_be_visible()

    shapes = [row[1] for row in cells(page, "Comparison")]
    assert (shapes[0], shapes[-1]) == (found["formula"], "straight lines")

    button(page, "Edit the formula").click()
    expect(control(page, "Formula")).to_have_value(found["formula"])
    control(page, "Formula").fill("y ~ spline(x) + z + x:z")
    edited = train(page, client, shape=None)
    assert "x:z" in edited["coefficients"]
    expect(page.get_by_role("img", name="The effect of x and z")).to_be_visible()

    page.reload()  # the file is forgotten, so it is asked for
    button(page, "Edit the formula").click()
    expect(region(page, "Your table")).to_contain_text("choose its table")
    drop(page, path)
    expect(control(page, "Formula")).to_have_value(edited["formula"])


@pytest.mark.slow
def test_names_stay_text_by_keyboard_on_a_dark_phone(page, server, tmp_path):
    markup = "<img src=x onerror=alert(1)>" + "long" * 12
    random = np.random.default_rng(0)
    columns = {
        markup: [None, *random.normal(size=59)],
        "__proto__": random.choice(["it's", "<i>$HOME</i>"], 60),
        "<b>sold</b>": random.choice(["<u>no</u>", "yes"], 60),
    }
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    expect(page.get_by_role("heading", name="Train a model")).to_be_focused()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    chooser.value.set_files(saved(tmp_path, pd.DataFrame(columns)))
    assert [row[0] for row in cells(page, "Columns")] == list(columns)
    assert page.evaluate(FITS_THE_SCREEN)
    expect(region(page, "Columns")).to_have_css("background-color", "rgb(26, 34, 43)")

    tab_to(page, control(page, "Name"))
    page.keyboard.type("<s>name</s>\n")
    expect(page.get_by_role("heading", name="<s>name</s>")).to_be_focused()
    expect(page.get_by_role("list", name="Warnings")).to_contain_text(markup)
    tab_to(page, control(page, markup))
    for key in ("1", "Tab", "i", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Probability of yes")).to_be_visible()
    assert page.locator("main :is(b, i, s, u, img[src=x])").count() == 0
    assert page.evaluate(FITS_THE_SCREEN)

    call = page.get_by_role("group", name="curl call").inner_text()
    answer = json.loads(subprocess.run(["sh", "-c", call], capture_output=True).stdout)
    assert answer["contributions"][0].keys() == {markup, "__proto__"}
    assert "it'\\''s" in call


def tab_to(page, target):
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("the keyboard does not get there")
