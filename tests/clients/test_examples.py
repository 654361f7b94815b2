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
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search("```(sh|python)", page.read_text("utf-8"))]
MISTAKES = """
// @ts-expect-error: there is no such model
await ridgeline.POST("/fit", { body: { model: "forest" } });
// @ts-expect-error: model_id is required
await ridgeline.POST("/predict", { body: { data: [] } });
"""


def examples(page, server):
    text = page.read_text("utf-8")
    text = text.replace("localhost:8000", f"127.0.0.1:{server.port}")
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run(folder, program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH")
    ended = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(serve, tmp_path, page):
    """A page's Python blocks are one program, and each other block is one of its own."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = examples(page, serve(data_root=ROOT / "examples"))
    programs = [(kind, code) for kind, code in blocks if kind in ("sh", "js")]
    programs.append(("python", "\n".join(code for kind, code in blocks if kind == "python")))
    for language, code in programs:
        assert "about:blank" not in run(tmp_path, *PROGRAMS[language], code)  # no problem document
    assert not any("about:blank" in file.read_text() for file in tmp_path.glob("*.json"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_generated_typescript_client_fits_and_predicts(server, tmp_path):
    shutil.copytree(Path(__file__).with_name("typescript"), tmp_path, dirs_exist_ok=True)
    code = dict(examples(ROOT / "docs/clients.md", server))["ts"]
    (tmp_path / "client.ts").write_text(code)
    (tmp_path / "mistakes.ts").write_text(code + MISTAKES)
    run(tmp_path, "npm", "ci", "--prefer-offline", "--no-audit", "--ignore-scripts")
    schema = f"{server.url}/openapi.json"
    run(tmp_path, "npx", "--no", "openapi-typescript", schema, "-o", "ridgeline.d.ts")
    run(tmp_path, "npx", "--no", "tsc")
    answer = json.loads(run(tmp_path, "node", "client.js"))
    assert answer["predictions"] == pytest.approx([350])
