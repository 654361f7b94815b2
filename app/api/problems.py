"""The one mapping from errors to HTTP: a problem document, as in RFC 9457."""

from http import HTTPStatus
from typing import Any, NotRequired

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from app import errors
from app.errors import InvalidError, RidgelineError

PROBLEM = "application/problem+json"


class UnauthorizedError(RidgelineError):
    """A key is needed, and none or a wrong one was sent."""


class ForbiddenError(RidgelineError):
    """This key, peer, host or origin may not do this."""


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


_STATUSES: dict[type[RidgelineError], int] = {
    errors.UnreadableError: 400,
    UnauthorizedError: 401,
    ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.UnsupportedError: 415,
    errors.InvalidError: 422,
    errors.UnavailableError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}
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
    return document


def problem_response(error: RidgelineError, status: int | None = None) -> Response:
    document = problem(error, status)
    status = document["status"]
    return Response(orjson.dumps(document), status, _HEADERS.get(status), PROBLEM)


async def on_router_error(request: Request, error: HTTPException) -> Response:
    code = HTTPStatus(error.status_code).name.lower()
    detail = _ROUTER_DETAILS.get(error.status_code, error.detail)
    response = problem_response(RidgelineError(code, detail), error.status_code)
    response.headers.update(error.headers or {})
    return response


async def on_invalid_parameter(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return problem_response(errors.UnreadableError("invalid_json", "The body is not JSON."))
    option = str(fault["loc"][-1])[:80]
    detail = f"The option {option!r} is not valid. {fault['msg']}."
    return problem_response(InvalidError("invalid_option", detail, option))


def _encodable(text: str) -> str:
    """An error may quote half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
