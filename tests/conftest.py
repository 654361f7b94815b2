"""Fixtures for all tests. They talk to real servers, as users do."""

import os
from contextlib import ExitStack

import pytest

from tests.servers import ROOT, Server
from tests.services import S3, Dask, Postgres

IN_CI = os.environ.get("CI") == "true"


@pytest.fixture(scope="session")
def server():
    """One server at the default settings, which tests share and must leave running."""
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture
def serve():
    """Starts a server for one test, such as `serve(api_keys="secret", workers=2)`."""
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(Server(**settings))


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference tables are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with S3() as running:
        yield running


@pytest.fixture(scope="session")
def dask_cluster():
    """A scheduler with two worker processes. A test that kills one calls `add_worker` after."""
    with Dask() as running:
        yield running


def pytest_collection_modifyitems(config, items):
    """Slow tests run in CI, or when `-m` asks for them."""
    if not IN_CI and not config.option.markexpr:
        config.hook.pytest_deselected(items=[it for it in items if it.get_closest_marker("slow")])
        items[:] = [it for it in items if not it.get_closest_marker("slow")]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if IN_CI and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test fails a CI run.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Shows the faults that the servers logged beside a test that failed."""
    report = yield
    if report.failed:
        lines = [line for server in Server.started for line in server.log.splitlines()]
        faults = [line for line in lines if '"level":"info"' not in line]
        report.sections.append(("faults in the servers' logs", "\n".join(faults[-20:])))
    return report
