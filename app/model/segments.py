"""Actual against predicted, by the values of a column or by tenths of the predictions."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.contract.checks import Segment
from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.errors import InvalidError, TooLargeError
from app.model.bin_names import GAP, value_text
from app.model.comparing import Scored
from app.model.metrics import defined
from app.model.model import Model
from app.model.several import SeveralClasses
from app.tables import RawTable
from app.tables.conforming import conform
from app.tables.levels import UNKNOWN, KnownLevels
from app.tables.names import ColumnFinder, level_text, sort_levels
from app.tables.table import Category, Field, Schema, Table

BY_PREDICTION = "prediction"
MAX_SEGMENTS = 1000
# A column with more different values is cut into tenths. Whole numbers are often codes.
_MOST_VALUES, _MOST_WHOLE_VALUES = 20, 100


class _Groups(NamedTuple):
    places: Ints  # of each row among the names, or -1 for a gap
    names: list[str]


def segments(scored: Scored, raw: RawTable, by: str, options: ReadOptions) -> list[Segment]:
    """In the order of the values, with the gaps last. Of several outputs, the one shown."""
    response, y, weights = scored.model.response, scored.y, scored.weights
    predicted = response.mean(scored.linear)
    if response.output_names:
        predicted = predicted[response.shown]
    if isinstance(response, SeveralClasses):
        y = np.asarray(y == response.shown, float)
    if by == BY_PREDICTION:
        groups = _tenths(predicted, weights, "number")
    else:
        groups = _groups(scored, _read_column(scored.model, raw, by, options))
    names = [*groups.names, GAP]
    places = groups.places % len(names)
    totals, actual, expected = (
        np.bincount(places, weights * values, len(names)).tolist() for values in (1, y, predicted)
    )
    return [
        {
            "name": names[at],
            "weight": total,
            "actual": defined(actual[at] / total),
            "predicted": defined(expected[at] / total),
        }
        for at, total in enumerate(totals)
        if total
    ]


def _read_column(model: Model, raw: RawTable, by: str, options: ReadOptions) -> Table:
    """As the model reads it. Another column is text, unless it has many numbers or dates."""
    known = model.columns.by_name | {model.response.field.name: model.response.field}
    name = by if by in known else ColumnFinder(raw.keys).find(by, "by")
    among = model.columns.names
    if name in known:
        return conform(raw, Schema((known[name],), among), options)
    strictly = options.model_copy(update={"stray": "error"})
    for kind in ("number", "date"):
        with suppress(InvalidError):
            table = conform(raw, Schema((Field(name, kind),), among), strictly)
            if kind == "date" or _are_many(table.numbers[:, 0], kind):
                return table
            break
    return conform(raw, Schema((Field(name, "category"),), among), options)


def _groups(scored: Scored, table: Table) -> _Groups:
    (field,) = table.schema.fields
    table = table.take(np.flatnonzero(scored.used))
    if field.type == "category":
        return _levels(scored.model, field, table.categories[0])
    values = table.numbers[:, 0]
    if _are_many(values, field.type):
        return _tenths(values, scored.weights, field.type)
    distinct = np.unique(values[~np.isnan(values)])
    if field.type == "date":
        moments = np.round(distinct * 86_400).astype("datetime64[s]")
        names = np.datetime_as_string(moments, unit="auto").tolist()
    else:
        is_flag = field.type == "boolean"
        names = [level_text(bool(value) if is_flag else value) for value in distinct.tolist()]
    return _Groups(np.where(np.isnan(values), -1, np.searchsorted(distinct, values)), names)


def _are_many(values: Floats, kind: ColumnType) -> bool:
    distinct = np.unique(values[~np.isnan(values)])
    are_whole = kind == "number" and (distinct == np.round(distinct)).all()
    return len(distinct) > (_MOST_WHOLE_VALUES if are_whole else _MOST_VALUES)


def _levels(model: Model, field: Field, column: Category) -> _Groups:
    """A level of the model's has the model's spelling."""
    spellings = list(column.levels)
    if field.name in model.design.schema.by_name:
        own = model.design.expansion.inputs.levels_of(field.name)
        found = KnownLevels(field, own).positions(Category(np.arange(len(spellings)), spellings))
        pairs = zip(spellings, found.tolist(), strict=True)
        spellings = [level if at == UNKNOWN else str(own[at]) for level, at in pairs]
    if (count := len(set(spellings))) > MAX_SEGMENTS:
        detail = f"{field.name!r} has {count:,} values, and by takes {MAX_SEGMENTS:,} at most."
        raise TooLargeError("too_many_segments", detail, "by", field.name)
    names = list(sort_levels(set(spellings)))
    places = {name: at for at, name in enumerate(names)}
    return _Groups(np.array([*map(places.__getitem__, spellings), -1])[column.codes], names)


def _tenths(values: Floats, weights: Floats, kind: ColumnType) -> _Groups:
    """Of about equal weight. Equal values stay together, so there may be fewer than ten."""
    filled = ~np.isnan(values)
    distinct, inverse = np.unique(values[filled], return_inverse=True)
    own = np.bincount(inverse, weights[filled])
    tenth = np.minimum((np.cumsum(own) - own / 2) / own.sum() * 10, 9).astype(np.int64)
    _, firsts, groups = np.unique(tenth, return_index=True, return_inverse=True)
    lows, highs = distinct[firsts].tolist(), distinct[np.append(firsts[1:], 0) - 1].tolist()
    names = []
    for low, high in zip(lows, highs, strict=True):
        spread = (high - low) * 10 or abs(low)
        names.append(" to ".join(dict.fromkeys(value_text(v, spread, kind) for v in (low, high))))
    places = np.full(len(values), -1)
    places[filled] = groups[inverse]
    return _Groups(places, names)
