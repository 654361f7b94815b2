"""Files read in chunks, here or on Dask, give the model of the same table sent whole."""

import signal

import numpy as np
import pandas as pd
import pytest
from distributed import Client

from tests.journeys import ASYNC, ended, refused
from tests.servers import Server, eventually, free_port
from tests.services import Dask
from tests.training.calls import Calls, slopes

pytestmark = pytest.mark.slow

ROWS, FILES = 24_000, 4
REQUESTS = {
    "auto": ("/cv", {"test_size": 0.2}),
    "lasso by mae": ("/cv", {"model": "lasso", "scoring": "mae", "select": "one_se"}),
    "ridge by group": ("/cv", {"model": "ridge", "groups": "shop", "folds": 4}),
    "net in time": ("/cv", {"model": "elastic_net", "time": "day", "folds": 3, "missing": "drop"}),
    "ols": ("/fit", {"model": "ols", "bounds": {"a": [None, 0.5]}}),
    "lad": ("/fit", {"model": "lad"}),
    "quantile": ("/cv", {"model": "quantile", "quantile": 0.8, "alphas": [0.01, 1e-4], "folds": 2}),
    "logistic": ("/fit", {"model": "logistic", "alpha": 0}),
    "L1 logistic": ("/cv", {"model": "logistic", "l1_ratio": 1, "alphas": [50, 5], "folds": 3}),
    "poisson": ("/fit", {"model": "poisson", "target": "visits", "exposure": "hours"}),
    "classes": ("/cv", {"model": "logistic", "target": "size", "alphas": [50, 5], "folds": 3}),
    "band": ("/fit", {"model": "quantile", "quantile": [0.2, 0.8]}),
}


def shops():
    """Only the last file has the town `d`, and only the first has gaps in `b`."""
    rng = np.random.default_rng(0)
    a, b, first = rng.normal(size=ROWS), 1e6 + rng.normal(size=ROWS), np.arange(ROWS) < ROWS / FILES
    town = np.where(first[::-1] & (a > 1), "d", rng.choice(["a", "b", "c"], ROWS))
    y = a - 2 * (b - 1e6) + (town == "d") + rng.standard_t(3, ROWS)
    gaps = rng.random((3, ROWS)) < 0.05
    return pd.DataFrame(
        {
            "a": a,
            "b": np.where(first & gaps[0], np.nan, b),
            "town": np.where(gaps[1], None, town),
            "shop": rng.integers(12, size=ROWS),
            "day": rng.integers(90, size=ROWS),
            "w": rng.integers(4, size=ROWS) * rng.uniform(0.5, 2, ROWS),
            "y": np.where(gaps[2], np.nan, y),
            "won": y > 0,
            "size": np.digitize(y, [-1, 1]),
            "visits": rng.poisson(np.exp(a / 2)),
            "hours": rng.uniform(0.5, 2, ROWS),
        }
    )


def write(folder, table, files):
    folder.mkdir()
    for at, rows in enumerate(np.array_split(np.arange(len(table)), files)):
        table.iloc[rows].to_parquet(folder / f"{at}.parquet", index=False)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    write(root / "shops", shops(), FILES)
    return root


@pytest.fixture(scope="module")
def on_dask(root, dask_cluster):
    with Server(data_root=root, scheduler=dask_cluster.address) as server:
        yield server.client


def assert_equal_models(ours, whole):
    assert ours["solver"]["converged"]
    for part in ("model", "rows", "features", "warnings"):
        assert ours[part] == whole[part]
    assert list(ours["coefficients"]) == list(whole["coefficients"])
    np.testing.assert_allclose(slopes(ours), slopes(whole), rtol=1e-7, atol=1e-12)
    assert ours["intercept"] == pytest.approx(whole["intercept"], rel=1e-7)
    for rows, metrics in whole["metrics"].items():
        assert ours["metrics"][rows] == (metrics and pytest.approx(metrics, rel=1e-7))
    if whole["cv"]:
        np.testing.assert_allclose(ours["cv"]["mean"], whole["cv"]["mean"], rtol=1e-7)


def request(name):
    route, options = REQUESTS[name]
    target = "won" if "logistic" in name else "y"
    return route, {"target": target, "features": ["a", "b", "town"], "weights": "w", **options}


