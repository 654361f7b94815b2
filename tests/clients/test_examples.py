"""Runs the examples in the docs, as they are written, against a real service."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import ROOT

PROGRAMS = {
    "sh": ["sh", "-ec"],
    "python": [sys.executable, "-c"],
    "js": ["node", "--input-type=module", "-e"],
}
MISTAKES = """
// @ts-expect-error: there is no such model
await ridgeline.POST("/fit", { body: { model: "forest" } });
// @ts-expect-error: model_id is required
await ridgeline.POST("/predict", { body: { data: [] } });
"""


def examples(page, server):
    text = (ROOT / "docs" / page).read_text("utf-8")
    text = text.replace("localhost:8000", f"127.0.0.1:{server.port}")
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run(folder, program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH")
    ended = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.mark.parametrize("page", ["clients.md", "plots-and-exports.md"])
def test_examples_run(server, tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    runnable = [(kind, code) for kind, code in examples(page, server) if kind in PROGRAMS]
    assert runnable
    for language, code in runnable:
        assert "about:blank" not in run(tmp_path, *PROGRAMS[language], code)  # no problem document


def test_the_generated_typescript_client_fits_and_predicts(server, tmp_path):
    shutil.copytree(Path(__file__).with_name("typescript"), tmp_path, dirs_exist_ok=True)
    code = dict(examples("clients.md", server))["ts"]
    (tmp_path / "client.ts").write_text(code)
    (tmp_path / "mistakes.ts").write_text(code + MISTAKES)
    run(tmp_path, "npm", "ci", "--prefer-offline", "--no-audit", "--ignore-scripts")
    schema = f"{server.url}/openapi.json"
    run(tmp_path, "npx", "--no", "openapi-typescript", schema, "-o", "ridgeline.d.ts")
    run(tmp_path, "npx", "--no", "tsc")
    answer = json.loads(run(tmp_path, "node", "client.js"))
    assert answer["predictions"] == pytest.approx([350])
