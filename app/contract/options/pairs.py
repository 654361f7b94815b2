"""Options as a query or a form gives them: a list is a repeated key, and an object JSON text."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, get_args, get_origin

import orjson
from pydantic import BaseModel

from app.contract.options.parsing import parse_options
from app.errors import InvalidError

Pairs = Sequence[tuple[str, str]]  # names and values, in the order sent


def parse_pairs[Options: BaseModel](
    kind: type[Options], pairs: Pairs, from_body: Mapping[str, Any] | None = None
) -> Options:
    """Validates the pairs, together with the options of a JSON body. None may be in both."""
    return parse_options(kind, given_values(kind, pairs, from_body or {}))


def given_values(
    kind: type[BaseModel], pairs: Pairs, from_body: Mapping[str, Any]
) -> dict[str, Any]:
    """The same, not yet validated."""
    values = _values(kind, pairs)
    for name in from_body:
        if name in values:
            raise _repeated(name)
    return {**values, **from_body}


def _values(kind: type[BaseModel], pairs: Pairs) -> dict[str, Any]:
    containers = _containers(kind)
    values: dict[str, Any] = {}
    for name, text in pairs:
        if name not in containers:
            values[name] = text  # for `parse_options` to refuse
        elif containers[name] is list:
            values.setdefault(name, []).append(text)
        elif name in values:
            raise _repeated(name)
        elif text:  # a form sends a field that was left alone as empty
            values[name] = _object(name, text) if containers[name] is dict else text
    return values


@cache
def _containers(kind: type[BaseModel]) -> dict[str, type | None]:
    return {name: _container(field.annotation) for name, field in kind.model_fields.items()}


def _container(annotation: Any) -> type | None:
    """`list` or `dict` for an option that takes one, however its type is wrapped."""
    origin: type | None = get_origin(annotation)
    if origin in (list, dict):
        return origin
    return next(filter(None, map(_container, get_args(annotation))), None)


def _object(name: str, text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        detail = f'The option {name!r} is an object. Send it as JSON text: {{"column": …}}.'
        raise InvalidError("invalid_option", detail, name) from None


def _repeated(name: str) -> InvalidError:
    detail = f"The option {name[:80]!r} takes one value, and was given more than once."
    return InvalidError("repeated_option", detail, name[:80])
