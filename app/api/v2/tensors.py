"""The Open Inference Protocol's tensors, in JSON and in its binary extension."""

import io
import math
import re
from collections import Counter
from sys import float_info
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from app.errors import InvalidError

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
Parameters = dict[str, Any]

NARROW_FLOATS = ("FP16", "FP32")

_NUMBER = re.compile(r"-?[0-9]++(\.[0-9]++)?(e[-+]?[0-9]++)?")
_LENGTH_BYTES = 4  # before each element of a binary BYTES tensor


class Tensor(BaseModel):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(
        min_length=1, max_length=2, fail_fast=True
    )
    datatype: Datatype
    parameters: Parameters | None = None
    data: list[Any] | None = Field(None, description="In row-major order, flat or nested.")

    def cells(self, binary: io.BytesIO) -> list[Any]:
        """The elements as a flat list. If they are binary, they are the next in `binary`."""
        size = (self.parameters or {}).get("binary_data_size")
        cells = (self.data or []) if size is None else self._unpack(_take(binary, size, self))
        if not _are_finite(cells):
            cells = self._tidy(cells)
        self._check_count(len(cells))
        return cells

    def fault(self, what: str) -> InvalidError:
        """The error that says what is wrong with this tensor."""
        name = self.name[:200]
        return InvalidError("invalid_tensor", f"The input {name!r} {what}.", column=name)

    def _check_count(self, count: int) -> None:
        if count != math.prod(self.shape):
            raise self.fault(f"has {count} elements, which is not its shape {self.shape}")

    def _tidy(self, cells: list[Any]) -> list[Any]:
        """Without nesting, and with None for NaN."""
        if all(isinstance(row, list) and len(row) == self.shape[-1] for row in cells):
            cells = [cell for row in cells for cell in row]
        if not {list, dict}.isdisjoint(map(type, cells)):
            raise self.fault(f"is nested in another way than its shape {self.shape}")
        if any(not isinstance(cell, str | None) and abs(cell) > float_info.max for cell in cells):
            raise self.fault("holds an infinite number")
        return [cell if cell == cell else None for cell in cells]

    def _unpack(self, content: bytes) -> list[Any]:
        try:
            if self.datatype == "BYTES":
                return self._texts(content)
            values = np.frombuffer(content, _dtype(self.datatype))
        except ValueError:
            raise self.fault(f"has bytes that are not {self.datatype} values") from None
        self._check_count(len(values))  # before each becomes an object
        cells: list[Any] = values.tolist()
        return cells

    def _texts(self, content: bytes) -> list[str]:
        stream, count = io.BytesIO(content), math.prod(self.shape)
        texts: list[str] = []
        while stream.tell() < len(content):
            if len(texts) == count:
                raise self.fault(f"has more elements than its shape {self.shape}")
            length = int.from_bytes(_take(stream, _LENGTH_BYTES, self), "little")
            texts.append(_take(stream, length, self).decode())
        return texts


def restore_levels(cells: list[Any], datatype: Datatype, levels: list[str]) -> list[Any]:
    """Replaces each narrow float by the level that rounds to it: FP32's 0.10000000149 by 0.1.

    A value that several levels round to stays as it is.
    """
    numbers = {float(level) for level in levels if _NUMBER.fullmatch(level)}
    with np.errstate(over="ignore"):
        rounded = np.array(list(numbers)).astype(_dtype(datatype)).tolist()
    counts = Counter(rounded)
    meant = {near: exact for near, exact in zip(rounded, numbers, strict=True) if counts[near] == 1}
    return [meant.get(cell, cell) if type(cell) is float else cell for cell in cells]


def datatype_of(kind: type) -> Datatype:
    """The datatype of an output whose values are of this Python type."""
    kinds: dict[type, Datatype] = {str: "BYTES", bool: "BOOL", int: "INT64"}
    return kinds.get(kind, "FP64")


def pack(cells: list[Any], datatype: Datatype) -> bytes:
    """The elements as the binary extension lays them out."""
    if datatype != "BYTES":
        return np.array(cells, _dtype(datatype)).tobytes()
    texts = (cell.encode() for cell in cells)
    return b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in texts)


def _are_finite(cells: list[Any]) -> bool:
    """The quick check for the usual case: flat, and nothing but numbers."""
    try:
        return math.isfinite(sum(cells, 0.0))
    except TypeError, OverflowError:
        return False


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _take(stream: io.BytesIO, size: object, tensor: Tensor) -> bytes:
    if type(size) is not int or not 0 <= size < 2**32 or len(content := stream.read(size)) < size:
        raise tensor.fault("has fewer bytes than it states")
    return content
