"""A model as a scikit-learn `Pipeline` that takes a DataFrame.

    names ──▶ encode: a branch for each batch of terms ──▶ model: coefficients, and the link

The file holds no code and no class of ours: only stock estimators with their fitted values set, and
`FunctionTransformer`s around functions of numpy, pandas and the standard library. A row that
`/predict` would refuse raises an error.
"""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import joblib
import numpy as np
from scipy.special import expit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder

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
)
from app.report.exports import frame_cells
from app.report.exports.batches import Batch, batches, operand_batches
from app.report.exports.frame_steps import Step, apply, call, combine, side_by_side

_FUNCTIONS: dict[FunctionName, Callable[..., Any]] = {"identity": np.asarray, "sigmoid": expit}

# The stock estimator that applies each inverse link to its linear predictor.
_REGRESSORS: dict[FunctionName, Any] = {"identity": LinearRegression}
_CLASSIFIERS: dict[FunctionName, Any] = {"sigmoid": LogisticRegression}


def export(computation: Computation) -> bytes:
    """The pipeline, as joblib saves it."""
    linear = computation.mean.argument
    terms = linear.terms if isinstance(linear, Sum) else (linear,)
    intercept = sum(term.value for term in terms if isinstance(term, Constant))
    varying: list[Expression] = [term for term in terms if not isinstance(term, Constant)]

    branches, coefficients = [], []
    for batch in batches(varying or [Constant(0.0)]):  # an estimator needs at least one feature
        batch_coefficients, features = _split_coefficients(batch)
        branches.append(_visit(features))
        coefficients += batch_coefficients

    steps = [
        ("names", call("rename", columns=str.strip)),
        ("encode", side_by_side(branches)),
        ("model", _estimator(computation, coefficients, intercept)),
    ]
    file = io.BytesIO()
    joblib.dump(Pipeline(steps), file)
    return file.getvalue()


def _split_coefficients(terms: Batch) -> tuple[list[float], Batch]:
    """Each term as a coefficient and a feature, so that `coef_` holds the slopes."""
    match terms[0]:
        case Product(factors=(Constant(), _)):
            constants, features = operand_batches(terms)
            return [constant.value for constant in constants], features
        case _:
            return [1.0] * len(terms), terms


def _visit(batch: Batch) -> list[Step]:
    """The steps from the DataFrame to the batch's values, of shape (rows, expressions)."""
    first: Expression = batch[0]
    match first:
        case Constant():
            return _constants(batch)
        case Column():
            return _columns(batch)
        case Lookup():
            return _lookups(batch)
        case Sum():
            return combine(np.add, [_visit(each) for each in operand_batches(batch)], len(batch))
        case Product():
            factors = [_visit(each) for each in operand_batches(batch)]
            return combine(np.multiply, factors, len(batch))
        case Function():
            (arguments,) = operand_batches(batch)
            return [
                ("argument", Pipeline(_visit(arguments))),
                ("of", apply(_FUNCTIONS[first.name])),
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


def _estimator(computation: Computation, coefficients: list[float], intercept: float) -> Any:
    if computation.labels is None:
        estimator = _REGRESSORS[computation.mean.name]()
        estimator.coef_, estimator.intercept_ = np.array(coefficients), intercept
    else:
        estimator = _CLASSIFIERS[computation.mean.name]()
        estimator.classes_ = np.array(computation.labels)
        estimator.coef_, estimator.intercept_ = np.array([coefficients]), np.array([intercept])
    estimator.n_features_in_ = len(coefficients)
    return estimator
