"""From a table as it was sent to the answer of `/predict`."""

from typing import Any

import numpy as np

from app.arrays import Ints
from app.contract.options import PredictOptions
from app.errors import InvalidError
from app.model.model import Model
from app.tables import RawTable
from app.tables.conforming import conform, layout_of
from app.tables.framing.parts import frame_whole, located
from app.tables.names import ColumnFinder
from app.tables.writing import SentColumn

_ROW_COLUMNS = ("predictions", "probabilities", "lower", "upper")


def predict(model: Model, raw: RawTable, options: PredictOptions) -> dict[str, Any]:
    """A `PredictionDocument` whose lists are still arrays."""
    schema = model.required
    raw = raw.having(schema.names)
    if raw.is_laid_out:
        raw.expect_layout(layout_of(raw, schema))  # before the text is parsed, so only once
    # What a program wrote has no notes and no totals: each of its rows gets a prediction.
    if options.skip_rows or (raw.is_laid_out and not raw.is_plain):
        frame_whole(raw, options, finds_notes=raw.is_laid_out)
    try:
        kept = _kept_columns(model, raw, options.keep) if options.keep else None
        answer = model.predict(conform(raw, schema, options), options)
    except InvalidError as error:
        raise located(raw, error) from None
    if kept is not None:
        answer["kept"] = kept
    if (lines := _lines(raw)) is not None:
        answer["lines"] = lines
    return answer


def as_columns(answer: dict[str, Any]) -> dict[str, Any]:
    """A prediction document as a table, with a row for each row sent."""
    columns = {name: answer[name] for name in _ROW_COLUMNS if name in answer}
    if rows := answer.get("contributions"):
        columns["baseline"] = [answer["baseline"]] * len(rows)
        columns |= {f"contributions.{name}": [row[name] for row in rows] for name in rows[0]}
    leading = {"line": answer["lines"]} if "lines" in answer else {}
    for name, column in answer.get("kept", {}).items():
        while name in columns or name in leading:
            name = f"kept.{name}"
        leading[name] = column.cells
    return leading | columns


def _kept_columns(model: Model, raw: RawTable, keep: list[str]) -> dict[str, SentColumn]:
    keys = raw.keys
    names = list(raw.names)
    if raw.is_positional:  # its columns have the names that the model gives them
        order = model.required.among or model.required.names
        keys = dict(zip(order, raw.keys.values(), strict=False))
        names = list(keys)
    if "*" not in keep or "*" in keys:
        names = ColumnFinder(keys).find_all(keep, "keep")
    raw.expect_levels([keys[name] for name in names])
    return {name: SentColumn(raw.as_sent(name, keys[name])) for name in names}


def _lines(raw: RawTable) -> Ints | None:
    """Each predicted row's line, if the predictions would not line up with the rows sent."""
    if raw.places is None or not (raw.removed or raw.may_skip_lines):
        return None
    places = list(raw.places())[: raw.rows + len(raw.removed)]
    if not raw.removed and not any(place.after_blank for place in places):
        return None
    return np.delete(np.array([place.line for place in places]), np.array(raw.removed, int))
