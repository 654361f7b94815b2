"""What a released Ridgeline stored opens whole, and answers as it did then."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

from tests.releases.write_store import TRAININGS, questions
from tests.servers import Server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path_factory):
    """A client of a server on a copy of the release's store, and what the release answered."""
    store = shutil.copytree(request.param / "models", tmp_path_factory.mktemp("release") / "models")
    with Server(models_dir=store) as server:
        yield server.client, json.loads((request.param / "answers.json").read_text())


def assert_holds(now, then):
    """An answer may have gained fields since."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for item_now, item_then in zip(now, then, strict=True):
            assert_holds(item_now, item_then)
    else:
        assert now == (approx(then, rel=1e-12, abs=1e-12) if isinstance(then, float) else then)


def test_its_models_and_aliases_are_listed(release):
    client, record = release
    for route, listing in record["listings"].items():
        assert_holds(client.get(route).json(), listing)


@pytest.mark.parametrize("name", TRAININGS)
def test_each_model_answers_the_same(release, name):
    client, record = release
    answers = record["answers"][name]
    for question, then in zip(questions(answers[0], **record["files"]), answers, strict=True):
        response = client.request(**question)
        assert_holds(response.json() if response.is_success else None, then)


@pytest.mark.parametrize("name", TRAININGS)
def test_each_model_can_be_plotted_and_exported(release, name):
    client, record = release
    model = f"/models/{record['answers'][name][0]['id']}"
    assert client.get(f"{model}/plots/coefficients.json").status_code == 200
    for kind in ("sql", "sklearn", "onnx"):
        assert client.get(f"{model}/export", params={"format": kind}).status_code == 200


def test_its_models_can_be_searched_and_show_their_aliases_and_scores(release):
    client, _ = release
    aliases = client.get("/aliases").json()["aliases"]
    for summary in client.get("/models").json()["models"]:
        document = client.get(f"/models/{summary['id']}").json()
        found = client.get("/models", params={"q": document["target"].upper()}).json()["models"]
        assert summary in found
        own = [each["alias"] for each in aliases if each["model_id"] == summary["id"]]
        assert summary["aliases"] == own
        assert bool(summary["held_out"]) == bool(document["cv"] or document["metrics"]["test"])
    history = client.get(f"/aliases/{aliases[0]['alias']}").json()["history"]
    assert [each["model_id"] for each in history] == [aliases[0]["model_id"]]


def test_a_model_without_a_record_says_what_it_cannot_do(release):
    client, _ = release
    summaries = client.get("/models").json()["models"]
    model_id, data = next(each["id"] for each in summaries if not each["data"]), [{"x": 1}]
    refusals = {
        "no_request": client.post("/cv", json={"like": model_id, "data": data}),
        "no_profile": client.post(f"/models/{model_id}/drift", json={"data": data}),
    }
    for code, response in refusals.items():
        assert (response.status_code, response.json()["code"]) == (409, code)
