"""Predicts the rows that can be predicted, and leaves a null for each of the others."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from app.arrays import Ints
from app.contract.options import PredictOptions
from app.contract.predictions import ROW_FIELDS
from app.errors import InvalidError
from app.model.contributions import Contributions
from app.model.model import Model
from app.tables.row_faults import RowFaults
from app.tables.table import Table

# A block is tried again for each kind of fault in it, so its size bounds what a fault costs.
_BLOCK_CELLS = 1 << 17


def predict_sound_rows(
    model: Model, table: Table, options: PredictOptions, faults: RowFaults
) -> dict[str, Any]:
    """As `Model.predict`, with NaN or None in the rows of `faults`, to which it adds its own."""
    rows = faults.sound_rows(table.rows)
    try:
        answers = [model.predict(table.take(rows) if faults.errors else table, options)]
    except InvalidError as error:
        if error.row is None:
            raise
        expansion = model.design.expansion
        step = _BLOCK_CELLS // (expansion.numbers + len(expansion.category_slots) + 1) + 1
        blocks = (rows[start : start + step] for start in range(0, len(rows), step))
        answers = [_predict_block(model, table, block, options, faults) for block in blocks]
        rows = faults.sound_rows(table.rows)
    return _with_row_fields(answers, lambda blocks: _spread(blocks, rows, table.rows))


def _predict_block(
    model: Model, table: Table, rows: Ints, options: PredictOptions, faults: RowFaults
) -> dict[str, Any]:
    while True:
        try:
            return model.predict(table.take(rows), options)
        except InvalidError as error:
            rows = np.delete(rows, faults.note(error, numbering=rows))


def _with_row_fields(
    answers: Sequence[dict[str, Any]], join: Callable[[list[Any]], Any]
) -> dict[str, Any]:
    """One answer from several. `join` makes each list of values from those of the answers."""
    joined = dict(answers[0])
    for name in filter(joined.__contains__, ROW_FIELDS):
        values = [answer[name] for answer in answers]
        if isinstance(values[0], dict):
            joined[name] = {key: join([each[key] for each in values]) for key in values[0]}
        else:
            joined[name] = join(values)
    return joined


def _spread(blocks: list[Any], rows: Ints, length: int) -> Any:
    if isinstance(blocks[0], Contributions):
        return Contributions(blocks[0].names, _spread([it.values for it in blocks], rows, length))
    if isinstance(blocks[0], np.ndarray):
        numbers = np.full((length, *blocks[0].shape[1:]), np.nan)
        numbers[rows] = np.concatenate(blocks)
        return numbers
    values = [None] * length
    for row, value in zip(rows.tolist(), chain.from_iterable(blocks), strict=True):
        values[row] = value
    return values
