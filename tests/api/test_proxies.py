"""Behind a real nginx: the compose file's own balancer, and a prefix."""

import json
import re
import subprocess
import sys
from urllib.parse import urljoin

import pytest

from tests.journeys import ASYNC, CSV, ended, fit, line, noisy_csv, slope_of
from tests.proxies import Nginx, Resolver
from tests.servers import ROOT, eventually
from tests.services import program

pytestmark = pytest.mark.slow


def compose_site(resolver_port, replica_port):
    """The balancer's configuration. Only two ports differ, and where the resolver listens."""
    command = [program("docker-compose"), "--profile", "cluster", "config", "--format", "json"]
    compose = json.loads(subprocess.check_output(command, cwd=ROOT))
    site = compose["configs"]["balancer"]["content"].replace("$$", "$")
    assert "replica" in compose["services"]
    assert site.count("127.0.0.11") == site.count(":8000") == 1
    site = site.replace(":8000", f":{replica_port}")
    return site.replace("127.0.0.11", f"127.0.0.1:{resolver_port}")


def test_the_balancer_finds_a_replica_that_comes_back_at_a_new_address(serve):
    replica = serve(host="127.0.0.2")
    with (
        Resolver("replica", "127.0.0.2") as resolver,
        Nginx(compose_site(resolver.port, replica.port)) as nginx,
        replica.connect(base_url=nginx.url) as client,
    ):
        model_id = fit(client)
        large = {"content": noisy_csv(5000, 40), "headers": CSV, "params": {"target": "y"}}
        assert client.post("/fit", **large).status_code == 201
        replica.stop()
        assert client.get("/healthz").status_code == 502
        replica.move_to("127.0.0.3")
        replica.start()
        resolver.point_at("127.0.0.3")
        eventually(lambda: client.get("/readyz").status_code == 200)
        assert slope_of(client, model_id) == 2


def test_behind_a_prefix_every_link_keeps_it(serve):
    server = serve(command=[sys.executable, "-m", "app", "serve", "--root-path", "/ml/"])
    location = f"proxy_pass {server.url}/; proxy_set_header Host $http_host;"
    with (
        Nginx(f"server {{ listen 80; location /ml/ {{ {location} }} }}") as nginx,
        server.connect(base_url=f"{nginx.url}/ml") as client,
    ):
        made = client.post("/fit", json=line())
        assert client.get(nginx.url + made.headers["location"]).json() == made.json()
        assert slope_of(client, made.json()["id"]) == 2
        job = client.post("/fit", json=line(), headers=ASYNC).headers["location"]
        assert ended(client, nginx.url + job)["status"] == "succeeded"
        assert client.get("/openapi.json").json()["servers"] == [{"url": "/ml"}]
        assert client.get("/models/").headers["location"] == f"{nginx.url}/ml/models"
        assert "error" in client.get("/v2/nothing").json()
        for page in map(client.get, ("/", "/docs")):
            links = re.findall(r'(?:src|href)="([^"#]+)"', page.text)
            assert {client.get(urljoin(str(page.url), it)).status_code for it in links} == {200}
