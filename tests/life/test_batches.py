"""`/predict` for nightly batches: faulty rows, thresholds, warnings and sources."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.contract.options import FitOptions, PredictOptions
from app.errors import InvalidError
from app.model.model import Model
from app.model.predicting import predict
from app.tables import open_json, open_source
from app.training.train import train
from app.workers import sources
from tests.life.houses import fit, houses, ok, refusal, send

JSON, CSV = "application/json", "text/csv"
PARQUET, ARROW = "application/vnd.apache.parquet", "application/vnd.apache.arrow.stream"
GOOD = {"income": 50, "rooms": 3, "town": "Lynn"}


def read(content, media_type):
    if media_type == CSV:
        return pd.read_csv(io.BytesIO(content), skip_blank_lines=False)
    if media_type == PARQUET:
        return pq.read_table(io.BytesIO(content)).to_pandas()
    return pa.ipc.open_stream(content).read_all().to_pandas()


def raw_table(frame):
    body = json.dumps({"data": frame.to_dict("list")}).encode()
    return open_json(body, 1 << 30)[0]


def trained(frame, **options):
    return train(lambda: raw_table(frame), FitOptions(**options))


@pytest.fixture(scope="module")
def classifier(client):
    frame = houses(500)
    frame["dear"] = np.where(frame.pop("price") > 240, "yes", "no")
    return fit(client, frame, target="dear", model="logistic")


def test_each_kind_of_fault_costs_only_its_row(client):
    model = fit(client, houses(300), formula="price ~ log(income) + rooms + town", model="ols")
    faults = [
        ("stray_cell", {"income": "lots"}),
        ("unexpected_gap", {"rooms": None}),
        ("unknown_level", {"town": "Boston"}),
        ("nested_value", {"rooms": [1]}),
        ("inexact_level", {"town": 1e300}),
        ("outside_domain", {"income": -1}),
        ("overflow", {"rooms": 1e308}),
        ("mixed_units", {"income": "5%"}),
    ]
    rows = [row for _, cells in faults * 2 for row in (GOOD | cells, GOOD)]
    request = {"model_id": model["id"], "explain": True, "interval": 0.9}
    alone = ok(client.post("/predict", json=request | {"data": [GOOD]}))
    answer = ok(client.post("/predict", json=request | {"data": rows, "on_error": "null"}))

    assert [(each["row"], each["code"]) for each in answer["errors"]] == [
        (2 * at, code) for at, (code, _) in enumerate(faults * 2)
    ]
    assert all(each["detail"].startswith(f"Row {each['row']} ") for each in answer["errors"])
    for field in ("predictions", "lower", "upper", "contributions"):
        assert answer[field][::2] == [None] * 16
        assert answer[field][1::2] == [pytest.approx(alone[field][0])] * 16
    assert client.post("/predict", json=request | {"data": rows}).status_code == 422


def test_faulty_exposures_and_unseen_months_are_null(client):
    frame = houses(200).assign(day=["2024-01-05", "2024-02-05"] * 100, years=1.5)
    model = fit(client, frame, formula="rooms ~ month(day)", model="poisson", exposure="years")
    data = {"day": ["2024-03-01", "2025-01-01", "2025-01-01", "2024-04-01"], "years": [1, 1, -1, 1]}
    request = {"model_id": model["id"], "data": data, "on_error": "null"}
    errors = ok(client.post("/predict", json=request))["errors"]
    codes = {0: "unknown_level", 2: "invalid_exposure", 3: "unknown_level"}
    assert {each["row"]: each["code"] for each in errors} == codes
    assert "'Mar'" in errors[0]["detail"] and "'Apr'" in errors[2]["detail"]


def test_rows_of_the_wrong_width_are_null(client, model):
    text = "income,rooms,town\n50,3,Lynn\n1,1,Lynn\n50,3\n50,3,Lynn,7\n50,3,Lynn\n"
    answer = ok(send(client, "/predict", text, model_id=model["id"], on_error="null", skip_rows=1))
    assert [(each["row"], each["code"]) for each in answer["errors"]] == [
        (2, "ragged_rows"),
        (3, "ragged_rows"),
    ]
    assert [value is None for value in answer["predictions"]] == [False, True, True, False]

    request = {"model_id": model["id"], "X": [[50], [50, 3, "Lynn"], [50, 3, "Lynn"]]}
    in_query = ok(client.post("/predict?on_error=null", json=request))
    assert in_query == ok(client.post("/predict", json=request | {"on_error": "null"}))
    assert in_query["predictions"] == [None, *[pytest.approx(answer["predictions"][0])] * 2]


def test_a_fault_of_the_whole_table_still_fails(client, model):
    response = send(client, "/predict", "income\n50\n", model_id=model["id"], on_error="null")
    assert refusal(response) == (422, "missing_column")


def test_the_work_does_not_grow_with_the_faulty_rows(monkeypatch):
    model = trained(houses(300), formula="price ~ log(income) + rooms + town")
    frame = houses(30_000).astype(object)
    frame.loc[0::5, "income"] = [f"n{at}" for at in range(6000)]
    frame.loc[1::5, "town"] = [f"t{at}" for at in range(6000)]
    frame.loc[2::5, "income"] = -1
    frame.loc[3::5, "rooms"] = None
    seen, original = [], Model.predict
    monkeypatch.setattr(
        Model, "predict", lambda *given: seen.append(given[1].rows) or original(*given)
    )
    batch = predict(model, raw_table(frame), PredictOptions(model_id="m", on_error="null"))
    assert len(batch.answer["errors"]) == 24_000
    assert sum(seen) < 4 * len(frame)


@pytest.mark.parametrize("media_type", [CSV, PARQUET, ARROW])
def test_a_table_has_a_column_of_errors_and_names_its_model(client, classifier, media_type):
    client.put("/aliases/dear", json={"model_id": classifier["id"]})
    frame = pd.DataFrame([GOOD | {"town": "=1+1"}, GOOD])
    options = {"model_id": "dear", "on_error": "null", "keep": "town"}
    response = send(client, "/predict", frame, media_type, **options)
    table = read(response.content, media_type)
    assert list(table) == ["town", "predictions", "probabilities", "error"]
    assert table.isna().to_numpy().tolist() == [[0, 1, 1, 0], [0, 0, 0, 1]]
    assert "never saw" in table.error[0]
    assert table.town[0] == ("'=1+1" if media_type == CSV else "=1+1")
    assert response.headers["x-model-id"] == classifier["id"]
    if media_type == PARQUET:
        metadata = pq.read_schema(io.BytesIO(response.content)).metadata
        assert metadata[b"model_id"].decode() == classifier["id"]


def test_a_table_of_nothing_but_errors_keeps_its_types(client, classifier):
    options = {"model_id": classifier["id"], "on_error": "null", "explain": True}
    good, bad = (
        send(client, "/predict", pd.DataFrame([row]), PARQUET, **options).content
        for row in (GOOD, GOOD | {"town": "Boston"})
    )
    assert pq.read_schema(io.BytesIO(good)) == pq.read_schema(io.BytesIO(bad))


def test_threshold(client, classifier, model):
    frame = houses(200, seed=1)
    usual = ok(send(client, "/predict", frame, model_id=classifier["id"]))
    threshold = sorted(usual["probabilities"])[30]
    answer = ok(send(client, "/predict", frame, model_id=classifier["id"], threshold=threshold))
    assert answer["probabilities"] == usual["probabilities"]
    expected = ["yes" if each >= threshold else "no" for each in usual["probabilities"]]
    assert answer["predictions"] == expected != usual["predictions"]
    response = send(client, "/predict", frame, model_id=model["id"], threshold=0.3)
    assert refusal(response) == (422, "inapplicable_option")


def test_values_far_outside_the_training_range_are_named(client, predict_only, model):
    frame = houses(50, seed=1)
    frame.loc[0, "income"] = 100  # past the range, but not far
    assert "warnings" not in ok(send(client, "/predict", frame, model_id=model["id"]))
    frame.loc[1:3, "income"] = [50_000, 60_000, -500]
    (warning,) = ok(send(client, "/predict", frame, model_id=model["id"]))["warnings"]
    assert (warning["columns"], warning["count"]) == (["income"], 3)
    header = send(client, "/predict", frame, CSV, model_id=model["id"]).headers["x-warnings"]
    assert json.loads(header) == [{"code": "outside_range", "columns": ["income"], "count": 3}]

    assert "warnings" not in ok(send(predict_only, "/predict", frame, model_id=model["id"]))
    response = send(predict_only, "/predict", frame, CSV, model_id=model["id"])
    assert response.is_success and "x-warnings" not in response.headers


def test_any_names_fit_in_the_header(client):
    names = [f'größe\x7f😀"{at}' + "😀" * 200 for at in range(30)]
    data = dict(zip(names, np.random.default_rng(0).normal(size=(30, 50)).tolist(), strict=True))
    model = ok(client.post("/fit", json={"data": data | {"y": data[names[0]]}, "target": "y"}))
    request = {"model_id": model["id"], "data": [dict.fromkeys(names, 1e6)]}
    header = client.post("/predict", json=request, headers={"Accept": CSV}).headers["x-warnings"]
    assert len(header) <= 2000 and json.loads(header)[0]["columns"][0].startswith("größe")


def test_metrics_count_rows_by_alias(client, model):
    client.put("/aliases/counted", json={"model_id": model["id"]})
    rows = [GOOD, GOOD | {"town": "Boston"}, GOOD | {"income": 1e6}]
    ok(client.post("/predict", json={"model_id": "counted", "data": rows, "unknown": "average"}))
    ok(send(client, "/predict", pd.DataFrame(rows * 1000), model_id="counted", on_error="null"))
    tensors = [
        {"name": name, "shape": [1], "datatype": kind, "data": [GOOD[name]]}
        for name, kind in zip(GOOD, ["FP64", "FP64", "BYTES"], strict=True)
    ]
    ok(client.post("/v2/models/counted/infer", json={"inputs": tensors}))
    ok(client.post("/predict", json={"model_id": model["id"], "data": [GOOD]}))
    text = client.get("/metrics").text
    for name, count in {"predicted": 3004, "unknown": 1001, "far_out": 1001}.items():
        assert f'ridgeline_{name}_rows_total{{alias="counted"}} {count}.0' in text
    assert model["id"] not in text


@pytest.mark.slow
def test_metrics_have_a_bounded_number_of_aliases(serve):
    client = serve().client
    model = fit(client, houses(50), target="price")
    for at in range(120):
        client.put(f"/aliases/a{at}", json={"model_id": model["id"]})
        ok(client.post("/predict", json={"model_id": f"a{at}", "data": [GOOD]}))
    text = client.get("/metrics").text
    assert text.count("ridgeline_predicted_rows_total{") == 101
    assert 'ridgeline_predicted_rows_total{alias="(other)"} 20.0' in text


@pytest.mark.parametrize("media_type", [JSON, CSV, PARQUET, ARROW])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_source_answers_as_its_rows_would(client, model, root, media_type, suffix):
    frame = houses(600, seed=2).assign(id=[f"{at:05}" for at in range(600)])
    frame.loc[[5, 405], "town"], frame.loc[7, "income"] = "Boston", 1e6
    for at in (0, 400):
        write = getattr(frame[at : at + 400], f"to_{suffix}")
        write(root / f"new-{at}.{suffix}", index=False)
    options = {"model_id": model["id"], "keep": "id", "on_error": "null", "interval": 0.9}
    whole = send(client, "/predict", frame, media_type, **options)
    request = options | {"source": f"new-*.{suffix}"}
    response = client.post("/predict", json=request, headers={"Accept": media_type})
    assert response.status_code == 200, response.text
    if media_type == JSON:
        ours, theirs = response.json(), whole.json()
        assert [each["row"] for each in ours["errors"]] == [5, 405]
        assert ours["errors"][1]["detail"].startswith(f"In 'new-400.{suffix}': Row 5 ")
        assert ours.keys() == theirs.keys()
        for field in ("predictions", "lower", "upper"):
            assert ours[field] == pytest.approx(theirs[field])
        assert (ours["kept"], ours["warnings"]) == (theirs["kept"], theirs["warnings"])
    else:
        ours, theirs = (read(each.content, media_type) for each in (response, whole))
        pd.testing.assert_frame_equal(ours.drop(columns="error"), theirs.drop(columns="error"))
        assert ours.error.dropna().index.tolist() == [5, 405]
        for name in ("x-model-id", "x-warnings"):
            assert response.headers[name] == whole.headers[name]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_in_many_parts(tmp_path, monkeypatch, suffix):
    model, frame = trained(houses(300), target="price"), houses(3000, seed=3)
    frame.loc[2500, "town"] = "Boston"
    getattr(frame, f"to_{suffix}")(tmp_path / f"new.{suffix}", index=False)
    monkeypatch.setattr(sources, "_PART_CELLS", 2000)
    options = PredictOptions(model_id="m", on_error="null", keep="*", skip_rows=[1000])
    source = open_source(str(tmp_path), f"new.{suffix}", options)
    sources.write_predictions(model, source, options, JSON, tmp_path / "answer", warns=True)
    answer = json.loads((tmp_path / "answer").read_bytes())
    whole = predict(model, raw_table(frame), options).answer
    np.testing.assert_allclose(np.array(answer["predictions"], float), whole["predictions"])
    assert answer["kept"]["town"] == frame.town.drop(1000).tolist()
    (error,) = answer["errors"]
    assert error["row"] == 2499 and "Row 2500 " in error["detail"]


def test_what_a_source_refuses(client, predict_only, model, root):
    pd.DataFrame([GOOD, GOOD | {"town": "Boston"}]).to_csv(root / "bad.csv", index=False)
    request = {"model_id": model["id"], "source": "bad.csv"}
    problem = client.post("/predict", json=request).json()
    assert (problem["code"], problem["row"], problem["line"]) == ("unknown_level", 1, 3)
    assert "bad.csv" in problem["detail"]
    both = client.post("/predict", json=request | {"data": [GOOD]})
    assert refusal(both) == (422, "conflicting_options")
    assert refusal(predict_only.post("/predict", json=request)) == (403, "predict_only")


def test_far_out_values_are_found_among_many_rows_with_gaps(client, model):
    frame = houses(1000, seed=1)
    frame.loc[5, "income"] = np.nan
    options = {"model_id": model["id"], "unknown": "average"}
    assert "warnings" not in ok(send(client, "/predict", frame, **options))
    for far in (-500, 50_000):
        frame.loc[900, "income"] = far
        (warning,) = ok(send(client, "/predict", frame, **options))["warnings"]
        assert (warning["columns"], warning["count"]) == (["income"], 1)


def test_an_overflow_is_an_error_and_no_warning_of_numpy():
    frame = houses(100)
    model = trained(frame, target="price", model="ols")
    with pytest.raises(InvalidError, match="Row 0 holds numbers so large"):
        predict(model, raw_table(frame.assign(rooms=1e308)), PredictOptions(model_id=model.id))


def test_many_contributions_keep_their_names_and_rows(client):
    a, b = '100% "sure" %s', "é,b"
    training = pd.DataFrame({a: [-1, -1, 1, 1], b: [-1, 1, -1, 1], "y": [6, 8, 12, 14]})
    model = fit(client, training, target="y", model="ols")
    cells = [None if 8000 <= row < 17_000 or row % 7 == 0 else row / 8 for row in range(20_000)]
    request = {"model_id": model["id"], "data": {a: cells, b: [2] * len(cells)}, "explain": True}
    answer = ok(client.post("/predict", json=request | {"on_error": "null"}))
    assert answer["contributions"] == [x and pytest.approx({a: 3 * x, b: 2}) for x in cells]
    request["data"] = {a: [], b: []}
    assert ok(client.post("/predict", json=request))["contributions"] == []


def test_kept_features_of_a_text_file_come_back_as_they_were_spelt(client, model):
    content = b"income,rooms,town,note\n50.50,03,Lynn,-1e3\n\n-1.0,3,Lynn,-1+1\n"
    request = {"content": content, "headers": {"Content-Type": CSV}}
    plain = ok(client.post("/predict", params={"model_id": model["id"]}, **request))
    request["params"] = {"model_id": model["id"], "keep": "*"}
    answer = ok(client.post("/predict", **request))
    assert answer["predictions"] == plain["predictions"]
    assert (answer["kept"]["income"], answer["kept"]["rooms"]) == (["50.50", "-1.0"], ["03", "3"])
    request["headers"]["Accept"] = CSV
    table = pd.read_csv(io.BytesIO(client.post("/predict", **request).content), dtype=str)
    assert (list(table["income"]), list(table["note"])) == (["50.50", "-1.0"], ["-1e3", "'-1+1"])
