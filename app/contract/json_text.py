"""Documents as JSON text."""

from abc import ABC, abstractmethod
from typing import Any

import orjson


class WritesJson(ABC):
    """A part of a document that makes its own text."""

    @abstractmethod
    def json_text(self) -> bytes:
        """One whole value."""


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, default=_substitute, option=orjson.OPT_SERIALIZE_NUMPY)


def _substitute(value: Any) -> Any:
    """For what orjson does not take as it is, such as a strided array."""
    if isinstance(value, WritesJson):
        return orjson.Fragment(value.json_text())
    return value.tolist()
