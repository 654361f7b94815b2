"""Reads an Open Inference request as a table with options, and answers it in tensors."""

import io
import math
import zlib
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from app.api.v2.tensors import NARROW_FLOATS, Parameters, Tensor, datatype_of, pack, restore_levels
from app.contract.json_text import to_json
from app.contract.options import PredictOptions, parse_options
from app.errors import InvalidError, UnreadableError, suggest
from app.model.model import Model
from app.model.predicting import predict
from app.tables import RawTable, table_of_columns, table_of_rows
from app.tables.limits import MAX_COLUMNS, check_unpacked
from app.workers import cost
from app.workers.helpers import Answer, FindModel
from app.workers.upload import JSON, Upload

JSON_LENGTH = "Inference-Header-Content-Length"  # binary data follows so many bytes of JSON

# Parameters that clients address to any server. The others are options of /predict.
_PROTOCOL_PARAMETERS = {"binary_data_output", "content_type", "headers", "priority", "timeout"}
_OUTPUTS = (
    "predictions",
    "probabilities",
    "class_probabilities",
    "quantiles",
    "lower",
    "upper",
    "baseline",
    "contributions",
    "baselines",
    "output_contributions",
)
_MAX_REQUESTED_OUTPUTS = 100


class RequestedOutput(BaseModel):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: Parameters | None = Field(None, description="Options of /predict.")
    inputs: list[Tensor] = Field(
        min_length=1,
        max_length=MAX_COLUMNS,
        fail_fast=True,
        description="One for each column, or one matrix of all the columns.",
    )
    outputs: (
        Annotated[list[RequestedOutput], Field(max_length=_MAX_REQUESTED_OUTPUTS, fail_fast=True)]
        | None
    ) = None


class InferenceResponse(BaseModel):
    model_name: str
    id: str | None = None
    parameters: Parameters
    outputs: list[Tensor]


class Message(NamedTuple):
    """A request as it arrived."""

    upload: Upload
    json_length: int | None  # once it is unpacked; None if it is all JSON
    deflated: bool
    model_name: str


def answer_if_cheap(message: Message, model: Model) -> Answer | None:
    """The answer, unless it is too much work for the event loop."""
    content = message.upload.content
    if not isinstance(content, bytes) or message.deflated:
        return None
    text, binary = _split(content, message.json_length)
    reading = cost.estimate_json(text)
    if reading.cost > cost.LOOP_BUDGET:
        return None
    request = _parse(text)
    options = _options(request, message.model_name)
    cells = sum(map(_cell_count, request.inputs))
    texts = sum(_cell_count(it) for it in request.inputs if binary and it.datatype == "BYTES")
    reading = cost.add_tensors(reading, cells, texts, len(binary) if texts else 0)
    if reading.cost > cost.LOOP_BUDGET:
        return None
    table = _table(request.inputs, io.BytesIO(binary), model)
    if cost.estimate_predicting(reading, table, model, options, JSON) > cost.LOOP_BUDGET:
        return None
    return _predict(request, model, table, options, message.model_name)


def answer(find_model: FindModel, model_id: str, message: Message, max_bytes: int) -> Answer:
    """The answer, as a helper's task."""
    model = find_model(model_id)
    content = message.upload.unpacked(max_bytes)
    if message.deflated:
        content = _inflate(content, max_bytes)
    text, binary = _split(content, message.json_length)
    request = _parse(text)
    options = _options(request, message.model_name)
    table = _table(request.inputs, io.BytesIO(binary), model)
    return _predict(request, model, table, options, message.model_name)


def _predict(
    request: InferenceRequest, model: Model, table: RawTable, options: PredictOptions, name: str
) -> Answer:
    batch = predict(model, table, options)
    body, headers, _ = _answer(request, batch.answer, model, name)
    return Answer(body, headers, batch.usage)


def request_schema() -> dict[str, Any]:
    """`InferenceRequest` with its parts written out, since `$defs` mean nothing in OpenAPI."""
    schema = InferenceRequest.model_json_schema()
    parts, properties = schema.pop("$defs"), schema["properties"]
    properties["inputs"]["items"] = parts["Tensor"]
    properties["outputs"]["anyOf"][0]["items"] = parts["RequestedOutput"]
    return schema


def _cell_count(tensor: Tensor) -> int:
    return max(math.prod(tensor.shape), len(tensor.data or ()))


def _inflate(content: bytes, max_bytes: int) -> bytes:
    try:
        inflated = zlib.decompressobj().decompress(content, max_bytes + 1)
    except zlib.error:
        detail = "The body is not compressed as its Content-Encoding says."
        raise UnreadableError("invalid_encoding", detail) from None
    check_unpacked(len(inflated), max_bytes)
    return inflated


def _split(content: bytes, json_length: int | None) -> tuple[bytes, bytes]:
    if json_length is None:
        return content, b""
    return content[:json_length], content[json_length:]


