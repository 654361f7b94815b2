"""`backup` and `import` say what they did, and move nothing that is live unless asked."""

import hashlib
import os
import shutil

import pytest

from tests.journeys import fit, listed, slope_of
from tests.servers import Server
from tests.store.test_plain_data import Touches, dumped

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def live():
    with Server(fit_workers=1, helper_workers=1) as server:
        yield server


@pytest.fixture
def stopped():
    """Only its settings and its folder: it is never started."""
    server = Server()
    yield server
    server.__exit__()


def test_a_backup_of_nothing_is_an_error(stopped, tmp_path):
    result = stopped.run("backup", tmp_path / "backup")
    assert (result.returncode, result.stdout) == (1, "")
    assert "is not a folder" in result.stderr
    assert not stopped.models_dir.exists() and not (tmp_path / "backup").exists()
    stopped.models_dir.mkdir()
    result = stopped.run("backup", tmp_path / "backup")
    assert result.returncode == 1
    assert "holds no models" in result.stderr


def test_a_read_only_backup_is_restored(live, stopped, tmp_path):
    model_id = fit(live.client)
    live.client.put("/aliases/kept", json={"model_id": model_id})
    snapshot = shutil.copytree(live.models_dir, tmp_path / "copy")  # with its write-ahead log
    for path in (snapshot, *snapshot.iterdir()):
        path.chmod(0o555)
    before = {path: path.read_bytes() for path in snapshot.iterdir()}
    # Root may write anywhere, unless it gives that right up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    result = stopped.run("import", snapshot, prefix=prefix)
    assert (result.returncode, result.stderr) == (0, "")
    assert {path: path.read_bytes() for path in snapshot.iterdir()} == before
    stopped.start()
    assert slope_of(stopped.client, "kept") == 2


def test_an_alias_that_exists_moves_only_on_request(live, tmp_path):
    client = live.client
    old, new = fit(client, 2), fit(client, 3)
    client.put("/aliases/prod", json={"model_id": old})
    assert live.run("backup", tmp_path).returncode == 0
    client.put("/aliases/prod", json={"model_id": new})
    client.delete(f"/models/{old}")
    assert f"'prod' stays at {new}. --move-aliases" in live.run("import", tmp_path).stderr
    assert slope_of(client, "prod") == 3
    assert f"'prod' moved from {new}" in live.run("import", tmp_path, "--move-aliases").stderr
    assert slope_of(client, "prod") == 2


def test_import_runs_no_code_and_names_the_file_that_it_refuses(live, tmp_path):
    content, model_id = dumped(Touches(tmp_path / "ran")), "0" * 32
    (tmp_path / f"{model_id}.joblib").write_bytes(content + hashlib.sha256(content).digest())
    result = live.run("import", tmp_path)
    assert result.returncode == 1
    assert f"{model_id} holds something other than" in result.stderr
    assert model_id not in listed(live.client)
    assert not (tmp_path / "ran").exists()
