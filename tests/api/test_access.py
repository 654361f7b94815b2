"""Keys, the keyless default, and CORS."""

import pytest

from tests.journeys import fit, line, predict, refused, slope_of
from tests.servers import Server, eventually

FRONT = "https://front.example"
# uvicorn believes a proxy on this machine about who the peer is.
ELSEWHERE = {"X-Forwarded-For": "192.0.2.7"}


@pytest.fixture(scope="module")
def keyed():
    keys = {"api_keys": "full-one, full-two", "predict_keys": "only-predict"}
    with Server(cors_origins=f"{FRONT}/", **keys) as server:
        yield server


def bearer(server, key):
    return server.connect(headers={"Authorization": f"Bearer {key}"} if key else {})


@pytest.mark.parametrize("path", ["/models", "/metrics", "/aliases", "/v2", "/nothing", "/jobs/1"])
def test_a_key_is_needed(keyed, path):
    with bearer(keyed, None) as nobody, bearer(keyed, "full-on") as guesser:
        refused(nobody.get(path), 401, "missing_key")
        assert nobody.get(path).headers["www-authenticate"] == "Bearer"
        refused(guesser.get(path), 401, "invalid_key")


@pytest.mark.parametrize(
    "path",
    ["/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/", "/docs", "/openapi.json"],
)
def test_probes_and_pages_need_no_key(keyed, path):
    with bearer(keyed, None) as nobody:
        assert nobody.get(path).status_code == 200


def test_the_public_folder_leads_nowhere_else(keyed):
    with bearer(keyed, None) as nobody:
        assert nobody.get("/static/%2e%2e/access.py").status_code == 404
        assert nobody.get("/static/%2e%2e/models").status_code == 404


def test_any_full_key_works_from_anywhere(keyed):
    headers = {"Authorization": "bearer full-two", "Host": "models.example", **ELSEWHERE}
    with keyed.connect(headers=headers) as other:
        assert slope_of(other, fit(other)) == 2


def test_a_predict_key_predicts_and_reads_features_only(keyed):
    model_id = fit(keyed.client)
    model = f"/models/{model_id}"
    with bearer(keyed, "only-predict") as limited, bearer(keyed, None) as nobody:
        refused(predict(nobody, model_id), 401, "missing_key")
        assert slope_of(limited, model_id) == 2
        features = keyed.client.get(model).json()["features"]
        assert limited.get(model).json() == {"id": model_id, "features": features}
        assert limited.get(f"/v2{model}").status_code == 200
        for request in (
            *("POST /fit", "POST /cv", "GET /models", "GET /metrics", "GET /aliases"),
            *("PUT /aliases/a", "DELETE /jobs/1", f"DELETE {model}", f"POST {model}/score"),
            *(f"GET {model}/path", f"GET {model}/export", f"GET {model}%2Fplots%2Ffit.json"),
        ):
            refused(limited.request(*request.split()), 403, "predict_only")


def test_no_key_is_logged(keyed):
    with bearer(keyed, "a-wrong-key") as guesser:
        request_id = guesser.get("/models?key=full-one").headers["x-request-id"]
    eventually(lambda: request_id in keyed.log)
    assert not any(key in keyed.log for key in ("full-one", "only-predict", "a-wrong-key"))


def test_cors_lets_a_listed_origin_send_keys_and_read_errors(keyed):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, prefer, content-type",
    }
    with bearer(keyed, None) as browser:
        allowed = browser.options("/fit", headers={"Origin": FRONT, **asking})
        other = browser.options("/fit", headers={"Origin": "https://other.example", **asking})
        error = browser.post("/predict", headers={"Origin": FRONT})
    assert allowed.status_code == 200
    assert "access-control-allow-origin" not in other.headers
    assert (error.status_code, error.headers["access-control-allow-origin"]) == (401, FRONT)
    assert {"Location", "Retry-After"} <= {
        *error.headers["access-control-expose-headers"].split(", ")
    }


@pytest.mark.parametrize(
    ("headers", "code", "setting"),
    [
        (ELSEWHERE, "peer_not_allowed", "RIDGELINE_OPEN"),
        ({"Host": "rebound.example:8000"}, "host_not_allowed", "RIDGELINE_ALLOWED_HOSTS"),
        ({"Host": "localhost.example"}, "host_not_allowed", "RIDGELINE_ALLOWED_HOSTS"),
        ({"Origin": FRONT}, "origin_not_allowed", "RIDGELINE_CORS_ORIGINS"),
        ({"Origin": "http://127.0.0.1:1"}, "origin_not_allowed", "RIDGELINE_CORS_ORIGINS"),
        ({"Origin": "null"}, "origin_not_allowed", "RIDGELINE_CORS_ORIGINS"),
    ],
)
@pytest.mark.parametrize("path", ["/fit", "/predict"])
def test_without_keys_strangers_are_told_how_to_be_allowed(client, path, headers, code, setting):
    assert setting in refused(client.post(path, json=line(), headers=headers), 403, code)["detail"]
    assert client.get("/healthz", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["localhost", "LocalHost:8000", "127.0.0.1:80", "[::1]:8000"])
def test_without_keys_this_machine_and_its_page_are_served(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.post("/fit", json=line(), headers=headers).status_code == 201


@pytest.mark.slow
def test_open_admits_peers_but_only_listed_hosts_and_origins(serve):
    client = serve(open="true", allowed_hosts="models.example", cors_origins=FRONT).client
    headers = {"Host": "models.example", "Origin": FRONT, **ELSEWHERE}
    assert client.post("/fit", json=line(), headers=headers).status_code == 201
    assert client.get("/models", headers=ELSEWHERE).status_code == 200
    refused(client.get("/models", headers={"Host": "other.example"}), 403, "host_not_allowed")
    refused(client.post("/fit", headers={"Origin": "http://a.example"}), 403, "origin_not_allowed")


def test_a_page_may_send_and_read_binary_tensors(keyed):
    name = "inference-header-content-length"
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": name}
    with bearer(keyed, None) as nobody:
        preflight = nobody.options("/v2/models/a/infer", headers={"Origin": FRONT} | asked)
        refusal = nobody.post("/v2/models/a/infer", headers={"Origin": FRONT})
    assert preflight.status_code == 200
    assert name in refusal.headers["access-control-expose-headers"].lower()
    assert refusal.json()["error"] == refusal.json()["detail"]


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/aliases/a", "DELETE, GET, PUT"), ("/models/a", "DELETE, GET"), ("/predict", "POST")],
)
def test_a_405_names_every_method_of_the_path(client, path, allowed):
    answer = client.patch(path)
    refused(answer, 405, "method_not_allowed")
    assert answer.headers["allow"] == allowed
