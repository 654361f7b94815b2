"""One server with a data root and both kinds of key, and a model of house prices on it."""

import pytest

from tests.life.houses import fit, houses
from tests.servers import Server


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="package")
def server(root):
    with Server(data_root=root, api_keys="full-key", predict_keys="predict-key") as running:
        yield running


@pytest.fixture(scope="package")
def client(server):
    return server.client


@pytest.fixture(scope="package")
def predict_only(server):
    with server.connect(headers={"Authorization": "Bearer predict-key"}) as limited:
        yield limited


@pytest.fixture(scope="package")
def model(client):
    return fit(client, houses(2000), target="price", model="ols")
