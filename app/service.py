"""The use cases. Nothing here knows HTTP, and nothing here keeps the event loop for long."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from app.contract.options import PredictOptions, parse_options
from app.contract.options.like import Record, inherit, like_of
from app.contract.options.pairs import given_values
from app.errors import TooLargeError, UnavailableError
from app.jobs.maintenance import Maintenance
from app.jobs.runner import JobRunner, NoteProgress
from app.model.model import Model
from app.runtime.monitoring import Metrics, metrics_folder_name
from app.runtime.temporary import HeldFolder, TemporarySpace
from app.settings import Settings
from app.store.cache import ModelCache
from app.store.faults import disk_faults, store_down
from app.store.opening import open_store
from app.store.records import Alias, AliasWithHistory, Job, ModelPage
from app.store.store import Store
from app.store.threads import in_store_thread
from app.workers import tasks
from app.workers.cost import LOOP_BUDGET, estimate_predicting, estimate_reading
from app.workers.fork_server import FORK_SERVER
from app.workers.helpers import Answer, Helpers
from app.workers.pool import Pool
from app.workers.predicting import Client, check_batch_source, predictions
from app.workers.recording import WhichRecord
from app.workers.reservation import SPOOL, Reservation
from app.workers.tasks import Trained, TrainKind
from app.workers.upload import Upload
from app.workers.worker import Limits, MemoryBudget

_MAX_WAITING_FOR_A_HELPER = 256
_READINESS_SECONDS = 3


class Service:
    """One serving process's store, cache, workers and jobs."""

    def __init__(
        self, settings: Settings, store: Store, spool: HeldFolder, metrics: Metrics
    ) -> None:
        self.metrics = metrics
        self.settings = settings
        self.cache = ModelCache(store, settings.model_cache_bytes, metrics.note_cache_size)
        self.jobs = JobRunner(store, owner=spool.path.name)
        memory = settings.max_worker_bytes, MemoryBudget(settings.all_workers_bytes)
        self.fitters = Pool(
            size=settings.fit_workers,
            max_waiting=settings.max_queued_fits,
            limits=Limits(settings.max_fit_seconds, "MAX_FIT_SECONDS", *memory),
            warm_up=tasks.warm_up_solvers,
            metrics=metrics.pool("fit"),
        )
        helper_pool = Pool(
            size=settings.helper_workers,
            max_waiting=_MAX_WAITING_FOR_A_HELPER,
            limits=Limits(settings.max_helper_seconds, "MAX_HELPER_SECONDS", *memory),
            warm_up=None,
            metrics=metrics.pool("helper"),
        )
        self.helpers = Helpers(helper_pool, self.cache)
        self.batch_workers = Helpers(self.fitters, self.cache)  # a source may take as long as a fit
        self._store = store
        self._spool = spool
        self.fit_settings = tasks.FitSettings(
            settings.max_body_bytes, settings.data_root, settings.scheduler
        )

    def new_reservation(self) -> Reservation:
        """For one request. The caller must release it."""
        return Reservation(self._spool, self.helpers.pool)

    async def train(self, upload: Upload, kind: TrainKind) -> Trained:
        """Fits a model and stores it. The request must have its place among the fits."""
        if not upload.holds_options:
            await self._check_pairs(upload, kind)
        trained = await self._fit(upload, kind, _ignore_progress)
        await in_store_thread(self._store.save, trained.model)
        return trained

    async def train_later(self, room: Reservation, upload: Upload, kind: TrainKind) -> Job:
        """Starts a job, which takes over the request's room. Bad options are refused first."""
        if not upload.holds_options:
            await self._check_pairs(upload, kind)
        else:
            await self._check_body(room, upload, kind)
        await in_store_thread(self._store.files.check)
        room = room.hand_over()
        try:
            return await self.jobs.submit(partial(self._fit, upload, kind), room.release)
        except BaseException:
            room.release()
            raise

    async def predict_if_cheap(self, upload: Upload, client: Client) -> Answer | Helpers:
        """The predictions; or, if they are too much work for the event loop, whom to ask."""
        reading = estimate_reading(upload)
        if reading.cost > LOOP_BUDGET:
            return self.helpers
        try:
            max_bytes = min(reading.max_bytes, self.settings.max_body_bytes)
            table, options = upload.open(PredictOptions, max_bytes)
            if options.source is not None:
                check_batch_source(options, table is not None, client, self.fit_settings)
                await self.cache.get(options.model_id)  # an unknown one is refused before it queues
                return self.batch_workers
            loaded = self.cache.peek(options.model_id) or await self.cache.get(options.model_id)
            model = loaded.model
            if table is not None:
                cost = estimate_predicting(reading, table, model, options, client.media_type)
                if cost > LOOP_BUDGET:
                    return self.helpers
            return predictions(model, table, options, client)
        except TooLargeError:  # a small body that unpacks to a large table, which a helper may read
            return self.helpers

    def count_usage(self, answer: Answer) -> None:
        """Notes the rows of an answer that holds predictions."""
        if answer.usage is not None:
            self.metrics.count_rows(*answer.usage)

    async def model(self, reference: str) -> Model:
        """The model that an id or an alias stands for now."""
        return (await self.cache.get(reference)).model

    async def models(
        self, limit: int, cursor: str | None, name: str | None, model: str | None, q: str | None
    ) -> ModelPage:
        """A page of the list of models."""
        return await in_store_thread(self._store.catalogue.page, limit, cursor, name, model, q)

    async def delete(self, reference: str) -> None:
        """Removes a model for good."""
        self.cache.forget([await self._change(self._store.delete, reference)])

    async def aliases(self) -> list[Alias]:
        """All aliases, by name."""
        return await in_store_thread(self._store.catalogue.aliases)

    async def alias(self, alias: str) -> AliasWithHistory:
        """The model that an alias points at, and those that it did."""
        return await in_store_thread(self._store.catalogue.alias_with_history, alias)

    async def set_alias(self, alias: str, reference: str, expect: str | None) -> Alias:
        """Makes or moves an alias."""
        return await self._change(self._store.set_alias, alias, reference, expect)

    async def delete_alias(self, alias: str, expect: str | None) -> None:
        """Removes an alias, and leaves its model."""
        await self._change(self._store.delete_alias, alias, expect)

    async def recent_jobs(self, limit: int) -> list[Job]:
        """Of all serving processes: the unfinished ones first."""
        return await in_store_thread(self._store.jobs.recent, limit)

    async def check_ready(self) -> None:
        """Raises unless the workers are warm, and the store and the spool can be used."""
        if not (self.fitters.ready and self.helpers.pool.ready):
            raise UnavailableError("starting", "The workers are not warm yet. Try again soon.")
        try:
            async with asyncio.timeout(_READINESS_SECONDS):
                await in_store_thread(self._store.check)
        except TimeoutError:
            raise store_down("store", f"no answer in {_READINESS_SECONDS} seconds") from None
        with disk_faults(SPOOL):
            await asyncio.to_thread(self._spool.restore)

    async def _fit(self, upload: Upload, kind: TrainKind, note_progress: NoteProgress) -> Trained:
        async def answer(question: WhichRecord | float) -> Record | None:
            if isinstance(question, WhichRecord):
                return await self._record(question.reference)
            note_progress(question)
            return None

        trained: Trained = await self.fitters.run(
            tasks.fit,
            upload,
            kind,
            self.fit_settings,
            answerer=answer,
            on_start=partial(note_progress, 0.0),
        )
        return trained

    async def _check_pairs(self, upload: Upload, kind: TrainKind) -> None:
        """Refuses bad options in a query or a form before they queue."""
        values, has_table = given_values(kind, upload.pairs, {}), upload.content is not None
        if like := like_of(values):
            values = inherit(kind, values, await self._record(like), has_table)
        tasks.check_source(parse_options(kind, values).source, has_table, self.fit_settings)

    async def _check_body(self, room: Reservation, upload: Upload, kind: TrainKind) -> None:
        """The same for a JSON body, unless it was spooled: that is too long to read twice."""
        if estimate_reading(upload).cost <= LOOP_BUDGET:
            with suppress(_NeedsRecordError):
                tasks.open_training(upload, kind, self.fit_settings, _leave_to_a_helper)
                return
        if not isinstance(upload.content, Path):
            await self.helpers.run(room, tasks.check_training, upload, kind, self.fit_settings)

    async def _record(self, reference: str) -> Record:
        return Record.of((await self.model(reference)).document)

    async def _change[Result](
        self, change: Callable[..., Result], *arguments: str | None
    ) -> Result:
        try:
            return await in_store_thread(change, *arguments)
        finally:
            self.cache.expire()


