import json
import re
import subprocess

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.servers import eventually

DROP = """(zone, text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "dropped.csv"));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""
FITS_THE_SCREEN = "document.documentElement.scrollWidth <= innerWidth"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def cells(page, name):
    table = page.get_by_role("table", name=name)
    expect(table).to_be_visible()
    return [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]


def drop(page, text):
    page.locator(".drop").evaluate(DROP, text)


def train(page):
    button(page, "Train").click()
    page.wait_for_url(re.compile(r"#/models/\w+"))
    return page.url.rpartition("/")[2]


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path()


def fit(client, houses, **options):
    data = {"target": "price", **options}
    return client.post("/fit", files={"file": houses.read_bytes()}, data=data).json()["id"]


def test_from_the_example_to_a_prediction(page, server, client):
    page.goto(server.url)
    button(page, "Use the example").click()
    assert [row[1].split()[0] for row in cells(page, "Columns")] == [
        *["number", "number", "number", "category", "true/false", "number"]
    ]
    expect(page.get_by_label("Target")).to_have_value("price")
    page.get_by_label("Elastic net").uncheck()
    page.get_by_label("Use of age").select_option("Leave out")
    model = client.get(f"/models/{train(page)}").json()
    assert [feature["name"] for feature in model["features"]] == ["rooms", "area", "town", "garden"]

    page.reload()  # the address alone leads here
    assert len(cells(page, "Comparison")) == 3
    assert {row[0] for row in cells(page, "Coefficients")} == set(model["coefficients"])
    expect(region(page, "Metrics")).to_contain_text(f"{model['metrics']['test']['r2']:.4g}")
    pictures = page.locator("figure img")
    expect(pictures).to_have_count(3 if model["model"] == "ols" else 5)
    eventually(lambda: pictures.evaluate_all("all => all.every((each) => each.naturalWidth)"))

    form = region(page, "Try a prediction")
    form.get_by_label("rooms").fill("4")
    form.get_by_label("town").select_option("Salem")
    button(form, "Predict").click()
    row = {"rooms": 4, "area": None, "town": "Salem", "garden": None}
    request = {"model_id": model["id"], "data": [row], "unknown": "average", "interval": 0.9}
    answer = client.post("/predict", json=request | {"explain": True}).json()
    expect(form.locator(".tile strong")).to_have_text(f"{answer['predictions'][0]:.4g}")
    expect(form).to_contain_text(f"{answer['lower'][0]:.4g} to {answer['upper'][0]:.4g}")
    assert {row[0] for row in cells(page, "Contributions")} == set(row)

    button(form, "Copy the fetch call").click()
    call = page.evaluate("navigator.clipboard.readText()").replace("console.log", "return ")
    assert page.evaluate(f"async () => {{ {call} }}") == answer


def test_files_aliases_and_deletion(page, server, client, houses):
    model_id = fit(client, houses, name="To be deleted")
    page.goto(f"{server.url}/#/models")
    page.get_by_role("link", name="To be deleted").click()

    path = downloaded(page, lambda: page.get_by_label("Table to predict").set_input_files(houses))
    sent = client.post("/predict", files={"file": houses.read_bytes()}, data={"model_id": model_id})
    np.testing.assert_allclose(pd.read_csv(path).predictions, sent.json()["predictions"])
    exported = client.get(f"/models/{model_id}/export?format=sql").content
    assert downloaded(page, button(page, "SQL").click).read_bytes() == exported
    picture = downloaded(page, button(page, "Save the fit plot as PNG").click)
    assert picture.read_bytes().startswith(b"\x89PNG")

    page.get_by_role("textbox", name="Alias").fill("from-the-page")
    button(page, "Set alias").click()
    expect(button(page, "Remove alias from-the-page")).to_be_visible()
    assert client.get("/aliases/from-the-page").json()["model_id"] == model_id
    button(page, "Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("from-the-page")
    button(page, "Remove alias from-the-page").click()
    expect(button(page, "Remove alias from-the-page")).to_be_hidden()

    page.get_by_role("link", name="Models").click()
    button(page, "Delete To be deleted").click()
    expect(page.get_by_role("link", name="To be deleted")).to_be_hidden()
    page.go_back()
    expect(page.get_by_role("alert")).to_have_text(
        client.get(f"/models/{model_id}").json()["detail"]
    )


def test_names_stay_text_by_keyboard_on_a_phone(page, server):
    markup = "<img src=x onerror=alert(1)>" + "long" * 12
    random = np.random.default_rng(0)
    columns = {
        markup: [None, *random.normal(size=59)],
        "__proto__": random.choice(["it's", "<i>$HOME</i>"], 60),
        "<b>sold</b>": random.choice(["<u>no</u>", "yes"], 60),
    }
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url)
    drop(page, pd.DataFrame(columns).to_csv(index=False))
    assert [row[0] for row in cells(page, "Columns")] == list(columns)
    assert page.evaluate(FITS_THE_SCREEN)

    page.get_by_label("Target").focus()
    page.keyboard.press("Tab")
    page.keyboard.type("<s>name</s>\n")
    expect(page.get_by_role("heading", name="<s>name</s>")).to_be_focused()
    expect(page.get_by_role("list", name="Warnings")).to_contain_text(markup)
    page.get_by_label(markup).focus()
    for key in ("1", "Tab", "i", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Probability of yes")).to_be_visible()
    assert page.locator("main :is(b, i, s, u, img[src=x])").count() == 0
    assert page.evaluate(FITS_THE_SCREEN)

    call = page.get_by_role("group", name="curl call").inner_text()
    answer = json.loads(subprocess.run(["sh", "-c", call], capture_output=True).stdout)
    assert answer["contributions"][0].keys() == {markup, "__proto__"}
    assert "it'\\''s" in call


def test_errors_appear_where_they_arise(page, server):
    page.goto(server.url)
    drop(page, "a,a\n1,2\n")
    expect(region(page, "Your table").get_by_role("alert")).to_contain_text("Two columns")

    drop(page, "day,y\n" + "".join(f"0{day}/02/2021,{day**2}\n" for day in range(1, 9)))
    expect(region(page, "Columns")).to_contain_text("date_format")
    page.get_by_label("Date format").fill("%d/%m/%Y")
    button(page, "Read again").click()
    expect(region(page, "Columns").get_by_text("date", exact=True)).to_be_visible()

    page.get_by_label("Folds").fill("50")
    button(page, "Train").click()
    expect(region(page, "Training").get_by_role("alert")).to_contain_text("folds")
    expect(page.get_by_label("Folds")).to_be_focused()


def test_training_can_be_cancelled(page, server, client, tmp_path):
    rows = np.random.default_rng(0).normal(size=(5000, 20))
    pd.DataFrame(rows).add_prefix("x").to_csv(tmp_path / "slow.csv", index=False)
    page.goto(server.url)
    page.get_by_label("Table to train on").set_input_files(tmp_path / "slow.csv")
    page.get_by_label("Least absolute deviations").check()
    page.get_by_label("Folds").fill("500")
    with page.expect_response("**/cv") as started:
        button(page, "Train").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    button(page, "Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert client.get(started.value.headers["location"]).json()["status"] == "cancelled"
