"""A stored model's metrics on a labelled table."""

import numpy as np

from app.arrays import Bools, Floats
from app.documents import Metrics
from app.errors import InvalidError
from app.metrics import Meter
from app.model import Model
from app.options import ScoreOptions
from app.tables import RawTable
from app.tables.names import level_text
from app.tables.table import Field, Schema, Table


def score(model: Model, raw: RawTable, options: ScoreOptions) -> Metrics:
    """Rows without a target, or of weight 0, are left out, as in training."""
    features, target = model.design.schema, options.target or model.target.name
    extra = [model.target._replace(name=target), *map(Field, filter(None, [options.weights]))]
    schema = Schema((*features.fields, *extra))
    if len(schema.by_name) < len(schema.fields):
        detail = "The target and the weights must be columns of their own, not features."
        raise InvalidError("conflicting_options", detail, "target")
    table = raw.conform(schema, options)
    y = _outcomes(model, table, target) if model.classes else table.number(target)
    weights = table.number(options.weights) if options.weights else np.ones(table.rows)
    used = ~np.isnan(y) & (weights != 0)
    _refuse(used & ~(weights > 0), options.weights, "invalid_weight", "a weight of 0 or more")
    if not used.any():
        raise InvalidError("no_rows", f"No row has a value of {target!r} to score.", column=target)

    numbers = table.numbers[:, : len(features.numbers)]
    inputs = Table(features, numbers, table.categories[: len(features.categories)])
    rows = model.design.encode(inputs, strict=used & (options.unknown == "error"))
    y, fitted = y[used], model.linear_predictor(rows)[used]
    origin = 0.0 if model.classes else y[0]
    meter = Meter.of(model.document["model"], model.document["params"].get("quantile", 0.5))
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is reported as null
        return meter.report(meter.tally(y - origin, weights[used], fitted[None] - origin))


def _outcomes(model: Model, table: Table, name: str) -> Floats:
    """1 for the positive class, 0 for the other and NaN for a gap."""
    if model.target.type == "category":
        codes, levels = table.category(name)
        texts = np.array([*levels, None], object)[codes]
        gaps, (no, yes) = codes < 0, (texts == label for label in model.outcomes)
    else:
        values = table.number(name)
        gaps, (no, yes) = np.isnan(values), (values == _number(label) for label in model.outcomes)
    _refuse(~(gaps | no | yes), name, "unknown_class", f"one of the classes {model.classes}")
    return np.where(gaps, np.nan, yes)


def _number(label: str | bool | float) -> float:
    text = level_text(label).lower()
    return float({"true": "1", "false": "0"}.get(text, text))


def _refuse(faulty: Bools, column: str | None, code: str, expected: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        raise InvalidError(
            code, f"Row {row} of {column!r} must hold {expected}.", None, column, row
        )
