"""Crashes, a full disk and a lost catalogue, on the local store."""

import itertools
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.journeys import ASYNC, CSV, fit, line, listed, noisy_csv, refused, slope_of
from tests.servers import eventually


def churn(server, kept, deleted, slopes):
    """Fits and deletes until the server dies, noting what it acknowledged."""
    with server.connect() as client, suppress(httpx.TransportError):
        for slope in slopes:
            model_id = fit(client, slope)
            if slope % 2:
                kept[model_id] = slope
            else:
                assert client.delete(f"/models/{model_id}").status_code == 204
                deleted.add(model_id)


@pytest.mark.slow
def test_kill_9_loses_nothing_acknowledged_and_leaves_nothing_half_done(serve):
    server, moments = serve(helper_workers=1), random.Random(0)
    kept, deleted, slopes, checked = {}, set(), itertools.count(1), set()
    for _ in range(100):
        with ThreadPoolExecutor(3) as threads:
            before = len(deleted)
            clients = [threads.submit(churn, server, kept, deleted, slopes) for _ in range(3)]
            try:
                eventually(lambda before=before: len(deleted) > before)
                time.sleep(moments.uniform(0, 0.2))
            finally:
                assert server.kill() == []
        assert [client.exception() for client in clients] == [None] * 3
        server.start()
        stored = set(listed(server.client))
        assert kept.keys() <= stored
        assert not deleted & stored
        for model_id in stored - checked:  # also those that were stored but never acknowledged
            slope = slope_of(server.client, model_id)
            assert slope == kept.get(model_id, round(slope))
        checked |= stored
    assert all(slope_of(server.client, model_id) == slope for model_id, slope in kept.items())

    def files():
        return {path.name for path in server.models_dir.iterdir() if "catalogue" not in path.name}

    eventually(lambda: files() == {f"{model_id}.joblib" for model_id in stored})


@pytest.mark.slow
def test_a_lost_catalogue_is_rebuilt_from_the_files(serve):
    server = serve()
    ids = [fit(server.client, slope, name=f"n{slope}") for slope in (2, 3, 4, 5)]
    server.client.delete(f"/models/{ids[3]}")
    before = server.client.get("/models").json()
    server.stop()
    for path in server.models_dir.glob("catalogue.db*"):
        path.write_bytes(b"not a database" * 100)
    assert "catalogue.db is rebuilt" in server.run("serve", "--workers", 2).stderr
    for path in server.models_dir.glob("catalogue.db*"):
        path.unlink()
    (server.models_dir / f"{'0' * 32}.joblib").write_bytes(b"damaged")
    (server.models_dir / ".left-by-a-crash.part").write_bytes(b"half")
    server.start()
    assert server.client.get("/models").json() == before
    assert slope_of(server.client, ids[1]) == 3
    assert list(server.models_dir.glob(".*")) == []


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("making a small disk needs root on Linux")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def fill(disk, leaving=0):
    with (disk / "filler").open("wb", buffering=0) as file:
        with suppress(OSError):
            while file.write(bytes(4096)):
                pass
        file.truncate(file.tell() - leaving)


@pytest.mark.slow
def test_a_full_disk_is_a_clear_error_and_harms_nothing(small_disk, serve):
    server = serve(models_dir=small_disk / "models", env={"TMPDIR": str(small_disk)})
    client = server.client
    model_id = fit(client)
    for room in (0, 8192):  # for neither the file nor its row; for the file alone
        fill(small_disk, room)
        refused(client.post("/fit", json=line()), 503, "disk_full")
        assert [path.stem for path in server.models_dir.glob("*.joblib")] == [model_id]
    fill(small_disk)
    refused(client.post("/fit", json=line(), headers=ASYNC), 503, "disk_full")
    upload = {"content": noisy_csv(5000, 40), "headers": CSV, "params": {"target": "y"}}
    refused(client.post("/fit", **upload), 503, "disk_full")
    assert (listed(client), slope_of(client, model_id)) == ([model_id], 2)
    (small_disk / "filler").unlink()
    assert [fit(client), model_id] == listed(client)
