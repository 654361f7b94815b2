"""Groups expressions of one shape, so that an export can compute each group as one array.

A model of 10,000 numbers is then a few array operations, and not 10,000 of each.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from app.design.expression import Column, Expression, Function, Lookup, operands

# Expressions that differ only in their constants, their levels and the names of their columns.
# They are all of one class, which a `match` on the first tells.
Batch = Sequence[Any]


def batches(expressions: Iterable[Expression]) -> list[Batch]:
    """The expressions grouped by shape, in the order in which the shapes first occur."""
    by_shape: dict[Hashable, list[Expression]] = {}
    for expression in expressions:
        by_shape.setdefault(_shape(expression), []).append(expression)
    return list(by_shape.values())


def operand_batches(batch: Batch) -> list[Batch]:
    """Every expression's first operand as one batch, then every second operand, and so on."""
    return list(zip(*map(operands, batch), strict=True))


def _shape(expression: Expression) -> Hashable:
    if isinstance(expression, Column):
        return Column, expression.field._replace(name=""), expression.gap_value is None
    if isinstance(expression, Lookup):
        return Lookup, expression.field.folds_levels
    if isinstance(expression, Function):
        return expression.name, _shape(expression.argument)
    return type(expression).__name__, tuple(map(_shape, operands(expression)))
