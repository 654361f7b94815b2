"""The models in use, held in memory without ever serving one that has been deleted."""

import asyncio
from collections.abc import Callable, Iterable
from operator import itemgetter

from cachetools import LRUCache

from app.errors import UnavailableError
from app.model.model import Model
from app.store.format import unpack
from app.store.store import Store

_MAX_REFERENCES = 100_000


class ModelCache:
    """A model never changes. What an id or an alias stands for holds for one revision."""

    def __init__(self, store: Store, max_bytes: int, note_size: Callable[[float], None]) -> None:
        self._note_size = note_size
        self._store = store
        self._revision_now = store.database.revision
        self._models: LRUCache[str, tuple[Model, int]] = LRUCache(max_bytes, itemgetter(1))
        self._ids: dict[str, str] = {}
        self._revision: int | None = None
        self._pruned_at: int | None = None

    def peek(self, reference: str) -> Model | None:
        """The model, if it can be had at once."""
        revision = self._revision_now()
        if revision is None:  # an outage: an alias may have moved, but an id means what it did
            return self._held(reference)
        if revision != self._revision:
            self._revision, self._ids = revision, {}
        return self._held(self._ids.get(reference, ""))

    async def get(self, reference: str) -> Model:
        if model := self.peek(reference):
            return model
        ids = self._ids  # a change replaces this dictionary, and so discards a late answer
        try:
            model_id = await asyncio.to_thread(self._store.catalogue.resolve, reference)
        except UnavailableError:
            if model := self._held(reference):
                return model
            raise
        if len(ids) >= _MAX_REFERENCES:
            ids.clear()
        ids[reference] = model_id
        if model := self._held(model_id):
            return model
        self._models[model_id] = loaded = await asyncio.to_thread(self._load, model_id)
        self._note_size(self._models.currsize)
        return loaded[0]

    def expire(self) -> None:
        """For a change made by this process, which must show before the next poll."""
        self._ids = {}

    async def prune(self, revision: int) -> None:
        """Lets go of deleted models, which an outage would otherwise bring back."""
        if revision != self._pruned_at and (held := list(self._models)):
            live = await asyncio.to_thread(self._store.catalogue.live_among, held)
            self.forget(set(held) - live)
        self._pruned_at = revision

    def forget(self, model_ids: Iterable[str]) -> None:
        for model_id in model_ids:
            self._models.pop(model_id, None)
        self._note_size(self._models.currsize)

    def _held(self, model_id: str) -> Model | None:
        try:
            return self._models[model_id][0]
        except KeyError:
            return None

    def _load(self, model_id: str) -> tuple[Model, int]:
        content = self._store.read(model_id)
        # As Python objects, names and numbers take several times their room in the file.
        size = min(4 * len(content) + 16_000, int(self._models.maxsize))
        return unpack(model_id, content), size
