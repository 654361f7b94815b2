"""The OpenAPI schema: its examples work, and no request gets a 500 or an answer outside it."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.journeys import refused

# Many requests that fit the schema are rightly refused, such as a target that names no column.
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)
# Half of the requests are about a real model, and so get past the 404.
CONFIG = """
hooks = "hooks"

[dictionaries.models]
values = ["production"]

[parameters]
"path.id" = { dictionary = "models", probability = 0.5 }
"body.model_id" = { dictionary = "models", probability = 0.5 }
"query.model_id" = { dictionary = "models", probability = 0.5 }
"""
# Files are text, and half of them a table. Schemathesis stops at its own kind of bytes when it
# tries forms that break the schema.
HOOKS = r"""
import schemathesis
from hypothesis import strategies as st

schemathesis.openapi.format("binary", st.text() | st.just("x,y\n1,2\n2,5\n3,5\n4,9\n"))
"""


def examples(schema, path):
    content = schema["paths"][path]["post"]["requestBody"]["content"]
    return [example["value"] for example in content["application/json"]["examples"].values()]


def release_example(client, schema, path="/fit"):
    model = client.post(path, json=examples(schema, path)[0]).json()
    assert client.put("/aliases/production", json={"model_id": model["id"]}).status_code == 200


def test_every_example_works(client):
    schema = client.get("/openapi.json").json()
    release_example(client, schema)
    for path in ("/fit", "/cv", "/columns", "/predict", "/models/{id}/score"):
        for example in examples(schema, path):
            response = client.post(path.format(id="production"), json=example)
            assert response.is_success, response.text


def test_frameworks_errors_are_problems(client):
    assert refused(client.get("/models/a/export"), 422, "invalid_option")["option"] == "format"
    assert "HTTPValidationError" not in client.get("/openapi.json").text


@pytest.mark.parametrize(
    ("phases", "count"),
    [("examples,fuzzing", 10), pytest.param("coverage,fuzzing", 150, marks=pytest.mark.slow)],
)
def test_schemathesis_finds_nothing(serve, tmp_path, phases, count):
    server = serve()
    release_example(server.client, server.client.get("/openapi.json").json(), "/cv")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    (tmp_path / "hooks.py").write_text(HOOKS)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    options = ["--checks", CHECKS, "--phases", phases, "--max-examples", str(count), "--seed", "0"]
    patience = ["--suppress-health-check", "all", "--request-timeout", "120"]
    run = subprocess.run(
        [*command, *options, *patience], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr[-2000:]
    assert "unexpected error" not in server.log
