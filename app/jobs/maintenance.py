"""The periodic work beside the requests: watching the store, and tidying up after faults."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from app.errors import UnavailableError
from app.jobs.runner import JobRunner
from app.runtime.logs import report, report_bug
from app.settings import Settings
from app.store.cache import ModelCache
from app.store.store import Store

_POLL_SECONDS = 0.2
_TIDY_SECONDS = 2


class Maintenance:
    """`tidy_temporary_space` returns the owners of jobs that it has found dead."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        cache: ModelCache,
        jobs: JobRunner,
        tidy_temporary_space: Callable[[], list[str]],
    ) -> None:
        self._settings = settings
        self._store = store
        self._cache = cache
        self._jobs = jobs
        self._tidy_temporary_space = tidy_temporary_space
        self._reachable_since: float | None = time.monotonic()

    async def run(self) -> None:
        """Runs until it is cancelled."""
        await asyncio.gather(
            _repeat(self._poll_database, _POLL_SECONDS),
            _repeat(self._jobs.renew, _POLL_SECONDS),
            _repeat(partial(asyncio.to_thread, self._tidy), _TIDY_SECONDS),
        )

    async def _poll_database(self) -> None:
        try:
            revision = await asyncio.to_thread(self._store.database.poll)
        except UnavailableError:
            self._reachable_since = None
            return
        if self._reachable_since is None:
            report("database regained")
            self._reachable_since = time.monotonic()
        await self._cache.prune(revision)

    def _tidy(self) -> None:
        jobs = self._store.jobs
        with suppress(UnavailableError):
            if dead := self._tidy_temporary_space():  # on this machine, a death needs no lease
                jobs.fail_owned_by(dead)
        lease, since = self._settings.job_lease_seconds, self._reachable_since
        # After an outage every job looks silent, so their owners get time to speak up.
        if since is not None and time.monotonic() - since > lease:
            jobs.fail_silent(lease)
        jobs.forget_ended(self._settings.keep_jobs_seconds)
        self._store.finish_deletes()


async def _repeat(step: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            with suppress(UnavailableError):  # it is tried again soon
                await step()
        except Exception as error:
            report_bug(error)
