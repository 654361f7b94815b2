"""What a model computes for one row, as a small tree that an export can write in its own language.

A logistic model of a number and a category:

    Function "sigmoid"
    └─ Sum
       ├─ Constant  the baseline
       ├─ Product
       │  ├─ Constant  the slope
       │  └─ Sum  (Column "size", Constant  minus its mean)
       └─ Lookup "town"  {"Lynn": -0.4, "Salem": 0.7}

For each row, a node is one double or has *no value*, which is how a row is refused. A node with an
operand that has no value has none itself; only `Either` differs. Only a `Cell` reads the table.
A node may be the operand of several others, and an export then computes it once.

A new kind of term is built from these nodes where it can be, with `+`, `-` and `*`. A new function
is a name in `FunctionName` and a row in each export's table of functions. A new node is a class
here and a `case` in each export, which mypy demands.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

from app.contract.documents import Label
from app.tables.table import Field

# Whoever uses one keeps its argument inside its domain: a database may abort outside it.
FunctionName = Literal["sigmoid", "exp", "log", "sqrt", "sin", "floor", "reciprocal"]

_SMALLEST_EXPONENT = -700.0  # PostgreSQL aborts where a result underflows


class _Node:
    """Nodes are equal only to themselves. `merged` makes one of those that are alike."""

    def __add__(self, other: Expression | float) -> Sum:
        return Sum((cast("Expression", self), _as_expression(other)))

    def __sub__(self, other: Expression | float) -> Sum:
        return self + other * -1

    def __mul__(self, other: Expression | float) -> Product:
        return Product((_as_expression(other), cast("Expression", self)))


@dataclass(frozen=True, eq=False)
class Constant(_Node):
    """The same number for every row."""

    value: float


@dataclass(frozen=True, eq=False)
class Column(_Node):
    """A cell as a finite number: true is 1, and a date is its days since 1970-01-01 UTC."""

    field: Field
    gap_value: float | None = None  # what stands in for a gap; without one, a gap is refused


@dataclass(frozen=True, eq=False)
class Gap(_Node):
    """0 where a column that is no category has a gap. Elsewhere it has no value."""

    field: Field


@dataclass(frozen=True, eq=False)
class Lookup(_Node):
    """The number that belongs to a category's level. Any other level is refused."""

    field: Field
    values: Mapping[str, float]
    gap_value: float | None = None  # the number of a gap; without one, a gap is refused


@dataclass(frozen=True, eq=False)
class Sum(_Node):
    """One or more terms, added in any order."""

    terms: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Product(_Node):
    """One or more factors, multiplied."""

    factors: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Function(_Node):
    """A function of one number."""

    name: FunctionName
    argument: Expression


@dataclass(frozen=True, eq=False)
class Rank(_Node):
    """How many of the rising `edges` the argument has reached."""

    argument: Expression
    edges: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Pick(_Node):
    """`values[argument]`, where the argument is one of their positions. None is no value."""

    argument: Expression
    values: tuple[float | None, ...]


@dataclass(frozen=True, eq=False)
class Either(_Node):
    """Whichever of two or more options has a value. Where several have one, it is the same."""

    options: tuple[Expression, ...]


Cell = Column | Gap | Lookup
Expression = Constant | Cell | Sum | Product | Function | Rank | Pick | Either


@dataclass(frozen=True)
class Computation:
    """All that an export is told of a model."""

    name: str
    features: tuple[Field, ...]  # all that it was trained on, though `mean` may read fewer
    mean: Expression
    # Of a two-class model: `mean` is the probability of the second label, which is predicted
    # where the `log_odds` are positive.
    labels: tuple[Label, ...] | None = None
    # Of a model with several outputs, for an export that can give them all: the score of each of
    # the `labels`, or else quantiles that are still to be sorted. `mean` is then the `shown` one's.
    outputs: tuple[Expression, ...] = ()
    shown: int = 0

    @property
    def log_odds(self) -> Expression:
        """Of a two-class model."""
        assert isinstance(self.mean, Function)
        return self.mean.argument


