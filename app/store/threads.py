"""Lets the event loop call the store, whose methods block."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from app.store.faults import store_down

_THREADS = 12  # fewer than the database's pool has connections
_QUEUE_SECONDS = 5

# Threads of its own, so that a store that hangs holds up no upload.
_threads = ThreadPoolExecutor(_THREADS, "store")


async def in_store_thread[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Runs a call on a thread. One that finds no free thread in time is refused, and never runs."""
    call = _threads.submit(copy_context().run, function, *arguments)
    result = asyncio.wrap_future(call)
    try:
        await asyncio.wait([result], timeout=_QUEUE_SECONDS)
        if call.cancel():
            raise store_down("store", "earlier calls do not end")
        return await result
    finally:
        result.cancel()
