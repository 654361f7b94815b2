"""Clients that send too much, too slowly or nothing, or that never read."""

import json
import resource
import socket
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.journeys import fit, slope_of
from tests.servers import Server, eventually, exchange

HOST = b"Host: localhost\r\n"
OPEN_FILES = 400


@pytest.fixture(scope="module")
def impatient():
    with Server(client_timeout_seconds=1, fit_workers=1, helper_workers=1) as server:
        yield server


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while piece := connection.recv(1 << 16):
            received += piece
    return received


@pytest.mark.parametrize(
    "head",
    [
        b"GET /healthz HTTP/1.1\r\nX: " + b"a" * 1_000_000,
        b"GET /healthz HTTP/1.1\r\n" + b"X: a\r\n" * 100_000,
        b"GET /" + b"a" * 100_000,
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nAccept: " + b"a/b," * 1000 + b"\r\n\r\n",
    ],
    ids=["one header", "many headers", "the URL", "Accept"],
)
def test_a_long_head_is_refused_before_its_end(server, head):
    status, body = exchange(server, head)
    assert (status, json.loads(body)["code"]) == (431, "headers_too_large")


def test_a_head_just_within_the_limit_is_served_with_its_body(server):
    body = json.dumps({"model_id": fit(server.client), "X": [[1]] * 30_000}).encode()
    head = b"POST /predict HTTP/1.1\r\n%sContent-Type: application/json\r\n" % HOST
    head += b"Cookie: %s\r\nContent-Length: %d\r\n\r\n" % (b"a" * 65_000, len(body))
    assert exchange(server, head + body)[0] == 200


def test_trailers_have_the_limit_of_headers(server):
    head = b"POST /predict HTTP/1.1\r\n%sTransfer-Encoding: chunked\r\n\r\n0\r\nX: " % HOST
    with connect(server) as connection, pytest.raises(ConnectionError):
        connection.sendall(head + b"a" * 50_000_000)


def test_pipelined_requests_are_answered_up_to_a_limit(server):
    request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with connect(server) as connection:
        connection.sendall(request * 1000)
        answers = until_closed(connection)
    assert 30 < answers.count(b"HTTP/1.1 200") == answers.count(b"HTTP/1.1 ") < 40
    assert b"connection: close" in answers.rpartition(b"HTTP/1.1 ")[2]


def test_a_client_that_stalls_is_let_go(impatient):
    no_body = b" HTTP/1.1\r\n%sContent-Length: 100\r\n\r\n" % HOST
    stalls = {
        b"": b"",
        b"GET /healthz HTTP/1.1\r\nHo": b"HTTP/1.1 408",
        b"POST /predict" + no_body: b"HTTP/1.1 400",
        b"POST /fit" + no_body + b"x,y": b"HTTP/1.1 400",
        b"PUT /aliases/a" + no_body + b"{": b"HTTP/1.1 400",
        b"POST /v2/models/%s/infer" % fit(impatient.client).encode() + no_body: b"HTTP/1.1 400",
    }
    with ExitStack() as held:
        connections = {sent: held.enter_context(connect(impatient)) for sent in stalls}
        for sent, connection in connections.items():
            connection.sendall(sent)
        assert {sent: until_closed(it)[:12] for sent, it in connections.items()} == stalls


@pytest.mark.parametrize(
    "start",
    [
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /healthz HTTP/1.1\r\nX: ",
        b"POST /fit HTTP/1.1\r\n%sContent-Length: 9999\r\n\r\n" % HOST,
        b"POST /nothing HTTP/1.1\r\n%sContent-Length: 9999\r\n\r\n" % HOST,
    ],
    ids=["a second head", "a body", "a body that was refused"],
)
def test_a_client_that_trickles_is_let_go(impatient, start):
    with connect(impatient) as connection, pytest.raises(ConnectionError):
        connection.sendall(start)
        for _ in range(600):
            connection.sendall(b"a")
            time.sleep(0.05)


@pytest.mark.slow
def test_a_client_that_never_reads_is_let_go(impatient):
    with connect(impatient) as connection:
        connection.sendall(b"GET /static/swagger-ui-bundle.js HTTP/1.1\r\n%s\r\n" % HOST * 20)
        assert connection.recv(12) == b"HTTP/1.1 200"
        ours, process = connection.getsockname(), psutil.Process(impatient.process.pid)
        eventually(lambda: all(it.raddr != ours for it in process.net_connections()))


@pytest.mark.slow
def test_silent_connections_past_the_limit_of_open_files_lock_nobody_out(serve):
    server = serve(prefix=["prlimit", f"--nofile=100:{OPEN_FILES}"])
    assert psutil.Process(server.process.pid).rlimit(resource.RLIMIT_NOFILE)[0] == OPEN_FILES
    with ExitStack() as held:
        for _ in range(OPEN_FILES + 100):
            held.enter_context(connect(server))
        with server.connect() as client:
            assert slope_of(client, fit(client)) == 2
            assert client.get("/").status_code == 200