def total(terms: Iterable[Expression]) -> Expression:
    """The sum of one or more terms."""
    first, *others = terms
    return Sum((first, *others)) if others else first


def either(options: Iterable[Expression]) -> Expression:
    """Whichever of one or more options has a value."""
    first, *others = options
    return Either((first, *others)) if others else first


def picked(position: Expression | None, values: Iterable[float]) -> Expression:
    """The value at the position. Without one, the only value."""
    numbers = tuple(map(float, values))
    return Constant(numbers[0]) if position is None else Pick(position, numbers)


def above(x: Expression, limit: float) -> Expression:
    """x where it exceeds the limit, and elsewhere no value."""
    return x * Pick(Rank(x * -1, (-limit,)), (1.0, None))


def at_least(x: Expression, limit: float, below: float | None = None) -> Expression:
    """x where it reaches the limit, and elsewhere `below` times x, or no value."""
    return x * Pick(Rank(x, (limit,)), (below, 1.0))


def bounded_exp(x: Expression, largest_exponent: float, refuses_more: bool = False) -> Expression:
    """exp(x), which stops changing before it would underflow or pass the largest exponent."""
    side = Rank(x, (_SMALLEST_EXPONENT, largest_exponent))
    bound = Pick(side, (_SMALLEST_EXPONENT, 0.0, None if refuses_more else largest_exponent))
    return Function("exp", x * Pick(side, (0.0, 1.0, 0.0)) + bound)


def in_sorted_place(values: tuple[Expression, ...], place: int) -> Expression:
    """The value that has `place` others below it. Of equal ones, the earlier counts as lower."""
    is_wanted = tuple(float(at == place) for at in range(len(values)))
    terms = []
    for at, value in enumerate(values):
        earlier_below = [Rank(value - other, (0.0,)) for other in values[:at]]
        later_below = [Rank(other - value, (0.0,)) * -1 + 1 for other in values[at + 1 :]]
        terms.append(value * Pick(total([*earlier_below, *later_below]), is_wanted))
    return total(terms)


def quotient(whole: Expression, divisor: int) -> Expression:
    """Of a whole number, rounded down. The half keeps the product's rounding from mattering."""
    return Function("floor", (whole + 0.5) * (1 / divisor))


def operands(expression: Expression) -> tuple[Expression, ...]:
    """The nodes directly below this one."""
    match expression:
        case Sum():
            return expression.terms
        case Product():
            return expression.factors
        case Either():
            return expression.options
        case Function() | Rank() | Pick():
            return (expression.argument,)
        case Constant() | Column() | Gap() | Lookup():
            return ()


def nodes(root: Expression) -> list[Expression]:
    """Every node once, each after its operands."""
    found: dict[Expression, None] = {}

    def visit(node: Expression) -> None:
        if node not in found:
            for operand in operands(node):
                visit(operand)
            found[node] = None

    visit(root)
    return list(found)


def columns_read(expression: Expression) -> set[str]:
    """The names of the columns that the expression needs."""
    return {node.field.name for node in nodes(expression) if isinstance(node, Cell)}


def merged(root: Expression) -> Expression:
    """The same expression, in which nodes that are alike are one node."""
    stand_ins: dict[Any, Expression] = {}
    by_content: dict[tuple[Any, ...], Expression] = {}
    for node in nodes(root):
        parts = dict(vars(node))
        if isinstance(node, Sum | Product | Either):
            parts = dict.fromkeys(parts, tuple(stand_ins[each] for each in operands(node)))
        elif isinstance(node, Function | Rank | Pick):
            parts["argument"] = stand_ins[node.argument]
        content = (tuple(it.items()) if isinstance(it, dict) else it for it in parts.values())
        stand_ins[node] = by_content.setdefault((type(node), *content), type(node)(**parts))
    return stand_ins[root]


def _as_expression(operand: Expression | float) -> Expression:
    return operand if isinstance(operand, _Node) else Constant(float(operand))
