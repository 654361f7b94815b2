"""Limits on a connection, for what happens before a request reaches the application and after.

uvicorn holds headers of any size, queues any number of pipelined requests, and waits for ever for
a client that neither sends nor reads. `bodies.py` has the limits on a request's body.
"""

import asyncio
from http import HTTPStatus
from typing import Any, Literal, NamedTuple

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.problems import HeadersTooLargeError, TimedOutError, problem_response
from app.api.transport.bodies import BODY_ARRIVED
from app.errors import RidgelineError, UnavailableError
from app.runtime.resources import max_open_files

MAX_HEAD_BYTES = 1 << 16  # of the request line and the headers; also of a chunked body's trailers

_MAX_PIPELINED = 32
_HEAD_SHARE = 1 / 4  # of the client's timeout: a head is one packet, where a body may be gigabytes
_CHECKS_PER_TIMEOUT = 16
_FILES_FOR_OTHER_USES = 256  # the store, the spool and the workers
_LINGER_SECONDS = 2


class _Wait(NamedTuple):
    """What the server waits for. It is the same at two checks only if the client did nothing."""

    what: Literal["head", "unread body", "reading"]
    request: object
    unsent_bytes: int = 0


class _StopParsingError(Exception):
    """Ends the parser's run over the bytes in hand."""


class _JoinedWrites:
    """One request's transport, which sends an answer's head together with the start of its body.

    uvicorn writes them one by one, and each write is a system call and a packet.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None  # and empty once it is sent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._head:
            self._transport.writelines([self._head, data])
            self._head = b""
        elif self._head is None and data.startswith(b"HTTP/1.1 200 "):
            self._head = data
        else:
            self._transport.write(data)


class GuardedConnection(HttpToolsProtocol):
    """uvicorn's HTTP/1.1, within limits. A `cycle` is its word for the latest request."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # The parser calls `on_body` for each chunk, of which a megabyte may hold 170,000.
        self._chunks: list[bytes] = []
        self.on_body = self._chunks.append  # type: ignore[method-assign, assignment]
        super().__init__(*arguments, **options)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timeout: float = self.app_state["service"].settings.client_timeout_seconds
        self._head_bytes = 0  # since the last byte of a body, or the end of a head
        self._in_body = False
        self._deaf = False  # whether all further input is thrown away
        self._heard_at = self.loop.time()
        self._wait: _Wait | None = _Wait("head", None)
        self._waiting_since = self._heard_at
        self._timer = self.loop.call_later(self._timeout / _CHECKS_PER_TIMEOUT, self._check_wait)
        open_files = max_open_files()
        if len(self.connections) > max(open_files - _FILES_FOR_OTHER_USES, open_files // 2):
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._heard_at = self.loop.time()
        rest: Any = data if len(data) <= MAX_HEAD_BYTES else memoryview(data)  # to slice for free
        while not self._deaf:
            allowed = MAX_HEAD_BYTES - self._head_bytes
            if self._in_body and not self._head_bytes:
                allowed = len(rest)  # a body is taken as it comes, which saves copying
            elif allowed <= 0:
                detail = f"The URL and the headers may take {MAX_HEAD_BYTES:,} bytes together."
                self._refuse(HeadersTooLargeError("headers_too_large", detail))
                return
            piece, rest = rest[:allowed], rest[allowed:]
            self._head_bytes += len(piece)
            super().data_received(piece)
            if self._chunks:
                self._pass_chunks_on()
            if not rest:
                return

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= _MAX_PIPELINED:
            # The client is told that the connection closes, and then sends the rest anew.
            self.cycle.keep_alive = False
            self._deaf = True
            raise _StopParsingError
        self._head_bytes, self._in_body = 0, True
        super().on_headers_complete()
        if self.scope["method"] == "POST":  # after the head of a 200, a body is sure to follow
            self.cycle.transport = _JoinedWrites(self.transport)  # type: ignore[assignment]

    def on_message_complete(self) -> None:
        if self._chunks:
            self._pass_chunks_on()
        self._head_bytes, self._in_body = 0, False
        self.scope["state"][BODY_ARRIVED] = True
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        if not self._deaf:
            self._deaf = True
            super().send_400_response(msg)

    def _pass_chunks_on(self) -> None:
        self._head_bytes = 0
        if not self.cycle.body:  # uvicorn would copy the bytes into a bytearray, and out again
            self.cycle.body = b""  # type: ignore[assignment]
        HttpToolsProtocol.on_body(self, b"".join(self._chunks))
        self._chunks.clear()

    @property
    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _present_wait(self) -> _Wait | None:
        if unsent_bytes := self.transport.get_write_buffer_size():
            return _Wait("reading", self.cycle, unsent_bytes)
        if self._is_answering or self.timeout_keep_alive_task is not None:
            return None  # the application has its deadlines, and uvicorn one between requests
        return _Wait("unread body" if self._in_body else "head", self.cycle)

    def _check_wait(self) -> None:
        """One timer for each connection is cheaper than one for each request."""
        self._timer = self.loop.call_later(self._timeout / _CHECKS_PER_TIMEOUT, self._check_wait)
        wait, now = self._present_wait(), self.loop.time()
        if wait is None or wait != self._wait:
            self._wait, self._waiting_since = wait, now
        elif wait.what == "head" and now - self._waiting_since >= self._timeout * _HEAD_SHARE:
            if self._head_bytes:
                self._refuse(TimedOutError("request_timeout", "The headers did not end in time."))
            else:  # nothing was asked, so nothing is answered
                self.transport.close()
        elif now - self._waiting_since >= self._timeout:
            self.transport.abort()

    def _make_room(self) -> None:
        """Closes the connection that has been silent for longest, to lock no client out."""
        waiting = [
            other
            for other in self.connections
            if isinstance(other, GuardedConnection)
            and other is not self
            and (other._in_body or not other._is_answering)
        ]
        if waiting:
            quietest = min(waiting, key=lambda other: other._heard_at)
            self.connections.discard(quietest)
            quietest.transport.abort()
        else:
            detail = "The server has as many connections as it can hold. Try again soon."
            self._refuse(UnavailableError("too_many_connections", detail))
            self.transport.close()

    def _refuse(self, error: RidgelineError) -> None:
        if self._deaf or self.transport.is_closing():
            return
        self._deaf = True
        if self._is_answering or self._in_body:  # a second answer cannot be given
            self.transport.abort()
            return
        response = problem_response(error)
        status = HTTPStatus(response.status_code)
        lines = [f"HTTP/1.1 {status.value} {status.phrase}".encode(), b"connection: close"]
        lines += [b": ".join(header) for header in response.raw_headers]
        self.transport.write(b"\r\n".join([*lines, b"", bytes(response.body)]))
        # Closing while the client still sends would reset the connection, and lose the answer.
        self.transport.write_eof()
        self.loop.call_later(_LINGER_SECONDS, self.transport.close)
