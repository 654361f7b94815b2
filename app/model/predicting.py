"""From a table as it was sent to the answer of `/predict`."""

from typing import Any, NamedTuple

import numpy as np

from app.arrays import Ints
from app.contract.options import PredictOptions
from app.contract.predictions import RowError, Usage
from app.errors import InvalidError
from app.model.model import Model
from app.model.response import TwoClasses
from app.model.sound_rows import predict_sound_rows
from app.model.watching import far_out_cells, rows_with_unknown_values
from app.tables import RawTable
from app.tables.conforming import conform, layout_of
from app.tables.framing.parts import frame_whole, located
from app.tables.names import ColumnFinder
from app.tables.places import RowMap
from app.tables.row_faults import RowFaults, conform_sound_cells
from app.tables.writing import SentColumn

_UNKNOWN_CODES = ("unknown_level", "unexpected_gap")


class Batch(NamedTuple):
    """The predictions for a table, and what was noticed on the way."""

    answer: dict[str, Any]  # a `PredictionDocument` without warnings, whose lists are still arrays
    usage: Usage
    far_out: dict[str, int]  # for each column that has cells far outside its range, how many


def predict(model: Model, raw: RawTable, options: PredictOptions) -> Batch:
    """For a table that was sent whole."""
    schema = model.required
    raw = raw.having(schema.names)
    if raw.is_laid_out:
        raw.expect_layout(layout_of(raw, schema))  # before the text is parsed, so only once
    # What a program wrote has no notes and no totals: each of its rows gets a prediction.
    if options.skip_rows or (raw.is_laid_out and not raw.is_plain):
        frame_whole(raw, options, finds_notes=raw.is_laid_out)
    try:
        batch = predict_data_rows(model, raw, options)
    except InvalidError as error:
        raise located(raw, error) from None
    if (lines := _lines(raw)) is not None:
        batch.answer["lines"] = lines
    return batch


def predict_data_rows(
    model: Model, raw: RawTable, options: PredictOptions, row_map: RowMap | None = None
) -> Batch:
    """For a table without notes and totals. `row_map` places it in a source."""
    kept = _kept_columns(model, raw, options.keep) if options.keep else None
    unknown = 0
    if options.on_error == "fail":
        table = conform(raw, model.required, options)
        answer = model.predict(table, options)
    else:
        faults = RowFaults()
        table = conform_sound_cells(raw, model.required, options, faults)
        answer = predict_sound_rows(model, table, options, faults)
        answer["errors"] = _row_errors(faults, row_map or raw.row_map)
        unknown = sum(error.code in _UNKNOWN_CODES for error in faults.errors.values())
        if faults.errors:
            table = table.take(faults.sound_rows(table.rows))
    if options.threshold is not None:
        answer["predictions"] = _labels_at(options.threshold, model, answer)
    if kept is not None:
        answer["kept"] = kept
    if options.unknown == "average":
        unknown += rows_with_unknown_values(model, table)
    alias = "" if options.model_id == model.id else options.model_id
    if (far := far_out_cells(model, table)) is None:
        return Batch(answer, Usage(alias, raw.rows, unknown), {})
    counts = zip(table.schema.numbers, far.sum(axis=0).tolist(), strict=True)
    by_column = {field.name: count for field, count in counts if count}
    return Batch(answer, Usage(alias, raw.rows, unknown, int(far.any(axis=1).sum())), by_column)


def _labels_at(threshold: float, model: Model, answer: dict[str, Any]) -> list[Any]:
    """The positive label from this probability on. A row without a probability has no label."""
    if not isinstance(response := model.response, TwoClasses):
        detail = "threshold applies to a model of two classes. Leave it out."
        raise InvalidError("inapplicable_option", detail, "threshold")
    probabilities = answer["probabilities"]
    places = np.where(np.isnan(probabilities), 2, probabilities >= threshold)
    return list(np.array([*response.labels, None], object)[places])


def _row_errors(faults: RowFaults, row_map: RowMap) -> list[RowError]:
    errors: list[RowError] = []
    in_file = "" if row_map.file is None else f"In {row_map.file!r}: "
    lines = None
    if faults.errors and row_map.places is not None:
        lines = [place.line for place in row_map.places()]
    for row, error in sorted(faults.errors.items()):
        sent = row_map.sent(row)
        detail = in_file + error.detail.replace(f"Row {error.row} ", f"Row {sent} ", 1)
        errors.append({"row": sent, "code": error.code, "detail": detail, "column": error.column})
        if lines is not None:
            errors[-1]["line"] = lines[sent - row_map.first_row]
    return errors


def _kept_columns(model: Model, raw: RawTable, keep: list[str]) -> dict[str, SentColumn]:
    keys = raw.keys
    names = list(raw.names)
    if raw.is_positional:  # its columns have the names that the model gives them
        order = model.required.among or model.required.names
        keys = dict(zip(order, raw.keys.values(), strict=False))
        names = list(keys)
    if "*" not in keep or "*" in keys:
        names = ColumnFinder(keys).find_all(keep, "keep")
    return {name: SentColumn(raw.as_sent(name, keys[name])) for name in names}


def _lines(raw: RawTable) -> Ints | None:
    """Each predicted row's line, if the predictions would not line up with the rows sent."""
    if raw.places is None or not (raw.removed or raw.may_skip_lines):
        return None
    places = list(raw.places())[: raw.rows + len(raw.removed)]
    if not raw.removed and not any(place.after_blank for place in places):
        return None
    return np.delete(np.array([place.line for place in places]), np.array(raw.removed, int))
