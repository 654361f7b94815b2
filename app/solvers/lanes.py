"""Twelve numbers that a compiled loop keeps in vector registers, and works on as one.

The compiler vectorises only a loop's innermost turns, so this is written as its instructions.
Nothing here checks bounds.
"""

# mypy: disable-error-code="no-untyped-call"
# numba's means of extension have no annotations.

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

_REGISTERS, _WIDTH = 3, 4  # and numbers in each, under AVX2
LANES = _REGISTERS * _WIDTH  # room for ten folds and the whole table
_REGISTER = ir.VectorType(ir.DoubleType(), _WIDTH)
_ALL = ir.ArrayType(_REGISTER, _REGISTERS)


class _LanesType(types.Type):
    """The numba type of such a value."""


_LANES_TYPE = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _ALL))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """That of a row, from the first two arguments: a contiguous (rows, LANES) array and a place."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    first = builder.mul(arguments[1], arguments[1].type(LANES))
    return builder.bitcast(builder.gep(data, [first]), _ALL.as_pointer())


def _load(_: Any, array: Any, row: Any) -> Any:
    """array[row]"""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES_TYPE(array, types.int64), write


def _store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """array[row] = lanes"""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, lanes), write


def _plus_multiple(_: Any, sums: Any, amount: Any, lanes: Any) -> Any:
    """sums + amount · lanes"""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, amount, values = arguments
        amounts = _REGISTER(ir.Undefined)
        for lane in range(_WIDTH):
            amounts = builder.insert_element(amounts, amount, ir.IntType(32)(lane))
        for at in range(_REGISTERS):
            product = builder.fmul(amounts, builder.extract_value(values, at), flags=["contract"])
            total = builder.fadd(builder.extract_value(totals, at), product, flags=["contract"])
            totals = builder.insert_value(totals, total, at)
        return totals

    return _LANES_TYPE(sums, types.float64, lanes), write


# A compiled loop calls these without the first argument.
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
plus_multiple: Any = intrinsic(_plus_multiple)
