"""Groups expressions of one shape, so that an export can compute each group as one array.

A model of 10,000 numbers is then a few array operations, and not 10,000 of each.
"""

from collections.abc import Container, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from app.arrays import Floats, Ints
from app.design.expression import Column, Expression, Function, Gap, Lookup, Pick, operands

# Expressions that differ only in their constants, their levels and the names of their columns.
# They are all among the kept nodes, or else all of one class, which a `match` on the first tells.
Batch = Sequence[Any]


def batches(expressions: Iterable[Expression], kept: Container[Expression]) -> list[Batch]:
    """The expressions grouped by shape, in the order in which the shapes first occur.

    The `kept` nodes have been computed already, so all have one shape.
    """
    by_shape: dict[Hashable, list[Expression]] = {}
    for expression in expressions:
        by_shape.setdefault(_shape(expression, kept), []).append(expression)
    return list(by_shape.values())


def operand_batches(batch: Batch) -> list[Batch]:
    """Every expression's first operand as one batch, then every second operand, and so on."""
    return list(zip(*map(operands, batch), strict=True))


def joined_values(picks: Sequence[Pick]) -> tuple[Floats, Ints]:
    """All their values in one list that ends with NaN, and where each one's values start."""
    values = np.array([*(value for pick in picks for value in pick.values), None], float)
    return values, np.cumsum([0, *(len(pick.values) for pick in picks[:-1])])


def _shape(expression: Expression, kept: Container[Expression]) -> Hashable:
    if expression in kept:
        return "kept"
    if isinstance(expression, Column):
        return Column, expression.field._replace(name=""), expression.gap_value is None
    if isinstance(expression, Gap):
        return Gap, expression.field._replace(name="")
    if isinstance(expression, Lookup):
        return Lookup, expression.field.folds_levels
    kind = expression.name if isinstance(expression, Function) else type(expression).__name__
    return kind, tuple(_shape(operand, kept) for operand in operands(expression))
