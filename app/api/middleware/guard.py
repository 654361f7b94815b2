"""Stands before the router: checks access, bounds the request, and turns errors into answers.

It also hands `/predict` and Open Inference's `infer` straight to their endpoints, because the
framework's layers would take longer than the prediction does.

It adds to the scope `full_access`, and `room`: the request's `Reservation`.
"""

import asyncio

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.middleware.access import Access, Fields
from app.api.problems import HeadersTooLargeError, problem_response, route_path
from app.api.routes import predict
from app.api.transport.bodies import bounded
from app.api.v2.routes import INFER, answer_infer
from app.errors import RidgelineError, UnavailableError
from app.runtime.logs import internal_error
from app.settings import Settings

_SEND_LESS = "Send less, or raise RIDGELINE_MAX_BODY_BYTES."
_PARSED_FIELDS = (b"accept", b"content-type", b"range")
_MAX_PARSED_FIELD_BYTES = 2048


class Guard:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._access = Access(settings)
        self._max_bytes = settings.max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        if scope["type"] != "http":
            return
        path = route_path(scope)
        scope["room"] = room = scope["state"]["service"].new_reservation()
        try:
            scope["full_access"] = self._access.admit(scope, path, scope["fields"])
            _check_lengths(scope["fields"])
            receive = bounded(scope, receive, self._max_bytes, _SEND_LESS)
            is_post = scope["method"] == "POST"
            if is_post and path == "/predict":
                scope["route"] = predict.router.routes[0]
                await predict.answer(scope, receive, send)
            elif is_post and (match := INFER.path_regex.match(path)):
                scope["route"] = INFER
                await answer_infer(scope, receive, send, match["id"])
            else:
                await self._app(scope, receive, send)
            return
        except ClientDisconnect:
            return
        except asyncio.CancelledError:  # the server stops, and its time to finish has run out
            detail = "The server stopped before this request ended. Send it again."
            failure: RidgelineError = UnavailableError("shutting_down", detail)
        except RidgelineError as error:
            failure = error
        except Exception as error:
            failure = internal_error(error)
        finally:
            room.release()
        if scope["status"] is None:  # or else the answer has begun, and can only be cut short
            await problem_response(failure, scope=scope)(scope, receive, send)


def _check_lengths(fields: Fields) -> None:
    for name in _PARSED_FIELDS:
        if len(fields.get(name, b"")) > _MAX_PARSED_FIELD_BYTES:
            detail = f"The header {name.decode()} may take {_MAX_PARSED_FIELD_BYTES:,} bytes."
            raise HeadersTooLargeError("headers_too_large", detail)
