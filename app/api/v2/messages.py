"""Reads an Open Inference request as a table with options, and answers it in tensors."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from app.api.v2.tensors import NARROW_FLOATS, Parameters, Tensor, datatype_of, pack, restore_levels
from app.contract.json_text import to_json
from app.contract.options import PredictOptions, parse_options
from app.errors import InvalidError, UnreadableError, suggest
from app.model.model import Model
from app.model.predicting import predict
from app.tables import RawTable, table_of_columns, table_of_rows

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


class Inference(NamedTuple):
    """A request that has been read."""

    model: Model
    table: RawTable
    options: PredictOptions
    id: str | None
    outputs: dict[str, bool]  # whether each is to be binary; none named means all
    binary: bool

    def answer(self, model_name: str) -> tuple[bytes, bytes]:
        """The JSON, and the binary data that follows it."""
        model, options = self.model, self.options
        document = predict(model, self.table, options)
        offered = [name for name in _OUTPUTS if name in document]
        outputs, blocks = [], []
        for name, binary in (self.outputs or dict.fromkeys(offered, self.binary)).items():
            if name not in offered:
                detail = f"There is no output {name[:80]!r}, only {offered}."
                raise InvalidError("unknown_output", detail + suggest(name, offered), "outputs")
            output = _output(name, document[name], model)
            if binary:
                blocks.append(pack(output.pop("data"), output["datatype"]))
                output["parameters"] = {"binary_data_size": len(blocks[-1])}
            outputs.append(output)
        head = {"model_name": model_name, "parameters": {"model_id": model.id}, "outputs": outputs}
        return to_json(head if self.id is None else head | {"id": self.id}), b"".join(blocks)


def read(content: bytes | Path, json_length: int | None, model: Model) -> Inference:
    body = io.BytesIO(content if isinstance(content, bytes) else content.read_bytes())
    request = _parse(body.read(json_length))
    parameters = request.parameters or {}
    given = {name: parameters[name] for name in parameters.keys() - _PROTOCOL_PARAMETERS}
    options = parse_options(PredictOptions, given | {"model_id": model.id})
    binary = bool(parameters.get("binary_data_output"))
    outputs = {
        output.name: bool((output.parameters or {}).get("binary_data", binary))
        for output in request.outputs or ()
    }
    table = _table(request.inputs, body, model)
    return Inference(model, table, options, request.id, outputs, binary)


def read_and_answer(
    content: bytes | Path, json_length: int | None, model: Model, model_name: str
) -> tuple[bytes, bytes]:
    return read(content, json_length, model).answer(model_name)


def request_schema() -> dict[str, Any]:
    """`InferenceRequest` with its parts written out, since `$defs` mean nothing in OpenAPI."""
    schema = InferenceRequest.model_json_schema()
    parts, properties = schema.pop("$defs"), schema["properties"]
    properties["inputs"]["items"] = parts["Tensor"]
    properties["outputs"]["anyOf"][0]["items"] = parts["RequestedOutput"]
    return schema


def _parse(text: bytes) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate(_loads(text))
    except ValidationError as error:
        fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))[:80] or "The request"
    raise InvalidError("invalid_request", f"{place} is not valid. {fault['msg']}.")


def _loads(text: bytes) -> Any:
    """orjson is faster, but Python's clients write a gap as NaN, which is not JSON."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    try:
        return from_json(text)
    except ValueError as error:
        raise UnreadableError("invalid_json", f"The JSON cannot be read: {error}.") from None


def _table(inputs: list[Tensor], binary: io.BytesIO, model: Model) -> RawTable:
    first = inputs[0]
    width = first.shape[1] if len(first.shape) == 2 else 0
    if len(inputs) == 1 and width and first.name not in model.design.schema.by_name:
        cells = first.cells(binary)
        if first.datatype in NARROW_FLOATS:
            for at, feature in enumerate(model.document["features"][:width]):
                if "levels" in feature:
                    column = cells[at::width]
                    cells[at::width] = restore_levels(column, first.datatype, feature["levels"])
        rows = [cells[at : at + width] for at in range(0, len(cells), width)]
        return table_of_rows(rows, truths=first.datatype in ("BOOL", "BYTES"))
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


def _output(name: str, values: Any, model: Model) -> dict[str, Any]:
    if name == "contributions":
        columns = model.design.schema.names
        shape = [len(values), len(columns)]
        values = [row[column] for row in values for column in columns]
    else:
        values = [values] if name == "baseline" else values
        shape = [len(values)]
    datatype = datatype_of(model.response.outputs.get(name, float))
    return {"name": name, "shape": shape, "datatype": datatype, "data": values}
