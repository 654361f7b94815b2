"""The echoes are models that predict their own input, and so show how a cell was read."""

import pytest

from tests.servers import Server
from tests.tables.sending import LIMIT, fitted


@pytest.fixture(scope="package")
def data_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("outside") / "root"
    root.mkdir()
    return root


@pytest.fixture(scope="package")
def confined(data_root):
    """A client of a server with a data root and a low limit."""
    with Server(data_root=data_root, max_body_bytes=LIMIT) as server:
        yield server.client


@pytest.fixture(scope="session")
def number_echo(client):
    return fitted(client, {"x": [-1, 0, 1], "y": [-1, 0, 1]}, model="ols")["id"]


@pytest.fixture(scope="session")
def date_echo(client):
    days = ["1969-12-31", "1970-01-01", "1970-01-02"]
    return fitted(client, {"x": days, "y": [-1, 0, 1]}, model="ols")["id"]