class _NeedsRecordError(Exception):
    """Opening a body cannot wait for the store, so on the event loop it stops at `like`."""


def _leave_to_a_helper(reference: str) -> Record:
    raise _NeedsRecordError


def _ignore_progress(share: float) -> None:
    """A client that waits for its fit is told of no progress."""


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Service]:
    """Starts the service with its workers and its maintenance, and ends them in good order."""
    FORK_SERVER.start()
    space = TemporarySpace(settings)
    with ExitStack() as held:
        store = held.enter_context(closing(open_store(settings.models_dir, settings.database_url)))
        # This comes first: after a crash, the new server may have the process id of the old.
        dead = space.remove_abandoned()
        metrics = Metrics(held.enter_context(closing(HeldFolder(space, metrics_folder_name()))))
        spool = held.enter_context(closing(HeldFolder(space, uuid4().hex)))
        service = Service(settings, store, spool, metrics)
        with suppress(UnavailableError):  # on a full disk, what is stored must still be served
            store.jobs.fail_owned_by(dead)
            store.list_stray_files()
            store.renew_entries()

        def tidy_temporary_space() -> list[str]:
            with disk_faults(SPOOL):
                spool.restore()
                metrics.refresh()
                return space.remove_abandoned()

        background = asyncio.gather(
            service.fitters.start_missing_workers(),
            service.helpers.pool.start_missing_workers(),
            Maintenance(settings, store, service.cache, service.jobs, tidy_temporary_space).run(),
        )
        try:
            yield service
        finally:
            await service.jobs.close(settings.shutdown_seconds)
            background.cancel()
            with suppress(asyncio.CancelledError):
                await background
