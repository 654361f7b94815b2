"""The jobs of this process: fits whose clients do not wait for them."""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress

from app.errors import RidgelineError, UnavailableError
from app.runtime.logs import report, report_bug
from app.store.records import Job
from app.store.store import Store
from app.workers.tasks import Trained
from app.workers.worker_main import internal_error

_SAVE_PATIENCE_SECONDS = 60

Note = Callable[[float], Awaitable[None]]
Fit = Callable[[Note], Awaitable[Trained]]


class Board:
    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._owner = owner
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._progress: dict[str, float] = {}  # of those that have started

    async def submit(self, fit: Fit, clean_up: Callable[[], None]) -> Job:
        job = Job(uuid.uuid4().hex, "queued")
        await asyncio.to_thread(self._store.ledger.add, job.id, self._owner)

        def finish(_: object) -> None:
            del self._tasks[job.id]
            self._progress.pop(job.id, None)
            clean_up()

        self._tasks[job.id] = asyncio.create_task(self._run(job.id, fit))
        self._tasks[job.id].add_done_callback(finish)
        return job

    async def get(self, job_id: str) -> Job:
        return await asyncio.to_thread(self._store.ledger.get, job_id)

    async def cancel(self, job_id: str) -> Job:
        """Another process's job stops when that process next renews it."""
        job = await asyncio.to_thread(self._store.ledger.cancel, job_id)
        self._stop(job_id)
        return job

    async def renew(self) -> None:
        """Publishes progress, which is also the sign of life, and stops what was cancelled."""
        if states := [self._state(job_id) for job_id in self._tasks]:
            for job_id in await asyncio.to_thread(self._store.ledger.renew, states):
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
            await asyncio.to_thread(self._store.ledger.fail_owned_by, [self._owner])

    def _state(self, job_id: str) -> Job:
        started = job_id in self._progress
        return Job(job_id, "running" if started else "queued", self._progress.get(job_id, 0.0))

    def _stop(self, job_id: str) -> None:
        if task := self._tasks.get(job_id):
            task.cancel()

    async def _run(self, job_id: str, fit: Fit) -> None:
        async def note(share: float) -> None:
            if job_id in self._tasks:  # progress never falls, and is 1 only once the job is done
                self._progress[job_id] = max(self._progress.get(job_id, 0.0), min(share, 0.99))

        try:
            await self._save(await fit(note), job_id)
        except RidgelineError as error:
            await self._fail(job_id, error)
        except Exception as error:
            report_bug(error)
            await self._fail(job_id, internal_error())

    async def _save(self, trained: Trained, job_id: str) -> None:
        """Waits out a short outage: the fit may have taken an hour."""
        deadline = time.monotonic() + _SAVE_PATIENCE_SECONDS
        while True:
            try:
                await asyncio.to_thread(self._store.save, trained.model, job_id)
                return
            except UnavailableError as error:
                if error.code == "disk_full" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(1)

    async def _fail(self, job_id: str, error: RidgelineError) -> None:
        report("job failed", logging.WARNING, job_id=job_id, code=error.code)
        with suppress(UnavailableError):  # then it fails when its lease runs out
            await asyncio.to_thread(self._store.ledger.fail, job_id, error)
