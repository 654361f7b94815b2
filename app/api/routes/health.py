"""What an orchestrator and a monitor ask."""

import asyncio
from typing import TypedDict

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from app.api.answers import TheService
from app.store.faults import disk_faults

router = APIRouter(tags=["operations"])

_PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"


class Health(TypedDict):
    status: str


@router.get("/healthz", openapi_extra={"security": []})
async def alive() -> Health:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz", openapi_extra={"security": []})
async def ready(service: TheService) -> Health:
    """The store answers, and a fit would pay for no compiling. Otherwise a 503."""
    await service.check_ready()
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: TheService) -> Response:
    """Prometheus metrics, added up over this server's serving processes."""
    with disk_faults("folder of the metrics"):
        return Response(await asyncio.to_thread(service.metrics.render), media_type=_PROMETHEUS)
