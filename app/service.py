"""The use cases. Nothing here knows HTTP, and nothing here keeps the event loop for long."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from app.contract.options import PredictOptions
from app.errors import TooLargeError, UnavailableError
from app.jobs.maintenance import Upkeep
from app.jobs.runner import Board, Note
from app.model.model import Model
from app.runtime.monitoring import Metrics, group_name
from app.runtime.temporary import Scratch
from app.settings import Settings
from app.store.cache import ModelCache
from app.store.records import Alias, Job, ModelPage
from app.store.store import Store, open_store
from app.workers import tasks
from app.workers.cost import LIGHT_BYTES, asks_little, is_light
from app.workers.fork_server import start_origin
from app.workers.pool import Call, Pool
from app.workers.tasks import Trained, TrainKind
from app.workers.upload import Upload
from app.workers.worker import Limits

_MAX_WAITING_FOR_HELP = 256

Result = TypeVar("Result")


class Service:
    def __init__(self, settings: Settings, store: Store, spool: Path, metrics: Metrics) -> None:
        self.metrics = metrics
        self.settings = settings
        self.spool = spool
        self.cache = ModelCache(store, settings.model_cache_bytes, metrics.cached)
        self.jobs = Board(store, owner=spool.name)
        self.fitters = Pool(
            settings.fit_workers,
            settings.max_queued_fits,
            Limits(settings.max_fit_seconds, "MAX_FIT_SECONDS", settings.max_worker_bytes),
            tasks.prepare_to_fit,
            metrics.pool("fit"),
        )
        self.helpers = Pool(
            settings.helper_workers,
            _MAX_WAITING_FOR_HELP,
            Limits(settings.max_helper_seconds, "MAX_HELPER_SECONDS", settings.max_worker_bytes),
            tasks.prepare_to_help,
            metrics.pool("helper"),
        )
        self._store = store
        self._setup = tasks.Setup(settings.max_body_bytes, settings.data_root, settings.scheduler)
        self._light_bytes = min(settings.max_body_bytes, LIGHT_BYTES)

    async def train(self, upload: Upload, kind: TrainKind) -> Trained:
        if not upload.holds_options:
            self._check_options(upload, kind)
        trained = await self._fit(upload, kind, _ignore)
        await asyncio.to_thread(self._store.save, trained.model)
        return trained

    async def train_later(self, upload: Upload, kind: TrainKind) -> Job:
        """The upload is discarded when the job ends."""
        try:
            self._check_options(upload, kind)
            await asyncio.to_thread(self._store.files.check)
            return await self.jobs.submit(partial(self._fit, upload, kind), upload.discard)
        except BaseException:
            upload.discard()
            raise

    async def predict(self, upload: Upload, media_type: str) -> bytes:
        if is_light(upload):
            # A small body may still unpack to a large table, which a helper gets to try.
            with suppress(TooLargeError):
                table, options = upload.open(PredictOptions, self._light_bytes)
                model = self.cache.peek(options.model_id) or await self.model(options.model_id)
                if asks_little(upload, model, options):
                    return tasks.predictions(model, table, options, media_type)
        arguments = upload, media_type, self.settings.max_body_bytes
        return bytes(await self.helpers.run(Call(tasks.predict, arguments, self.model)))

    async def score(self, model: Model, upload: Upload) -> bytes:
        return await self.offload(tasks.score, model, upload, self.settings.max_body_bytes)

    async def path(self, reference: str) -> bytes:
        return await self.offload(tasks.path, await self.model(reference))

    async def model(self, reference: str) -> Model:
        """The model that an id or an alias stands for now."""
        return await self.cache.get(reference)

    async def models(
        self, limit: int, cursor: str | None, name: str | None, model: str | None
    ) -> ModelPage:
        return await asyncio.to_thread(self._store.catalogue.page, limit, cursor, name, model)

    async def delete(self, reference: str) -> None:
        self.cache.forget([await self._change(self._store.delete, reference)])

    async def aliases(self) -> list[Alias]:
        return await asyncio.to_thread(self._store.catalogue.aliases)

    async def alias(self, alias: str) -> Alias:
        return await asyncio.to_thread(self._store.catalogue.alias, alias)

    async def set_alias(self, alias: str, reference: str) -> Alias:
        return await self._change(self._store.set_alias, alias, reference)

    async def delete_alias(self, alias: str) -> None:
        await self._change(self._store.delete_alias, alias)

    async def offload(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Runs a module-level function in a helper process, where no fit is ahead of it."""
        result: Result = await self.helpers.run(Call(function, arguments))
        return result

    async def check_ready(self) -> None:
        if not (self.fitters.ready and self.helpers.ready):
            raise UnavailableError("starting", "The workers are not warm yet. Try again soon.")
        await asyncio.to_thread(self._store.check)

    async def _fit(self, upload: Upload, kind: TrainKind, note: Note) -> Trained:
        trained: Trained = await self.fitters.run(
            Call(tasks.fit, (upload, kind, self._setup), note)
        )
        return trained

    def _check_options(self, upload: Upload, kind: TrainKind) -> None:
        """Refuses bad options before they queue, unless finding them means reading much JSON."""
        if not upload.holds_options:
            tasks.check_source(upload.options(kind), upload.content is not None, self._setup)
        elif is_light(upload):
            tasks.open_training(upload, kind, self._setup)

    async def _change(self, change: Callable[..., Result], *arguments: str) -> Result:
        try:
            return await asyncio.to_thread(change, *arguments)
        finally:
            self.cache.expire()


async def _ignore(progress: float) -> None:
    """A client that waits for its fit is told of no progress."""


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Service]:
    """Starts the service with its workers and chores, and ends them in good order."""
    start_origin()
    scratch = Scratch(settings)
    with ExitStack() as held:
        store = held.enter_context(closing(open_store(settings.models_dir, settings.database_url)))
        # Swept first: after a crash, the new server may have the process id of the old.
        dead = scratch.sweep()
        metrics = Metrics(held.enter_context(scratch.folder(group_name())))
        service = Service(settings, store, held.enter_context(scratch.folder(uuid4().hex)), metrics)
        upkeep = Upkeep(settings, store, service.cache, service.jobs, scratch)
        with suppress(UnavailableError):  # on a full disk, what is stored must still be served
            store.ledger.fail_owned_by(dead)
            store.list_stray_files()
        chores = asyncio.gather(
            service.fitters.keep_staffed(), service.helpers.keep_staffed(), upkeep.run()
        )
        try:
            yield service
        finally:
            await service.jobs.close(settings.shutdown_seconds)
            chores.cancel()
            with suppress(asyncio.CancelledError):
                await chores
