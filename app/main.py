"""Wires everything together. `uvicorn app.main:app` serves it."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from operator import attrgetter
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route
from starlette.types import ASGIApp

from app.api import problems
from app.api.middleware.guard import Guard
from app.api.middleware.telemetry import Telemetry
from app.api.openapi import describe
from app.api.routes import (
    aliases,
    checks,
    columns,
    health,
    jobs,
    models,
    page,
    predict,
    reports,
    training,
)
from app.api.v2 import routes as open_inference
from app.api.v2.messages import JSON_LENGTH
from app.contract.predictions import MODEL_HEADER, WARNINGS_HEADER
from app.runtime.heap import settle_heap
from app.runtime.logs import configure_logs, flush_logs
from app.runtime.resources import allow_more_open_files, limit_threads
from app.runtime.version import ridgeline_version
from app.service import running
from app.settings import Settings, read_settings

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # above the rows of a usual request, which are no garbage
_BOTH_WAYS = ("X-Request-ID", JSON_LENGTH)  # headers that a page may send and read
_RESOURCES = (
    training,
    columns,
    predict,
    models,
    checks,
    reports,
    aliases,
    jobs,
    health,
    open_inference,
    page,
)


def create_app(settings: Settings) -> ASGIApp:
    """The ASGI application: telemetry, then CORS, then the guard, then the routes."""
    app: ASGIApp = Guard(_create_api(settings), settings)
    if settings.cors_origins:
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "PUT", "DELETE"],
            allow_headers=["Authorization", "Prefer", "Content-Encoding", *_BOTH_WAYS],
            expose_headers=[
                "Location",
                "Retry-After",
                "Content-Disposition",
                MODEL_HEADER,
                WARNINGS_HEADER,
                *_BOTH_WAYS,
            ],
        )
    return Telemetry(app, log_requests=settings.log_level == "info")


def _create_api(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(api: FastAPI) -> AsyncIterator[dict[str, Any]]:
        configure_logs(settings.log_level)
        allow_more_open_files()
        limit_threads()
        settle_heap()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        async with running(settings) as service:
            api.state.service = service
            api.openapi()  # now, while the workers warm up: a request for it would stall the loop
            yield {"service": service}  # for the layers outside FastAPI
        flush_logs()

    routes = [
        it for resource in _RESOURCES for it in resource.router.routes if isinstance(it, Route)
    ]
    api = FastAPI(
        title="Ridgeline",
        summary="Exact, fast, cross-validated linear models.",
        version=ridgeline_version(),
        docs_url=None,  # the page's router serves an explorer that needs no CDN
        redoc_url=None,
        lifespan=lifespan,
        responses=problems.RESPONSES,
        generate_unique_id_function=attrgetter("name"),
        exception_handlers={
            HTTPException: partial(problems.on_router_error, routes),
            RequestValidationError: problems.on_invalid_parameter,
            500: _leave_to_the_guard,
        },
    )
    for resource in _RESOURCES:
        api.include_router(resource.router)
    api.openapi = partial(describe, api)  # type: ignore[method-assign]
    return api


async def _leave_to_the_guard(_: Any, error: Exception) -> Any:
    raise error


app = create_app(read_settings())
