from functools import cache, partial

import pytest

from tests.report.cases import CASES, train
from tests.report.databases import in_duckdb, in_postgres, in_sqlite


@pytest.fixture(scope="session")
def trained(client):
    """A case's model by its name, trained once."""
    return cache(lambda name: train(client, CASES[name][0], **CASES[name][1]))


_SLOW_CASES = {"1,500 columns": pytest.mark.slow}


@pytest.fixture(params=[pytest.param(name, marks=_SLOW_CASES.get(name, ())) for name in CASES])
def case(request, trained):
    return trained(request.param)


@pytest.fixture(scope="session")
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def run(request):
    """`run(expression, frame, **column_types)` in each database."""
    if request.param == "postgres":
        return partial(in_postgres, request.getfixturevalue("postgres_url"))
    return {"sqlite": in_sqlite, "duckdb": in_duckdb}[request.param]
