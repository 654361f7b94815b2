"""Pipeline steps that pickle without code of ours: stock transformers around stock functions."""

import pkgutil
import re
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

Step = tuple[str, Any]  # a name and a transformer, as `Pipeline` takes them


class FromPandas:
    """Pickles as the pandas function of this name, which only the loading side need have."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        return pkgutil.resolve_name, (f"pandas:{self._name}",)


def apply(function: Callable[..., Any] | FromPandas) -> Any:
    """A transformer that passes its input to a function."""
    return FunctionTransformer(function)


def call(method: str, *arguments: Any, **keywords: Any) -> Any:
    """A transformer that calls one of its input's own methods."""
    return apply(methodcaller(method, *arguments, **keywords))


def rewrite(pattern: str, replacement: str) -> Any:
    """A transformer that applies `re.sub` to each cell of a DataFrame of text."""
    return call("map", partial(re.sub, pattern, replacement))


def side_by_side(branches: list[list[Step]]) -> Any:
    """A transformer that gives its input to each branch, and joins the columns of their results."""
    # A ColumnTransformer can only be set up by fitting it to a DataFrame, and we have none.
    return FeatureUnion([(str(at), Pipeline(steps)) for at, steps in enumerate(branches)])


def combine(operation: np.ufunc, branches: list[list[Step]], width: int) -> list[Step]:
    """Steps that combine the branches' results, each of shape (rows, width), cell by cell."""
    return [
        ("operands", side_by_side(branches)),
        ("stack", call("reshape", -1, len(branches), width)),
        (operation.__name__, apply(partial(operation.reduce, axis=1))),
    ]
