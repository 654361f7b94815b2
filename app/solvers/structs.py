"""Objects that compiled code owns and changes, for a method whose state outlasts a call.

    class Counter(Struct):      # a field for each annotation
        total: float

In compiled code `Counter()` is a new one, whose numbers are 0 and whose other fields must be set
before they are read. Python can only hold it and hand it back, which costs as little as a number.
"""

# mypy: disable-error-code="no-untyped-call, call-arg"
# numba's means of extension have no annotations.

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from numba import types
from numba.experimental import structref
from numba.extending import overload

from app.arrays import Bools, Floats, Ints
from app.solvers.compiled import compiled

Matrix = Annotated[Floats, "two axes"]  # where `Floats` has one

_NUMBA_TYPES: dict[Any, Any] = {
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    Bools: types.boolean[::1],
    Ints: types.int64[::1],
    Floats: types.float64[::1],
    Matrix: types.float64[:, ::1],
}


@structref.register
class _StructType(types.StructRef):
    """numba tells its instances apart by their fields."""


structref.define_boxing(_StructType, structref.StructRefProxy)


class Struct:
    """The base of such classes."""

    def __init_subclass__(cls) -> None:
        fields = [(name, numba_type(kind)) for name, kind in inspect.get_annotations(cls).items()]
        _NUMBA_TYPES[cls] = own_type = _StructType(fields)
        overload(cls)(lambda: lambda: structref.new(own_type))


def numba_type(annotation: Any) -> Any:
    """That of a number, a contiguous array, a `Struct`, or a list of those."""
    if get_origin(annotation) is list:
        return types.ListType(numba_type(get_args(annotation)[0]))
    return _NUMBA_TYPES[annotation]


def compiled_as_annotated[Function: Callable[..., Any]](function: Function) -> Function:
    """`compiled` at import, for the types of its parameters."""
    parameters = inspect.signature(function).parameters.values()
    return compiled(tuple(numba_type(each.annotation) for each in parameters))(function)
