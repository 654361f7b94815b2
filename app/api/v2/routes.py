"""`/v2`: the REST routes of the Open Inference Protocol. A model's name is its id or an alias."""

from typing import Annotated, TypedDict, cast

from fastapi import APIRouter, Header, Request, Response
from pydantic import Field, TypeAdapter, ValidationError
from starlette.datastructures import Headers
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from app.api.answers import Reference, TheService, helper_answer, json_answer, send_answer
from app.api.problems import invalid_parameter
from app.api.transport.uploads import content_encoding, receive_content
from app.api.v2 import messages
from app.api.v2.tensors import Datatype, datatype_of
from app.contract.documents import ColumnType
from app.service import Service
from app.workers.upload import JSON, Upload

_JsonLength = Annotated[int | None, Field(ge=0, lt=2**40)]

_LENGTH_FIELD = messages.JSON_LENGTH.lower().encode()
_LENGTH_PARSER: TypeAdapter[int | None] = TypeAdapter(_JsonLength)
_REQUEST = {JSON: {"schema": messages.request_schema()}}
_DATATYPES: dict[ColumnType, Datatype] = {
    "number": "FP64",
    "boolean": "BOOL",
    "date": "BYTES",
    "category": "BYTES",
}


class ServerMetadata(TypedDict):
    name: str
    version: str
    extensions: list[str]


class TensorMetadata(TypedDict):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(TypedDict):
    name: str
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(TypedDict):
    name: str
    ready: bool


router = APIRouter(prefix="/v2", tags=["open inference"])


@router.get("")
async def server_metadata(request: Request) -> ServerMetadata:
    """The server's name, version and protocol extensions."""
    version = request.app.version
    return {"name": "ridgeline", "version": version, "extensions": ["binary_tensor_data"]}


@router.get("/health/live", openapi_extra={"security": []})
async def server_live() -> dict[str, bool]:
    """As `/healthz`."""
    return {"live": True}


@router.get("/health/ready", openapi_extra={"security": []})
async def server_ready(service: TheService) -> dict[str, bool]:
    """As `/readyz`."""
    await service.check_ready()
    return {"ready": True}


@router.get("/models/{id}", response_model=ModelMetadata)
async def model_metadata(id: Reference, service: TheService) -> Response:
    """A model's input and output tensors."""
    model = await service.model(id)
    inputs = [_column(field.name, _DATATYPES[field.type]) for field in model.columns.fields]
    outputs = [_column(name, datatype_of(kind)) for name, kind in model.response.outputs.items()]
    if names := model.response.output_names:  # the last tensor has a column for each
        outputs[-1]["shape"].append(len(names))
    return json_answer(ModelMetadata(name=id, platform="ridgeline", inputs=inputs, outputs=outputs))


@router.get("/models/{id}/ready")
async def model_ready(id: Reference, service: TheService) -> ModelReady:
    """Every stored model is ready; any other is a 404."""
    await service.model(id)
    return {"name": id, "ready": True}


@router.post(
    "/models/{id}/infer",
    response_model=messages.InferenceResponse,
    openapi_extra={"requestBody": {"required": True, "content": _REQUEST}},
)
async def infer(
    id: Reference, json_length: Annotated[_JsonLength, Header(alias=messages.JSON_LENGTH)] = None
) -> None:
    """`/predict` with tensors."""


INFER = cast(Route, router.routes[-1])  # which only describes what `answer_infer` does


async def answer_infer(scope: Scope, receive: Receive, send: Send, reference: str) -> None:
    """As bare ASGI, for the guard to call. A helper predicts, unless that is cheap."""
    service: Service = scope["state"]["service"]
    json_length = _json_length(scope)
    model = await service.model(reference)
    deflated = content_encoding(scope, also="deflate") == "deflate"
    upload = Upload(await receive_content(scope, receive), JSON)
    message = messages.Message(upload, json_length, deflated, reference)
    if answer := messages.answer_if_cheap(message, model):
        service.count_usage(answer)
        await send_answer(send, answer, JSON)
        return
    task = messages.answer, model.id, message, service.settings.max_body_bytes
    response = await helper_answer(Request(scope, receive), *task)
    await response(scope, receive, send)


def _json_length(scope: Scope) -> int | None:
    if _LENGTH_FIELD not in scope["fields"]:
        return None
    try:
        return _LENGTH_PARSER.validate_python(Headers(scope=scope)[messages.JSON_LENGTH])
    except ValidationError as error:
        raise invalid_parameter(messages.JSON_LENGTH, error.errors()[0]["msg"]) from None


def _column(name: str, datatype: Datatype) -> TensorMetadata:
    return {"name": name, "datatype": datatype, "shape": [-1]}
