"""A model as a scikit-learn `Pipeline` that takes a DataFrame.

    names ──▶ cells, as numbers ──▶ stages ──▶ encode: the terms ──▶ model: their coefficients

A formula has stages, each of which computes an array of values from the one before.

The file holds no code and no class of ours: only stock estimators with their fitted values set, and
`FunctionTransformer`s around functions of numpy, pandas and the standard library. A row that
`/predict` would refuse raises an error.
"""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import joblib
import numpy as np
from scipy.special import expit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import check_array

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
    nodes,
    operands,
)
from app.report.exports import frame_cells
from app.report.exports.batches import Batch, batches, joined_values, operand_batches
from app.report.exports.frame_steps import Step, apply, call, combine, side_by_side
from app.report.exports.stages import shared_nodes, stages

_FUNCTIONS: dict[FunctionName, Callable[..., Any]] = {
    "sigmoid": expit,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "floor": np.floor,
    "reciprocal": np.reciprocal,
}

_DEEPEST = 2  # scikit-learn's own checks take several times as long for each nested pipeline

Kept = Mapping[Expression, int]  # the nodes that a step is given, each with its column


def export(computation: Computation) -> bytes:
    """The pipeline, as joblib saves it."""
    model_steps = _of_several(computation) if computation.outputs else _of_one(computation)
    file = io.BytesIO()
    joblib.dump(Pipeline([("names", call("rename", columns=str.strip)), *model_steps]), file)
    return file.getvalue()


def _of_several(computation: Computation) -> list[Step]:
    """`encode` gives the outputs themselves, so the estimator's coefficients are the identity."""
    steps, kept = _stages(Sum(computation.outputs))
    steps.append(("encode", side_by_side([_visit([each], kept) for each in computation.outputs])))
    if computation.labels is None:
        steps.append(("sort", apply(np.sort)))
    count = len(computation.outputs)
    return [*steps, ("model", _estimator(computation, np.eye(count), np.zeros(count)))]


def _of_one(computation: Computation) -> list[Step]:
    root = computation.mean if computation.labels is None else computation.log_odds
    stage_steps, kept = _stages(root)
    terms = root.terms if isinstance(root, Sum) else (root,)
    intercept = sum(term.value for term in terms if isinstance(term, Constant))
    varying: list[Expression] = [term for term in terms if not isinstance(term, Constant)]

    branches, coefficients = [], []
    for batch in batches(varying or [Constant(0.0)], kept):  # an estimator needs a feature
        batch_coefficients, features = _split_coefficients(batch, kept)
        branches.append(_visit(features, kept))
        coefficients += batch_coefficients

    estimator = _estimator(computation, coefficients, intercept)
    return [*stage_steps, ("encode", side_by_side(branches)), ("model", estimator)]


def _stages(root: Expression) -> tuple[list[Step], Kept]:
    """Steps from the DataFrame to an array of the nodes that the terms are made of."""
    steps: list[Step] = []
    kept: dict[Expression, int] = {}
    for stage in stages(root, _worth_keeping(root)):
        groups = batches(stage, kept)
        branches = [_visit(batch, kept) for batch in groups]
        columns = [node for batch in groups for node in batch]
        still_needed = _reached(root, {*kept, *stage})
        if earlier := [node for node in kept if node in still_needed]:
            branches.append(_visit(earlier, kept))
        steps.append((f"stage_{len(steps)}" if kept else "cells", side_by_side(branches)))
        kept = {node: at for at, node in enumerate([*columns, *earlier])}
    return steps, kept


def _worth_keeping(root: Expression) -> set[Expression]:
    """The cells, the nodes with several uses, and enough others to keep each stage shallow."""
    kept, top = shared_nodes(root), {root, *(root.terms if isinstance(root, Sum) else ())}
    depths: dict[Expression, int] = {}
    for node in nodes(root):
        depths[node] = max((depths[operand] + 1 for operand in operands(node)), default=0)
        if node in kept or isinstance(node, Cell) or (depths[node] == _DEEPEST and node not in top):
            kept.add(node)
            depths[node] = 0
    return kept


def _reached(root: Expression, computed: set[Expression]) -> set[Expression]:
    """The nodes that are still read, once those below the `computed` ones are not."""
    reached, waiting = set(), [root]
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached.add(node)
            waiting += () if node in computed else operands(node)
    return reached


def _split_coefficients(terms: Batch, kept: Kept) -> tuple[list[float], Batch]:
    """Each term as a coefficient and a feature, so that `coef_` holds the slopes."""
    match terms[0]:
        case Product(factors=(Constant(), _)) if terms[0] not in kept:
            constants, features = operand_batches(terms)
            return [constant.value for constant in constants], features
        case _:
            return [1.0] * len(terms), terms


