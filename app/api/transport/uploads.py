"""Takes a table in any of the three ways: as JSON, in a form, or as the raw body."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from app.api.transport.bodies import Sink, pieces
from app.api.transport.forms import Form, bare_type
from app.errors import UnreadableError, UnsupportedError
from app.workers.cost import LIGHT_BYTES
from app.workers.upload import JSON, Pairs, Upload

FORM = "multipart/form-data"
_CURL_DEFAULT = "application/x-www-form-urlencoded"
_ENCODINGS = (b"identity", b"gzip", b"x-gzip")  # the readers know gzip by its first bytes

Result = TypeVar("Result")


async def receive_upload(scope: Scope, receive: Receive, spool: Path) -> Upload:
    """The caller must `discard` it."""
    fields = scope["fields"]
    if b"content-encoding" in fields and fields[b"content-encoding"].lower() not in _ENCODINGS:
        raise UnsupportedError("unsupported_encoding", "The only Content-Encoding read is gzip.")
    content_type = fields.get(b"content-type", b"")
    media_type = bare_type(content_type)
    pairs = _query(scope["query_string"]) if scope["query_string"] else ()
    message = await receive()
    if media_type == FORM:
        return await _form(pieces(message, receive), content_type, pairs, spool)
    content = message.get("body")
    if content is None or message.get("more_body") or len(content) > LIGHT_BYTES:
        content = await _whole(pieces(message, receive), spool)
    if media_type == JSON or media_type.endswith("+json"):
        return Upload(content if content or not pairs else None, JSON, None, pairs, True)
    upload = Upload(content or None, media_type or None, None, pairs)
    if content and media_type == _CURL_DEFAULT:
        upload.discard()
        detail = (
            "Set Content-Type to what the body is, such as application/json or text/csv. "
            "With curl, use --json or -F in place of -d."
        )
        raise UnsupportedError("unsupported_media_type", detail)
    return upload


async def unless_hung_up(receive: Receive, work: Coroutine[Any, Any, Result]) -> Result:
    """Cancels the work if its client leaves. The body must have been received."""
    task, hang_up = asyncio.create_task(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        hang_up.cancel()


async def _whole(body: AsyncIterator[bytes], spool: Path) -> bytes | Path:
    async with Sink(spool) as sink:
        async for piece in body:
            sink.add(piece)
            await sink.drain()
        return await sink.content()


async def _form(
    body: AsyncIterator[bytes], content_type: bytes, query: Pairs, spool: Path
) -> Upload:
    async with Sink(spool) as sink:
        form = Form(content_type, sink)
        async for piece in body:
            form.write(piece)
            await sink.drain()
        form.finish()
        content = await sink.content() if form.has_file else None
    return Upload(content, form.media_type, form.filename, [*query, *form.pairs])


def _query(text: bytes) -> Pairs:
    try:
        return parse_qsl(text.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise UnreadableError("invalid_query", "The query string is not UTF-8.") from None
