"""Estimates what a prediction would cost, to decide whether the event loop may make it itself.

Bytes say little: a megabyte of numbers takes 3 ms, and one of spelt-out dates a hundred times
that. So the parts of a request are counted, first in its bytes and again once its model is known,
and each is charged what it costs on its slowest path. What cannot be counted goes to a helper.

Costs are in microseconds. `benchmarks/costly.py` tests them with the worst requests known.
"""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from app.contract.options import PredictOptions
from app.model.intervals import StudentIntervals
from app.model.model import Model
from app.tables import RawTable
from app.tables.formats.arrow import STREAM_MAGIC
from app.tables.formats.text import GZIP_MAGIC
from app.workers.upload import JSON, Upload

LOOP_BUDGET = 25_000

_VALUE = 0.7  # a JSON value, or a cell that is looked at by itself
_CONTAINER = 1.0  # a JSON list or object
_KEY = 0.2
_TEXT = 5.0  # a cell that is tidied, and looked up as a level or read as a number
_DATE = 40.0  # a cell that is read as a date
_COLUMN = 60.0  # a column of the table that is converted by itself
_FEATURE = 4.0  # a column of the model, which is looked for in the table
_PAIR = 3.0  # of a query or a form
_SLOT = 1.0  # a level of the model, on its first use
_TEXT_BYTE = 0.1  # within a string
_FILE_BYTE = 1.5  # of a CSV or JSON Lines file, whose dialect and header must be found
_NUMBER = 0.05  # a cell that is stored as a number, and copied with its column

_TINY_BYTES = 1024  # so little JSON is not worth counting
_MAX_ARROW_MESSAGES = 16
_MAX_ARROW_METADATA_BYTES = 1 << 14  # some 250 columns
_QUOTE, _BACKSLASH, _COLON = b'"\\:'


class Reading(NamedTuple):
    """What is known of an upload before it is opened."""

    cost: float  # of opening it
    max_bytes: int = 1 << 20  # the loop lets it unpack to no more
    is_arrow: bool = False


_TOO_COSTLY = Reading(math.inf)


def estimate_reading(upload: Upload) -> Reading:
    """Looks only at the bytes, and takes a small part of the time that opening them will."""
    content = upload.content or b""
    if not isinstance(content, bytes):
        return _TOO_COSTLY
    if upload.holds_options:
        reading = estimate_json(content)
    elif content.startswith(STREAM_MAGIC):
        reading = _estimate_arrow(content)
    elif content.isascii() and b"\0" not in content:  # so no format or encoding is hidden in it
        reading = Reading(len(content) * _FILE_BYTE)
    else:
        return _TOO_COSTLY
    if upload.pairs:
        pairs = sum(_PAIR + len(value) * _TEXT_BYTE for _, value in upload.pairs)
        return reading._replace(cost=reading.cost + pairs)
    return reading


def estimate_json(text: bytes) -> Reading:
    """Counts the signs that separate values. Those inside strings only make the estimate higher."""
    if text.startswith(GZIP_MAGIC):
        return _TOO_COSTLY
    if len(text) <= _TINY_BYTES:
        return Reading(0.0)
    codes = np.frombuffer(text, np.uint8)
    containers = _count(codes, "[") + _count(codes, "{")
    cost = _count(codes, ",") * _VALUE + containers * _CONTAINER
    is_quote = codes == _QUOTE
    if cost + np.count_nonzero(is_quote) / 2 * _KEY > LOOP_BUDGET:
        return _TOO_COSTLY
    quotes = np.flatnonzero(is_quote[:-1])
    if _BACKSLASH in text and (codes[quotes - 1] == _BACKSLASH).any():  # no telling which is which
        return Reading(cost + len(text) * _TEXT_BYTE + len(quotes) / 2 * _TEXT)
    closing = quotes[1::2]
    lengths = closing - quotes[::2][: len(closing)]
    is_key = codes[closing + 1] == _COLON
    keys = int(np.count_nonzero(is_key))
    texts = len(closing) - keys
    return Reading(cost + keys * _KEY + texts * _TEXT + lengths[~is_key].sum() * _TEXT_BYTE)


def add_cells(reading: Reading, numbers: int, texts: int, text_bytes: int) -> Reading:
    """Charges for cells that came beside the JSON, in binary."""
    cells = numbers * _VALUE + texts * _TEXT + text_bytes * _TEXT_BYTE
    return reading._replace(cost=reading.cost + cells)


def estimate_predicting(
    reading: Reading, table: RawTable, model: Model, options: PredictOptions, media_type: str
) -> float:
    """The cost of the whole request, now that its table is open and its model is known."""
    if options.interval and isinstance(model.intervals, StudentIntervals):
        return math.inf  # these take scipy, and a product with a matrix of terms × terms
    schema, rows = model.required, table.rows
    features = len(schema.fields)
    cost = reading.cost + features * _FEATURE + len(model.coefficients) * _SLOT
    if options.model_fields_set != {"model_id"} or media_type != JSON:
        cost += _estimate_options(options, rows, features, media_type)
    if reading.is_arrow:
        return cost + _estimate_arrow_cells(reading, table, model)
    # Text in any column can have every column converted by itself.
    cost += features * _COLUMN + rows * len(schema.categories) * _TEXT
    return cost + _estimate_dates(rows, model)


def _count(codes: np.ndarray, sign: str) -> int:
    return int(np.count_nonzero(codes == ord(sign)))  # many times as fast as `bytes.count`


def _estimate_arrow(content: bytes) -> Reading:
    try:
        messages = list(islice(pa.ipc.MessageReader.open_stream(content), _MAX_ARROW_MESSAGES + 1))
    except (pa.ArrowException, OSError):
        return _TOO_COSTLY
    metadata_bytes = sum(message.metadata.size for message in messages)
    if len(messages) > _MAX_ARROW_MESSAGES or metadata_bytes > _MAX_ARROW_METADATA_BYTES:
        return _TOO_COSTLY
    return Reading(metadata_bytes * _TEXT_BYTE, 2 * len(content), is_arrow=True)


def _estimate_arrow_cells(reading: Reading, table: RawTable, model: Model) -> float:
    stored = table.stored_types(list(table.keys.values()))
    schema, rows = model.required, table.rows
    cost = rows * (len(stored) * _NUMBER + len(schema.categories) * _TEXT)
    if texts := stored.count(None) + stored.count("category"):
        cost += len(stored) * (_COLUMN + rows * _VALUE) + reading.max_bytes * _TEXT_BYTE / 2
        cost += rows * max(0, texts - len(schema.categories)) * _TEXT
    if others := sum(field.type != "number" for field in schema.fields):
        cost += others * (_COLUMN + rows * _VALUE) + _estimate_dates(rows, model)
    return cost


def _estimate_dates(rows: int, model: Model) -> float:
    return rows * _DATE * [field.type for field in model.required.fields].count("date")


def _estimate_options(options: PredictOptions, rows: int, features: int, media_type: str) -> float:
    if options.encoding or options.date_format or getattr(options, "keep", None):
        return math.inf  # each opens a slow path of its own
    cost = 0.0
    if options.na_values:
        cost += features * (_COLUMN + (rows + len(options.na_values)) * _TEXT)
    if options.explain:
        cost += features * (_COLUMN + rows * _TEXT)
    if media_type != JSON:
        cost += rows * _VALUE
    return cost
