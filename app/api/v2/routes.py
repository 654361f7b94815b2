"""`/v2`: the REST routes of the Open Inference Protocol. A model's name is its id or an alias."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute
from typing_extensions import TypedDict

from app.api.answers import Reference, TheService, json_answer
from app.api.problems import problem, problem_response
from app.api.transport.uploads import receive_upload
from app.api.v2 import messages
from app.api.v2.tensors import Datatype, datatype_of
from app.contract.documents import ColumnType
from app.contract.json_text import to_json
from app.errors import RidgelineError
from app.model.model import Model
from app.service import Service
from app.workers.cost import asks_little
from app.workers.upload import JSON, Upload

_JSON_LENGTH = "Inference-Header-Content-Length"
_REQUEST = {JSON: {"schema": messages.request_schema()}}
_DATATYPES: dict[ColumnType, Datatype] = {
    "number": "FP64",
    "boolean": "BOOL",
    "date": "BYTES",
    "category": "BYTES",
}


class ProtocolRoute(APIRoute):
    """Adds `error` to a problem document, since the protocol's clients look there."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_with_error(request: Request) -> Response:
            try:
                return await handle(request)
            except RidgelineError as error:
                usual, document = problem_response(error), problem(error)
                body = to_json({**document, "error": document["detail"]})
                headers = {**usual.headers, "content-length": str(len(body))}
                return Response(body, usual.status_code, headers)

        return handle_with_error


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


router = APIRouter(prefix="/v2", tags=["open inference"], route_class=ProtocolRoute)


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
    inputs = [_column(field.name, _DATATYPES[field.type]) for field in model.design.schema.fields]
    outputs = [_column(name, datatype_of(kind)) for name, kind in model.response.outputs.items()]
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
    json_length: Annotated[int | None, Header(alias=_JSON_LENGTH, ge=0, lt=2**40)] = None,
) -> Response:
    """`/predict` with tensors."""
    model = await service.model(id)
    upload = await receive_upload(request.scope, request.receive, service.spool)
    try:
        head, data = await _answer(service, upload, json_length, model, id)
    finally:
        upload.discard()
    if not data:
        return json_answer(head)
    return Response(head + data, 200, {_JSON_LENGTH: str(len(head))}, "application/octet-stream")


async def _answer(
    service: Service, upload: Upload, json_length: int | None, model: Model, name: str
) -> tuple[bytes, bytes]:
    content = upload.content or b""
    if isinstance(content, bytes):
        inference = messages.read(content, json_length, model)
        if asks_little(upload, model, inference.options):
            return inference.answer(name)
    return await service.offload(messages.read_and_answer, content, json_length, model, name)


def _column(name: str, datatype: Datatype) -> TensorMetadata:
    return {"name": name, "datatype": datatype, "shape": [-1]}
