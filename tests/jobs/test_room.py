"""Room is taken before it is used, and given back when a client leaves."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from app.errors import RidgelineError
from app.workers.worker import MemoryBudget
from tests.api.test_operations import total
from tests.journeys import ended, fit, long_fit, refused, spooled, workers
from tests.servers import Server, eventually


@pytest.fixture(scope="module")
def small():
    with Server(fit_workers=1, helper_workers=1, max_queued_fits=2, shutdown_seconds=1) as server:
        yield server


def send(server, head, length, body=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(f"{head}\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode())
    connection.sendall(body)
    return connection


@pytest.mark.slow
def test_uploads_past_the_queue_are_refused_before_they_are_sent(small):
    table = b"x,y\n" + b"1,3\n2,5\n" * 200_000
    head = "POST /fit?target=y HTTP/1.1\r\nPrefer: respond-async\r\nExpect: 100-continue"
    with ExitStack() as held:
        connections = [held.enter_context(send(small, head, len(table))) for _ in range(8)]
        first_lines = [connection.recv(4096)[:12] for connection in connections]
        assert sorted(first_lines) == [b"HTTP/1.1 100"] * 3 + [b"HTTP/1.1 503"] * 5
        jobs = []
        for connection, first_line in zip(connections, first_lines, strict=True):
            if first_line.endswith(b"100"):
                connection.sendall(table)
                jobs.append(connection.recv(4096).partition(b"location: ")[2].split()[0].decode())
    assert [ended(small.client, job)["status"] for job in jobs] == ["succeeded"] * 3
    eventually(lambda: not spooled(small))


@pytest.mark.slow
def test_predictions_whose_clients_hang_up_are_cancelled(small):
    client, model_id = small.client, fit(small.client)
    table = b"x\n" + b"1\n" * 600_000
    tensor = b'{"inputs":[{"name":"x","shape":[600000],"datatype":"FP64","data":[%s1]}]}'
    requests = [
        (f"POST /predict?model_id={model_id} HTTP/1.1", table),
        (f"POST /v2/models/{model_id}/infer HTTP/1.1", tensor % (b"1," * 599_999)),
        (f"GET /models/{model_id}/export?format=sql HTTP/1.1", b""),
    ]

    def tasks():
        states = ("waiting", "running")
        return sum(total(client, f"ridgeline_tasks_{it}", pool="helper") for it in states)

    finished = total(client, "ridgeline_helper_seconds_count", outcome="succeeded")
    with ExitStack() as held:
        for worker in eventually(lambda: len(found := workers(small)) == 2 and found):
            worker.suspend()  # so that no request can end by itself
            held.callback(lambda it=worker: it.is_running() and it.kill())
        with ExitStack() as clients:
            for head, body in requests * 4:
                clients.enter_context(send(small, head, len(body), body))
            eventually(lambda: tasks() == 12)
        eventually(lambda: tasks() == 0 and not spooled(small))
    assert total(client, "ridgeline_helper_seconds_count", outcome="succeeded") == finished
    assert client.get(f"/models/{model_id}/export?format=sql").status_code == 200


@pytest.mark.slow
def test_a_large_answer_never_lies_in_the_serving_process(small):
    name = "x" * 2000
    request = {"data": {name: [1, 2, 3], "y": [3, 5, 7]}, "target": "y"}
    model_id = small.client.post("/fit", json=request).json()["id"]
    process = psutil.Process(small.process.pid)
    before = process.memory_info().rss
    request = {"model_id": model_id, "X": [[1]] * 50_000, "explain": True}
    with small.client.stream("POST", "/predict", json=request) as answer:
        assert process.memory_info().rss - before < 30e6
        assert sum(map(len, answer.iter_raw())) == int(answer.headers["content-length"]) > 100e6
    eventually(lambda: not spooled(small))


@pytest.mark.slow
def test_sigterm_answers_a_waiting_client_with_a_problem(small):
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(long_fit, small.client)
        eventually(lambda: total(small.client, "ridgeline_tasks_running", pool="fit"))
        assert small.stop(signal.SIGTERM) == []
        refused(waiting.result(), 503, "shutting_down")


class Grown:
    def __init__(self, size, busy=True):
        self.size, self.busy = size, busy

    def grown_bytes(self):
        return self.size

    def kill(self):
        self.size = 0


def verdicts(*members):
    budget, codes = MemoryBudget(100), []
    budget.workers.update(members)
    for member in members:
        try:
            codes.append(budget.check(member) if member.busy else member.size)
        except RidgelineError as error:
            codes.append(error.code)
    return codes


def test_workers_share_one_budget_of_memory():
    assert verdicts(Grown(90), Grown(10)) == [None, None]
    assert verdicts(Grown(40), Grown(70)) == [None, "memory_busy"]
    assert verdicts(Grown(101), Grown(10)) == ["memory_limit", None]
    assert verdicts(Grown(70), Grown(40, busy=False)) == [None, 0]
