"""Documents as JSON text."""

from typing import Any

import orjson


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, default=_listed, option=orjson.OPT_SERIALIZE_NUMPY)


def _listed(value: Any) -> Any:
    """For the arrays that orjson does not take as they are, such as strided ones."""
    return value.tolist()
