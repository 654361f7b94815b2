"""Jobs, and what happens when clients, workers and servers go away."""

import gzip
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.journeys import (
    ASYNC,
    CSV,
    busy_worker,
    ended,
    fit,
    job_when,
    line,
    listed,
    long_fit,
    noisy_csv,
    refused,
    slope_of,
    spooled,
    start_long_job,
    workers,
)
from tests.servers import Server, eventually, is_running


@pytest.fixture(scope="module")
def small():
    """One fit at a time, and one more in the queue."""
    with Server(fit_workers=1, helper_workers=1, max_queued_fits=1, shutdown_seconds=1) as server:
        yield server


def test_a_job_ends_with_its_model(client):
    response = client.post("/fit", json=line(3), headers={"Prefer": "wait=5, Respond-Async"})
    assert response.status_code == 202
    location = response.headers["location"]
    assert location == f"/jobs/{response.json()['id']}"
    assert response.json().keys() == {"id", "status", "progress", "model_id", "error"}
    job = ended(client, location)
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert slope_of(client, job["model_id"]) == 3
    refused(client.delete(location), 409, "job_ended")


def test_a_failed_job_holds_the_problem_of_the_waiting_request(client):
    request = line(target="z")
    job = ended(client, client.post("/fit", json=request, headers=ASYNC).headers["location"])
    assert (job["status"], job["model_id"]) == ("failed", None)
    assert job["error"] == client.post("/fit", json=request).json()


def test_a_bad_option_is_refused_before_there_is_a_job(client):
    refused(client.post("/cv", json=line(fold=3), headers=ASYNC), 422, "unknown_option")
    large = {"content": noisy_csv(5000, 40), "headers": CSV | ASYNC}
    refused(client.post("/cv", params={"folds": 1}, **large), 422, "invalid_option")


@pytest.mark.parametrize("method", ["GET", "DELETE"])
@pytest.mark.parametrize("job_id", ["0" * 32, "%00"])
def test_an_unknown_job_is_not_found(client, method, job_id):
    refused(client.request(method, f"/jobs/{job_id}"), 404, "job_not_found")


def test_a_long_fit_shows_progress_and_holds_nothing_else_up(client):
    location = start_long_job(client)
    first = eventually(lambda: client.get(location).json()["progress"])
    assert slope_of(client, fit(client)) == 2
    assert client.get("/readyz").status_code == 200
    eventually(lambda: first < client.get(location).json()["progress"] < 1)
    assert client.delete(location).json()["status"] == "cancelled"


def test_cancelling_ends_the_process_and_stores_nothing(small):
    before, location = listed(small.client), start_long_job(small.client)
    worker = busy_worker(small)
    assert spooled(small)
    assert small.client.delete(location).json()["status"] == "cancelled"
    eventually(lambda: not is_running(worker) and not spooled(small))
    refused(small.client.delete(location), 409, "job_ended")
    assert [fit(small.client), *before] == listed(small.client)


def test_the_queue_is_bounded_and_moves_on(small):
    client, model_id = small.client, fit(small.client)
    running = start_long_job(client)
    job_when(client, running, "running")
    dropped = start_long_job(client)
    for headers in (ASYNC, {}):
        refused(client.post("/fit", json=line(), headers=headers), 503, "queue_full")
    scored = client.post(f"/models/{model_id}/score", json={"data": line()["data"]})
    assert scored.status_code == 200, "helpers do not wait for fits"
    assert client.delete(dropped).json()["status"] == "cancelled"
    waiting = client.post("/fit", json=line(), headers=ASYNC).headers["location"]
    assert client.get(waiting).json()["status"] == "queued"
    client.delete(running)
    assert ended(client, waiting)["status"] == "succeeded"


@pytest.mark.slow
def test_hanging_up_cancels_the_fit(small):
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(long_fit, small.client, timeout=httpx.Timeout(60, read=3))
        worker = busy_worker(small)
        with pytest.raises(httpx.ReadTimeout):
            waiting.result()
    eventually(lambda: not is_running(worker) and not spooled(small))
    assert slope_of(small.client, fit(small.client)) == 2


def test_hanging_up_during_an_upload_leaves_no_file(small):
    def body():
        yield b"1\n" * 3_000_000
        eventually(lambda: spooled(small))
        raise InterruptedError

    with small.connect() as client, pytest.raises((InterruptedError, httpx.WriteError)):
        client.post("/fit", content=body(), headers=CSV)
    assert eventually(lambda: not spooled(small))


def test_a_killed_worker_fails_its_job_alone(small):
    doomed = start_long_job(small.client)
    worker = busy_worker(small)
    waiting = small.client.post("/fit", json=line(), headers=ASYNC).headers["location"]
    worker.kill()
    assert ended(small.client, doomed)["error"]["code"] == "worker_lost"
    assert ended(small.client, waiting)["status"] == "succeeded"


@pytest.mark.slow
def test_workers_that_die_idle_fail_nothing(small):
    victims = eventually(lambda: len(found := workers(small)) == 2 and found)
    for process in (victims[0].parent(), *victims):  # the process that they are forked from, too
        process.kill()
    eventually(lambda: not any(map(is_running, victims)))
    body = gzip.compress(b"x\n10\n")
    options = {"model_id": fit(small.client)}
    answer = small.client.post("/predict", content=body, headers=CSV, params=options).json()
    assert answer["predictions"] == pytest.approx([21])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.slow
def test_no_job_upload_or_worker_outlives_its_server(small, how):
    locations = [start_long_job(small.client), start_long_job(small.client)]
    job_when(small.client, locations[0], "running")
    assert small.stop(how) == []
    small.start()
    for location in locations:
        job = small.client.get(location).json()
        assert (job["status"], job["error"]["code"]) == ("failed", "job_interrupted")
    assert spooled(small) == []


@pytest.mark.slow
def test_sigterm_lets_a_request_finish(serve):
    server = serve(shutdown_seconds=60)

    def body():
        yield b"x,y\n" + b"1,3\n2,5\n" * 600_000
        eventually(lambda: spooled(server))
        server.process.terminate()
        eventually(lambda: "Shutting down" in server.log)
        yield b"3,7\n"

    response = server.client.post("/fit", content=body(), headers=CSV, params={"target": "y"})
    assert response.json()["rows"]["train"] == 1_200_001
    server.process.wait(60)
    assert (server.models_dir / f"{response.json()['id']}.joblib").exists()
    assert list(server.temporary.glob("ridgeline-*/*")) == []


@pytest.mark.slow
def test_a_fit_past_its_time_fails_and_its_job_is_forgotten(serve):
    client = serve(max_fit_seconds=2, keep_jobs_seconds=2).client
    location = start_long_job(client)
    error = ended(client, location)["error"]
    assert (error["status"], error["code"]) == (413, "time_limit")
    assert "RIDGELINE_MAX_FIT_SECONDS" in error["detail"]
    assert slope_of(client, fit(client)) == 2
    eventually(lambda: client.get(location).status_code == 404)
