import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.servers import Server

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
    with Server(api_keys="open-sesame", cors_origins=second_origin) as running:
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


def test_the_explorer_works_without_the_internet(page, server):
    page.goto(f"{server.url}/docs")
    page.get_by_text("/healthz", exact=True).first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
