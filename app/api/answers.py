"""What the routes share: the service, and the ways to answer."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import fastapi
from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Send

from app.contract.json_text import to_json
from app.service import Service
from app.store.faults import disk_faults
from app.tables import WRITTEN_TYPES
from app.workers.helpers import Answer, Helpers, Task
from app.workers.reservation import MAX_BYTES_IN_MEMORY, SPOOL
from app.workers.upload import JSON

_CONTENT_TYPES = {
    name: (f"{name}; charset=utf-8" if name.startswith("text/") else name).encode()
    for name in (JSON, *WRITTEN_TYPES)
}


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Reference = Annotated[str, fastapi.Path(description="A model's id, or an alias.")]


def json_answer(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """A JSON answer that skips FastAPI's encoder. Bytes are taken to be JSON already."""
    body = content if isinstance(content, bytes) else to_json(content)
    return Response(body, status, headers, JSON)


async def send_answer(send: Send, answer: Answer, media_type: str) -> None:
    """Sends an answer that is in memory, with less work than a `Response` takes."""
    body = answer.body
    assert isinstance(body, bytes)
    headers = {b"content-type": _CONTENT_TYPES[media_type], b"content-length": b"%d" % len(body)}
    for name, value in answer.headers.items():
        headers[name.lower().encode()] = value.encode()
    await send({"type": "http.response.start", "status": 200, "headers": headers.items()})
    await send({"type": "http.response.body", "body": body})


async def helper_answer(
    request: Request,
    task: Task,
    *arguments: Any,
    media_type: str = JSON,
    headers: Mapping[str, str] | None = None,
    workers: Helpers | None = None,
) -> Response:
    """The answer that a helper makes by `task(find_model, *arguments)`."""
    service: Service = request.scope["state"]["service"]
    work = (workers or service.helpers).run(request.scope["room"], task, *arguments)
    answer = await unless_hung_up(request.receive, work)
    service.count_usage(answer)
    headers = {**(headers or {}), **answer.headers}
    if not isinstance(answer.body, Path):
        return Response(answer.body, 200, headers, media_type)
    with disk_faults(SPOOL):
        length = {"Content-Length": str(answer.body.stat().st_size)}
        file = answer.body.open("rb")
    return StreamingResponse(_pieces(file), 200, headers | length, media_type)


async def unless_hung_up[Result](receive: Receive, work: Coroutine[Any, Any, Result]) -> Result:
    """Cancels the work if its client leaves. What is left of the body is thrown away."""
    task, hang_up = asyncio.create_task(work), asyncio.create_task(_disconnect(receive))
    try:
        await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            return task.result()
        hang_up.result()
        raise ClientDisconnect
    finally:
        task.cancel()
        hang_up.cancel()


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _pieces(file: BinaryIO) -> AsyncIterator[bytes]:
    with file:
        while piece := await asyncio.to_thread(file.read, MAX_BYTES_IN_MEMORY):
            yield piece
