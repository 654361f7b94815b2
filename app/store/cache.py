"""The models in use, held in memory without ever serving one that has been deleted."""

import asyncio
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import NamedTuple

from cachetools import LRUCache

from app.contract.json_text import to_json
from app.errors import UnavailableError
from app.model.model import Model
from app.store.store import Store, checked_model
from app.store.threads import in_store_thread

_MAX_REFERENCES = 100_000
_BYTES_PER_JSON_BYTE = 4  # as Python objects, names and numbers take several times their text
_BYTES_PER_MODEL = 16_000


class LoadedModel(NamedTuple):
    """A model beside its file, which is what a worker is sent."""

    model: Model
    file: bytes
    size: int  # an estimate of the memory that both take

    @classmethod
    def of(cls, model_id: str, file: bytes) -> LoadedModel:
        """Checks and loads a file."""
        model = checked_model(model_id, file)
        if model.is_large:
            model.prepare()
        document_bytes = _BYTES_PER_JSON_BYTE * len(to_json(model.document))
        return cls(model, file, 2 * len(file) + document_bytes + _BYTES_PER_MODEL)


class RecentModels:
    """The models used last, up to a size. A larger one is held only until the next is added."""

    def __init__(self, max_bytes: int) -> None:
        self._models: LRUCache[str, LoadedModel] = LRUCache(max_bytes, attrgetter("size"))
        self._oversized: dict[str, LoadedModel] = {}

    def get(self, model_id: str) -> LoadedModel | None:
        """The model, if it is held."""
        try:
            return self._models[model_id]
        except KeyError:
            return self._oversized.get(model_id)

    def add(self, loaded: LoadedModel) -> None:
        """Holds a model, in place of those that have gone unused for longest."""
        if loaded.size > self._models.maxsize:
            self._oversized = {loaded.model.id: loaded}
        else:
            self._oversized = {}
            self._models[loaded.model.id] = loaded

    def remove(self, model_id: str) -> None:
        """Lets go of a model, if it is held."""
        self._models.pop(model_id, None)
        self._oversized.pop(model_id, None)

    def ids(self) -> list[str]:
        """Of the models that are held."""
        return [*self._models, *self._oversized]

    def size(self) -> float:
        """The estimated bytes of all that is held."""
        return self._models.currsize + sum(loaded.size for loaded in self._oversized.values())


class ModelCache:
    """A model never changes. What an id or an alias stands for holds for one revision."""

    def __init__(self, store: Store, max_bytes: int, note_size: Callable[[float], None]) -> None:
        self._note_size = note_size
        self._store = store
        self._models = RecentModels(max_bytes)
        self._loading: dict[str, asyncio.Task[LoadedModel]] = {}
        self._ids: dict[str, str] = {}  # by id or alias
        self._revision: int | None = None
        self._asked_this_turn = False
        self._pruned_at: int | None = None

    def peek(self, reference: str) -> LoadedModel | None:
        """The model, if it can be had at once."""
        revision = self._revision if self._asked_this_turn else self._ask_revision()
        if revision is None:  # an outage: an alias may have moved, but an id means what it did
            return self._models.get(reference)
        return self._models.get(self._ids.get(reference, ""))

    async def get(self, reference: str) -> LoadedModel:
        """The model. However many requests wait for it, it is loaded once."""
        if loaded := self.peek(reference):
            return loaded
        ids = self._ids  # a change replaces this dictionary, and so discards a late answer
        try:
            model_id = await in_store_thread(self._store.catalogue.resolve, reference)
        except UnavailableError:
            if loaded := self._models.get(reference):
                return loaded
            raise
        if len(ids) >= _MAX_REFERENCES:
            ids.clear()
        ids[reference] = model_id
        if loaded := self._models.get(model_id):
            return loaded
        if model_id not in self._loading:
            self._loading[model_id] = asyncio.create_task(self._load(model_id))
        return await asyncio.shield(self._loading[model_id])

    def expire(self) -> None:
        """For a change made by this process, which must show before the next poll."""
        self._ids = {}

    async def prune(self, revision: int) -> None:
        """Lets go of deleted models, which an outage would otherwise bring back."""
        if revision != self._pruned_at and (held := self._models.ids()):
            live = await in_store_thread(self._store.catalogue.live_among, held)
            self.forget(set(held) - live)
        self._pruned_at = revision

    def forget(self, model_ids: Iterable[str]) -> None:
        """Lets go of these models."""
        for model_id in model_ids:
            self._models.remove(model_id)
        self._note_size(self._models.size())

    def _ask_revision(self) -> int | None:
        """One answer serves the event loop's whole turn, whose requests had all arrived before."""
        revision = self._store.database.revision()
        if revision is not None:
            if revision != self._revision:
                self._revision, self._ids = revision, {}
            self._asked_this_turn = True
            asyncio.get_running_loop().call_soon(self._end_turn)
        return revision

    def _end_turn(self) -> None:
        self._asked_this_turn = False

    async def _load(self, model_id: str) -> LoadedModel:
        try:
            loaded = await in_store_thread(self._read, model_id)
        finally:
            del self._loading[model_id]
        self._models.add(loaded)
        self._note_size(self._models.size())
        return loaded

    def _read(self, model_id: str) -> LoadedModel:
        return LoadedModel.of(model_id, self._store.read(model_id))
