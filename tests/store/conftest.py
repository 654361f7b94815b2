import pytest

from tests.servers import Server


@pytest.fixture(scope="session")
def cluster_settings(postgres, s3):
    """Makes the settings of a new store on PostgreSQL and S3."""
    return lambda: {
        "models_dir": f"{s3.new_bucket()}/team/models",
        "database_url": postgres.new_database(),
        "env": s3.env,
    }


@pytest.fixture(scope="module", params=["local", "cluster"])
def either(request):
    """A server on each back end. Its `file(id)` is where a model lies on disk."""
    local = request.param == "local"
    settings = {} if local else request.getfixturevalue("cluster_settings")()
    with Server(model_cache_bytes=50_000, **settings) as server:
        folder = (
            server.models_dir if local else request.getfixturevalue("s3").path(server.models_dir)
        )
        server.file = lambda model_id: folder / f"{model_id}.joblib"
        yield server
