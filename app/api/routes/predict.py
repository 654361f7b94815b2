"""`POST /predict`, as bare ASGI. The guard calls it; the router only describes it."""

from fastapi import APIRouter, Request
from starlette.types import Receive, Scope, Send

from app.api.answers import helper_answer, send_answer
from app.api.openapi import BINARY, takes_table
from app.api.transport.forms import MAX_FIELDS_FOR_PREDICTING
from app.api.transport.media_types import negotiate
from app.api.transport.uploads import receive_upload
from app.contract.options import PredictOptions
from app.contract.predictions import PredictionDocument
from app.service import Service
from app.tables import WRITTEN_TYPES
from app.workers import predicting
from app.workers.helpers import Helpers
from app.workers.predicting import Client

router = APIRouter(tags=["predictions"])


async def answer(scope: Scope, receive: Receive, send: Send) -> None:
    """Predicts on the event loop if that is cheap, and else in a helper."""
    service: Service = scope["state"]["service"]
    media_type = negotiate(scope["fields"].get(b"accept", b""))
    client = Client(media_type, scope["full_access"])
    upload = await receive_upload(scope, receive, MAX_FIELDS_FOR_PREDICTING)
    made = await service.predict_if_cheap(upload, client)
    if isinstance(made, Helpers):
        task = predicting.predict, upload, client, service.fit_settings
        request = Request(scope, receive)
        response = await helper_answer(request, *task, media_type=media_type, workers=made)
        await response(scope, receive, send)
        return
    service.count_usage(made)
    await send_answer(send, made, media_type)


@router.post(
    "/predict",
    response_model=PredictionDocument,
    responses={200: {"content": {media_type: {"schema": BINARY} for media_type in WRITTEN_TYPES}}},
    openapi_extra=takes_table(PredictOptions),
)
async def predict() -> None:
    """One prediction for each row, in order. `Accept` may ask for CSV, Parquet or Arrow."""
