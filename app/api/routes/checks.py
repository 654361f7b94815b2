"""Checks of a stored model against a new table: its score and its drift, and their plots."""

from fastapi import APIRouter, Request, Response

from app.api.answers import Reference, helper_answer
from app.api.openapi import takes_table
from app.api.routes.reports import INERT, PICTURE_TYPES, answers_with
from app.api.transport.uploads import receive_upload
from app.contract.checks import Drift, Score
from app.contract.options import ReadOptions, ScoreOptions
from app.report.plots import PictureFormat
from app.service import Service
from app.workers import checks
from app.workers.helpers import Task

router = APIRouter(tags=["models"])

_PICTURE = answers_with(*PICTURE_TYPES.values())


@router.post("/models/{id}/score", response_model=Score, openapi_extra=takes_table(ScoreOptions))
async def score(id: Reference, request: Request) -> Response:
    """A model's metrics on a labelled table; also beside another's, or by segment."""
    return await _check(request, checks.score, id)


@router.post("/models/{id}/drift", response_model=Drift, openapi_extra=takes_table(ReadOptions))
async def drift(id: Reference, request: Request) -> Response:
    """How a table's columns and predictions differ from those of training, worst first."""
    return await _check(request, checks.drift, id)


@router.post(
    "/models/{id}/plots/segments.{format}", openapi_extra=takes_table(ScoreOptions), **_PICTURE
)
async def plot_segments(id: Reference, format: PictureFormat, request: Request) -> Response:
    """Actual against predicted for each segment of `by`; by default, for tenths."""
    return await _check(request, checks.score, id, format)


@router.post(
    "/models/{id}/plots/drift.{format}", openapi_extra=takes_table(ReadOptions), **_PICTURE
)
async def plot_drift(id: Reference, format: PictureFormat, request: Request) -> Response:
    """The columns that moved most, then and now."""
    return await _check(request, checks.drift, id, format)


async def _check(
    request: Request, task: Task, reference: str, picture_format: PictureFormat | None = None
) -> Response:
    service: Service = request.scope["state"]["service"]
    model = await service.model(reference)
    upload = await receive_upload(request.scope, request.receive)
    call = task, model.id, upload, service.settings.max_body_bytes, picture_format
    if picture_format is None:
        return await helper_answer(request, *call)
    media_type = PICTURE_TYPES[picture_format]
    return await helper_answer(request, *call, media_type=media_type, headers=INERT)
