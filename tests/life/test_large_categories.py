"""Categories of very many levels: how they are read, and what can be done with their models."""

import io

import joblib
import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from tests.life.houses import fit, ok, refusal, send
from tests.life.stores import STORES, sales
from tests.report.databases import in_sqlite

TABLE = sales()
NEW = sales(50, seed=1).drop(columns="y")


@pytest.fixture(scope="module")
def ridge(client):
    return fit(client, TABLE, "/cv", target="y", model="ridge", alphas=[30, 3, 0.3], folds=3)


def by_hand(model, frame, *terms):
    """From the document alone. A term is a number's name, or a pattern for a level's."""
    coefficients, total = model["coefficients"], model["intercept"]
    for term in terms:
        if term in frame:
            total += coefficients[term] * frame[term].to_numpy()
        else:
            names = (term.format(**row) for row in frame.to_dict("records"))
            total += np.array([coefficients.get(name, 0.0) for name in names])
    return total


def predicted(client, model, frame, **options):
    return ok(send(client, "/predict", frame, model_id=model["id"], **options))["predictions"]


def get(client, model, path="", **query):
    return client.get(f"/models/{model['id']}{path}", params=query)


def checked(client, model, check, frame, **options):
    return send(client, f"/models/{model['id']}/{check}", frame, **options)


def exported(client, model, kind):
    response = get(client, model, "/export", format=kind)
    assert response.is_success, response.text
    return response.content


def as_arrow(frame):
    table, file = pa.Table.from_pandas(frame, preserve_index=False), io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def test_the_stored_document_is_the_one_that_the_fit_returned(client, predict_only, ridge):
    assert len(ridge["coefficients"]) == 1 + STORES + 3
    assert list(ok(get(client, ridge))["coefficients"]) == list(ridge["coefficients"])
    assert ok(get(client, ridge)) == ridge
    assert ok(get(predict_only, ridge)) == {"id": ridge["id"], "features": ridge["features"]}


def test_several_outputs_and_their_multipliers_are_stored_too(client):
    frame = TABLE.assign(y=pd.qcut(TABLE.y, 3, labels=["low", "mid", "top"]))
    frame.loc[::50, "store"] = None
    model = fit(client, frame, target="y", model="logistic", test_size=0.3)
    assert ok(get(client, model)) == model
    assert "store=(missing)" in model["outputs"][0]["multipliers"]
    terms = pd.read_csv(io.BytesIO(exported(client, model, "csv")))
    assert len(terms) == 3 * (1 + len(model["coefficients"]))


def test_only_the_leading_levels_are_ranked(client, ridge):
    shares = pd.concat([name + "=" + TABLE[name] for name in ("store", "kind")]).value_counts()
    shares /= len(TABLE)
    effects = pd.Series(ridge["coefficients"]).drop("x") * np.sqrt(shares * (1 - shares))
    leading = effects[effects.abs().nlargest(1000).index]
    first, *levels = ridge["importance"]
    assert first["term"] == "x"
    assert {each["term"]: each["effect"] for each in levels} == approx(leading.to_dict())

    path = ok(get(client, ridge, "/path"))
    chosen = path["alphas"].index(ridge["params"]["alpha"])
    assert len(path["coefficients"]) == 1001
    for term, along in path["coefficients"].items():
        assert along[chosen] == ridge["coefficients"][term]
    for kind in ("coefficients", "path"):
        plot = ok(get(client, ridge, f"/plots/{kind}.json"))
        assert (plot["terms"][0], plot["total_terms"]) == ("x", len(ridge["coefficients"]))


@pytest.mark.parametrize("frame", [NEW.head(1), NEW, TABLE], ids=len)
def test_predictions_follow_from_the_document(client, ridge, frame):
    expected = by_hand(ridge, frame, "x", "store={store}", "kind={kind}")
    assert predicted(client, ridge, frame) == approx(expected)
    respelt = frame.assign(store=frame.store.str.upper().str.replace(" ", "") + ".")
    assert predicted(client, ridge, respelt) == approx(expected)


def test_a_new_level_is_refused_or_counts_as_the_average(client, ridge):
    new = NEW.head(2).assign(store=["Store 7", "Stoer 7"])
    problem = send(client, "/predict", new, model_id=ridge["id"]).json()
    assert (problem["code"], problem["row"]) == ("unknown_level", 1)
    options = {"model_id": ridge["id"], "unknown": "average", "explain": True}
    known, unknown = ok(send(client, "/predict", new, **options))["contributions"]
    assert known["store"] != 0 and unknown["store"] == 0


