"""What an operator sees: start-up errors, logs, metrics, and several workers acting as one."""

import json
import os
import sys

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.journeys import ended, fit, job_when, line, predict, refused, slope_of, start_long_job
from tests.servers import Server, eventually


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def total(client, name, **labels):
    found = [
        it for it in samples(client) if it.name == name and labels.items() <= it.labels.items()
    ]
    return sum(sample.value for sample in found)


@pytest.fixture(scope="module")
def pair():
    """A client that is connected to each of a server's two workers."""
    with Server(workers=2) as server:
        clients = {}

        def meet_one_more():
            client = server.connect(limits=httpx.Limits(keepalive_expiry=None))
            worker = client.get("/healthz").headers["x-request-id"].partition("-")[0]
            if clients.setdefault(worker, client) is not client:
                client.close()
            return len(clients) == 2

        eventually(meet_one_more)
        yield list(clients.values())
        for client in clients.values():
            client.close()
        assert server.kill() == [], "workers outlived their supervisor"


@pytest.mark.slow
def test_two_workers_see_each_change_on_the_next_request(pair):
    for one, other in (pair, pair[::-1]):
        ids = {slope: fit(one, slope) for slope in (2, 3)}
        for slope in (2, 3, 2, 3):
            one.put("/aliases/live", json={"model_id": ids[slope]})
            assert slope_of(other, "live") == slope_of(other, ids[slope]) == slope
        one.delete(f"/models/{ids[2]}")
        refused(predict(other, ids[2]), 404, "model_not_found")
        one.delete("/aliases/live")
        refused(predict(other, "live"), 404, "model_not_found")


@pytest.mark.slow
def test_any_worker_answers_for_and_cancels_any_job(pair):
    one, other = pair
    location = start_long_job(one)
    job_when(other, location, "running")
    assert total(other, "ridgeline_tasks_running", pool="fit") == 1
    assert other.delete(location).json()["status"] == "cancelled"
    eventually(lambda: total(other, "ridgeline_tasks_running", pool="fit") == 0)
    assert ended(one, location)["status"] == "cancelled"
    assert total(other, "ridgeline_fit_seconds_count", outcome="cancelled") == 1


@pytest.mark.slow
def test_metrics_add_up_over_workers(pair):
    model_id, labels = fit(pair[0]), {"method": "POST", "route": "/predict", "status": "200"}
    before = total(pair[0], "ridgeline_requests_total", **labels)
    for client in pair * 7:
        predict(client, model_id)
    for client in pair[::-1]:
        assert total(client, "ridgeline_requests_total", **labels) == before + 14


def test_no_client_can_add_a_series(client):
    def wander(word):
        for path in (
            f"/{word}",
            f"/models/{word}",
            f"/static/{word}",
            f"/models/{word}/plots/{word}",
        ):
            client.get(path)
        client.get("/metrics")
        return {(it.name, *it.labels.values()) for it in samples(client)}

    assert wander("first") == wander("second")
    assert total(client, "ridgeline_requests_total", route="/models/{id}", status="404") >= 2


def test_logs_are_json_with_the_request_id_and_no_user_data(client, server):
    fit(client, name="confidential")
    client.post("/fit?confidential=1", json=line(target="confidential"))
    client.get("/models/confidential", headers={"X-Request-ID": "trace-7"})
    eventually(lambda: "trace-7" in server.log)
    entry = next(json.loads(text) for text in server.log.splitlines() if "trace-7" in text)
    assert entry.items() >= {"route": "/models/{id}", "status": 404, "method": "GET"}.items()
    assert "confidential" not in server.log


def test_a_request_id_that_is_not_plain_is_replaced(client):
    theirs = 'a"b c'
    assert (
        client.get("/healthz", headers={"X-Request-ID": theirs}).headers["x-request-id"] != theirs
    )


def test_the_serving_process_loads_no_solver(client, server):
    request = {"model_id": fit(client), "X": [[1]], "interval": 0.9}
    assert client.post("/predict", json=request).status_code == 200
    mapped = " ".join(area.path for area in server.family()[0].memory_maps())
    assert "/numpy/" in mapped
    assert [name for name in ("numba", "scipy", "sklearn") if f"/{name}/" in mapped] == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"max_body_bytes": "lots"}, "RIDGELINE_MAX_BODY_BYTES"),
        ({"api_keys": " , "}, "RIDGELINE_API_KEYS"),
        ({"cors_origins": "front.example"}, "RIDGELINE_CORS_ORIGINS"),
        ({"models_dir": "s3://bucket"}, "RIDGELINE_DATABASE_URL"),
        ({"models_dir": f"{os.devnull}/models"}, "Cannot write to"),
        ({"database_url": "mysql://me:hunter2@127.0.0.1/db"}, "RIDGELINE_DATABASE_URL"),
        ({"database_url": "postgresql://me:hunter2@127.0.0.1:{port}/db"}, "Cannot open the store"),
    ],
)
@pytest.mark.slow
def test_a_bad_setting_stops_the_start_with_a_sentence(settings, words):
    server = Server(**settings)
    server.settings |= {name: text.format(port=server.port) for name, text in settings.items()}
    try:
        result = server.run("serve", "--port", server.port, "--workers", 2)
    finally:
        server.__exit__()
    assert result.returncode == 1
    assert words in result.stderr
    assert "Traceback" not in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.slow
def test_uvicorn_serves_the_app_too(serve):
    client = serve(command=[sys.executable, "-m", "uvicorn", "app.main:app"]).client
    assert slope_of(client, fit(client)) == 2