def _parse(text: bytes) -> InferenceRequest:
    """pydantic's parser takes NaN, which is not JSON, but is how Python's clients write a gap."""
    try:
        return InferenceRequest.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
    if fault["type"] == "json_invalid":
        raise UnreadableError("invalid_json", f"The JSON cannot be read: {fault['ctx']['error']}.")
    place = ".".join(map(str, fault["loc"]))[:80] or "The request"
    raise InvalidError("invalid_request", f"{place} is not valid. {fault['msg']}.")


def _options(request: InferenceRequest, reference: str) -> PredictOptions:
    parameters = request.parameters or {}
    if "keep" in parameters:
        detail = "keep is for /predict. Tensors answer each row in order, so join them by position."
        raise InvalidError("inapplicable_option", detail, "keep")
    if option := next(filter(parameters.__contains__, ("on_error", "source")), None):
        detail = f"{option} is for /predict. Tensors hold all the rows, and have no null."
        raise InvalidError("inapplicable_option", detail, option)
    given = {name: parameters[name] for name in parameters.keys() - _PROTOCOL_PARAMETERS}
    return parse_options(PredictOptions, given | {"model_id": reference})


def _table(inputs: list[Tensor], binary: io.BytesIO, model: Model) -> RawTable:
    first = inputs[0]
    is_matrix = len(first.shape) == 2 and first.shape[1] > 0
    if len(inputs) == 1 and is_matrix and first.name not in model.columns.by_name:
        return _table_by_position(first, binary, model)
    return _table_by_name(inputs, binary, model)


def _table_by_position(matrix: Tensor, binary: io.BytesIO, model: Model) -> RawTable:
    cells, width = matrix.cells(binary), matrix.shape[1]
    if matrix.datatype in NARROW_FLOATS:
        for at, feature in enumerate(model.document["features"][:width]):
            if "levels" in feature:
                column = cells[at::width]
                cells[at::width] = restore_levels(column, matrix.datatype, feature["levels"])
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    return table_of_rows(rows, truths=matrix.datatype in ("BOOL", "BYTES"))


def _table_by_name(inputs: list[Tensor], binary: io.BytesIO, model: Model) -> RawTable:
    columns = {}
    for tensor in inputs:
        if tensor.name in columns:
            raise tensor.fault("is given twice")
        if tensor.shape[1:] not in ([], [1]):
            raise tensor.fault("is one column, so its shape must be [rows] or [rows, 1]")
        columns[tensor.name] = tensor.cells(binary)
    if narrow := {_folded(it.name): it for it in inputs if it.datatype in NARROW_FLOATS}:
        for feature in model.document["features"]:
            if "levels" in feature and (named := narrow.get(_folded(feature["name"]))):
                column = columns[named.name]
                columns[named.name] = restore_levels(column, named.datatype, feature["levels"])
    return table_of_columns(columns)


def _folded(name: str) -> str:
    return name.strip().casefold()


def _answer(request: InferenceRequest, document: dict[str, Any], model: Model, name: str) -> Answer:
    outputs, blocks = [], []
    for output_name, as_binary in _wanted_outputs(request, document).items():
        output = _output(output_name, document[output_name], model)
        if as_binary:
            blocks.append(pack(output.pop("data"), output["datatype"]))
            output["parameters"] = {"binary_data_size": len(blocks[-1])}
        outputs.append(output)
    head = {"model_name": name, "parameters": {"model_id": model.id}, "outputs": outputs}
    if request.id is not None:
        head["id"] = request.id
    text = to_json(head)
    if not any(blocks):
        return Answer(text)
    headers = {JSON_LENGTH: str(len(text)), "Content-Type": "application/octet-stream"}
    return Answer(b"".join([text, *blocks]), headers)


def _wanted_outputs(request: InferenceRequest, document: dict[str, Any]) -> dict[str, bool]:
    """For each output, whether it is to be binary. A request that names none wants them all."""
    offered = [name for name in _OUTPUTS if name in document]
    by_default = bool((request.parameters or {}).get("binary_data_output"))
    wanted = {}
    for output in request.outputs or ():
        if output.name not in offered:
            detail = f"There is no output {output.name[:80]!r}, only {offered}."
            raise InvalidError("unknown_output", detail + suggest(output.name, offered), "outputs")
        wanted[output.name] = bool((output.parameters or {}).get("binary_data", by_default))
    return wanted or dict.fromkeys(offered, by_default)


def _output(name: str, values: Any, model: Model) -> dict[str, Any]:
    """Several outputs, such as classes, are an axis after that of the rows."""
    if name == "contributions":
        values = values.of(model.contributors)
    elif name == "output_contributions":
        values = np.stack([each.of(model.contributors) for each in values.values()], axis=1)
    elif name == "baseline":
        values = [values]
    elif isinstance(values, dict):
        values = np.array(list(values.values())).T
    shape = [len(values)]
    if isinstance(values, np.ndarray):
        shape, values = list(values.shape), values.ravel()
    datatype = datatype_of(model.response.outputs.get(name, float))
    return {"name": name, "shape": shape, "datatype": datatype, "data": values}
