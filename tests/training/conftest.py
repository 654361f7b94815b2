import pytest

from tests.training.calls import Calls


@pytest.fixture(scope="session")
def api(client):
    return Calls(client)
