"""Stands before the router: checks access, bounds the body, and turns errors into answers.

It also hands `/predict` straight to its endpoint, because the framework's layers would take
longer than the prediction does.
"""

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.middleware.access import Access
from app.api.problems import problem_response
from app.api.routes import predict
from app.api.transport.bodies import bounded
from app.errors import RidgelineError
from app.runtime.logs import report_bug
from app.settings import Settings
from app.workers.worker_main import internal_error

_SEND_LESS = "Send less, or raise RIDGELINE_MAX_BODY_BYTES."


class Gate:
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
        try:
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            scope["full_access"] = self._access.admit(scope, path, scope["fields"])
            receive = bounded(scope, receive, self._max_bytes, _SEND_LESS)
            if path == "/predict" and scope["method"] == "POST":
                scope["route"] = predict.router.routes[0]
                await predict.answer(scope, receive, send)
            else:
                await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except RidgelineError as error:
            await problem_response(error)(scope, receive, send)
        except Exception as error:
            report_bug(error)
            await problem_response(internal_error())(scope, receive, send)