@pytest.mark.parametrize("name", REQUESTS)
def test_dask_gives_the_one_machine_model(api, on_dask, name):
    route, options = request(name)
    answer = on_dask.post(route, json={"source": "shops/*.parquet", **options})
    assert answer.status_code == 201, answer.text
    whole = api.client.post(route, json={"data": as_columns(shops()), **options}).json()
    assert_equal_models(answer.json(), whole)


def as_columns(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("model", ["lasso", "lad", "logistic"])
def test_files_too_large_to_hold_give_the_same_model(root, serve, model):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(900_000, 10)).astype("float32")).add_prefix("x")
    y = table["x0"] - table["x1"] + rng.normal(size=len(table))
    write(root / model, table := table.assign(y=y > 0 if model == "logistic" else y), 3)
    client = serve(data_root=root).client
    answer = client.post("/fit", json={"source": f"{model}/*", "target": "y", "model": model})
    assert_equal_models(answer.json(), Calls(client).fit(table, model=model))


def long_search():
    return {"source": "shops/*.parquet", **request("L1 logistic")[1], "alphas": None}


def start_and_wait_for_tasks(client, dask, search):
    """Returns once the workers have done some of the search's several hundred tasks."""
    with Client(dask.address, set_as_default=False) as watcher:

        def tasks_so_far():
            return watcher.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

        before = tasks_so_far()
        location = client.post("/cv", json=search, headers=ASYNC).headers["location"]
        eventually(lambda: tasks_so_far() > before + 40)
    return location


def test_a_killed_dask_worker_changes_nothing(api, on_dask, dask_cluster):
    search = long_search() | {"alphas": np.geomspace(100, 1, 20).tolist()}
    location = start_and_wait_for_tasks(on_dask, dask_cluster, search)
    dask_cluster.workers[-1].stop(signal.SIGKILL)
    still_running = on_dask.get(location).json()["status"] == "running"
    job = ended(on_dask, location)
    dask_cluster.add_worker()
    assert (still_running, job["status"]) == (True, "succeeded")
    whole = api.client.post("/cv", json=search | {"source": None, "data": as_columns(shops())})
    assert_equal_models(on_dask.get(f"/models/{job['model_id']}").json(), whole.json())


def test_cancelling_leaves_no_task_on_the_cluster(on_dask, dask_cluster):
    location = start_and_wait_for_tasks(on_dask, dask_cluster, long_search())
    assert on_dask.delete(location).json()["status"] == "cancelled"
    with Client(dask_cluster.address, set_as_default=False) as dask:

        def is_idle():
            clients = dask.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.client_comms))
            return clients == 1 and not any(dask.processing().values())

        assert eventually(is_idle)


def test_losing_the_scheduler_fails_the_job(root, serve):
    with Dask(workers=1) as dask:
        client = serve(data_root=root, scheduler=dask.address).client
        location = start_and_wait_for_tasks(client, dask, long_search())
        dask.parts[-1].stop(signal.SIGKILL)
        assert ended(client, location)["error"]["code"] == "scheduler_unavailable"


def test_too_many_columns_for_chunks_are_refused(root, on_dask):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 1100))).add_prefix("x")
    write(root / "wide", table, 2)
    answer = on_dask.post("/fit", json={"source": "wide/*", "target": "x0"})
    assert "1,000" in refused(answer, 413, "too_many_columns")["detail"]


def test_a_scheduler_that_is_down_is_a_503(root, serve):
    client = serve(data_root=root, scheduler=f"tcp://127.0.0.1:{free_port()}").client
    answer = client.post("/fit", json={"source": "shops/*", "target": "y"})
    refused(answer, 503, "scheduler_unavailable")


def test_a_cluster_that_cannot_work_is_a_503_that_says_why(root, serve):
    def refusal():
        answer = client.post("/fit", json={"source": "shops/*", "target": "y"})
        return refused(answer, 503, "scheduler_unavailable")["detail"]

    with Dask(workers=0) as dask:
        client = serve(data_root=root, scheduler=dask.address).client
        assert "no workers" in refusal()
        dask.add_worker(has_ridgeline=False)
        assert "Install this version of Ridgeline" in refusal()
    with Dask(workers=1, has_ridgeline=False) as dask:
        client = serve(data_root=root, scheduler=dask.address).client
        assert "Install this version of Ridgeline" in refusal()
