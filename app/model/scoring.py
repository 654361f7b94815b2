"""A stored model's metrics on a labelled table."""

import numpy as np

from app.arrays import Bools
from app.contract.checks import Score
from app.contract.options import ScoreOptions
from app.errors import InvalidError
from app.model.comparing import Scored, check_comparable, compare
from app.model.model import Model
from app.model.response import Rate
from app.model.segments import segments
from app.tables import RawTable
from app.tables.conforming import conform, layout_of
from app.tables.framing.parts import frame_whole, located
from app.tables.levels import fold
from app.tables.names import ColumnFinder
from app.tables.table import Field, Schema, Table
from app.tables.types.spellings import respelt


def score(model: Model, raw: RawTable, options: ScoreOptions, other: Model | None = None) -> Score:
    """Rows without a target, or of weight 0, are left out, as in training.

    `other` is the model that `against` names. It gets the same target and weights.
    """
    if other is not None:
        check_comparable(model, other)
    target = options.target or model.response.field.name
    raw = raw.having([*model.required.names, target])
    raw.expect_layout(layout_of(raw, model.required))  # before a text is parsed, so only once
    if other is not None:
        raw.expect_layout(layout_of(raw, other.required))
    frame_whole(raw, options)
    try:
        weights = _weights_column(model, raw, options)
        own = _scored(model, raw, target, weights, options)
        answer: Score = {"metrics": own.metrics()}
        if other is not None:
            answer["against"] = compare(own, _scored(other, raw, target, weights, options))
        if options.by is not None:
            answer["segments"] = segments(own, raw, options.by, options)
        return answer
    except InvalidError as error:
        raise located(raw, error) from None


def _weights_column(model: Model, raw: RawTable, options: ScoreOptions) -> str | None:
    """The column that the request names, or else the model's own if the table has it."""
    if not options.weighted:
        if options.weights:
            detail = "weights is given, and weighted is false. Leave one of them out."
            raise InvalidError("conflicting_options", detail, "weighted")
        return None
    own = model.document["params"].get("weights")
    if options.weights or own is None:
        return options.weights
    is_feature = own in (model.required.among or model.required.names)
    is_there = is_feature if raw.is_positional else ColumnFinder(raw.keys).candidates(own)
    return own if is_there else None


def _schema(model: Model, target: str, weights: str | None) -> Schema:
    """The model's columns, then the target and the weights, all read as in training."""
    features, own_target = model.required, model.response.field
    if target in features.by_name or target == weights:
        detail = "The target must be a column of its own, not a feature or the weights."
        raise InvalidError("conflicting_options", detail, "target")
    fields = [*features.fields, own_target._replace(name=target)]
    if weights in features.by_name:
        if features.by_name[weights].type != "number":
            detail = f"The weights in {weights!r} must be numbers."
            raise InvalidError("invalid_weight", detail, "weights", weights)
    elif weights:
        decimal = next((field.decimal for field in fields if field.decimal), None)
        fields.append(Field(weights, na_values=own_target.na_values, decimal=decimal))
    return Schema(tuple(fields), features.among or features.names)


def _with_known_classes(model: Model, table: Table, target: str) -> Table:
    """With each label spelt as the class that it is."""
    if not table.schema.by_name[target].folds_levels:
        return table
    classes = {fold(str(label)): str(label) for label in model.document.get("classes", ())}
    column = table.category(target)
    spellings = {level: classes.get(fold(level), level) for level in column.levels}
    return table._replace(categories=(*table.categories[:-1], respelt(column, spellings)))


def _scored(
    model: Model, raw: RawTable, target: str, weights_column: str | None, options: ScoreOptions
) -> Scored:
    features = model.required
    table = conform(raw, _schema(model, target, weights_column), options)
    y = model.response.encode(_with_known_classes(model, table, target), target)
    weights = table.number(weights_column) if weights_column else np.ones(table.rows)
    used = ~np.isnan(y) & (weights != 0)
    _refuse(used & ~(weights > 0), weights_column, "invalid_weight", "a weight of 0 or more")
    if isinstance(response := model.response, Rate):
        _refuse(used & ~response.admits(y), target, "invalid_target", response.admitted)
        if response.exposure is not None:
            unexposed = table.number(response.exposure.name) == 0
            expected = "an exposure above 0, since its target is not 0"
            _refuse(
                used & unexposed & (y != 0), response.exposure.name, "invalid_exposure", expected
            )
            used &= ~unexposed
    if not used.any():
        raise InvalidError("no_rows", f"No row has a value of {target!r} to score.", column=target)

    numbers = table.numbers[:, : len(features.numbers)]
    inputs = Table(features, numbers, table.categories[: len(features.categories)])
    linear = model.linear_predictors(inputs, used & (options.unknown == "error"), used)
    return Scored(model, used, y[used], weights[used], linear)


def _refuse(faulty: Bools, column: str | None, code: str, expected: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        detail = f"Row {row} of {column!r} must hold {expected}."
        raise InvalidError(code, detail, None, column, row, count=int(faulty.sum()))