def test_exact_levels_stay_apart(client):
    frame = TABLE.assign(store=TABLE.store.where(TABLE.index % 2 == 0, TABLE.store.str.upper()))
    merged = fit(client, frame, target="y")
    assert len(merged["features"][1]["levels"]) == STORES
    model = fit(client, frame, target="y", exact_levels="store")
    expected = by_hand(model, frame.head(40), "x", "store={store}", "kind={kind}")
    assert predicted(client, model, frame.head(40)) == approx(expected)
    lower = frame.head(1).assign(store="store 0")
    assert refusal(send(client, "/predict", lower, model_id=model["id"])) == (422, "unknown_level")


def test_the_open_inference_protocol(client, ridge):
    kinds = {"x": "FP64", "store": "BYTES", "kind": "BYTES"}
    inputs = [
        {"name": name, "shape": [len(NEW)], "datatype": kind, "data": NEW[name].tolist()}
        for name, kind in kinds.items()
    ]
    described = ok(client.get(f"/v2/models/{ridge['id']}"))["inputs"]
    assert {each["name"]: each["datatype"] for each in described} == kinds
    answer = ok(client.post(f"/v2/models/{ridge['id']}/infer", json={"inputs": inputs}))
    assert answer["outputs"][0]["data"] == approx(predicted(client, ridge, NEW))


def test_plots_and_segments(client, ridge):
    effect = ok(get(client, ridge, "/plots/effect.json", column="store"))
    counts = TABLE.store.value_counts()
    assert effect["x"]["total"] == STORES
    assert counts[effect["x"]["values"]].tolist() == counts.head(30).tolist()
    assert b"Store" in get(client, ridge, "/plots/effect.svg", column="x:store").content
    assert refusal(get(client, ridge, "/plots/effect.svg", column="no")) == (422, "unknown_column")

    few = sales(300, stores=20).assign(store=lambda rows: rows.store.str.upper())
    scored = ok(checked(client, ridge, "score", few, by="store"))
    assert {each["name"] for each in scored["segments"]} == {f"Store {at}" for at in range(20)}
    too_many = checked(client, ridge, "score", TABLE, by="store")
    assert refusal(too_many) == (413, "too_many_segments")


def assert_exports_agree(client, model, frame):
    expected = predicted(client, model, frame)
    pipeline = joblib.load(io.BytesIO(exported(client, model, "sklearn")))
    assert pipeline.predict(frame) == approx(expected)
    session = onnxruntime.InferenceSession(exported(client, model, "onnx"))
    inputs = {each.name: frame[each.name].to_numpy() for each in session.get_inputs()}
    assert session.run(None, inputs)[0] == approx(expected)


def test_exports(client, ridge):
    assert_exports_agree(client, ridge, NEW)
    in_sql = in_sqlite(exported(client, ridge, "sql").decode(), NEW)
    assert in_sql == approx(predicted(client, ridge, NEW))


def test_absorbed_levels_are_in_the_table_of_terms_without_errors(client):
    model = fit(client, TABLE, target="y", model="ols")
    terms = pd.read_csv(io.BytesIO(exported(client, model, "csv")), index_col="term")
    assert terms.coefficient.drop("(intercept)").to_dict() == approx(model["coefficients"])
    assert terms.se["x"] == approx(model["inference"]["coefficients"]["x"]["se"])
    assert terms.se.filter(like="store=").isna().all() and np.isnan(terms.se["(intercept)"])


def test_a_product_has_terms_only_for_the_pairs_that_occur(client):
    random = np.random.default_rng(0)
    pairs = random.integers([3000, 2000], size=(12_000, 2))[random.integers(12_000, size=40_000)]
    frame = pd.DataFrame(pairs, columns=["a", "b"]).astype(str).radd("n")
    frame["y"] = pairs.sum(axis=1) % 5 + random.normal(size=len(frame))
    model = fit(client, frame, formula="y ~ a:b", model="ols")
    assert ok(get(client, model)) == model
    means = frame.groupby(["a", "b"]).y.mean()
    assert len(model["coefficients"]) == len(means) - 1
    assert predicted(client, model, means.index.to_frame()) == approx(means.to_numpy())

    new = pd.DataFrame({"a": frame.a[:200], "b": np.roll(frame.b[:200], 1)})
    new = pd.concat([new, frame[["a", "b"]].head(200)])
    assert predicted(client, model, new) == approx(by_hand(model, new, "a={a}:b={b}"))
    assert_exports_agree(client, model, new)
    absurd = get(client, model, "/export", format="sql")
    assert refusal(absurd) == (422, "not_exportable") and "csv" in absurd.json()["detail"]
    assert len(ok(get(client, model, "/plots/effect.json", column="a:b"))["effects"]) == 30


