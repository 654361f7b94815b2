"""Describes the bodies that routes read for themselves, and so FastAPI cannot know."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, TypeAdapter

from app.api.examples import EXAMPLES
from app.api.problems import Problem

Schema = dict[str, Any]

BINARY = {"type": "string", "format": "binary"}
_RAW_TYPES = (
    "text/csv",
    "text/tab-separated-values",
    "application/x-ndjson",
    "application/vnd.apache.parquet",
    "application/vnd.apache.arrow.stream",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
)
_CELL = {"type": ["number", "string", "boolean", "null"]}
_CELLS = {"type": "array", "items": _CELL}
_TABLE = {
    "data": {
        "description": "The table: a list of records, or an object of columns.",
        "anyOf": [
            {"type": "array", "items": {"type": "object", "additionalProperties": _CELL}},
            {"type": "object", "additionalProperties": _CELLS},
        ],
    },
    "X": {"description": "The rows, in place of data.", "type": "array", "items": _CELLS},
    "y": {"description": "The target of each row of X.", **_CELLS},
    "feature_names": {
        "description": "The names of the columns of X; by default x0, x1, …",
        "type": "array",
        "items": {"type": "string"},
    },
}
_WEIGHTS = {
    "description": "The column that holds the rows' weights; with X, a list.",
    "anyOf": [{"type": ["string", "null"]}, {"type": "array", "items": {"type": "number"}}],
}


def takes_table(kind: type[BaseModel]) -> Schema:
    """For a route that takes a table, with options of this kind."""
    name, examples = _stem(kind), EXAMPLES[kind]
    content = {
        "application/json": {"schema": _reference(f"{name}Request"), "examples": examples},
        "multipart/form-data": {"schema": _reference(f"{name}Form")},
        **{media_type: {"schema": BINARY} for media_type in _RAW_TYPES},
    }
    description = "With a file as the body, the options go in the query string."
    body = {"required": True, "description": description, "content": content}
    return {"requestBody": body, **takes_query(kind)}


def takes_query(kind: type[BaseModel]) -> Schema:
    """For a route whose query string holds options of this kind."""
    fields = _text_options(kind).items()
    return {"parameters": [{"name": name, "in": "query", "schema": it} for name, it in fields]}


def takes_json(kind: type[BaseModel]) -> Schema:
    """For a route whose body is one JSON object of this kind."""
    schema = kind.model_json_schema(ref_template=_reference("{model}")["$ref"])
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def describe(api: FastAPI) -> Schema:
    """FastAPI's schema, with the components that the functions above refer to."""
    if api.openapi_schema is not None:
        return api.openapi_schema
    schema = FastAPI.openapi(api)
    components = schema["components"]
    for kind in EXAMPLES:
        components["schemas"] |= _bodies(kind)
    for operation in (it for path in schema["paths"].values() for it in path.values()):
        for body in operation.get("requestBody", {}).get("content", {}).values():
            components["schemas"] = body["schema"].pop("$defs", {}) | components["schemas"]
    components["schemas"]["Problem"] = TypeAdapter(Problem).json_schema()
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}, {}]
    return schema


def _bodies(kind: type[BaseModel]) -> dict[str, Schema]:
    base = {key: value for key, value in kind.model_json_schema().items() if key != "title"}
    options = _options(kind)
    if "weights" in options:
        options["weights"] = _WEIGHTS
    return {
        f"{_stem(kind)}Request": base | {"properties": _TABLE | options},
        f"{_stem(kind)}Form": base | {"properties": {"file": BINARY} | _form_fields(kind)},
    }


def _form_fields(kind: type[BaseModel]) -> dict[str, Schema]:
    """Each has an empty example, or the explorer would make a value up and send it."""
    return {
        name: field | {"example": [] if field.get("type") == "array" else ""}
        for name, field in _text_options(kind).items()
    }


def _options(kind: type[BaseModel]) -> dict[str, Schema]:
    """Defaults move into the text: generators would make such options required, or send them."""
    options = {}
    for name, field in kind.model_json_schema()["properties"].items():
        del field["title"]
        if (default := field.pop("default", None)) is not None:
            shown = default[0] if isinstance(default, list) else str(default).lower()
            field["description"] = f"{field.get('description', '')} Default: {shown}.".strip()
        options[name] = field
    return options


def _text_options(kind: type[BaseModel]) -> dict[str, Schema]:
    """The options as a form or a query takes them: no null, and an object as JSON text."""
    options = _options(kind)
    for field in options.values():
        choices = [it for it in field.pop("anyOf", []) if it.get("type") != "null"]
        if any(choice.get("type") == "object" for choice in choices):
            field |= {"type": "string", "contentMediaType": "application/json"}
        elif choices:
            field |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    return options


def _stem(kind: type[BaseModel]) -> str:
    return kind.__name__.removesuffix("Options")


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}
