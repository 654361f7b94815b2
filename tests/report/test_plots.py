import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from PIL import Image

from tests.report.cases import AWKWARD_LEVELS, AWKWARD_NAMES, awkward, labelled, mixed, train

KINDS = ["coefficients", "cv", "path", "fit", "residuals"]


@pytest.fixture(scope="module")
def searched(client):
    return train(client, mixed(), "/cv", model="lasso", select="one_se")


def plot(client, case, name):
    answer = client.get(f"/models/{case.model['id']}/plots/{name}")
    assert answer.status_code == 200, answer.text
    return answer


def labels(client, case, kind):
    answer = plot(client, case, f"{kind}.svg")
    assert answer.headers["content-type"] == "image/svg+xml"
    texts = ElementTree.fromstring(answer.content).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in texts]


def test_coefficients_are_the_largest_effects(client, trained):
    case = trained("1,500 columns")
    numbers, largest = plot(client, case, "coefficients.json").json(), case.model["importance"][:30]
    assert numbers["terms"] == [entry["term"] for entry in largest]
    assert numbers["effects"] == [entry["effect"] for entry in largest]
    assert "Effects, largest 30 of 1,500" in labels(client, case, "coefficients")


def test_cv_marks_both_alphas(client, searched):
    numbers, cv = plot(client, searched, "cv.json").json(), searched.model["cv"]
    assert all(numbers[name] == cv[name] for name in ("alphas", "mean", "se", "one_se_alpha"))
    assert numbers["chosen_alpha"] == cv["one_se_alpha"] > cv["best_alpha"]
    marks = {f"{mark}: {cv['one_se_alpha']:.3g}" for mark in ("Chosen", "One standard error")}
    assert marks <= set(labels(client, searched, "cv"))


def test_path_passes_through_the_models_effects(client, searched):
    numbers = plot(client, searched, "path.json").json()
    chosen = numbers["alphas"].index(numbers["chosen_alpha"])
    at_size = numbers["effects"][numbers["terms"].index("size")][chosen]
    assert searched.model["importance"][0] == {
        "term": "size",
        "effect": pytest.approx(at_size, 1e-3),
    }


def test_fit_and_residuals_are_those_of_predict(client, searched):
    fit = plot(client, searched, "fit.json").json()
    residuals = plot(client, searched, "residuals.json").json()["residuals"]
    np.testing.assert_allclose(sorted(fit["predicted"]), sorted(searched.numbers))
    np.testing.assert_allclose(sorted(residuals), sorted(searched.frame().y - searched.numbers))
    assert fit["curve"] is None


@pytest.mark.parametrize("logistic", [False, True])
def test_one_feature_has_its_line(client, logistic):
    frame = mixed(gaps=True)[["size", "y"]]
    frame = labelled(frame, "no", "yes") if logistic else frame
    case = train(client, frame, model="logistic" if logistic else "ols")
    curve = plot(client, case, "fit.json").json()["curve"]
    request = {"model_id": case.model["id"], "data": {"size": curve["line_x"]}}
    answer = client.post("/predict", json=request).json()
    np.testing.assert_allclose(curve["line_y"], answer.get("probabilities", answer["predictions"]))
    assert curve["x"].count(None) == frame["size"].isna().sum()
    assert "size" in labels(client, case, "fit")


def test_names_appear_as_typed(client):
    case = train(client, awkward(), "/cv", model="ridge")
    terms = [*AWKWARD_NAMES, *(f"a=b={level}" for level in AWKWARD_LEVELS)]
    assert set(terms) <= set(labels(client, case, "coefficients"))
    assert set(AWKWARD_NAMES) <= set(labels(client, case, "path"))


def test_a_png_has_the_letters_of_other_scripts(client):
    fonts = font_manager.fontManager.ttflist
    if not any(
        font_manager.get_font(font.fname).get_char_index(ord("面"))
        for font in fonts
        if "Last Resort" not in font.name
    ):
        pytest.skip("no font with Chinese characters is installed")
    frames = (mixed()[["size", "y"]].rename(columns={"size": name}) for name in ("面積", "人口"))
    first, second = (plot(client, train(client, frame), "fit.png").content for frame in frames)
    assert first != second  # boxes in place of the letters would be the same picture
    assert Image.open(io.BytesIO(first)).width > 1000


ODD = {
    "no penalty": (mixed(), {"model": "ols"}),
    "a zero in the grid": (mixed(), {"model": "ridge", "alphas": [100, 1, 0]}),
    "an empty path": (mixed(), {"model": "lasso", "alphas": [1e9, 1e8]}),
    "a vast grid": (mixed(), {"model": "ridge", "alphas": [1e150, 1e-300]}),
    "a constant target": (mixed().assign(y=1.0), {"model": "ridge"}),
    "one date": (mixed()[["built", "y"]], {"model": "ridge"}),
    "logistic": (labelled(mixed(), "no", "yes"), {"model": "logistic"}),
    "a long name": (pd.DataFrame({"a\x01\n" * 999: range(9), "y": range(9)}), {"model": "ridge"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ODD)
def test_odd_models_have_every_plot(client, name):
    case = train(client, ODD[name][0], "/cv", folds=3, **ODD[name][1])
    assert all(labels(client, case, kind) for kind in KINDS)


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("cv.svg", 404, "/cv"),
        ("path.json", 404, "/cv"),
        ("pie.svg", 422, "residuals"),
        ("fit.gif", 422, "png"),
    ],
)
def test_says_why_there_is_no_plot(client, trained, name, status, said):
    answer = client.get(f"/models/{trained('mixed').model['id']}/plots/{name}")
    assert answer.status_code == status
    assert said in answer.json()["detail"]