def _visit(batch: Batch, kept: Kept) -> list[Step]:
    """The steps from a stage's input to the batch's values, of shape (rows, expressions)."""
    first: Expression = batch[0]
    if first in kept:
        return [("kept", call("take", np.array([kept[node] for node in batch]), axis=1))]
    if isinstance(first, Sum) and len(batch) == 1:  # may be long, so its own terms are batched
        groups = [_visit(terms, kept) for terms in batches(first.terms, kept)]
        return [("terms", side_by_side(groups)), ("sum", call("sum", axis=1, keepdims=True))]
    return _compute(batch, [_visit(each, kept) for each in operand_batches(batch)])


def _compute(batch: Batch, arguments: list[list[Step]]) -> list[Step]:
    """The batch's steps, from those of its operands."""
    first: Expression = batch[0]
    match first:
        case Constant():
            return _constants(batch)
        case Column():
            return _columns(batch)
        case Gap():
            return _gaps(batch)
        case Lookup():
            return _lookups(batch)
        case Sum():
            return combine(np.add, arguments, len(batch))
        case Product():
            return combine(np.multiply, arguments, len(batch))
        case Either():
            return combine(np.fmin, arguments, len(batch))  # which passes over NaN
        case Function():
            return _then(arguments[0], [("of", apply(_FUNCTIONS[first.name]))])
        case Rank():
            return _then(arguments[0], _ranks(batch))
        case Pick():
            return _then(arguments[0], _picks(batch))


def _then(first: list[Step], second: list[Step]) -> list[Step]:
    """Joined without nesting, so the later steps need names of their own."""
    return [*first, *((f"{name}_{len(first)}", step) for name, step in second)]


def _ranks(ranks: Sequence[Rank]) -> list[Step]:
    searches: list[list[Step]] = [
        [
            ("column", call("take", [at], axis=1)),
            ("search", apply(partial(np.searchsorted, np.array(rank.edges), side="right"))),
        ]
        for at, rank in enumerate(ranks)
    ]
    zero_or_nan = [("zero", apply(partial(np.multiply, 0.0)))]
    return combine(np.add, [[("searches", side_by_side(searches))], zero_or_nan], len(ranks))


def _picks(picks: Sequence[Pick]) -> list[Step]:
    values, starts = joined_values(picks)
    return [
        ("offsets", apply(partial(np.add, starts))),
        ("nan_last", apply(partial(np.fmin, len(values) - 1))),
        ("whole", call("astype", np.int64)),
        ("values", apply(partial(np.take, values))),
    ]


def _gaps(gaps: Sequence[Gap]) -> list[Step]:
    return [
        *frame_cells.numbers([gap.field for gap in gaps]),
        ("is_gap", apply(np.isnan)),
        ("zero_or_nan", apply(partial(np.take, np.array([np.nan, 0.0])))),
    ]


def _constants(constants: Sequence[Constant]) -> list[Step]:
    values = np.array([constant.value for constant in constants])
    return [
        ("rows", apply(len)),
        ("ones", apply(np.ones)),
        ("constants", apply(partial(np.outer, b=values))),
    ]


def _columns(columns: Sequence[Column]) -> list[Step]:
    """A gap that is not filled stays NaN, which the estimator refuses."""
    steps = frame_cells.numbers([column.field for column in columns])
    if columns[0].gap_value is not None:
        # The mean of a single row is that row.
        gap_values = np.array([[column.gap_value for column in columns]])
        steps.append(("fill", SimpleImputer().fit(gap_values)))
    else:  # a spline or a bin would take an infinity for a large number
        steps.append(("finite", apply(partial(check_array, ensure_all_finite="allow-nan"))))
    return steps


def _lookups(lookups: Sequence[Lookup]) -> list[Step]:
    """Finds each cell's position among its column's levels, and then in one list of all values."""
    steps, tables = frame_cells.levels(lookups)
    texts = [np.array(list(table), object) for table in tables]
    any_row = np.array([[each[0] for each in texts]], object)
    starts = np.cumsum([0] + [len(table) for table in tables[:-1]])
    values = np.array([value for table in tables for value in table.values()])
    return [
        *steps,
        ("positions", OrdinalEncoder(categories=texts, dtype=np.int64).fit(any_row)),
        ("offsets", apply(partial(np.add, starts))),
        ("values", apply(partial(np.take, values))),
    ]


def _estimator(computation: Computation, coefficients: Any, intercept: Any) -> Any:
    if computation.labels is None:
        estimator = LinearRegression()
        estimator.coef_, estimator.intercept_ = np.array(coefficients), intercept
    else:
        estimator = LogisticRegression()
        estimator.classes_ = np.array(computation.labels)
        estimator.coef_, estimator.intercept_ = (
            np.atleast_2d(coefficients),
            np.atleast_1d(intercept),
        )
    estimator.n_features_in_ = len(coefficients)
    return estimator
