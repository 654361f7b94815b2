"""Turns an Open Inference request into one for `/predict`, and that answer back into tensors."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, Field, ValidationError

from app.api.tensors import Datatype, Parameters, Tensor, datatype_of, pack
from app.errors import InvalidError, UnreadableError, suggest

# Parameters that clients address to any server. The others are options of /predict.
_PROTOCOL_PARAMETERS = {"binary_data_output", "content_type", "headers", "priority", "timeout"}
_OUTPUTS = ("predictions", "probabilities", "lower", "upper", "baseline", "contributions")


class RequestedOutput(BaseModel):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: Parameters | None = Field(None, description="Options of /predict.")
    inputs: list[Tensor] = Field(
        min_length=1, description="One for each column, or one matrix of all the columns."
    )
    outputs: list[RequestedOutput] | None = None


class InferenceResponse(BaseModel):
    model_name: str
    id: str | None = None
    parameters: Parameters
    outputs: list[Tensor]


class Subject(NamedTuple):
    """What the translation needs to know of the model."""

    name: str
    id: str
    columns: tuple[str, ...]
    prediction_type: Datatype


class Wishes(NamedTuple):
    """What a request asks of its answer."""

    id: str | None
    outputs: dict[str, bool]  # whether each is to be binary; none named means all
    binary: bool


def to_prediction_request(
    content: bytes | Path, json_length: int | None, subject: Subject
) -> tuple[bytes, Wishes]:
    body = io.BytesIO(content if isinstance(content, bytes) else content.read_bytes())
    request = _parse(body.read(json_length))
    parameters = request.parameters or {}
    options = {name: parameters[name] for name in parameters.keys() - _PROTOCOL_PARAMETERS}
    table = _table(request.inputs, body, subject)
    binary = bool(parameters.get("binary_data_output"))
    outputs = {
        output.name: bool((output.parameters or {}).get("binary_data", binary))
        for output in request.outputs or ()
    }
    try:  # orjson writes NaN as null, which is a gap
        translated = orjson.dumps(options | table | {"model_id": subject.id})
    except orjson.JSONEncodeError as error:
        raise InvalidError("invalid_tensor", f"A value cannot be read: {error}.") from None
    return translated, Wishes(request.id, outputs, binary)


def to_inference_response(answer: bytes, wishes: Wishes, subject: Subject) -> tuple[bytes, bytes]:
    """The JSON, and the binary data that follows it."""
    document = orjson.loads(answer)
    offered = [name for name in _OUTPUTS if name in document]
    outputs, blocks = [], []
    for name, binary in (wishes.outputs or dict.fromkeys(offered, wishes.binary)).items():
        if name not in offered:
            detail = f"There is no output {name[:80]!r}, only {offered}.{suggest(name, offered)}"
            raise InvalidError("unknown_output", detail, "outputs")
        output = _output(name, document[name], subject)
        if binary:
            blocks.append(pack(output.pop("data"), output["datatype"]))
            output["parameters"] = {"binary_data_size": len(blocks[-1])}
        outputs.append(output)
    head = {"model_name": subject.name, "parameters": {"model_id": subject.id}, "outputs": outputs}
    return orjson.dumps(head if wishes.id is None else head | {"id": wishes.id}), b"".join(blocks)


def prediction_type(classes: list[Any] | None) -> Datatype:
    datatypes = set(map(datatype_of, classes or ()))
    return datatypes.pop() if len(datatypes) == 1 else "FP64"


def request_schema() -> dict[str, Any]:
    """`InferenceRequest` with its parts written out, since `$defs` mean nothing in OpenAPI."""
    schema = InferenceRequest.model_json_schema()
    parts, properties = schema.pop("$defs"), schema["properties"]
    properties["inputs"]["items"] = parts["Tensor"]
    properties["outputs"]["anyOf"][0]["items"] = parts["RequestedOutput"]
    return schema


def _parse(text: bytes) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        raise UnreadableError("invalid_json", f"{fault['msg']}.")
    place = ".".join(map(str, fault["loc"]))[:80] or "The request"
    raise InvalidError("invalid_request", f"{place} is not valid. {fault['msg']}.")


def _table(inputs: list[Tensor], binary: io.BytesIO, subject: Subject) -> dict[str, Any]:
    first = inputs[0]
    if len(inputs) == 1 and len(first.shape) == 2 and first.name not in subject.columns:
        cells, width = first.cells(binary), first.shape[1] or 1
        return {"X": [cells[at : at + width] for at in range(0, len(cells), width)]}
    columns = {}
    for tensor in inputs:
        if tensor.name in columns:
            raise tensor.fault("is given twice")
        if tensor.shape[1:] not in ([], [1]):
            raise tensor.fault("is one column, so its shape must be [rows] or [rows, 1]")
        columns[tensor.name] = tensor.cells(binary)
    return {"data": columns}


def _output(name: str, values: Any, subject: Subject) -> dict[str, Any]:
    if name == "contributions":
        shape = [len(values), len(subject.columns)]
        values = [row[column] for row in values for column in subject.columns]
    else:
        values = [values] if name == "baseline" else values
        shape = [len(values)]
    datatype = subject.prediction_type if name == "predictions" else "FP64"
    return {"name": name, "shape": shape, "datatype": datatype, "data": values}
