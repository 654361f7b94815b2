"""Takes a table in any of the three ways: as JSON, in a form, or as the raw body."""

import asyncio
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope

from app.api.transport.bodies import Body, Collector
from app.api.transport.forms import MAX_FIELDS, Form
from app.api.transport.media_types import parse_content_type
from app.contract.options.pairs import Pairs
from app.errors import TooLargeError, UnreadableError, UnsupportedError
from app.workers.reservation import MAX_BYTES_IN_MEMORY, Reservation
from app.workers.upload import JSON, Upload

_FORM = "multipart/form-data"
_CURL_DEFAULT = "application/x-www-form-urlencoded"
_GZIP_OR_NONE = ("identity", "gzip", "x-gzip")  # the readers know gzip by its first bytes
_MAX_QUERY_PAIRS = 5000
_FORM_BYTES_ON_THE_LOOP = 4096  # the parser may take a microsecond for each


async def receive_upload(scope: Scope, receive: Receive, max_fields: int = MAX_FIELDS) -> Upload:
    """The request's table and options. A spooled one lasts as long as the request's room."""
    fields = scope["fields"]
    if b"content-encoding" in fields:
        content_encoding(scope)
    content_type = parse_content_type(fields.get(b"content-type", b""))
    media_type = content_type.media_type
    pairs = query_pairs(scope) if scope["query_string"] else ()
    if media_type == _FORM:
        form = Form(content_type.boundary, max_fields)
        return await _receive_form(Body(scope, receive), form, pairs, scope["room"])
    content = await receive_content(scope, receive)
    if media_type == JSON or media_type.endswith("+json"):
        if pairs and not content:  # all options are in the query, as they may be with a source
            return Upload(None, JSON, pairs, holds_options=True)
        return Upload(content, JSON, pairs, holds_options=True)
    if content and media_type == _CURL_DEFAULT:
        detail = (
            "Set Content-Type to what the body is, such as application/json or text/csv. "
            "With curl, use --json or -F in place of -d."
        )
        raise UnsupportedError("unsupported_media_type", detail)
    return Upload(content or None, media_type or None, pairs, charset=content_type.charset)


async def receive_content(scope: Scope, receive: Receive) -> bytes | Path:
    """The body as it was sent: in memory, or in the spool."""
    body = Body(scope, receive)
    first = await body.next_piece()
    if body.ended and len(first) <= MAX_BYTES_IN_MEMORY:
        return first
    async with Collector(scope["room"]) as collector:
        await collector.add(first)
        async for piece in body:
            await collector.add(piece)
        return await collector.content()


def content_encoding(scope: Scope, also: str = "gzip") -> str:
    """How the body is compressed. Anything but gzip, and the encoding `also`, is refused."""
    encoding: str = scope["fields"].get(b"content-encoding", b"identity").decode("latin-1").lower()
    if encoding not in (*_GZIP_OR_NONE, also):
        raise UnsupportedError("unsupported_encoding", "Send gzip, or no Content-Encoding.")
    return encoding


def query_pairs(scope: Scope) -> Pairs:
    """The names and values in the URL."""
    try:
        query = scope["query_string"].decode()
        return parse_qsl(
            query, keep_blank_values=True, errors="strict", max_num_fields=_MAX_QUERY_PAIRS
        )
    except UnicodeDecodeError:
        raise UnreadableError("invalid_query", "The query string is not UTF-8.") from None
    except ValueError:
        detail = f"A query string takes {_MAX_QUERY_PAIRS:,} values. Send more in JSON or a form."
        raise TooLargeError("query_too_large", detail) from None


async def _receive_form(body: Body, form: Form, query: Pairs, room: Reservation) -> Upload:
    async with Collector(room) as collector:
        waiting: list[bytes] = []
        waiting_bytes = 0
        async for piece in body:
            waiting.append(piece)
            waiting_bytes += len(piece)
            if not body.ended and waiting_bytes < MAX_BYTES_IN_MEMORY:
                continue  # going to a thread is worth it only for so much
            if waiting_bytes <= _FORM_BYTES_ON_THE_LOOP:
                file_pieces = form.parse(waiting)
            else:
                file_pieces = await asyncio.to_thread(form.parse, waiting)
            waiting, waiting_bytes = [], 0
            for file_piece in file_pieces:
                await collector.add(file_piece)
        form.finish()
        content = await collector.content() if form.has_file else None
    return Upload(
        content,
        form.file_type.media_type or None,
        [*query, *form.pairs],
        filename=form.filename,
        charset=form.file_type.charset,
    )
