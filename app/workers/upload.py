"""A table and its options as they arrived, and the one way in which they are opened."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

import orjson
import pyarrow as pa
from pydantic import BaseModel

from app.contract.options import Options, ReadOptions, parse_options
from app.errors import InvalidError
from app.tables import RawTable, open_file, open_json
from app.tables.formats.files import GZIP_MAGIC, gunzip

JSON = "application/json"
Reading = TypeVar("Reading", bound=ReadOptions)
Pairs = Sequence[tuple[str, str]]


class Upload(NamedTuple):
    content: bytes | Path | None  # a large one is a file in the spool
    media_type: str | None
    filename: str | None = None
    pairs: Pairs = ()  # from the query and the form
    holds_options: bool = False  # a JSON body does; a JSON file in a form does not

    def options(self, kind: type[Options]) -> Options:
        """The options of an upload that does not hold them in its content."""
        return parse_pairs(kind, self.pairs)

    def open(self, kind: type[Reading], max_bytes: int) -> tuple[RawTable | None, Reading]:
        content = self.content
        if content is None or not self.holds_options:
            options = self.options(kind)
            if content is None:
                return None, options
            return open_file(content, self.media_type, self.filename, options, max_bytes), options
        table, values = open_json(_unpacked(content, max_bytes), max_bytes)
        if self.pairs:
            outside = _from_pairs(kind, self.pairs)
            for name in outside.keys() & values.keys():
                raise _repeated(name)
            values |= outside
        return table, parse_options(kind, values)

    def discard(self) -> None:
        if isinstance(self.content, Path):
            self.content.unlink(missing_ok=True)


def parse_pairs(kind: type[Options], pairs: Pairs) -> Options:
    """Options from a query or a form, where a list is a repeated key and an object JSON text."""
    return parse_options(kind, _from_pairs(kind, pairs))


def required(table: RawTable | None) -> RawTable:
    if table is None:
        detail = (
            "The request has no table. Send JSON with data or X, a form with the part file, "
            "or a file as the body."
        )
        raise InvalidError("missing_table", detail)
    return table


def _unpacked(content: bytes | Path, max_bytes: int) -> bytes:
    body = content if isinstance(content, bytes) else content.read_bytes()
    return bytes(gunzip(pa.py_buffer(body), max_bytes)) if body.startswith(GZIP_MAGIC) else body


def _from_pairs(kind: type[BaseModel], pairs: Pairs) -> dict[str, Any]:
    shapes = _shapes(kind)
    values: dict[str, Any] = {}
    for name, text in pairs:
        shape = shapes.get(name)
        if shape is list:
            values.setdefault(name, []).append(text)
        elif name in values and name in shapes:
            raise _repeated(name)
        elif text or name not in shapes:  # a form sends a field that was left alone as empty
            values[name] = _object(name, text) if shape is dict else text
    return values


@cache
def _shapes(kind: type[BaseModel]) -> dict[str, type | None]:
    return {name: _shape(field.annotation) for name, field in kind.model_fields.items()}


def _shape(annotation: Any) -> type | None:
    """`list` or `dict` for an option that takes one, however its type is wrapped."""
    origin: type | None = get_origin(annotation)
    if origin in (list, dict):
        return origin
    return next(filter(None, map(_shape, get_args(annotation))), None)


def _object(name: str, text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        detail = f'The option {name!r} is an object. Send it as JSON text: {{"column": …}}.'
        raise InvalidError("invalid_option", detail, name) from None


def _repeated(name: str) -> InvalidError:
    detail = f"The option {name[:80]!r} takes one value, and was given more than once."
    return InvalidError("repeated_option", detail, name[:80])
