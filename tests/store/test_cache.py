"""A model is loaded once, by the serving process and by each helper."""

import asyncio
import gzip

import pytest

from app.store.cache import LoadedModel, ModelCache, RecentModels
from app.store.opening import reading_store
from tests.journeys import CSV, fit, refused


def test_many_cold_requests_read_the_file_once(server):
    model_id, reads = fit(server.client), []

    async def get_together(store):
        cache = ModelCache(store, 1 << 20, lambda size: None)
        return await asyncio.gather(*(cache.get(model_id) for _ in range(32)))

    with reading_store(str(server.models_dir)) as store:
        read = store.files.read
        store.files.read = lambda wanted: reads.append(wanted) or read(wanted)
        loaded = asyncio.run(get_together(store))
    assert reads == [model_id]
    assert all(it is loaded[0] for it in loaded)


def test_a_model_larger_than_the_cache_evicts_no_other(server):
    ids = [fit(server.client) for _ in range(2)]
    small, large = (
        LoadedModel.of(it, (server.models_dir / f"{it}.joblib").read_bytes()) for it in ids
    )
    models = RecentModels(2 * small.size)
    models.add(small)
    models.add(large._replace(size=3 * small.size))
    assert sorted(models.ids()) == sorted(ids)


def test_a_helper_that_holds_a_model_follows_its_alias_and_its_deletion(client):
    def in_a_helper(reference):
        body = gzip.compress(b"x\n10\n")
        return client.post("/predict", content=body, headers=CSV, params={"model_id": reference})

    ids = {slope: fit(client, slope) for slope in (2, 3)}
    for slope in (2, 3, 2):
        client.put("/aliases/helped", json={"model_id": ids[slope]})
        assert in_a_helper("helped").json()["predictions"] == pytest.approx([1 + 10 * slope])
    client.delete(f"/models/{ids[3]}")
    refused(in_a_helper(ids[3]), 404, "model_not_found")
