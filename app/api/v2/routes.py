"""`/v2`: the REST routes of the Open Inference Protocol. A model's name is its id or an alias."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from typing_extensions import TypedDict

from app.api.answers import Reference, TheService, helper_answer, json_answer
from app.api.transport.uploads import content_encoding, receive_content
from app.api.v2 import messages
from app.api.v2.tensors import Datatype, datatype_of
from app.contract.documents import ColumnType
from app.workers.upload import JSON, Upload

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
    id: Reference,
    request: Request,
    service: TheService,
    json_length: Annotated[int | None, Header(alias=messages.JSON_LENGTH, ge=0, lt=2**40)] = None,
) -> Response:
    """`/predict` with tensors."""
    model = await service.model(id)
    deflated = content_encoding(request.scope, also="deflate") == "deflate"
    upload = Upload(await receive_content(request.scope, request.receive), JSON)
    message = messages.Message(upload, json_length, deflated, model_name=id)
    if answer := messages.answer_if_cheap(message, model):
        service.count_usage(answer)
        return Response(answer.body, 200, answer.headers, JSON)
    max_bytes = service.settings.max_body_bytes
    return await helper_answer(request, messages.answer, model.id, message, max_bytes)


def _column(name: str, datatype: Datatype) -> TensorMetadata:
    return {"name": name, "datatype": datatype, "shape": [-1]}
