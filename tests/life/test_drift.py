"""`/drift`: what it reports, and by simulation how often it is wrong."""

from functools import partial
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx

from app.contract.options import FitOptions
from app.model.drift import table_drift
from app.tables import Source, open_source
from app.tables.formats.columnar import Loaded
from app.tables.table import Category, Table
from app.training.train import train
from tests.life.houses import fit, houses, ok, refusal, send


def drift(client, model, frame, **options):
    return ok(send(client, f"/models/{model['id']}/drift", frame, **options))


def test_a_table_like_the_training_table(client, model):
    itself = drift(client, model, houses(2000))
    assert [each["psi"] for each in (*itself["columns"], itself["predictions"])] == [0] * 4
    answer = drift(client, model, houses(500, seed=1))
    assert answer == drift(client, model, houses(500, seed=1).drop(columns="price"))
    assert not answer["drifted"] and answer["rows"] == 500
    for column in (*answer["columns"], answer["predictions"]):
        assert not column["drifted"] and column["psi"] < 0.1
        assert (column["gaps"], column["new_levels"]) == (0, [])
        assert sum(each["then"] for each in column["bins"]) == approx(1)


def test_what_moved_comes_first(client, model):
    new = houses(1000, seed=1)
    new["income"] += 10
    new.loc[:59, "town"], new.loc[60:69, "town"], new.loc[70:79, "town"] = "Boston", None, "LYNN"
    answer = drift(client, model, new)
    income, town, rooms = answer["columns"]
    assert [each["name"] for each in answer["columns"]] == ["income", "town", "rooms"]
    assert income["drifted"] and town["drifted"] and answer["predictions"]["drifted"]
    assert not rooms["drifted"]
    assert (town["gaps"], town["new_levels"]) == (10, ["Boston"])
    shares = houses(2000).town.value_counts(normalize=True).to_dict() | {"(new)": 0, "(gap)": 0}
    assert {each["name"]: each["then"] for each in town["bins"]} == approx(shares)

    edges = houses(2000).income.quantile(np.arange(1, 10) / 10)
    now = pd.cut(new.income, [-np.inf, *edges, np.inf]).value_counts(normalize=True)
    assert income["psi"] == approx(((now - 0.1) * np.log(now / 0.1)).sum(), rel=0.05)


def test_new_gaps_and_a_flag_that_is_nearly_always_set(client):
    def table(seed, share):
        flags = np.random.default_rng(seed).random(1000) < share
        return houses(1000, seed).assign(sound=flags, day="2024-05-06")

    model = fit(client, table(0, 0.96), formula="price ~ spline(income) + sound + rooms + day")
    new = table(1, 0.8)
    new.loc[:99, "rooms"] = None
    columns = {each["name"]: each for each in drift(client, model, new)["columns"]}
    assert {name for name, each in columns.items() if each["drifted"]} == {"sound", "rooms"}
    assert columns["rooms"]["gaps"] == 100
    assert [each["name"] for each in columns["sound"]["bins"]] == ["false", "true"]
    assert [each["name"] for each in columns["day"]["bins"]] == ["2024-05-06"]


@pytest.mark.parametrize(
    "options",
    [
        {"target": "town", "model": "logistic"},
        {"target": "price", "model": "quantile", "quantile": [0.1, 0.9]},
        {"target": "rooms", "model": "poisson", "exposure": "income"},
        {"formula": "log(price) ~ spline(income)"},
        {"formula": "price ~ log(income) + town", "missing": "drop"},
    ],
)
def test_the_predictions_of_each_kind_of_model(client, options):
    def table(seed):
        frame = houses(1500, seed)
        return frame.assign(
            income=frame.income.mask(frame.index % 4 == 0) if gaps else frame.income
        )

    gaps = "missing" in options
    model, new = fit(client, table(0), **options), table(1)
    assert not drift(client, model, new)["drifted"]
    assert drift(client, model, new.assign(income=new.income + 15))["predictions"]["drifted"]


