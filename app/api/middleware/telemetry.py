"""The outermost layer: each request gets an id, a line in the log and a count."""

import itertools
import re
import secrets
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.runtime.logs import RequestLog, request_id

_THEIR_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_HUNG_UP = 499  # nginx's status for a client that left before its answer


class Observer:
    def __init__(self, app: ASGIApp, log_requests: bool) -> None:
        self._app = app
        self._log = RequestLog() if log_requests else None
        self._ids = map(f"{secrets.token_hex(6)}-{{:x}}".format, itertools.count())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            if self._log:
                self._log.flush()
            return
        started = perf_counter()
        scope["fields"] = fields = dict(scope["headers"])
        theirs = fields.get(b"x-request-id")
        request = theirs.decode() if theirs and _THEIR_ID.fullmatch(theirs) else next(self._ids)
        request_id.set(request)
        status = _HUNG_UP

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request.encode())]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - started
            # A route's template, never the path: that is the client's text, and without bound.
            route = getattr(scope.get("route"), "path", None) or "other"
            method = scope["method"] if scope["method"] in _METHODS else "other"
            scope["state"]["service"].metrics.request(method, route, status, seconds)
            if self._log:
                self._log.add(request, method, route, status, seconds)
