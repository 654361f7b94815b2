"""The outermost layer: each request gets an id, a line in the log and a count.

It adds to the scope `fields`, the headers by name, and `status`, which is None until it is sent.
"""

import itertools
import re
import secrets
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.runtime.logs import report_request, request_id

_CLIENTS_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_HUNG_UP = 499  # nginx's status for a client that left before its answer


class Telemetry:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, log_requests: bool) -> None:
        self._app = app
        self._log_requests = log_requests
        self._id_prefix = secrets.token_hex(6)
        self._numbers = itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        scope["fields"] = fields = dict(scope["headers"])
        scope["status"] = None
        clients_id = fields.get(b"x-request-id")
        if clients_id and _CLIENTS_ID.fullmatch(clients_id):
            request = clients_id.decode()
        else:
            request = f"{self._id_prefix}-{next(self._numbers):x}"
        request_id.set(request)

        def send_with_id(message: Message) -> Awaitable[None]:
            if "status" in message:
                scope["status"] = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request.encode())]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - started
            # A route's template, never the path: that is the client's text, and without bound.
            route = getattr(scope.get("route"), "path", None) or "other"
            method = scope["method"] if scope["method"] in _METHODS else "other"
            status = scope["status"] or _HUNG_UP
            scope["state"]["service"].metrics.count_request(method, route, status, seconds)
            if self._log_requests:
                report_request(request, method, route, status, seconds)
