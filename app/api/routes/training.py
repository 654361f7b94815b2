"""`POST /fit` and `POST /cv`."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response

from app.api.answers import TheService, json_answer, unless_hung_up
from app.api.openapi import takes_table
from app.api.routes.jobs import JobDocument, job_document
from app.api.transport.uploads import receive_upload
from app.contract.documents import ModelDocument
from app.contract.options import CvOptions, FitOptions
from app.service import Service
from app.workers.reservation import Reservation
from app.workers.tasks import TrainKind

router = APIRouter(tags=["training"])

Prefer = Annotated[str, Header(description="respond-async asks for a job in place of the model.")]

_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)
_LOCATION = {"Location": {"schema": {"type": "string"}}}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    201: {"model": ModelDocument, "description": "The stored model.", "headers": _LOCATION},
    202: {"model": JobDocument, "description": "The job, if one was asked.", "headers": _LOCATION},
}


@router.post("/fit", status_code=201, responses=_ANSWERS, openapi_extra=takes_table(FitOptions))
async def fit(request: Request, service: TheService, prefer: Prefer = "") -> Response:
    """Fits a model at the given penalty, and stores it."""
    return await _train(request, service, FitOptions)


@router.post("/cv", status_code=201, responses=_ANSWERS, openapi_extra=takes_table(CvOptions))
async def cross_validate(request: Request, service: TheService, prefer: Prefer = "") -> Response:
    """Picks the penalty, and the model, by cross-validation; then refits and stores the best."""
    return await _train(request, service, CvOptions)


async def _train(request: Request, service: Service, kind: TrainKind) -> Response:
    room: Reservation = request.scope["room"]
    room.take_place(service.fitters)  # before an upload that would be in vain
    upload = await receive_upload(request.scope, request.receive)
    root = request.scope.get("root_path", "")
    if _ASYNC.search(",".join(request.headers.getlist("prefer"))):
        job = await service.train_later(room, upload, kind)
        headers = {"Location": f"{root}/jobs/{job.id}", "Preference-Applied": "respond-async"}
        return json_answer(job_document(job), 202, headers)
    trained = await unless_hung_up(request.receive, service.train(upload, kind))
    location = f"{root}/models/{trained.model.entry.id}"
    return json_answer(trained.document, 201, {"Location": location})
