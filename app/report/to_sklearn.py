"""A model as a scikit-learn `Pipeline` that takes a DataFrame.

The file holds no code and no class of ours, only stock estimators with their fitted values set.
A row that `/predict` would refuse raises an error.
"""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from app.model.model import Model
from app.model.response import TwoClasses
from app.report import frame_steps
from app.report.formula import Lookup, Slope, lookups, slopes, truth_lookup, with_spellings
from app.report.frame_steps import Step


class Branch(NamedTuple):
    """The steps that turn some columns into terms, and those terms' coefficients."""

    steps: list[Step]
    coefficients: list[float]


def export(model: Model) -> bytes:
    branches = dict(_branches(model))
    # A ColumnTransformer can only be set up by fitting it to a DataFrame, and we have none.
    encode = FeatureUnion([(name, Pipeline(branch.steps)) for name, branch in branches.items()])
    coefficients = [value for branch in branches.values() for value in branch.coefficients]
    file = io.BytesIO()
    steps = [*frame_steps.names(), ("encode", encode), ("model", _estimator(model, coefficients))]
    joblib.dump(Pipeline(steps), file)
    return file.getvalue()


def _branches(model: Model) -> Iterator[tuple[str, Branch]]:
    groups: dict[str, list[Slope]] = {}
    for part in slopes(model):
        if part.field.type != "boolean":
            traits = part.field.type, part.field.date_order, "gaps" if part.takes_gaps else None
            groups.setdefault("_".join(filter(None, traits)), []).append(part)
    for name, parts in groups.items():
        yield name, _centred(parts)
    if truths := [truth_lookup(part) for part in slopes(model) if part.field.type == "boolean"]:
        yield "boolean", _indicators(frame_steps.truths(truths), truths)
    if categories := list(lookups(model)):
        yield "category", _indicators(frame_steps.levels(categories), categories)


def _centred(parts: list[Slope]) -> Branch:
    """Columns of one type that all take gaps, or none of which does."""
    means = np.array([[part.mean for part in parts]])
    steps = frame_steps.numbers([part.field for part in parts])
    if parts[0].takes_gaps:
        steps.append(("fill", SimpleImputer().fit(means)))
    steps.append(("centre", StandardScaler(with_std=False).fit(means)))
    return Branch(steps, [part.slope for part in parts])


def _indicators(steps: list[Step], plain: list[Lookup]) -> Branch:
    columns = list(map(with_spellings, plain))
    levels = [np.array(list(column.effects), object) for column in columns]
    encoder = OneHotEncoder(categories=levels).fit(np.array([[each[0] for each in levels]], object))
    effects = [effect for column in columns for effect in column.effects.values()]
    return Branch([*steps, ("indicators", encoder)], effects)


def _estimator(model: Model, coefficients: list[float]) -> Any:
    if isinstance(model.response, TwoClasses):
        estimator = LogisticRegression()
        estimator.classes_ = np.array(model.response.labels)
        estimator.coef_, estimator.intercept_ = np.array([coefficients]), np.array([model.baseline])
    else:
        estimator = LinearRegression()
        estimator.coef_, estimator.intercept_ = np.array(coefficients), model.baseline
    estimator.n_features_in_ = len(coefficients)
    return estimator
