"""Aliases' histories, search and the list of jobs, on each back end and through a backup."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.store import alias_history
from app.store.opening import open_store
from app.store.transfer import copy_store
from tests.life.houses import fit, houses, ok, refusal, send
from tests.servers import eventually


def new_ids(client, count):
    return [fit(client, houses(20), target="price")["id"] for _ in range(count)]


def history(client, alias):
    return ok(client.get(f"/aliases/{alias}"))["history"]


def test_history_and_expect(either):
    client = either.client
    first, second = new_ids(client, 2)
    path = "/aliases/live"
    assert refusal(client.put(path, json={"model_id": first, "expect": first})) == (
        409,
        "alias_moved",
    )
    for model_id in (first, second, second):
        ok(client.put(path, json={"model_id": model_id}))
    stale = [
        client.put(path, json={"model_id": first, "expect": first}),
        client.put(path, json={"model_id": first}, params={"expect": first}),
        client.delete(path, params={"expect": first}),
        client.request("DELETE", path, json={"expect": first}),
    ]
    assert set(map(refusal, stale)) == {(409, "alias_moved")}
    assert refusal(client.delete(path, params={"expected": first})) == (422, "unknown_option")
    ok(client.put(path, json={"model_id": first, "expect": second}))
    moves = history(client, "live")
    assert [each["model_id"] for each in moves] == [first, second, first]
    assert moves[0]["since"] > moves[1]["since"] > ok(client.get(f"/models/{second}"))["created_at"]

    assert client.delete(path, params={"expect": first}).status_code == 204
    ok(client.put(path, json={"model_id": second}))
    assert len(history(client, "live")) == 1


def test_of_those_that_expect_the_same_only_one_moves_it(either):
    client = either.client
    old, *rivals = new_ids(client, 7)
    ok(client.put("/aliases/raced", json={"model_id": old}))

    def move(model_id):
        return client.put("/aliases/raced", json={"model_id": model_id, "expect": old}).status_code

    with ThreadPoolExecutor(6) as threads:
        statuses = list(threads.map(move, rivals))
    assert sorted(statuses) == [200, *[409] * 5]
    winner = rivals[statuses.index(200)]
    assert [each["model_id"] for each in history(client, "raced")] == [winner, old]


def test_search(either):
    client, frame = either.client, houses(60)
    files = {"file": ("März_100%.csv", frame.to_csv(index=False))}
    options = {"target": "income", "name": "Große Häuser", "select": "one_se"}
    searched = ok(client.post("/cv", files=files, data=options))
    tested = fit(client, frame, target="income", test_size=10, name="plain.csv")
    ok(client.put("/aliases/found", json={"model_id": searched["id"]}))

    def found(q):
        return [each["id"] for each in ok(client.get("/models", params={"q": q}))["models"]]

    for q in ("HÄUSER", "grosse", "märz", "%", "_", "income häuser"):
        assert found(q) == [searched["id"]]
    assert found("INCOM") == [tested["id"], searched["id"]]
    assert found("häuser plain") == found("\0'\\") == []

    newer, older = ok(client.get("/models?q=income"))["models"]
    assert (newer["aliases"], older["aliases"], older["data"]) == ([], ["found"], searched["data"])
    score = tested["metrics"]["test"]["mse"]
    assert newer["held_out"] == {"scoring": "mse", "score": score, "on": "test"}
    cv = searched["cv"]
    score = cv["mean"][cv["alphas"].index(searched["params"]["alpha"])]
    assert older["held_out"] == {"scoring": "mse", "score": score, "on": "cv"}


def test_the_list_of_jobs(either):
    client = either.client
    requests = [{"data": houses(20).to_dict("list"), "target": name} for name in ("price", "none")]
    ids = {
        ok(client.post("/fit", json=each, headers={"Prefer": "respond-async"}))["id"]
        for each in requests
    }

    def statuses():
        return {each["status"] for each in ok(client.get("/jobs"))["jobs"] if each["id"] in ids}

    eventually(lambda: statuses() == {"succeeded", "failed"})
    (job,) = ok(client.get("/jobs?limit=1"))["jobs"]
    assert job == ok(client.get(f"/jobs/{job['id']}"))


def test_unfinished_jobs_come_first(tmp_path):
    with closing(open_store(str(tmp_path))) as store:
        for letter in "abc":
            store.jobs.add(letter * 32, "owner")
        for letter in "ac":
            store.jobs.cancel(letter * 32)
        assert [job.status for job in store.jobs.recent(2)] == ["queued", "cancelled"]


@pytest.mark.slow
def test_all_of_it_comes_back_from_a_backup(either, serve, tmp_path):
    ids = new_ids(either.client, 2)
    for model_id in ids:
        ok(either.client.put("/aliases/saved", json={"model_id": model_id}))
    assert either.run("backup", tmp_path / "backup").returncode == 0
    restored = serve(workers=2)
    for _ in range(2):
        assert restored.run("import", tmp_path / "backup").returncode == 0
    for path in ("/aliases/saved", "/models?q=houses"):
        assert ok(restored.client.get(path)) == ok(either.client.get(path))
    here, there = (
        ok(send(each.client, "/models/saved/drift", houses(30, 1))) for each in (either, restored)
    )
    assert here == there
    assert fit(restored.client, houses(20), like="saved")["target"] == "price"


def test_a_history_is_bounded_and_a_restore_is_its_newest_move(either, tmp_path, monkeypatch):
    first, second = new_ids(either.client, 2)
    monkeypatch.setattr(alias_history, "MAX_MOVES", 3)
    (tmp_path / "a").mkdir()
    for model_id in (first, second):
        (tmp_path / "a" / f"{model_id}.joblib").write_bytes(either.file(model_id).read_bytes())
    with (
        closing(open_store(str(tmp_path / "a"))) as a,
        closing(open_store(str(tmp_path / "b"))) as b,
    ):
        a.list_stray_files()
        for model_id in (first, second, first, second):
            a.set_alias("p", model_id)
        copy_store(a, b, move_aliases=False)
        a.set_alias("p", first)
        copy_store(b, a, move_aliases=True)
        assert [move.model_id for move in a.catalogue.moves("p")] == [second, first, second]
