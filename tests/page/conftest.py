import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import ROOT

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
PATIENCE = 60_000  # milliseconds

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")  # while Playwright runs, nothing else can start an event loop
def browser():
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """A tab in which a script error, a breach of the policy or a call elsewhere fails the test."""
    faults = []

    def on_message(message):
        if "Content Security Policy" in message.text or "Trusted" in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "data:")):
            faults.append(request.url)

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(PATIENCE)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", on_message)
        tab.on("request", on_request)
        yield tab
    assert faults == []


@pytest.fixture
def questions(page):
    """What the page asked for confirmation. Each is answered with `questions.agree`."""
    seen = SimpleNamespace(asked=[], agree=True)

    def answer(dialog):
        seen.asked.append(dialog.message)
        if seen.agree:
            dialog.accept()
        else:
            dialog.dismiss()

    page.on("dialog", answer)
    return seen


@pytest.fixture(scope="session")
def houses():
    return ROOT / "examples" / "houses.csv"
