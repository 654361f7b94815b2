"""The training form, and the job that it starts."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.steps import (
    button,
    cells,
    choose,
    control,
    opened_model,
    region,
    saved,
    train,
)

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def on_the_form(page, server):
    page.goto(server.url)


def line_table(rows=60):
    random = np.random.default_rng(0)
    x = random.uniform(1, 9, rows).round(3)
    return pd.DataFrame({"x": x, "y": (2 * x + random.normal(size=rows)).round(3)})


def test_a_repeated_customer_is_suggested_as_the_group(page, client, tmp_path):
    random = np.random.default_rng(0)
    customer = np.repeat(np.arange(40), 10)
    spend = random.normal(size=40)[customer] + random.normal(0, 0.05, 400)
    names = [f"c{each}" for each in customer]
    frame = pd.DataFrame({"who": names, "x": random.normal(size=400), "spend": spend})
    choose(page, saved(tmp_path, frame))
    button(region(page, "Suggestion"), "Use who as the group").click()
    expect(control(page, "Use of who")).to_have_value("group")
    assert train(page, client)["metrics"]["test"]["r2"] < 0.1
    expect(region(page, "Verdict")).to_contain_text("not clearly better")
    expect(region(page, "Verdict")).to_contain_text("held out by “who”")


def test_a_date_is_suggested_as_the_time(page, client, tmp_path):
    frame = line_table()
    frame.insert(0, "day", pd.date_range("2024-01-01", periods=60))
    choose(page, saved(tmp_path, frame))
    button(page, "Use day as the time").click()
    model = train(page, client)
    assert "day" in model["coefficients"]
    assert "shuffled_dates" not in [warning["code"] for warning in model["warnings"]]
    expect(region(page, "Verdict")).to_contain_text("earlier rows predicted later ones")


def test_a_job_is_followed_through_another_file_a_lost_network_and_a_reload(
    page, client, houses, tmp_path
):
    def still_running(route):
        route.fulfill(json={"status": "running", "progress": 0.5})

    page.route("**/jobs/*", still_running)
    choose(page, houses)
    control(page, "Name").fill("followed")
    button(page, "Train").click()
    bar = page.get_by_role("complementary", name="Training job")
    expect(bar).to_contain_text("Training on houses.csv")
    choose(page, saved(tmp_path, line_table()))
    expect(bar).to_contain_text("Training on houses.csv")

    page.route("**/jobs/*", lambda route: route.abort())
    expect(bar).to_contain_text("Still trying")
    page.reload()
    expect(bar).to_contain_text("Still trying")
    page.unroute("**/jobs/*")
    assert opened_model(page, client)["name"] == "followed"


def test_a_double_click_trains_once(page, client, houses):
    choose(page, houses)
    control(page, "Shape").select_option("linear")
    control(page, "Name").fill("clicked twice")
    button(page, "Train").dblclick()
    opened_model(page, client)
    assert len(client.get("/models", params={"name": "clicked twice"}).json()["models"]) == 1


def test_cancel_stops_an_upload(page, houses):
    choose(page, houses)
    page.route("**/cv", lambda route: None)  # it never gets through
    with page.expect_request("**/cv"):
        button(page, "Train").click()
    with page.expect_event("requestfailed"):
        button(page, "Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()


def test_cancel_stops_a_job(page, client, tmp_path):
    rows = np.random.default_rng(0).normal(size=(5000, 20))
    choose(page, saved(tmp_path, pd.DataFrame(rows).add_prefix("x")))
    control(page, "Kind of model").select_option("lad")
    control(page, "Shape").select_option("linear")
    control(page, "Folds").fill("500")
    with page.expect_response("**/cv") as started:
        button(page, "Train").click()
    button(page, "Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert client.get(started.value.headers["location"]).json()["status"] == "cancelled"


def test_bad_cells_are_said_at_the_top_with_their_fixes(page, client, tmp_path):
    values = np.random.default_rng(0).normal(size=(80, 50)).round(3)
    frame = pd.DataFrame(values).add_prefix("c").astype(object)
    frame.loc[10, "c47"] = frame.loc[20, "c49"] = "oops"
    choose(page, saved(tmp_path, frame))
    expect(control(page, "Target")).to_have_value("c49")
    notices = region(page, "Unreadable columns")
    expect(notices).to_be_in_viewport()
    expect(notices).to_contain_text("Row 12 of “c47” is “oops”")
    expect(notices).to_contain_text("Row 22 of “c49”")
    expect(notices).not_to_contain_text("_")

    button(page, "Train").click()
    expect(region(page, "Training").get_by_role("alert")).to_be_in_viewport()
    button(notices, "Leave out row 22").click()
    expect(page.get_by_role("list", name="Skipped rows")).to_contain_text("row 22")
    button(notices, "Count such cells as gaps").click()
    expect(notices).to_be_hidden()
    model = train(page, client)
    assert (model["target"], len(model["features"])) == ("c49", 49)
    assert model["rows"]["train"] + model["rows"]["test"] == 79


def test_typed_reading_options_apply_and_to_that_file_alone(page, client, tmp_path):
    rows = [f"0{n % 9 + 1}/02/2021;{n},125;{2 * n}\n" for n in range(1, 40)]
    first = tmp_path / "first.csv"
    first.write_text("day;x;y\n" + "".join(rows) + "01/02/2021;-1;3\n01/02/2021;n.d.;3\n")
    choose(page, first)
    page.get_by_text("Reading options", exact=True).click()
    control(page, "Decimal mark").select_option("Comma")
    control(page, "Date format").fill("%d/%m/%Y")
    control(page, "Gap codes").fill("-1; n.d.")
    control(page, "Rows with gaps").select_option("Leave out")
    model = train(page, client)
    assert model["rows"]["dropped"] == 2
    assert model["coefficients"]["x"] == pytest.approx(2, rel=0.01)

    page.get_by_role("link", name="Train", exact=True).click()
    choose(page, saved(tmp_path, line_table(), "second.csv"))
    expect(control(page, "Decimal mark")).to_have_value("")
    expect(control(page, "Gap codes")).to_have_value("")
    assert train(page, client)["coefficients"]["x"] == pytest.approx(2, rel=0.1)


def test_doubts_are_settled_by_a_click(page, tmp_path):
    frame = line_table()
    frame.loc[[3, 9], "x"] = -999
    frame.insert(0, "day", [f"0{n % 9 + 1}/02/2021" for n in range(60)])
    choose(page, saved(tmp_path, frame))
    button(page, "The day is first").click()
    expect(control(page, "Date format")).to_have_value("%d/%m/%Y")
    button(page, "-999 is a gap").click()
    expect(region(page, "Unreadable columns")).to_be_hidden()
    assert [(row[1], row[3]) for row in cells(page, "Columns")[:2]] == [
        ("date", "0"),
        ("number", "2"),
    ]


def test_a_code_can_be_real_and_spellings_can_stay_apart(page, client, tmp_path):
    frame = line_table()
    frame.loc[[3, 9], "x"] = -999
    frame.insert(0, "gene; kind", ["aa", "Aa", "AA"] * 20)
    choose(page, saved(tmp_path, frame))
    button(page, "Keep the spellings apart").click()
    button(page, "-999 is real").click()
    expect(control(page, "Plain number columns")).to_have_value("x")
    gene, x = train(page, client)["features"]
    assert (len(gene["levels"]), x.get("gaps", False)) == (3, False)


def test_choices_outlast_reading_again_and_a_corrected_file(page, client, houses, tmp_path):
    path = saved(tmp_path, pd.read_csv(houses))
    choose(page, path)
    control(page, "Target").select_option("area")
    control(page, "Use of rooms").select_option("Category")
    control(page, "Kind of model").select_option("quantile")
    control(page, "Quantile level").fill("7")
    control(page, "Kind of model").select_option("average")
    page.get_by_text("Reading options", exact=True).click()
    with page.expect_response("**/columns"):
        button(page, "Read again").click()

    saved(tmp_path, pd.read_csv(houses)[:150])
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose the file again")
    choose(page, path)
    model = train(page, client)
    assert (model["target"], model["rows"]["train"]) == ("area", 120)
    assert model["features"][0]["type"] == "category"


def test_a_quantile_model_shows_its_level_and_its_own_metric(page, client, houses):
    choose(page, houses)
    control(page, "Kind of model").select_option("quantile")
    control(page, "Quantile level").fill("0.9")
    assert train(page, client)["params"]["quantile"] == 0.9
    expect(page.get_by_role("heading", level=1)).to_have_text("0.9 quantile for price")
    expect(region(page, "Metrics")).to_contain_text("Pinball loss")
    expect(region(page, "Metrics")).not_to_contain_text("R²")


def test_several_classes(page, client, houses):
    choose(page, houses)
    control(page, "Target").select_option("town")
    model = train(page, client, shape=None)
    names = [output["name"] for output in model["outputs"]]
    assert len(cells(page, "Coefficients")[0]) == 1 + len(names) == 6
    with page.expect_response(f"**/plots/effect.svg?*output={names[1]}") as plot:
        control(page, "Plots are of the class").select_option(names[1])
    assert plot.value.ok
    button(page, "Predict").click()
    expect(page.get_by_text("Probability of")).to_have_count(5)
    expect(page.locator("figure img")).to_have_count(page.locator("figure").count())


def test_several_quantiles(page, client, houses):
    choose(page, houses)
    control(page, "Kind of model").select_option("quantile")
    control(page, "Quantile level").fill("0.1, 0.5, 0.9")
    train(page, client, shape=None)
    expect(page.get_by_role("heading", level=1)).to_have_text("0.1, 0.5, 0.9 quantiles for price")
    button(page, "Predict").click()
    expect(page.get_by_text("0.9 quantile:")).to_be_visible()
    expect(page.locator("figure img")).to_have_count(page.locator("figure").count())


def test_counts_get_an_exposure_multipliers_and_standard_errors(page, client, tmp_path):
    random = np.random.default_rng(0)
    years, area = random.uniform(0.5, 2, 300), random.choice(["city", "town"], 300)
    claims = random.poisson(years * np.where(area == "town", 2, 1))
    choose(page, saved(tmp_path, pd.DataFrame({"years": years, "area": area, "claims": claims})))
    expect(control(page, "Kind of model")).not_to_contain_text("gamma")
    control(page, "Use of years").select_option("Exposure")
    expect(control(page, "Kind of model")).to_have_value("poisson")
    control(page, "Penalty").select_option("No penalty")
    model = train(page, client)
    estimate = model["inference"]["coefficients"]["area=town"]
    rows = {row[0]: row[1:] for row in cells(page, "Coefficients")}
    assert rows["area=city"][0] == "reference level"
    assert rows["area=town"][1:5] == [
        f"{model['multipliers']['area=town']:.4g}",
        f"{estimate['se']:.4g}",
        f"{estimate['lower']:.4g} to {estimate['upper']:.4g}",
        "< 0.0001",
    ]
    expect(control(region(page, "Try a prediction"), "years")).to_be_visible()


@pytest.mark.parametrize("shape", ["auto", "formula"])
@pytest.mark.parametrize("kind", ["average", "lad", "gamma", "logistic"])
def test_each_kind_trains_without_a_penalty(page, client, houses, kind, shape):
    choose(page, houses)
    control(page, "Use of age").select_option("Left out")
    control(page, "Use of rooms").select_option("Weight")
    control(page, "Target").select_option("garden" if kind == "logistic" else "price")
    control(page, "Kind of model").select_option(kind)
    control(page, "Penalty").select_option("No penalty")
    model = train(page, client, shape)
    assert (model["params"]["alpha"], model["params"]["weights"]) == (0, "rooms")
    assert not {"age", "rooms"} & {feature["name"] for feature in model["features"]}


def test_the_preview_names_the_sheet_and_what_was_skipped(page, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as book:
        line_table().to_excel(book, sheet_name="Sales", index=False, startrow=2)
        book.sheets["Sales"].cell(1, 1, "Quarterly report")
        line_table(30).to_excel(book, sheet_name="Costs", index=False)
    choose(page, tmp_path / "book.xlsx")
    expect(region(page, "Your table")).to_contain_text("60 rows, 2 columns · sheet “Sales” of 2")
    expect(page.get_by_role("list", name="Skipped rows")).to_contain_text("row 1, “Quarterly")
    page.get_by_text("Reading options", exact=True).click()
    control(page, "Worksheet").select_option("Costs")
    expect(region(page, "Your table")).to_contain_text("30 rows")


def test_errors_appear_where_they_arise(page, houses, tmp_path):
    (tmp_path / "twice.csv").write_text("a,a\n1,2\n")
    control(page, "Table to train on").set_input_files(tmp_path / "twice.csv")
    expect(region(page, "Your table").get_by_role("alert")).to_contain_text("Two columns")

    choose(page, houses)
    control(page, "Folds").fill("500")
    button(page, "Train").click()
    alert = region(page, "Training").get_by_role("alert")
    expect(alert).to_contain_text("Set “Folds” to")
    expect(alert).to_be_in_viewport()
    expect(control(page, "Folds")).to_be_focused()
