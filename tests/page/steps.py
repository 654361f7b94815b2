"""What a user does on the page, and what the tests read off it."""

import re

from playwright.sync_api import expect

FITS_THE_SCREEN = """document.documentElement.scrollWidth <= innerWidth
  && [...document.querySelectorAll("td")].every((cell) =>
    cell.getBoundingClientRect().right <= innerWidth && cell.scrollWidth <= cell.clientWidth + 1)"""


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def control(place, label):
    return place.get_by_label(label, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def cells(page, name):
    table = page.get_by_role("table", name=name, exact=True)
    expect(table).to_be_visible()
    return [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]


def value_of(text):
    return float(text.replace(",", "").replace("−", "-"))


def saved(folder, frame, name="table.csv"):
    frame.to_csv(folder / name, index=False)
    return folder / name


def drop(page, path):
    """Drags a file from the desktop, through the browser's own input handling."""
    zone = page.locator(".drop").first
    zone.scroll_into_view_if_needed()
    box = zone.bounding_box()
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    at = {"x": box["x"] + 20, "y": box["y"] + box["height"] / 2, "data": data}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, **at})


def choose(page, path):
    control(page, "Table to train on").set_input_files(path)
    expect(region(page, "Your table").get_by_role("status")).to_contain_text(f"{path.name} ·")


def opened_model(page, client):
    page.wait_for_url(re.compile(r"#/models/\w+"))
    expect(region(page, "Verdict")).to_be_visible()
    return client.get(f"/models/{page.url.rpartition('/')[2]}").json()


def train(page, client, shape="linear"):
    """Presses Train, and returns the model's document. With `shape` None, the form's applies."""
    if shape:
        control(page, "Shape").select_option(shape)
    button(page, "Train").click()
    return opened_model(page, client)


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path()


def fit(client, path, **options):
    data = {"target": "price", **options}
    answer = client.post("/fit", files={"file": (path.name, path.read_bytes())}, data=data)
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def run_fetch_call(page):
    call = page.get_by_role("group", name="fetch call").inner_text()
    return page.evaluate(f"async () => {{ {call.replace('console.log', 'return ')} }}")
