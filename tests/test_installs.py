"""Ridgeline as others get it: from a wheel, from git, and as a compose file."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.journeys import fit, slope_of
from tests.servers import ROOT, Server
from tests.services import program

UV = Path(sys.executable).with_name("uv")


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(folder):
    """Built from only the files that the Dockerfile copies."""
    (source := folder / "source").mkdir()
    for names in re.findall(
        r"^COPY ([^-].*) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE
    ):
        run("cp", "-RP", *names.split(), source)
    run(UV, "build", "--wheel", "--out-dir", folder, source)
    return next(folder.glob("*.whl"))


def repository(folder):
    return f"git+file://{ROOT}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, repository])
def test_installed_elsewhere_it_serves_and_fits(tmp_path, source):
    environment = tmp_path / "environment"
    run(UV, "venv", "--python", sys.executable, environment)
    run(UV, "pip", "install", "--python", environment, "-c", "requirements.txt", source(tmp_path))
    (tmp_path / "app").mkdir()  # the user's own package of that name must not be taken for ours
    (tmp_path / "app/__init__.py").write_text("raise SystemExit('the wrong app')")
    with Server(command=[environment / "bin/ridgeline", "serve"], cwd=tmp_path) as server:
        model_id = fit(server.client)
        assert slope_of(server.client, model_id) == 2
        for path in ("/", "/docs", "/openapi.json", f"/models/{model_id}/plots/fit.svg"):
            assert server.client.get(path).status_code == 200


def test_the_compose_file_is_valid_and_publishes_on_loopback_alone():
    config = run(program("docker-compose"), "--profile", "cluster", "config", "--format", "json")
    ports = [port for it in json.loads(config)["services"].values() for port in it.get("ports", [])]
    assert sorted((port["host_ip"], port["published"]) for port in ports) == [
        ("127.0.0.1", "8000"),
        ("127.0.0.1", "8080"),
    ]
