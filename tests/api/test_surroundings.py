"""A log that nobody reads, a temporary folder that is cleaned, and a container's limits."""

import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from tests.api.test_operations import total
from tests.journeys import CSV, fit, noisy_csv, predict, refused, slope_of, workers
from tests.servers import ROOT, Server, eventually, exchange

pytestmark = pytest.mark.slow


def large_fit(client):
    return client.post("/fit", content=noisy_csv(5000, 40), headers=CSV, params={"target": "y"})


class Unread(Server):
    def launch(self, command, **options):
        (self.folder / "log").touch()
        self.process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, **options)


def test_a_log_that_nobody_reads_drops_lines_and_stalls_nothing():
    with Unread() as server, closing(server.process.stderr):
        for _ in range(11_000):
            assert exchange(server, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")[0] == 200
        assert slope_of(server.client, fit(server.client)) == 2
        assert total(server.client, "ridgeline_log_lines_dropped_total") > 100
        assert server.stop() == []


def test_a_long_temporary_folder_that_is_cleaned_comes_back(serve, tmp_path):
    folder = tmp_path / ("t" * 120)
    folder.mkdir()
    server = serve(env={"TMPDIR": str(folder)})
    client, model_id = server.client, fit(server.client)
    shutil.rmtree(folder)
    killed = workers(server)
    for worker in killed:
        worker.kill()
    eventually(lambda: not any(worker.is_running() for worker in killed))  # a zombie still counts
    assert large_fit(client).status_code == 201
    before = total(client, "ridgeline_requests_total", route="/predict")
    assert predict(client, model_id).status_code == 200
    assert total(client, "ridgeline_requests_total", route="/predict") == before + 1

    folder.rename(tmp_path / "away")
    folder.touch()  # a file in its place, so that it cannot come back
    refused(client.get("/readyz"), 503, "store_unavailable")
    refused(large_fit(client), 503, "store_unavailable")
    folder.unlink()
    assert (client.get("/readyz").status_code, large_fit(client).status_code) == (200, 201)
    assert eventually(lambda: server.log.count('"part":"folder of the uploads"')) == 1


@pytest.fixture
def contained():
    """Goes before a command, which then sees the limits of one core and a gigabyte."""
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("making a mount namespace needs root on Linux")
    script = (
        "mount -t tmpfs tmpfs /sys/fs/cgroup && echo 1000000000 > /sys/fs/cgroup/memory.max && "
        'echo 100000 100000 > /sys/fs/cgroup/cpu.max && exec "$@"'
    )
    return ["unshare", "--mount", "--propagation", "private", "sh", "-c", script, "sh"]


def test_a_container_limits_memory_and_threads(serve, contained):
    server = serve(prefix=contained)
    body = b'{"X": [' + b"[1.5]," * 12_000_000 + b'[1]], "y": [1]}'
    answer = server.client.post("/fit", content=body, headers={"Content-Type": "application/json"})
    refused(answer, 413, "memory_limit")
    script = (
        "import app.workers.fork_server_main as main, pyarrow, threadpoolctl\n"
        "from app.training.parallel.threads import CORES\n"
        "main.limit_threads()\n"
        "blas = [it['num_threads'] for it in threadpoolctl.threadpool_info()]\n"
        "print({CORES, pyarrow.cpu_count(), *blas})"
    )
    assert subprocess.check_output([*contained, sys.executable, "-c", script], cwd=ROOT) == b"{1}\n"