def test_what_drift_refuses(client, model):
    path = f"/models/{model['id']}/drift"
    assert refusal(send(client, path, houses(9).drop(columns="town"))) == (422, "missing_column")
    assert refusal(send(client, path, houses(0))) == (422, "no_rows")


def test_the_plot(client, model):
    new = houses(300, seed=1).assign(income=80)
    svg = send(client, f"/models/{model['id']}/plots/drift.svg", new).content
    texts = set(ElementTree.fromstring(svg).itertext())
    assert {"income", "rooms", "town", "predictions", "Salem"} <= texts
    assert any(text.endswith(", drifted") for text in texts)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_source_gives_the_profile_of_its_rows(tmp_path, monkeypatch, suffix):
    frame, options = houses(12_000), FitOptions(target="price")
    frame.loc[::7, "price"] = None
    getattr(frame, f"to_{suffix}")(tmp_path / f"a.{suffix}", index=False)
    whole = train(lambda: Loaded(pa.table(frame)), options).profile
    infer = Source.infer
    monkeypatch.setattr(Source, "infer", lambda *given: infer(*given, cells=10_000))
    in_parts = train(partial(open_source, str(tmp_path), f"a.{suffix}", options), options).profile
    assert whole.counts.sum(axis=1).tolist() == [5000, 5000]
    np.testing.assert_equal(vars(in_parts), vars(whole))


LEVELS = {"few": [f"f{at}" for at in range(5)], "many": [f"m{at}" for at in range(400)]}


def draw(rng, rows, normals):
    """Numbers of every awkward shape, and levels with a long tail."""
    numbers = {f"x{at}": rng.normal(size=rows) for at in range(normals)} | {
        "skewed": rng.lognormal(size=rows),
        "count": rng.poisson(1.5, rows) * 1.0,
        "rare": (rng.random(rows) < 0.02) * 1.0,
        "gappy": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)),
    }
    tail = 1 / np.arange(1, 401) ** 1.5
    codes = {"few": rng.integers(0, 5, rows), "many": rng.choice(400, rows, p=tail / tail.sum())}
    return numbers, codes


def simulated_model(rng, rows, normals):
    numbers, codes = draw(rng, rows, normals)
    texts = {name: np.array(LEVELS[name])[each] for name, each in codes.items()}
    y = numbers["x0"] + numbers["count"] + codes["few"] + rng.normal(size=rows)
    table = pa.table(pd.DataFrame(numbers | texts | {"y": y}))
    return train(lambda: Loaded(table), FitOptions(target="y"))


def simulated_drift(model, rng, rows, normals, shift=0.0):
    numbers, codes = draw(rng, rows, normals)
    numbers["x1"] += shift
    schema = model.design.schema
    table = Table(
        schema,
        np.column_stack([numbers[field.name] for field in schema.numbers]),
        tuple(Category(codes[field.name], LEVELS[field.name]) for field in schema.categories),
    )
    return table_drift(model, model.profile, table)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [40, 1000, 40_000])
@pytest.mark.parametrize(("trained_on", "normals"), [(150, 5), (150, 60), (2000, 5), (20_000, 30)])
def test_under_5_percent_of_like_tables_raise_a_flag(trained_on, normals, rows):
    """Over many models too, since a large table shows whatever is odd in one training sample."""
    rng = np.random.default_rng([trained_on, normals, rows])
    flags = []
    for _ in range(60):
        model = simulated_model(rng, trained_on, normals)
        tables = range(1 if rows > 1000 else 4)
        flags += [simulated_drift(model, rng, rows, normals)["drifted"] for _ in tables]
    print(f"{sum(flags)} of {len(flags)}")
    assert np.mean(flags) < 0.05


@pytest.mark.parametrize(("trained_on", "normals"), [(500, 5), (2000, 100)])
def test_half_a_standard_deviation_in_1000_rows_is_caught(trained_on, normals):
    rng = np.random.default_rng(0)
    model = simulated_model(rng, trained_on, normals)
    for shift in (0.5, -0.5) * 10:
        columns = simulated_drift(model, rng, 1000, normals, shift)["columns"]
        assert "x1" in [each["name"] for each in columns if each["drifted"]]
