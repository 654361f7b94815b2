"""Two replicas on PostgreSQL and S3, through outages and deaths."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.journeys import (
    ASYNC,
    busy_worker,
    ended,
    fit,
    job_when,
    line,
    predict,
    refused,
    slope_of,
    start_long_job,
)
from tests.servers import Server, eventually, is_running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def replicas(cluster_settings):
    """They start together on an empty database, and share no folder."""
    settings = cluster_settings()
    servers = [Server(job_lease_seconds=4, **settings) for _ in range(2)]
    try:
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(Server.start, servers))
        yield servers
    finally:
        for server in servers:
            server.__exit__()


@contextmanager
def down(service, replicas):
    service.stop()
    try:
        yield
    finally:
        service.start()
        eventually(lambda: all(it.client.get("/readyz").status_code == 200 for it in replicas))


def test_a_change_on_one_replica_reaches_the_other(replicas):
    one, other = (replica.client for replica in replicas)
    first, second = fit(one, 2), fit(one, 3)
    assert slope_of(other, first) == 2
    one.put("/aliases/live", json={"model_id": first})
    assert slope_of(other, "live") == 2
    one.put("/aliases/live", json={"model_id": second})
    one.delete(f"/models/{first}")
    eventually(lambda: slope_of(other, "live") == 3)
    eventually(lambda: predict(other, first).status_code == 404)


def test_one_replica_cancels_the_job_of_another(replicas):
    location = start_long_job(replicas[0].client)
    eventually(lambda: replicas[1].client.get(location).json()["progress"])
    worker = busy_worker(replicas[0])
    assert replicas[1].client.delete(location).json()["status"] == "cancelled"
    eventually(lambda: not is_running(worker))


def test_the_job_of_a_dead_replica_fails(replicas):
    dying, other = replicas
    location = start_long_job(dying.client)
    job_when(other.client, location, "running")
    dying.kill()
    try:
        assert ended(other.client, location)["error"]["code"] == "job_interrupted"
    finally:
        dying.start()


@pytest.mark.parametrize("part", ["postgres", "s3"])
def test_an_outage_stops_writes_but_not_cached_models(request, replicas, part):
    client = replicas[0].client
    cached, cold = fit(client, 2), fit(client, 3)
    assert slope_of(client, cached) == 2
    with down(request.getfixturevalue(part), replicas):
        for response in (
            client.post("/fit", json=line()),
            client.post("/fit", json=line(), headers=ASYNC),
            client.put("/aliases/new", json={"model_id": cached}),
            client.delete(f"/models/{cached}"),
            predict(client, cold),
            client.get("/readyz"),
        ):
            refused(response, 503, "store_unavailable")
        assert slope_of(client, cached) == 2
        assert client.get("/healthz").status_code == 200
    assert (slope_of(client, cached), slope_of(client, cold)) == (2, 3)
    assert slope_of(replicas[1].client, fit(client, 4)) == 4


def test_a_database_outage_revives_no_model_and_ends_no_job(replicas, postgres):
    one, other = (replica.client for replica in replicas)
    deleted, kept, location = fit(one), fit(one), start_long_job(one)
    one.put("/aliases/kept", json={"model_id": kept})
    assert slope_of(one, deleted) == slope_of(one, "kept") == 2
    one.delete(f"/models/{deleted}")
    with down(postgres, replicas):
        eventually(lambda: predict(one, "kept").status_code == 503)  # it may have moved
        assert slope_of(one, kept) == 2
        refused(predict(one, deleted), 503, "store_unavailable")
    assert other.delete(location).json()["status"] == "cancelled"


def test_one_command_moves_a_local_store_whole(serve, cluster_settings):
    local, cluster = serve(), serve(**cluster_settings())
    ids = [fit(local.client, slope, name="moved") for slope in (2, 3)]
    local.client.put("/aliases/live", json={"model_id": ids[0]})
    job = local.client.post("/fit", json=line(), headers=ASYNC).headers["location"]
    ended(local.client, job)
    assert cluster.run("import", local.models_dir).stdout == "Copied 3 models and 1 aliases.\n"
    assert cluster.run("import", local.models_dir).stdout == "Copied 0 models and 1 aliases.\n"
    for path in ("/models", "/aliases", job, f"/models/{ids[1]}"):
        assert cluster.client.get(path).json() == local.client.get(path).json()
    assert slope_of(cluster.client, "live") == 2
