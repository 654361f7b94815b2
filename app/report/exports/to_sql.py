"""A model as one SQL expression, the same text for SQLite, DuckDB and PostgreSQL.

A row that `/predict` would refuse is NULL.
"""

from collections.abc import Callable

from app.design.expression import (
    Column,
    Computation,
    Constant,
    Expression,
    Function,
    FunctionName,
    Lookup,
    Product,
    Sum,
    columns_read,
)
from app.errors import InvalidError
from app.report.exports import sql_cells, sql_syntax
from app.tables.table import Field

_TERMS_IN_A_GROUP = 32  # databases refuse an expression that is 1,000 operators deep
# No table in PostgreSQL has more. Past it, DuckDB would take minutes to plan the full checks.
_MOST_COLUMNS_CHECKED_IN_FULL = 1600
_LARGEST_LOG_ODDS = 708  # beyond it, EXP or its reciprocal leaves the range of a normal double


def export(computation: Computation) -> bytes:
    """The expression of the mean: of a two-class model, the positive class's probability."""
    _refuse_twin_names(computation.features)
    brief = len(columns_read(computation.mean)) > _MOST_COLUMNS_CHECKED_IN_FULL
    return f"{_visit(computation.mean, brief)}\n".encode()


def _visit(expression: Expression, brief: bool) -> str:
    """SQL that can stand beside any operator without more parentheses."""
    match expression:
        case Constant():
            # PostgreSQL would take the bare literal for a decimal.
            return sql_syntax.as_double(sql_syntax.number(expression.value))
        case Column():
            return sql_cells.column_value(expression, brief)
        case Lookup():
            return sql_cells.lookup_value(expression)
        case Sum():
            return _sum([_visit(term, brief) for term in expression.terms])
        case Product():
            return f"({' * '.join(_visit(factor, brief) for factor in expression.factors)})"
        case Function():
            return _FUNCTIONS[expression.name](_visit(expression.argument, brief))


def _sum(terms: list[str]) -> str:
    size = _TERMS_IN_A_GROUP
    if len(terms) > size:
        return _sum([_sum(terms[start : start + size]) for start in range(0, len(terms), size)])
    return "(" + "\n + ".join(terms) + ")"


def _sigmoid(log_odds: str) -> str:
    """Gives 0 or 1 where EXP would overflow or underflow, at which PostgreSQL aborts.

    The databases share no LEAST or GREATEST. Rounding finds both ends with one more copy of the
    argument, where two comparisons would need two.
    """
    side = f"SIGN(ROUND({log_odds} / {2 * _LARGEST_LOG_ODDS}))"
    return f"(CASE {side} WHEN -1 THEN 0e0 WHEN 1 THEN 1e0\n ELSE 1 / (1 + EXP(-({log_odds}))) END)"


_FUNCTIONS: dict[FunctionName, Callable[[str], str]] = {
    "identity": lambda argument: argument,
    "sigmoid": _sigmoid,
}


def _refuse_twin_names(features: tuple[Field, ...]) -> None:
    seen: dict[bytes, str] = {}
    for field in features:
        twin = seen.setdefault(field.name.encode().lower(), field.name)  # databases fold only ASCII
        if twin != field.name:
            detail = f"SQL cannot tell the columns {twin!r} and {field.name!r} apart. Rename one."
            raise InvalidError("not_exportable", detail, "format", field.name)
