"""A model as one SQL expression, the same text for SQLite, DuckDB and PostgreSQL.

A row that `/predict` would refuse is NULL. SQL has no variables, so a value that is used twice is
written twice. Where that would make the text long, a subquery names such values, stage by stage:

    (WITH v_1 AS (SELECT … AS v_1_1, … AS v_1_2), v_2 AS (SELECT *, … FROM v_1) SELECT … FROM v_2)
"""

from collections.abc import Callable, Mapping

from app.design.expression import (
    Cell,
    Column,
    Computation,
    Constant,
    Either,
    Expression,
    Function,
    FunctionName,
    Gap,
    Lookup,
    Pick,
    Product,
    Rank,
    Sum,
    columns_read,
    nodes,
    operands,
)
from app.errors import InvalidError
from app.report.exports import sql_cells, sql_syntax
from app.report.exports.stages import shared_nodes, stages
from app.tables.table import Field

_TERMS_IN_A_GROUP = 32  # databases refuse an expression that is 1,000 operators deep
# No table in PostgreSQL has more. Past it, DuckDB would take minutes to plan the full checks.
_MOST_COLUMNS_CHECKED_IN_FULL = 1600
_LARGEST_LOG_ODDS = 708  # beyond it, EXP or its reciprocal leaves the range of a normal double
_MOST_COPIES, _DEEPEST = 64, 14  # cells, and nodes one in another, in a text without a subquery
_MOST_NAMES = 1600  # PostgreSQL's subqueries have few more columns


def export(computation: Computation) -> bytes:
    """The expression of the mean: of a two-class model, the positive class's probability.

    Of several outputs it is the shown one's probability or quantile.
    """
    _refuse_twin_names(computation.features)
    root = computation.mean
    brief = len(columns_read(root)) > _MOST_COLUMNS_CHECKED_IN_FULL
    linear = computation.log_odds if computation.labels and not computation.outputs else root
    if not shared_nodes(linear, _uses) or _is_short(root):
        return f"{_visit(root, {}, brief)}\n".encode()
    return f"{_with_named_values(root, _free_prefix(computation.features), brief)}\n".encode()


def _uses(node: Expression) -> tuple[Expression, ...]:
    """The node's operands, each as often as its SQL holds it, or at least about as often."""
    if isinstance(node, Rank):
        return (node.argument,) * (len(node.edges) + 1)
    if isinstance(node, Pick):
        return (node.argument,) * (1 + (len(node.values) - 1) // sql_syntax.BRANCHES)
    if isinstance(node, Function) and node.name == "sigmoid":
        return (node.argument,) * 2
    return operands(node)


def _is_short(root: Expression) -> bool:
    """Whether it can be written out in full. SQLite also limits how deep brackets may nest."""
    copies: dict[Expression, int] = {}
    depths: dict[Expression, int] = {}
    for node in nodes(root):
        copies[node] = 1 if isinstance(node, Cell) else sum(copies[each] for each in _uses(node))
        depths[node] = 1 + max((depths[each] for each in operands(node)), default=0)
    return copies[root] <= _MOST_COPIES and depths[root] <= _DEEPEST


def _with_named_values(root: Expression, prefix: str, brief: bool) -> str:
    """OFFSET keeps a database from writing a stage's values out at each of their uses."""
    kept = shared_nodes(root, _uses)
    if len(kept) > _MOST_NAMES:
        detail = f"In SQL this formula needs {len(kept):,} columns. Export as sklearn or onnx."
        raise InvalidError("not_exportable", detail, "format")
    names: dict[Expression, str] = {}
    tables, source = [], ""
    for number, stage in enumerate(stages(root, kept), 1):
        table, columns = f"{prefix}{number}", ["*"] if source else []
        for at, node in enumerate(stage, 1):
            columns.append(f"{_visit(node, names, brief)} AS {table}_{at}")
            names[node] = f"{table}_{at}"
        listed = ",\n ".join(columns)
        tables.append(f"{table} AS (SELECT {listed}{source} LIMIT 1 OFFSET 0)")
        source = f" FROM {table}"
    steps = ",\n".join(tables)
    query = f"(WITH {steps}\nSELECT {_visit(root, names, brief)}{source})"
    # The window changes no value. Without it, DuckDB returns the table's rows in another order.
    return f"FIRST_VALUE({query}) OVER (ROWS CURRENT ROW)"


def _free_prefix(features: tuple[Field, ...]) -> str:
    """For names that hide no column."""
    prefix = "v_"
    while any(field.name.lower().startswith(prefix) for field in features):
        prefix = f"v{prefix}"
    return prefix


def _visit(expression: Expression, names: Mapping[Expression, str], brief: bool) -> str:
    """SQL that can stand beside any operator without more parentheses."""
    if expression in names:
        return names[expression]
    arguments = [_visit(operand, names, brief) for operand in operands(expression)]
    match expression:
        case Constant():
            # PostgreSQL would take the bare literal for a decimal.
            return sql_syntax.as_double(sql_syntax.number(expression.value))
        case Column():
            return sql_cells.column_value(expression, brief)
        case Gap():
            return sql_cells.zero_in_gap(expression.field)
        case Lookup():
            return sql_cells.lookup_value(expression)
        case Sum():
            return _sum(arguments)
        case Product():
            return f"({' * '.join(arguments)})"
        case Either():
            return f"COALESCE({', '.join(arguments)})"
        case Function():
            return _FUNCTIONS[expression.name](*arguments)
        case Rank():
            return sql_syntax.rank(arguments[0], expression.edges)
        case Pick():
            return sql_syntax.by_position(arguments[0], expression.values)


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
    "sigmoid": _sigmoid,
    "exp": "EXP({})".format,
    "log": "LN({})".format,
    "sqrt": "SQRT({})".format,
    "sin": "SIN({})".format,
    "floor": "FLOOR({})".format,
    "reciprocal": "(1 / {})".format,
}


def _refuse_twin_names(features: tuple[Field, ...]) -> None:
    seen: dict[bytes, str] = {}
    for field in features:
        twin = seen.setdefault(field.name.encode().lower(), field.name)  # databases fold only ASCII
        if twin != field.name:
            detail = f"SQL cannot tell the columns {twin!r} and {field.name!r} apart. Rename one."
            raise InvalidError("not_exportable", detail, "format", field.name)
