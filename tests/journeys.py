"""Requests and checks that the tests of the API, the jobs and the store share."""

import io
import time
from contextlib import suppress
from functools import cache

import numpy as np
import psutil

from tests.servers import eventually, is_running

ASYNC = {"Prefer": "respond-async"}
CSV = {"Content-Type": "text/csv"}


def line(slope=2, **options):
    """A request whose model predicts 1 + slope · x."""
    xs = [1, 2, 3, 4]
    data = {"x": xs, "y": [1 + slope * x for x in xs]}
    return {"data": data, "target": "y", "model": "ols", **options}


def fit(client, slope=2, **options):
    """The id of a new model."""
    response = client.post("/fit", json=line(slope, **options))
    assert response.status_code == 201, response.text
    return response.json()["id"]


def predict(client, reference):
    return client.post("/predict", json={"model_id": reference, "data": [{"x": 10}]})


def slope_of(client, reference):
    response = predict(client, reference)
    assert response.status_code == 200, response.text
    return round((response.json()["predictions"][0] - 1) / 10, 9)


def listed(client, **filters):
    """The ids on all pages."""
    ids, page = [], {"next_cursor": ""}
    while page["next_cursor"] is not None:
        page = client.get("/models", params={"cursor": page["next_cursor"], **filters}).json()
        ids += [model["id"] for model in page["models"]]
    return ids


def refused(response, status, code):
    """The problem document, after checking its form."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (problem["status"], problem["code"]) == (status, code), problem
    assert problem["detail"]
    assert ("retry-after" in response.headers) == (status == 503)
    return problem


@cache
def noisy_csv(rows, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    table = np.column_stack([x, x.sum(1) + rng.standard_t(2, rows)])
    header = ",".join([*(f"x{at}" for at in range(columns)), "y"])
    text = io.BytesIO()
    np.savetxt(text, table, "%.4f", ",", header=header, comments="")
    return text.getvalue()


def long_fit(client, headers=None, **request):
    """Sends a search that would take many minutes: 20,000 quantile fits. It is a spooled upload."""
    options = {"target": "y", "model": "lad", "folds": 200}
    headers = CSV | (headers or {})
    return client.post(
        "/cv", params=options, content=noisy_csv(5000, 40), headers=headers, **request
    )


def start_long_job(client):
    response = long_fit(client, ASYNC)
    assert response.status_code == 202, response.text
    return response.headers["location"]


def job_when(client, location, *statuses):
    def reached():
        job = client.get(location).json()
        return job if job.get("status") in statuses else None

    return eventually(reached)


def ended(client, location):
    return job_when(client, location, "succeeded", "failed", "cancelled")


def workers(server):
    """The fit and helper processes: those that have made way for serving."""
    found = []
    for process in server.family():
        with suppress(psutil.NoSuchProcess):
            if is_running(process) and process.nice() > psutil.Process().nice():
                found.append(process)
    return found


def busy_worker(server):
    def find():
        with suppress(psutil.NoSuchProcess):
            before = {process: process.cpu_times().user for process in workers(server)}
            time.sleep(0.2)
            return next((it for it, used in before.items() if it.cpu_times().user > used), None)
        return None

    return eventually(find)


def spooled(server):
    """The uploads on disk. Those, and only those, are named like ids."""
    return [path for path in server.temporary.glob("ridgeline-*/*/*") if len(path.name) == 32]
