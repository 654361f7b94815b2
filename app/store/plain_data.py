"""Reads a joblib file that holds only plain data and arrays, and runs no code whatever it holds.

A joblib file is a pickle: a program for a stack machine, which may import and call anything.
This module has its own machine, which knows only the instructions that build dictionaries, lists,
tuples, scalars and arrays. `pickletools` documents each of them. joblib writes an array as a
`NumpyArrayWrapper` that states its type and shape, followed by the array's own bytes.
"""

import io
import math
import pickletools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SCALARS = {
    "BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT",
    "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINBYTES", "BINBYTES", "BINBYTES8",
}  # fmt: skip
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TUPLE_LENGTHS = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_ARRAY = "joblib.numpy_pickle.NumpyArrayWrapper"
_DTYPE = "numpy.dtype"
_ARRAY_CLASS = "numpy.ndarray"
_NUMBER_TYPE = re.compile(r"[<>|][biuf][1248]")  # a byte order, a kind and a size


@dataclass
class _Mention:
    """Stands for one of the three classes that describe an array. None is imported or called."""

    name: str
    type_code: str = ""  # of a dtype, such as <f8


def load_plain_data(content: bytes) -> Any:
    """What `joblib.load` gives. Raises `ValueError` if the file holds more than plain data."""
    try:
        return _Machine(io.BytesIO(content)).run()
    except (AttributeError, LookupError, TypeError, OverflowError) as error:
        raise ValueError("the instructions do not fit together") from error


class _Machine:
    def __init__(self, file: io.BytesIO) -> None:
        self._file = file
        self._stack: list[Any] = []
        self._marks: list[int] = []  # where each unfinished run of items begins on the stack
        self._memo: list[Any] = []  # values that may be used again

    def run(self) -> Any:
        for opcode, argument, _ in pickletools.genops(self._file):
            self._execute(opcode.name, argument)
        (value,) = self._stack
        return value

    def _execute(self, instruction: str, argument: Any) -> None:
        stack = self._stack
        match instruction:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _ if instruction in _SCALARS:
                stack.append(argument)
            case _ if instruction in _CONSTANTS:
                stack.append(_CONSTANTS[instruction])
            case "MEMOIZE":
                self._memo.append(stack[-1])
            case "BINGET" | "LONG_BINGET":
                stack.append(self._memo[argument])
            case "MARK":
                self._marks.append(len(stack))
            case _ if instruction in _TUPLE_LENGTHS:
                stack.append(tuple(self._pop(_TUPLE_LENGTHS[instruction])))
            case "TUPLE":
                stack.append(tuple(self._pop_to_mark()))
            case "EMPTY_LIST":
                stack.append([])
            case "APPEND":
                self._extend_list(self._pop(1))
            case "APPENDS":
                self._extend_list(self._pop_to_mark())
            case "EMPTY_DICT":
                stack.append({})
            case "SETITEM":
                self._extend_dictionary(self._pop(2))
            case "SETITEMS":
                self._extend_dictionary(self._pop_to_mark())
            case "STACK_GLOBAL":
                stack.append(_mention(".".join(self._pop(2))))
            case "NEWOBJ" | "REDUCE":
                stack.append(_instance(*self._pop(2)))
            case "BUILD":
                stack.append(self._complete(*self._pop(2)))
            case _:
                raise ValueError(f"the instruction {instruction} builds no plain data")

    def _pop(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _pop_to_mark(self) -> list[Any]:
        return self._pop(len(self._stack) - self._marks.pop())

    def _extend_list(self, items: list[Any]) -> None:
        list.extend(self._stack[-1], items)

    def _extend_dictionary(self, items: list[Any]) -> None:
        keys, values = items[::2], items[1::2]
        if not all(isinstance(key, str | int) for key in keys):
            raise ValueError("a key is neither text nor a whole number")
        dict.update(self._stack[-1], zip(keys, values, strict=True))

    def _complete(self, instance: _Mention, state: Any) -> _Mention | NDArray[Any]:
        if instance.name == _ARRAY:
            return self._read_array(state)
        byte_order = state[1]
        instance.type_code = byte_order + instance.type_code
        if not _NUMBER_TYPE.fullmatch(instance.type_code):
            raise ValueError("an array holds something other than numbers or truth values")
        return instance

    def _read_array(self, state: dict[str, Any]) -> NDArray[Any]:
        shape, type_code = state["shape"], state["dtype"].type_code
        if not _NUMBER_TYPE.fullmatch(type_code) or not all(type(size) is int for size in shape):
            raise ValueError("an array has no type or no shape")
        dtype = np.dtype(type_code)
        padding = self._file.read(1)[0]  # joblib aligns the bytes
        self._file.read(padding)
        values = np.frombuffer(self._file.read(math.prod(shape) * dtype.itemsize), dtype)
        return values.reshape(shape, order=state["order"]).astype(dtype.newbyteorder("="))


def _mention(name: str) -> _Mention:
    if name not in (_ARRAY, _DTYPE, _ARRAY_CLASS):
        raise ValueError("it names a class or a function")
    return _Mention(name)


def _instance(kind: _Mention, arguments: tuple[Any, ...]) -> _Mention:
    if kind.name == _ARRAY:
        return _Mention(_ARRAY)
    if kind.name == _DTYPE:
        return _Mention(_DTYPE, type_code=arguments[0])
    raise ValueError("it calls a class")
