from functools import cache

import pytest

from tests.report.cases import CASES, train


@pytest.fixture(scope="session")
def trained(client):
    """A case's model by its name, trained once."""
    return cache(lambda name: train(client, CASES[name][0], **CASES[name][1]))


@pytest.fixture(params=CASES)
def case(request, trained):
    return trained(request.param)
