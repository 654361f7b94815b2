"""A catalogue that is damaged or removed, behind PgBouncer, silent, or shared with others."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from app.settings import SetupError
from app.store.opening import open_store
from tests.journeys import fit, predict, refused, slope_of
from tests.proxies import PgBouncer
from tests.servers import Server, eventually

pytestmark = pytest.mark.slow


def logged_faults(server):
    lines = [json.loads(line) for line in server.log.splitlines()]
    return [line["cause"] for line in lines if line["event"] == "fault"]


def move_alias(client, model_id):
    return client.put("/aliases/prod", json={"model_id": model_id})


def test_a_damaged_or_removed_catalogue_is_not_ready_and_acknowledges_nothing(serve, tmp_path):
    server = serve()
    client, catalogue = server.client, server.models_dir / "catalogue.db"
    old, new = fit(client, 2), fit(client, 3)
    move_alias(client, old)
    server.stop()  # which moves the write-ahead log into the file
    server.start()
    sound = catalogue.read_bytes()

    with catalogue.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 16384)
    for _ in range(3):
        refused(client.get("/readyz"), 503, "store_unavailable")
        refused(move_alias(client, new), 503, "store_unavailable")
    (cause,) = eventually(lambda: logged_faults(server))
    assert "malformed" in cause
    with catalogue.open("r+b") as file:
        file.write(sound)
    eventually(lambda: client.get("/readyz").status_code == 200)
    assert slope_of(client, "prod") == 2

    for path in (catalogue, catalogue.with_name("catalogue.db-wal")):
        away = path.rename(tmp_path / path.name)
        refused(move_alias(client, new), 503, "store_unavailable")
        refused(client.get("/readyz"), 503, "store_unavailable")
        assert slope_of(client, old) == 2
        assert not path.exists()
        away.rename(path)
        eventually(lambda: client.get("/readyz").status_code == 200)
    assert slope_of(client, "prod") == 2
    eventually(lambda: sum("was removed" in it for it in logged_faults(server)) == 2)


@pytest.fixture(scope="module")
def pooled(postgres):
    with PgBouncer(postgres) as bouncer, Server(database_url=bouncer.new_database()) as server:
        yield bouncer, server


def test_behind_pgbouncer_every_request_works(pooled):
    _, server = pooled
    client, model_id = server.client, fit(server.client)

    def statuses(_):
        answers = move_alias(client, model_id), client.get("/models"), predict(client, "prod")
        return tuple(answer.status_code for answer in answers)

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(statuses, range(60))) == {(200, 200, 200)}


def test_a_database_that_never_answers_is_a_503_until_it_does(pooled):
    bouncer, server = pooled
    model_id = fit(server.client)
    assert slope_of(server.client, model_id) == 2
    with bouncer.frozen(), server.connect(timeout=30) as client, ThreadPoolExecutor(40) as threads:
        for answer in threads.map(client.get, ["/readyz", "/models"] * 20):
            refused(answer, 503, "store_unavailable")
        assert slope_of(client, model_id) == 2
    eventually(lambda: server.client.get("/readyz").status_code == 200)
    assert move_alias(server.client, model_id).status_code == 200


def execute(url, statements):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statements)
        return cursor.fetchall() if cursor.description else None


@pytest.mark.parametrize("version", ["ae1027a6acf", "0001", "0000"])
def test_another_alembic_application_is_left_alone(postgres, tmp_path, version):
    url = postgres.new_database()
    execute(url, f"CREATE TABLE alembic_version AS SELECT '{version}' AS version_num")
    for _ in range(2):
        with closing(open_store(str(tmp_path), url)) as store:
            assert store.catalogue.aliases() == []
    assert execute(url, "SELECT * FROM alembic_version") == [(version,)]


def test_a_released_catalogue_keeps_its_rows_and_frees_alembics_table(postgres, tmp_path):
    url = postgres.new_database()
    open_store(str(tmp_path), url).close()
    execute(url, "DROP TABLE alias_history; ALTER TABLE models DROP COLUMN search_text")
    execute(url, "ALTER TABLE ridgeline_version RENAME TO old")
    execute(url, "CREATE TABLE alembic_version AS SELECT '0001' AS version_num; DROP TABLE old")
    execute(url, "INSERT INTO aliases VALUES ('prod', 'a')")
    with closing(open_store(str(tmp_path), url)) as store:
        assert store.catalogue.aliases() == [{"alias": "prod", "model_id": "a"}]
        history = store.catalogue.alias_with_history("prod")["history"]
        assert history == [{"model_id": "a", "since": None}]
    assert execute(url, "SELECT to_regclass('alembic_version')") == [(None,)]


def test_a_strangers_table_of_the_same_name_is_refused_with_advice_that_works(postgres, tmp_path):
    url = postgres.new_database()
    execute(url, "CREATE TABLE jobs (theirs int); CREATE SCHEMA ours")
    with pytest.raises(SetupError, match=r"'jobs'.*options=-csearch_path=NAME"):
        open_store(str(tmp_path), url)
    with closing(open_store(str(tmp_path), f"{url}?options=-csearch_path=ours")) as store:
        assert store.catalogue.aliases() == []
