"""A fixed number of warm workers, each replaced when it dies or its call is cancelled.

The standard library's pool cannot cancel a running call. Pebble's can, but its workers share one
pipe and its locks, so that killing an idle one breaks the pool.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil

from app.errors import RidgelineError, UnavailableError
from app.runtime.logs import report_fault, request_id
from app.runtime.monitoring import PoolMetrics
from app.workers.protocol import Call, detached
from app.workers.worker import Limits, Worker

_RETRY_SECONDS = 2

Answerer = Callable[[Any], Coroutine[Any, Any, Any]]  # answers a call's questions, on the loop


class Pool:
    """Has a *place* for each request that runs or waits. A request takes one before it is run."""

    def __init__(
        self,
        *,
        size: int,
        max_waiting: int,
        limits: Limits,
        warm_up: Callable[[], None] | None,
        metrics: PoolMetrics,
    ) -> None:
        self.ready = False  # whether the latest attempt to start a worker succeeded
        self._free_places = size + max_waiting
        self._metrics = metrics
        self._limits = limits
        self._warm_up = warm_up
        self._workers: set[Worker] = set()
        self._idle = asyncio.LifoQueue[Worker]()  # the last one used has the warmest caches
        self._missing_workers = asyncio.Semaphore(size)
        self._threads = ThreadPoolExecutor(2 * size + 1, "pool")  # a killed call ends a bit later

    async def start_missing_workers(self) -> None:
        """Runs until it is cancelled. One by one, so that only the first compiles the kernels."""
        try:
            while True:
                await self._missing_workers.acquire()
                self.ready = await self._start_worker()
                if not self.ready:
                    self._missing_workers.release()
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self.ready = False
            for worker in self._workers:
                worker.kill()
            self._threads.shutdown(wait=False)

    def take_place(self) -> None:
        """Refuses the request if the queue is full."""
        if not self._free_places:
            raise UnavailableError("queue_full", "Too many requests are waiting. Try again soon.")
        self._free_places -= 1

    def leave_place(self) -> None:
        """Gives a place back."""
        self._free_places += 1

    async def run(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        answerer: Answerer,
        on_start: Callable[[], None] = lambda: None,
    ) -> Any:
        """Has a worker run `function(ask, *arguments)`, and calls `on_start` once one is free.

        Cancelling this kills the worker, which frees its CPU and memory at once.
        """
        with self._metrics.waiting.track_inprogress():
            worker = await self._next_idle_worker()
        on_start()
        with self._metrics.running.track_inprogress():
            return await self._run_on(worker, Call(function, arguments, request_id.get()), answerer)

    async def _run_on(self, worker: Worker, call: Call, answerer: Answerer) -> Any:
        loop = asyncio.get_running_loop()

        def answer(question: Any) -> Any:
            try:
                return asyncio.run_coroutine_threadsafe(answerer(question), loop).result()
            except RidgelineError as error:
                return detached(error)

        started, outcome = time.perf_counter(), "failed"
        try:
            result = await self._on_thread(worker.run, call, answer, self._limits)
            outcome = "succeeded"
            return result
        except asyncio.CancelledError:
            outcome = "cancelled"
            worker.kill()
            raise
        finally:
            self._metrics.seconds.labels(outcome).observe(time.perf_counter() - started)
            if worker.usable:
                self._idle.put_nowait(worker)
            else:
                self._replace(worker)

    async def _next_idle_worker(self) -> Worker:
        while not (worker := await self._idle.get()).usable:
            self._replace(worker)
        return worker

    def _replace(self, worker: Worker) -> None:
        self._forget(worker)
        self._missing_workers.release()

    def _forget(self, worker: Worker) -> None:
        self._workers.discard(worker)
        self._limits.budget.workers.discard(worker)

    async def _start_worker(self) -> bool:
        worker: Worker | None = None
        try:
            worker = await self._on_thread(Worker)
            self._workers.add(worker)
            self._limits.budget.workers.add(worker)
            await self._on_thread(worker.warm_up, self._warm_up)
        except (EOFError, OSError, psutil.Error) as error:
            report_fault("start of a worker", str(error) or "it ended before it was warm")
            if worker:
                self._forget(worker)
            return False
        self._idle.put_nowait(worker)
        return True

    def _on_thread[Result](
        self, function: Callable[..., Result], *arguments: Any
    ) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
