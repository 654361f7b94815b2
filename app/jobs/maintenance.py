"""The chores that run beside the requests: watching the store, and tidying up after faults."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from app.errors import UnavailableError
from app.jobs.runner import Board
from app.runtime.logs import report, report_bug
from app.runtime.temporary import Scratch
from app.settings import Settings
from app.store.cache import ModelCache
from app.store.store import Store

_POLL_SECONDS = 0.2
_TIDY_SECONDS = 2


class Upkeep:
    def __init__(
        self, settings: Settings, store: Store, cache: ModelCache, board: Board, scratch: Scratch
    ) -> None:
        self._settings = settings
        self._store = store
        self._cache = cache
        self._board = board
        self._scratch = scratch
        self._reachable_since: float | None = time.monotonic()

    async def run(self) -> None:
        await asyncio.gather(
            _repeat(self._poll, _POLL_SECONDS),
            _repeat(self._board.renew, _POLL_SECONDS),
            _repeat(lambda: asyncio.to_thread(self._tidy), _TIDY_SECONDS),
        )

    async def _poll(self) -> None:
        try:
            revision = await asyncio.to_thread(self._store.database.poll)
        except UnavailableError as error:
            if self._reachable_since is not None:
                report("database lost", logging.ERROR, cause=str(error.__cause__))
            self._reachable_since = None
            return
        if self._reachable_since is None:
            report("database regained")
            self._reachable_since = time.monotonic()
        await self._cache.prune(revision)

    def _tidy(self) -> None:
        if dead := self._scratch.sweep():  # on this machine, a death needs no lease to be seen
            self._store.ledger.fail_owned_by(dead)
        lease, since = self._settings.job_lease_seconds, self._reachable_since
        # After an outage every job looks silent, so their owners get time to speak up.
        if since is not None and time.monotonic() - since > lease:
            self._store.ledger.fail_silent(lease)
        self._store.ledger.forget_ended(self._settings.keep_jobs_seconds)
        self._store.finish_deletes()


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            with suppress(UnavailableError):  # it is tried again soon
                await chore()
        except Exception as error:
            report_bug(error)
