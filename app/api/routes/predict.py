"""`POST /predict`, as bare ASGI. The gate calls it; the router only describes it."""

from functools import lru_cache

from fastapi import APIRouter
from starlette.types import Receive, Scope, Send

from app.api.openapi import BINARY, takes_table
from app.api.transport.uploads import receive_upload
from app.contract.options import PredictOptions
from app.contract.predictions import PredictionDocument
from app.errors import UnsupportedError
from app.tables import WRITTEN_TYPES
from app.workers.upload import JSON

router = APIRouter(tags=["predictions"])

_OFFERS = (JSON, *WRITTEN_TYPES)


async def answer(scope: Scope, receive: Receive, send: Send) -> None:
    service = scope["state"]["service"]
    media_type, content_type = _negotiate(scope["fields"].get(b"accept", b""))
    upload = await receive_upload(scope, receive, service.spool)
    try:
        body = await service.predict(upload, media_type)
    finally:
        upload.discard()
    headers = [(b"content-type", content_type), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


@router.post(
    "/predict",
    response_model=PredictionDocument,
    responses={200: {"content": {media_type: {"schema": BINARY} for media_type in WRITTEN_TYPES}}},
    openapi_extra=takes_table(PredictOptions),
)
async def predict() -> None:
    """One prediction for each row, in order. `Accept` may ask for CSV, Parquet or Arrow."""


@lru_cache(64)
def _negotiate(accept: bytes) -> tuple[str, bytes]:
    """The offer that the client likes best, and its header. JSON wins a tie."""
    wishes = dict(map(_wish, (accept.decode("latin-1").strip() or "*/*").lower().split(",")))

    def liking(offer: str) -> tuple[float, int]:
        ranges = (offer, f"{offer.partition('/')[0]}/*", "*/*")
        matches = ((wishes[name], -at) for at, name in enumerate(ranges) if name in wishes)
        return next(matches, (0.0, 0))

    best = max(_OFFERS, key=liking)
    if liking(best)[0] <= 0:
        detail = f"Accept must allow one of {', '.join(_OFFERS)}."
        raise UnsupportedError("unsupported_accept", detail)
    return best, (f"{best}; charset=utf-8" if best.startswith("text/") else best).encode()


def _wish(text: str) -> tuple[str, float]:
    name, *parameters = (part.strip() for part in text.split(";"))
    try:
        return name, next((float(part[2:]) for part in parameters if part.startswith("q=")), 1.0)
    except ValueError:
        return name, 1.0
