import json
import os
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.page.steps import button, fit, region, run_fetch_call
from tests.servers import Server

pytestmark = pytest.mark.slow

FIT = """async ([url, key]) => {
  const body = JSON.stringify({ X: [[1], [2], [3]], y: [2, 4, 6], model: "ols", name: "afar" });
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${key}` };
  return fetch(`${url}/fit`, { method: "POST", headers, body }).then(
    (answer) => [answer.status, answer.headers.get("Location")],
    () => "blocked",
  );
}"""


@pytest.fixture(scope="module")
def second_origin(tmp_path_factory):
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="module")
def guarded(second_origin):
    with Server(api_keys="open-sesame", predict_keys="ajar", cors_origins=second_origin) as running:
        yield running


def test_a_second_origin_needs_cors(page, server, guarded, second_origin):
    page.goto(second_origin)
    assert page.evaluate(FIT, [server.url, ""]) == "blocked"
    assert server.client.get("/models?name=afar").json()["models"] == []

    status, location = page.evaluate(FIT, [guarded.url, "open-sesame"])
    assert (status, guarded.client.get(location).json()["name"]) == (201, "afar")
    assert page.evaluate(FIT, [guarded.url, "wrong"]) == [401, None]


def test_asks_for_a_key_and_never_shows_it(page, guarded):
    model = guarded.client.post("/fit", json={"X": [[1], [2], [4]], "y": [1, 2, 3]}).json()
    page.goto(f"{guarded.url}/#/models/{model['id']}")
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    page.get_by_label("API key").fill("open-sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="The fit plot")).to_be_visible()

    page.reload()
    page.get_by_role("button", name="Predict", exact=True).click()
    expect(page.get_by_role("group", name="curl call")).to_contain_text("$RIDGELINE_KEY")
    assert "open-sesame" not in page.content()

    page.on("dialog", lambda prompt: prompt.accept("open-sesame"))
    call = page.get_by_role("group", name="curl call").inner_text()
    environment = os.environ | {"RIDGELINE_KEY": "open-sesame"}
    printed = subprocess.run(["sh", "-c", call], capture_output=True, env=environment).stdout
    assert json.loads(printed)["predictions"] == run_fetch_call(page)["predictions"] == [2]


def test_a_cancelled_prompt_leaves_a_way_in_and_a_predict_key_gets_the_form(page, guarded, houses):
    model_id = fit(guarded.client, houses, model="gamma", exposure="area")
    page.goto(f"{guarded.url}/#/models/{model_id}")
    button(page.get_by_role("dialog"), "Cancel").click()
    button(page, "Enter a key").click()
    page.get_by_label("API key").fill("ajar")
    page.keyboard.press("Enter")
    form = region(page, "Try a prediction")
    form.get_by_label("rooms").fill("4")
    form.get_by_label("area").fill("100")
    button(form, "Predict").click()
    expect(form.locator(".tile strong")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    page.get_by_role("link", name="Models").click()
    button(page, "Enter a key").click()
    page.get_by_label("API key").fill("open-sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_role("table", name="Models")).to_be_visible()


@pytest.mark.parametrize("route", ["fit", "cv"])
def test_the_explorer_trains_with_only_a_file_and_a_target(page, server, houses, route):
    page.goto(f"{server.url}/docs")
    page.get_by_text(f"/{route}", exact=True).first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_label("Request content type").select_option("multipart/form-data")
    page.locator("[data-property-name=file] input[type=file]").set_input_files(houses)
    page.locator("[data-property-name=target] input[type=text]").fill("price")
    page.wait_for_timeout(1000)  # the explorer takes typed text in after a pause
    with page.expect_response(f"**/{route}*") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 201, answer.value.text()


def test_the_explorer_works_without_the_internet(page, server):
    page.goto(f"{server.url}/docs")
    page.get_by_text("/healthz", exact=True).first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
