"""The one mapping from errors to HTTP: a problem document, as in RFC 9457."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, NotRequired, TypedDict

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import Scope

from app import errors
from app.contract.json_text import to_json
from app.errors import InvalidError, RidgelineError

PROBLEM = "application/problem+json"


class UnauthorizedError(RidgelineError):
    """A key is needed, and none or a wrong one was sent."""


class TimedOutError(RidgelineError):
    """The client took too long to send its headers."""


class HeadersTooLargeError(RidgelineError):
    """The URL and the headers are past their limit."""


class Problem(TypedDict):
    """`code` is stable for programs; `detail` names the cause and the fix for people."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    option: NotRequired[str]
    column: NotRequired[str]
    row: NotRequired[int]
    line: NotRequired[int]
    count: NotRequired[int]


_STATUSES: dict[type[RidgelineError], int] = {
    errors.UnreadableError: 400,
    UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    TimedOutError: 408,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.UnsupportedError: 415,
    errors.InvalidError: 422,
    HeadersTooLargeError: 431,
    errors.UnavailableError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}
_OPEN_INFERENCE = re.compile(r"/v2(/|$)")
_ROUTER_DETAILS = {
    404: "There is nothing at this path. /docs lists the routes.",
    405: "This path takes other methods; the Allow header names them.",
}

# For every operation of the schema. `openapi.py` supplies the component.
_CONTENT = {PROBLEM: {"schema": {"$ref": "#/components/schemas/Problem"}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "A fault of the request.", "content": _CONTENT},
    503: {"description": "The queue is full or the store is down.", "content": _CONTENT},
}


def problem(error: RidgelineError, status: int | None = None) -> Problem:
    """An error's document. Its status follows from its class, unless one is given."""
    status = status or next((n for kind, n in _STATUSES.items() if isinstance(error, kind)), 500)
    document = Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        code=error.code,
        detail=_encodable(error.detail),
    )
    if error.option is not None:
        document["option"] = _encodable(error.option)
    if error.column is not None:
        document["column"] = _encodable(error.column)
    if error.row is not None:
        document["row"] = int(error.row)
    if error.line is not None:
        document["line"] = int(error.line)
    if error.count is not None:
        document["count"] = int(error.count)
    return document


def problem_response(
    error: RidgelineError, status: int | None = None, scope: Scope | None = None
) -> Response:
    """Under `/v2` the document also has `error`, where that protocol's clients look."""
    document = problem(error, status)
    status = document["status"]
    headers = dict(_HEADERS.get(status, {}))
    if error.code == "incomplete_body":
        headers["Connection"] = "close"
    if scope and _OPEN_INFERENCE.match(route_path(scope)):
        return Response(
            to_json({**document, "error": document["detail"]}), status, headers, PROBLEM
        )
    return Response(to_json(document), status, headers, PROBLEM)


async def on_router_error(
    routes: Sequence[Route], request: Request, error: HTTPException
) -> Response:
    """Answers a path that no route has, or a method that none of its routes takes."""
    code = HTTPStatus(error.status_code).name.lower()
    detail = _ROUTER_DETAILS.get(error.status_code, error.detail)
    response = problem_response(RidgelineError(code, detail), error.status_code, request.scope)
    response.headers.update(error.headers or {})
    if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:  # the router names only one route's
        path = route_path(request.scope)
        allowed = {
            it for route in routes if route.path_regex.match(path) for it in route.methods or ()
        }
        if allowed:
            response.headers["Allow"] = ", ".join(sorted(allowed))
    return response


async def on_invalid_parameter(request: Request, error: RequestValidationError) -> Response:
    """Answers a bad value in a path, a query or a header that FastAPI reads."""
    fault = error.errors()[0]
    refusal = invalid_parameter(str(fault["loc"][-1])[:80], fault["msg"])
    return problem_response(refusal, scope=request.scope)


def invalid_parameter(name: str, reason: str) -> InvalidError:
    """The error for a bad value in a path, a query or a header."""
    return InvalidError("invalid_option", f"The option {name!r} is not valid. {reason}.", name)


def route_path(scope: Scope) -> str:
    """A request's path, without the prefix that it has behind a proxy."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def _encodable(text: str) -> str:
    """An error may quote half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
