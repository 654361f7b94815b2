"""How the service behaves under load, which comes from this process on the same machine."""

import dataclasses
import http.client
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Event
from uuid import uuid4

import httpx
import numpy as np
import psutil

from app.store.format import pack, unpack
from app.store.opening import open_store
from benchmarks.measuring import Wanted, to_json
from tests.journeys import ASYNC, CSV, ended, noisy_csv, start_long_job
from tests.servers import Server

FEATURES = 20
Chore = Callable[[httpx.Client], object]


def matrix(rows: int, **more: object) -> bytes:
    x = np.random.default_rng(0).normal(size=(rows, FEATURES))
    body = {"X": x, **({} if "model_id" in more else {"y": x.sum(1) + np.sin(9 * x[:, 0])}), **more}
    return to_json(body)


def post(client: httpx.Client, path: str, body: bytes) -> httpx.Response:
    pieces = (body[at : at + (1 << 20)] for at in range(0, len(body), 1 << 20))
    headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
    return client.post(path, content=pieces, headers=headers).raise_for_status()


def new_model(client: httpx.Client) -> str:
    return str(post(client, "/fit", matrix(200)).json()["id"])


def milliseconds(server: Server, path: str, body: bytes | None, seconds: float) -> list[float]:
    """The times of requests sent 2 ms apart, by a client that adds little of its own."""
    times, end = [], time.monotonic() + seconds
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        while time.monotonic() < end:
            started = time.perf_counter()
            connection.request(
                "POST" if body else "GET", path, body, {"Content-Type": "application/json"}
            )
            response = connection.getresponse()
            response.read()
            times.append((time.perf_counter() - started) * 1000)
            if response.status != 200:
                raise RuntimeError(f"{path} answered {response.status}")
            time.sleep(0.002)
    return times


@contextmanager
def meanwhile(server: Server, *chores: Chore) -> Iterator[Counter[str]]:
    """Repeats each chore on a thread of its own, and counts how the rounds end."""
    done, outcomes = Event(), Counter[str]()

    def repeat(chore: Chore) -> None:
        with server.connect() as client:
            while not done.is_set():
                try:
                    chore(client)
                    outcomes["rounds"] += 1
                except httpx.HTTPError:
                    outcomes["errors"] += 1

    with ThreadPoolExecutor(len(chores) or 1) as threads:
        running = [threads.submit(repeat, chore) for chore in chores]
        try:
            yield outcomes
        finally:
            done.set()
        for thread in running:
            thread.result()


def latency_under_load(seconds: float) -> Iterator[str]:
    yield "| one-row `/predict` beside | requests | median, ms | p99, ms | worst, ms | errors |"
    yield "| --- | ---: | ---: | ---: | ---: | ---: |"
    with Server() as server:
        model_id = new_model(server.client)
        one_row, upload = matrix(1, model_id=model_id), matrix(510_000)
        batch = matrix(250_000, model_id=model_id)

        def row(name: str, *chores: Chore) -> str:
            with meanwhile(server, *chores) as outcomes:
                times = milliseconds(server, "/predict", one_row, seconds)
            figures = " | ".join(f"{it:.2f}" for it in np.percentile(times, [50, 99, 100]))
            return f"| {name} | {len(times):,} | {figures} | {outcomes['errors']} |"

        yield row("nothing")
        yield row(
            f"`/predict` of {len(batch) / 1e6:.0f} MB", lambda it: post(it, "/predict", batch)
        )
        job = start_long_job(server.client)
        name = f"a long `/cv`, and `/fit` of {len(upload) / 1e6:.0f} MB of JSON"
        yield row(name, lambda it: post(it, "/fit", upload))
        server.client.delete(job).raise_for_status()  # a 409 would mean that it ended too soon


def many_models(seconds: float) -> Iterator[str]:
    yield (
        "| stored models | `GET /models?limit=10`, ms | a later page, ms "
        "| a search that finds nothing, ms | `/predict`, ms |"
    )
    yield "| ---: | ---: | ---: | ---: | ---: |"
    with Server() as server:
        model_id, stored = new_model(server.client), 1
        for count in (10, 10_000):
            _store_copies(server.models_dir, model_id, count - stored)
            stored = count
            page = server.client.get("/models", params={"limit": min(count // 2, 1000)}).json()
            requests = [
                ("/models?limit=10", None),
                (f"/models?limit=5&cursor={page['next_cursor']}", None),
                ("/models?q=nothing", None),
                ("/predict", matrix(1, model_id=model_id)),
            ]
            times = [statistics.median(milliseconds(server, *it, seconds)) for it in requests]
            yield f"| {count:,} | {' | '.join(f'{it:.2f}' for it in times)} |"


def _store_copies(folder: Path, model_id: str, count: int) -> None:
    with closing(open_store(str(folder))) as store:
        model = unpack(model_id, store.read(model_id))
        for _ in range(count):
            copy = dataclasses.replace(model, document={**model.document, "id": uuid4().hex})
            store.save(pack(copy))


def soak(seconds: float) -> Iterator[str]:
    with Server() as server:
        model_id = new_model(server.client)
        bodies = [matrix(rows, model_id=model_id) for rows in (1, 1, 1, 1000, 5000)]
        chores = (
            _life_of_a_model,
            _jobs,
            lambda client: [post(client, "/predict", it) for it in bodies],
        )
        yield "| seconds of load | rounds | errors | serving process, MB | all processes, MB |"
        yield "| ---: | ---: | ---: | ---: | ---: |"
        with meanwhile(server, *chores) as outcomes:
            for step in range(1, 6):
                time.sleep(seconds / 5)
                sizes = _megabytes(server)
                counts = f"{outcomes['rounds']:,} | {outcomes['errors']}"
                yield f"| {seconds * step / 5:.0f} | {counts} | {sizes[0]:.0f} | {sum(sizes):.0f} |"


def _life_of_a_model(client: httpx.Client) -> None:
    model = f"/models/{post(client, '/cv', matrix(500, model='lasso')).json()['id']}"
    client.put("/aliases/soak", json={"model_id": model.rpartition("/")[2]}).raise_for_status()
    post(client, "/predict", matrix(10, model_id="soak", interval=0.9, explain=True))
    post(client, f"{model}/score", matrix(100))
    for path in (model, f"{model}/path", f"{model}/plots/cv.svg", "/models", "/metrics"):
        client.get(path).raise_for_status()
    client.delete("/aliases/soak").raise_for_status()
    client.delete(model).raise_for_status()


def _jobs(client: httpx.Client) -> None:
    cancelled = start_long_job(client)
    upload = {"content": noisy_csv(5000, 40), "headers": CSV | ASYNC, "params": {"target": "y"}}
    job = ended(client, client.post("/fit", **upload).raise_for_status().headers["location"])
    client.delete(cancelled).raise_for_status()
    client.delete(f"/models/{job['model_id']}").raise_for_status()
    time.sleep(1)


def _megabytes(server: Server) -> list[float]:
    """Proportional set sizes, which count the pages that workers share once."""
    sizes = []
    for process in server.family():
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            sizes.append(getattr(memory, "pss", memory.rss) / 1e6)
    return sizes


def report(wanted: Wanted) -> Iterator[str]:
    for part, seconds in ((latency_under_load, 20), (many_models, 3), (soak, 600)):
        if wanted(part.__name__):
            yield from part(seconds)
            yield ""
