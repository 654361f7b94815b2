"""A stored model's metrics on a labelled table."""

import numpy as np

from app.arrays import Bools
from app.contract.documents import Metrics
from app.contract.options import ScoreOptions
from app.errors import InvalidError
from app.model.model import Model
from app.tables import RawTable
from app.tables.table import Field, Schema, Table


def score(model: Model, raw: RawTable, options: ScoreOptions) -> Metrics:
    """Rows without a target, or of weight 0, are left out, as in training."""
    features, target = model.required, options.target or model.response.field.name
    extra = [
        model.response.field._replace(name=target),
        *map(Field, filter(None, [options.weights])),
    ]
    schema = Schema((*features.fields, *extra), features.among)
    if len(schema.by_name) < len(schema.fields):
        detail = "The target and the weights must be columns of their own, not features."
        raise InvalidError("conflicting_options", detail, "target")
    table = raw.conform(schema, options)
    y = model.response.encode(table, target)
    weights = table.number(options.weights) if options.weights else np.ones(table.rows)
    used = ~np.isnan(y) & (weights != 0)
    _refuse(used & ~(weights > 0), options.weights, "invalid_weight", "a weight of 0 or more")
    if not used.any():
        raise InvalidError("no_rows", f"No row has a value of {target!r} to score.", column=target)

    numbers = table.numbers[:, : len(features.numbers)]
    inputs = Table(features, numbers, table.categories[: len(features.categories)])
    linear = model.linear_predictors(inputs, strict=used & (options.unknown == "error"))
    y, fitted, meter = y[used], linear[used], model.response.meter
    origin = y[0] if model.response.link == "identity" else 0.0
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is reported as null
        return meter.report(meter.tally(y - origin, weights[used], fitted[None] - origin))


def _refuse(faulty: Bools, column: str | None, code: str, expected: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        raise InvalidError(
            code, f"Row {row} of {column!r} must hold {expected}.", None, column, row
        )
