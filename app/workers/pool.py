"""A fixed number of warm workers, each replaced when it dies or its call is cancelled.

The standard library's pool cannot cancel a running call. Pebble's can, but its workers share one
pipe and its locks, so that killing an idle one breaks the pool.
"""

import asyncio
import logging
import pickle
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import psutil

from app.errors import RidgelineError, UnavailableError
from app.runtime.logs import report, request_id
from app.runtime.monitoring import PoolMetrics
from app.workers.worker import Limits, Worker

_RETRY_SECONDS = 2


class Call(NamedTuple):
    """With `answer`, the function's first argument is a way to ask it."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    answer: Callable[[Any], Awaitable[Any]] | None = None


class Pool:
    def __init__(
        self,
        size: int,
        max_waiting: int,
        limits: Limits,
        prepare: Callable[[], None],
        metrics: PoolMetrics,
    ) -> None:
        self.ready = False  # whether the latest attempt to start a worker succeeded
        self._calls = 0
        self._metrics = metrics
        self._capacity = size + max_waiting
        self._limits = limits
        self._prepare = prepare
        self._workers: set[Worker] = set()
        self._idle = asyncio.LifoQueue[Worker]()  # the last one used has the warmest caches
        self._vacancies = asyncio.Semaphore(size)
        self._threads = ThreadPoolExecutor(2 * size + 1, "pool")  # a killed call ends a bit later

    async def keep_staffed(self) -> None:
        """Starts workers one by one, so that only the first compiles the kernels."""
        try:
            while True:
                await self._vacancies.acquire()
                self.ready = await self._hire()
                if not self.ready:
                    self._vacancies.release()
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self.ready = False
            for worker in self._workers:
                worker.kill()
            self._threads.shutdown(wait=False)

    def check_room(self) -> None:
        if self._calls >= self._capacity:
            raise UnavailableError("queue_full", "Too many requests are waiting. Try again soon.")

    async def run(self, call: Call) -> Any:
        """Cancelling this kills the worker, which frees its CPU and memory at once."""
        self.check_room()
        self._calls += 1
        try:
            with self._metrics.waiting.track_inprogress():
                worker = await self._take()
            with self._metrics.running.track_inprogress():
                return await self._run_on(worker, call)
        finally:
            self._calls -= 1

    async def _run_on(self, worker: Worker, call: Call) -> Any:
        loop = asyncio.get_running_loop()

        def answer(question: Any) -> bytes:
            return asyncio.run_coroutine_threadsafe(_answer(call, question), loop).result()

        started, outcome = time.perf_counter(), "failed"
        try:
            # Pickled on the loop: only there does a model, which memoises as it works, hold still.
            message = pickle.dumps((*call[:2], bool(call.answer), request_id.get()), protocol=5)
            result = await self._on_thread(worker.run, message, answer, self._limits)
            outcome = "succeeded"
            return result
        except asyncio.CancelledError:
            outcome = "cancelled"
            worker.kill()
            raise
        finally:
            self._metrics.seconds.labels(outcome).observe(time.perf_counter() - started)
            if self._keep(worker):
                self._idle.put_nowait(worker)

    async def _take(self) -> Worker:
        while not self._keep(worker := await self._idle.get()):
            pass
        return worker

    def _keep(self, worker: Worker) -> bool:
        if worker.usable:
            return True
        self._workers.discard(worker)
        self._vacancies.release()
        return False

    async def _hire(self) -> bool:
        worker = None
        try:
            worker = await self._on_thread(Worker, self._prepare)
            self._workers.add(worker)
            await self._on_thread(worker.wait_until_warm)
        except (EOFError, OSError, psutil.Error):
            report("a worker failed to start", logging.ERROR)
            self._workers -= {worker}
            return False
        self._idle.put_nowait(worker)
        return True

    def _on_thread(self, function: Callable[..., Any], *arguments: Any) -> asyncio.Future[Any]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)


async def _answer(call: Call, question: Any) -> bytes:
    try:
        answer = await call.answer(question) if call.answer else None
    except RidgelineError as error:
        answer = error
    return pickle.dumps(answer, protocol=5)
