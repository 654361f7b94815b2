"""Runs the jobs of this serving process, and keeps the store's table of jobs up to date."""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress

from app.errors import RidgelineError, UnavailableError
from app.runtime.logs import internal_error, report
from app.store.records import Job
from app.store.store import Store
from app.store.threads import in_store_thread
from app.workers.tasks import Trained

_SAVE_PATIENCE_SECONDS = 60
_SAVE_RETRY_SECONDS = 1
_MAX_UNFINISHED_PROGRESS = 0.99  # 1 means that the model is stored

NoteProgress = Callable[[float], None]  # hears of the share that is done
Fit = Callable[[NoteProgress], Awaitable[Trained]]


class JobRunner:
    """`owner` names this process in the table, so that its jobs can be failed if it dies."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._owner = owner
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._progress: dict[str, float] = {}  # of those that have started

    async def submit(self, fit: Fit, clean_up: Callable[[], None]) -> Job:
        """Starts a job. If this returns, `clean_up` is called however the job ends."""
        job = Job(uuid.uuid4().hex, "queued")
        await in_store_thread(self._store.jobs.add, job.id, self._owner)

        def finish(_: object) -> None:
            del self._tasks[job.id]
            self._progress.pop(job.id, None)
            clean_up()

        self._tasks[job.id] = asyncio.create_task(self._run(job.id, fit))
        self._tasks[job.id].add_done_callback(finish)
        return job

    async def get(self, job_id: str) -> Job:
        """The state of any process's job."""
        return await in_store_thread(self._store.jobs.get, job_id)

    async def cancel(self, job_id: str) -> Job:
        """Another process's job stops when that process next renews it."""
        job = await in_store_thread(self._store.jobs.cancel, job_id)
        self._stop(job_id)
        return job

    async def renew(self) -> None:
        """Publishes progress, which is also the sign of life, and stops what was cancelled."""
        if states := [self._state(job_id) for job_id in self._tasks]:
            # Not on the store's threads: if a bucket held them all, these jobs would seem dead.
            for job_id in await asyncio.to_thread(self._store.jobs.renew, states):
                self._stop(job_id)

    async def close(self, seconds: float) -> None:
        """Gives the jobs some time to end, and fails the rest."""
        if not self._tasks:
            return
        _, unfinished = await asyncio.wait(self._tasks.values(), timeout=seconds)
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        with suppress(UnavailableError):
            await in_store_thread(self._store.jobs.fail_owned_by, [self._owner])

    def _state(self, job_id: str) -> Job:
        if job_id in self._progress:
            return Job(job_id, "running", self._progress[job_id])
        return Job(job_id, "queued")

    def _stop(self, job_id: str) -> None:
        if task := self._tasks.get(job_id):
            task.cancel()

    async def _run(self, job_id: str, fit: Fit) -> None:
        def note_progress(share: float) -> None:
            if job_id in self._tasks:
                share = min(share, _MAX_UNFINISHED_PROGRESS)
                self._progress[job_id] = max(self._progress.get(job_id, 0.0), share)

        try:
            await self._save(await fit(note_progress), job_id)
        except RidgelineError as error:
            await self._fail(job_id, error)
        except Exception as error:
            await self._fail(job_id, internal_error(error))

    async def _save(self, trained: Trained, job_id: str) -> None:
        """Waits out a short outage: the fit may have taken an hour."""
        deadline = time.monotonic() + _SAVE_PATIENCE_SECONDS
        while True:
            try:
                await in_store_thread(self._store.save, trained.model, job_id)
                return
            except UnavailableError as error:
                if error.code == "disk_full" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_SAVE_RETRY_SECONDS)

    async def _fail(self, job_id: str, error: RidgelineError) -> None:
        report("job failed", logging.WARNING, job_id=job_id, code=error.code)
        with suppress(UnavailableError):  # then it fails when its lease runs out
            await in_store_thread(self._store.jobs.fail, job_id, error)
