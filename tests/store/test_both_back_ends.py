"""One suite for a folder with SQLite, and for S3 with PostgreSQL."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import joblib
import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.store import schema
from app.store.format import VERSION
from app.store.opening import open_database
from tests.journeys import ASYNC, ended, fit, line, listed, predict, refused, slope_of
from tests.servers import ROOT, eventually

HOUSES = {"file": ("houses.csv", (ROOT / "examples/houses.csv").read_bytes())}
KINDS = [
    ("/fit", {"target": "price", "model": "ols"}, {"interval": 0.9}),
    ("/cv", {"target": "price", "model": "lasso"}, {"interval": 0.9, "explain": True}),
    ("/cv", {"target": "garden", "model": "logistic"}, {}),
]


def is_plain(value):
    if type(value) is dict:
        return all(map(is_plain, [*value, *value.values()]))
    if type(value) is list:
        return all(map(is_plain, value))
    if type(value) is np.ndarray:
        return value.dtype.kind in "bif"
    return value is None or type(value) in (str, int, float, bool)


@pytest.mark.slow
def test_everything_survives_a_kill(either):
    client = either.client
    fitted = [client.post(path, files=HOUSES, data=options) for path, options, _ in KINDS]
    ids = [response.json()["id"] for response in fitted]
    client.put("/aliases/kept", json={"model_id": ids[0]})
    job = client.post("/fit", json=line(), headers=ASYNC).headers["location"]
    ended(client, job)
    deleted = fit(client)
    client.delete(f"/models/{deleted}")

    def everything():
        reads = ["/models", "/aliases", job, f"/models/{deleted}", f"/models/{ids[1]}/path"]
        answers = [client.get(path) for path in reads]
        for model_id, (*_, options) in zip(ids, KINDS, strict=True):
            answers.append(
                client.post("/predict", files=HOUSES, data={"model_id": model_id} | options)
            )
            assert answers[-1].status_code == 200, answers[-1].text
        return [answer.json() for answer in answers]

    before = everything()
    either.kill()
    either.start()
    assert everything() == before
    assert [client.get(f"/models/{it}").content for it in ids] == [it.content for it in fitted]


@pytest.mark.parametrize(("path", "options", "_"), KINDS)
def test_a_file_holds_versioned_plain_data(either, path, options, _):
    model_id = either.client.post(path, files=HOUSES, data=options).json()["id"]
    data = joblib.load(either.file(model_id))
    assert data["format"] == VERSION
    assert is_plain(data)


def test_listing_pages_and_filters(either):
    name = f"größe {uuid4().hex}"
    ids = [fit(either.client, name=name, model=model) for model in ["ols", "ridge"] * 2]
    assert listed(either.client, name=name, limit=3) == ids[::-1]
    assert listed(either.client, name=name, model="ridge", limit=1) == ids[::-2]


def test_a_change_shows_on_the_next_request(either):
    client = either.client
    ids = {slope: fit(client, slope) for slope in (2, 3)}
    for slope in (2, 3, 2, 3):
        client.put("/aliases/moving", json={"model_id": ids[slope]})
        assert slope_of(client, "moving") == slope_of(client, ids[slope]) == slope
    refused(client.delete(f"/models/{ids[3]}"), 409, "model_in_use")
    assert client.delete(f"/models/{ids[2]}").status_code == 204
    refused(predict(client, ids[2]), 404, "model_not_found")
    assert not either.file(ids[2]).exists()


def test_of_a_delete_and_an_alias_exactly_one_wins(either):
    client = either.client
    with ThreadPoolExecutor(2) as threads:
        for _ in range(10):
            model_id = fit(client)
            put = threads.submit(client.put, "/aliases/raced", json={"model_id": model_id})
            delete = threads.submit(client.delete, f"/models/{model_id}")
            assert (put.result().status_code, delete.result().status_code) in {
                (200, 409),
                (404, 204),
            }


@pytest.mark.parametrize(
    "damage",
    [
        lambda content, other: b"",
        lambda content, other: content[: len(content) // 2],
        lambda content, other: content[:-200] + bytes([content[-200] ^ 1]) + content[-199:],
        lambda content, other: other,
        None,
    ],
    ids=["emptied", "cut", "one bit", "swapped", "removed"],
)
def test_a_damaged_file_fails_its_model_alone(either, damage):
    client = either.client
    bad, good = fit(client), fit(client, 3)
    file = either.file(bad)
    if damage:
        file.write_bytes(damage(file.read_bytes(), either.file(good).read_bytes()))
    else:
        file.unlink()
    assert bad in refused(predict(client, bad), 409, "model_damaged")["detail"]
    refused(client.put("/aliases/bad", json={"model_id": bad}), 409, "model_damaged")
    assert slope_of(client, good) == 3
    assert {bad, good} <= set(listed(client))
    assert client.delete(f"/models/{bad}").status_code == 204


def test_the_cache_is_bounded_and_models_come_back(either):
    ids = {slope: fit(either.client, slope) for slope in range(1, 9)}
    for slope, model_id in [*ids.items()] * 2:
        assert slope_of(either.client, model_id) == slope
    metrics = either.client.get("/metrics").text
    assert 0 < float(metrics.partition("\nridgeline_model_cache_bytes ")[2].split()[0]) <= 50_000


@pytest.mark.slow
def test_a_backup_restores_what_was_deleted_or_damaged(either, tmp_path):
    client = either.client
    deleted, damaged = fit(client, 4), fit(client, 5)
    client.put("/aliases/restored", json={"model_id": deleted})
    before = listed(client)
    assert either.run("backup", tmp_path).returncode == 0
    client.delete("/aliases/restored")
    client.delete(f"/models/{deleted}")
    either.file(damaged).write_bytes(b"lost")
    assert either.run("import", tmp_path).stdout.startswith("Copied 2 models")
    assert listed(client) == before
    eventually(lambda: predict(client, "restored").status_code == 200)
    assert (slope_of(client, "restored"), slope_of(client, damaged)) == (4, 5)


def test_the_migrations_arrive_at_the_schema(either):
    database = open_database(either.settings.get("database_url"), str(either.models_dir))
    with database.transaction() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []
    database.close()


@pytest.mark.parametrize("back_end", ["local", "cluster"])
@pytest.mark.slow
def test_processes_that_start_together_migrate_once(request, tmp_path, back_end):
    url = request.getfixturevalue("postgres").new_database() if back_end == "cluster" else None
    script = (
        "import alembic.command, psycopg\n"
        "from app.store.opening import open_store; print(flush=True)\n"
        f"input(); print(open_store({str(tmp_path)!r}, {url!r}).database.poll())"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    starters = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(3)]
    for starter in starters:
        starter.stdout.readline()
    for starter in starters:
        print(file=starter.stdin, flush=True)
    assert [starter.communicate(timeout=120)[0] for starter in starters] == ["0\n"] * 3
