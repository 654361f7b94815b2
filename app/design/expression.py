"""What a model computes for one row, as a small tree that an export can write in its own language.

A logistic model of a number and a category:

    Function "sigmoid"
    └─ Sum
       ├─ Constant  the baseline
       ├─ Product
       │  ├─ Constant  the slope
       │  └─ Sum  (Column "size", Constant  minus its mean)
       └─ Lookup "town"  {"Lynn": -0.4, "Salem": 0.7}

Every node is one double for each row. Only `Column` and `Lookup` read cells. Either may *refuse* a
row, as `/predict` does by default, and the whole tree then has no value for that row.

A new kind of term is built from these nodes where it can be: a number times a category is a
`Product` of a `Column` and a `Lookup`. A new function is a name in `FunctionName` and a row in each
export's table of functions. A new node is a class here and a `case` in each export, which mypy
demands.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from app.contract.documents import Label
from app.tables.table import Field

FunctionName = Literal["identity", "sigmoid"]


@dataclass(frozen=True)
class Constant:
    """The same number for every row."""

    value: float


@dataclass(frozen=True)
class Column:
    """A cell as a finite number: true is 1, and a date is its days since 1970-01-01 UTC."""

    field: Field
    gap_value: float | None = None  # what stands in for a gap; without one, a gap is refused


@dataclass(frozen=True)
class Lookup:
    """The number that belongs to a category's level. Any other level is refused."""

    field: Field
    values: Mapping[str, float]
    gap_value: float | None = None  # the number of a gap; without one, a gap is refused


@dataclass(frozen=True)
class Sum:
    """One or more terms, added."""

    terms: tuple["Expression", ...]


@dataclass(frozen=True)
class Product:
    """One or more factors, multiplied."""

    factors: tuple["Expression", ...]


@dataclass(frozen=True)
class Function:
    """A function of one number."""

    name: FunctionName
    argument: "Expression"


Expression = Constant | Column | Lookup | Sum | Product | Function


@dataclass(frozen=True)
class Computation:
    """All that an export is told of a model."""

    name: str
    features: tuple[Field, ...]  # all that it was trained on, though `mean` may read fewer
    mean: Function  # the link's inverse, of the linear predictor
    # Of a two-class model: `mean` is the probability of the second label, which is predicted
    # where the linear predictor is positive.
    labels: tuple[Label, ...] | None = None


def operands(expression: Expression) -> tuple[Expression, ...]:
    """The nodes directly below this one."""
    match expression:
        case Sum():
            return expression.terms
        case Product():
            return expression.factors
        case Function():
            return (expression.argument,)
        case Constant() | Column() | Lookup():
            return ()


def columns_read(expression: Expression) -> set[str]:
    """The names of the columns that the expression needs."""
    if isinstance(expression, Column | Lookup):
        return {expression.field.name}
    return {name for operand in operands(expression) for name in columns_read(operand)}