def test_a_number_that_is_a_category_too(client):
    frame = TABLE.assign(code=TABLE.store.str[6:].astype(int))[["x", "code", "y"]]
    model = fit(client, frame, formula="y ~ C(code) + x:code")
    assert ok(get(client, model)) == model
    frame["x:code"] = frame.x * frame.code
    expected = by_hand(model, frame.head(30), "x:code", "code={code}")
    assert predicted(client, model, frame.head(30)) == approx(expected)


def test_every_way_in_gives_one_model(client, root):
    frame = sales(90_000, stores=30_000)
    codes = frame.assign(store=frame.store.str[6:].astype(int))
    texts = codes.assign(store=codes.store.astype(str))
    unused = pd.Categorical(texts.store, ["closed", *texts.store.unique()[::-1]])
    options = {"target": "y", "categorical": "store"}
    model = fit(client, codes, **options)
    assert model["features"][1]["levels"] == list(map(str, range(30_000)))

    (root / "sales").mkdir()
    for at in range(6):
        codes[at::6].to_parquet(root / "sales" / f"{at}.parquet", index=False)
    others = [
        *(
            fit(client, as_arrow(each), name="t.arrows", **options)
            for each in (codes, texts, texts.assign(store=unused))
        ),
        ok(client.post("/fit", json={"data": codes.to_dict("list"), **options})),
        ok(client.post("/fit", json={"source": "sales/*.parquet", **options})),
    ]
    for other in others:
        assert other["features"] == model["features"]
        ours, theirs = (list(each["coefficients"].values()) for each in (other, model))
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_ids_are_left_out_but_people_and_postcodes_are_not(client, root):
    rows = np.arange(60_000)
    numbers = {
        "ticket": rows,
        "nearly": np.minimum(rows, 57_000),
        "mostly": np.minimum(rows, 40_000),
        "person": np.where(rows < 100, 40_000 + rows, rows // 2),
        "postcode": np.where(rows < 28_000, rows, 28_000 + rows % 4000),
    }
    frame = pd.DataFrame(numbers).astype(str).radd("n").assign(y=np.sin(rows))
    columns = ok(send(client, "/columns", frame))["columns"]
    assert [each["name"] for each in columns if each["row_labels"]] == list(numbers)[:3]
    assert [each["levels"] for each in columns[:-1]] == frame.nunique().tolist()[:-1]

    (root / "people").mkdir()
    for at in range(4):
        frame[at::4].to_parquet(root / "people" / f"{at}.parquet", index=False)
    from_files = ok(client.post("/fit", json={"source": "people/*", "target": "y"}))
    for model in (fit(client, frame, target="y"), from_files):
        assert [each["name"] for each in model["features"]] == ["person", "postcode"]


def test_drift_with_a_long_tail(client):
    def table(rows, seed, first=0):
        random = np.random.default_rng(seed)
        code = first + (50_000 * random.random(rows) ** 3).astype(int)
        x = random.normal(size=rows)
        return pd.DataFrame({"x": x, "postcode": [f"P{at}" for at in code], "y": x + code % 3})

    model = fit(client, table(60_000, 0), target="y", test_size=0.2)
    for seed, rows in enumerate((100, 3000, 60_000), 1):
        answer = ok(checked(client, model, "drift", table(rows, seed)))
        assert not answer["drifted"]
        assert rows < 1000 or answer["columns"][0]["psi"] < 0.1
    moved = ok(checked(client, model, "drift", table(3000, 9, first=50_000)))
    postcode = moved["columns"][0]
    assert (postcode["name"], postcode["drifted"]) == ("postcode", True) and postcode["psi"] > 1


@pytest.mark.slow
def test_a_million_levels(serve):
    server = serve()
    client, frame = server.client, sales(2_000_000, stores=1_000_000)
    model = fit(client, as_arrow(frame), name="t.arrows", target="y", features=["x", "store"])
    assert len(model["coefficients"]) == 1_000_001
    assert ok(get(client, model)) == model
    new = frame.tail(20)
    assert predicted(client, model, new) == approx(by_hand(model, new, "x", "store={store}"))
    assert not ok(checked(client, model, "drift", frame.tail(5000)))["drifted"]
    assert ok(get(client, model, "/plots/effect.json", column="store"))["x"]["total"] == 1_000_000
    assert exported(client, model, "csv").count(b"\n") == 1_000_003
    assert refusal(get(client, model, "/export", format="onnx")) == (422, "not_exportable")

    frame.loc[len(frame) - 1, "store"] = "one more"
    refused = send(client, "/fit", as_arrow(frame), name="t.arrows", target="y", features="store")
    assert refusal(refused) == (413, "too_many_levels")
