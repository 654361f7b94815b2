"""Estimates what a prediction would cost, to decide whether the event loop may make it itself.

Bytes say little: a megabyte of numbers takes 3 ms, and one of spelt-out dates a hundred times
that. So the parts of a request are counted, first in its bytes and again once its model is known,
and each is charged what it costs on its slowest path. What cannot be counted goes to a helper.

Costs are in microseconds. `benchmarks/costly.py` tests them with the worst requests known.
"""

import math
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from app.contract.options import PredictOptions
from app.errors import RidgelineError
from app.model.intervals import StudentIntervals
from app.model.model import Model
from app.tables import RawTable
from app.tables.conforming import layout_of
from app.tables.formats.arrow import STREAM_MAGIC, numbers_head, only_batch
from app.tables.formats.arrow_cells import VIEWS
from app.tables.formats.columnar import Loaded
from app.tables.formats.objects import Columns
from app.tables.formats.scanning import count_byte
from app.tables.formats.text import GZIP_MAGIC
from app.tables.limits import CELL_BYTES
from app.workers.upload import JSON, Upload

LOOP_BUDGET = 35_000

# Of opening an upload.
_JSON_BYTE = 0.025
_JSON_CONTAINER = 1.0  # a list or an object
_NAME = 3.0  # of a column, which is tidied and compared with the others
_PAIR = 3.0  # of a query or a form
_FILE_BYTE = 0.5  # of a CSV or JSON Lines file
_FILE_LINE = 30.0  # which may be a note, to be padded, named and removed
_FILE_WIDTH_BYTE = 5.0  # of such a file's longest line, since each column is examined
# Of converting its cells.
_NUMBER = 0.05  # a cell that is stored as a number, and copied with its column
_CHECKED_CELL = 0.1  # of which it is asked whether it is a number
_DERIVED_NUMBER = 0.05
_TENSOR_CELL = 0.7
_TEXT = 3.0  # a cell that is tidied, and looked up as a level or read as a number
_WRITTEN_ROW = 0.7  # of an answer that is not JSON
_KEPT_CELL = 0.2
_DATE = 40.0  # a cell that is read as a date
_COLUMN = 60.0  # a column that is converted by itself
_ASCII_BYTE = 0.012
_UNICODE_BYTE = 0.15  # which may have to be normalised
# Of the model, on its first use.
_FEATURE = 4.0
_SLOT = 1.0

_MAX_UNPACKED_BYTES = 1 << 20
_TINY_BYTES = 1024  # so little JSON is not worth counting
_STRINGS_BESIDE_A_MATRIX = 3  # "model_id", its value, and "X"
_CELLS_WITH_FAULTS = 64  # each may be a fault, for which the rest are read and predicted again
_MANY_RECORDS = 200
_MAX_ARROW_MESSAGES = 16
_MAX_ARROW_METADATA_BYTES = 1 << 14  # some 250 columns
_MAX_REMEMBERED_MODELS = 10_000


class Reading(NamedTuple):
    """What is known of an upload before it is opened. The counts are upper bounds."""

    cost: float  # of opening it
    cells: float = 0
    names: int = 0  # that are yet to be examined
    text_cost: float = 0  # of its bytes, if they turn out to be text
    matrix_rows: int | None = None  # if it has this many rows, it holds nothing but numbers
    all_numbers: bool = False  # its format says so
    max_bytes: int = _MAX_UNPACKED_BYTES  # the loop lets it unpack to no more


class _ModelCosts(NamedTuple):
    fixed: float
    per_row: float
    features: int


_TOO_COSTLY = Reading(math.inf)
_TINY = Reading(0, cells=_TINY_BYTES // 2)
_model_costs: dict[str, _ModelCosts] = {}  # by id, since a model never changes


def estimate_reading(upload: Upload) -> Reading:
    """Looks only at the bytes, and takes a small part of the time that opening them will."""
    content = upload.content or b""
    if not isinstance(content, bytes):
        return _TOO_COSTLY
    if upload.holds_options:
        reading = estimate_json(content)
    elif content.startswith(STREAM_MAGIC):
        reading = _estimate_arrow(content)
    else:
        reading = _estimate_text_file(content)
    if not upload.pairs:
        return reading
    pairs = sum(_PAIR + len(value) * _UNICODE_BYTE for _, value in upload.pairs)
    return reading._replace(cost=reading.cost + pairs, matrix_rows=None)


def estimate_json(text: bytes) -> Reading:
    """Counts brackets and quotes. Those inside strings only make the estimate higher."""
    if text.startswith(GZIP_MAGIC):
        return _TOO_COSTLY
    if len(text) <= _TINY_BYTES:
        return _TINY
    objects = count_byte(text, b"{")
    containers = objects + count_byte(text, b"[")
    cost = len(text) * _JSON_BYTE + containers * _JSON_CONTAINER
    # Among many records the names repeat, so counting them would say nothing.
    strings = count_byte(text, b'"') // 2 if objects < _MANY_RECORDS else len(text) // len('"",')
    matrix_rows = None
    if strings <= _STRINGS_BESIDE_A_MATRIX and not _has_truths(text):
        matrix_rows = containers - 2  # the other two are the request and X
    is_ascii = matrix_rows is None and text.isascii() and b"\\" not in text
    return Reading(
        cost + min(strings, containers) * _NAME,  # an object of columns is examined as it is opened
        cells=len(text) // len("1,"),
        names=strings,
        text_cost=len(text) * (_ASCII_BYTE if is_ascii else _UNICODE_BYTE),
        matrix_rows=matrix_rows,
    )


def add_tensors(reading: Reading, cells: int, binary_texts: int, text_bytes: int) -> Reading:
    """Charges for turning tensors into a table. Their binary data was not counted with the JSON."""
    cost = reading.cost + cells * _TENSOR_CELL + binary_texts * _TEXT + text_bytes * _UNICODE_BYTE
    return reading._replace(cost=cost, cells=cells, matrix_rows=None)


def estimate_predicting(
    reading: Reading, table: RawTable, model: Model, options: PredictOptions, media_type: str
) -> float:
    """The cost of the whole request, now that its table is open and its model is known."""
    costs = _model_costs.get(model.id) or _estimate_model(model)
    rows = table.rows
    cost = reading.cost + costs.fixed + rows * costs.per_row
    if len(options.model_fields_set) > 1 or media_type != JSON:
        cost += _estimate_options(options, model, rows, media_type)
        if options.keep:
            cost += _estimate_keeping(reading, table, options.keep, media_type)
    if reading.all_numbers or (rows == reading.matrix_rows and table.is_positional):
        return cost
    if reading.names:  # a table with more columns than this is refused before they are named
        cost += min(reading.names, reading.max_bytes / CELL_BYTES / max(rows, 1)) * _NAME
    cells = reading.cells or rows * len(table.names)
    as_text = costs.features * (_COLUMN + rows * _NUMBER) + cells * _TEXT + reading.text_cost
    if cost + as_text <= LOOP_BUDGET or cost > LOOP_BUDGET or table.is_laid_out:
        return cost + as_text
    return cost + _estimate_by_stored_types(reading, table, model, LOOP_BUDGET - cost)


def _has_truths(text: bytes) -> bool:
    """Of the words in a matrix, only true has an r, and only false an a."""
    start, end = text.find(b"["), text.rfind(b"]")
    return text.find(b"r", start, end) >= 0 or text.find(b"a", start, end) >= 0


def _estimate_text_file(content: bytes) -> Reading:
    cost = len(content) * _FILE_BYTE
    if cost > LOOP_BUDGET or not content.isascii() or b"\0" in content:
        return _TOO_COSTLY  # the last two may hide any format or encoding
    lines = content.splitlines()
    width = max(map(len, lines), default=0)
    return Reading(cost + len(lines) * _FILE_LINE + width * _FILE_WIDTH_BYTE)


def _estimate_arrow(content: bytes) -> Reading:
    head = numbers_head(content)
    if not (head and only_batch(content, head)) and not _has_few_messages(content):
        return _TOO_COSTLY
    # Compression, views and dictionaries must not make it much larger than it was sent.
    text_cost = len(content) * _UNICODE_BYTE
    return Reading(0, text_cost=text_cost, all_numbers=bool(head), max_bytes=2 * len(content))


def _has_few_messages(stream: bytes) -> bool:
    try:
        messages = list(islice(pa.ipc.MessageReader.open_stream(stream), _MAX_ARROW_MESSAGES + 1))
    except pa.ArrowException, OSError:
        return False
    metadata_bytes = sum(message.metadata.size for message in messages)
    return len(messages) <= _MAX_ARROW_MESSAGES and metadata_bytes <= _MAX_ARROW_METADATA_BYTES


def _estimate_model(model: Model) -> _ModelCosts:
    types = [field.type for field in model.required.fields]
    others = len(types) - types.count("number")
    # A formula makes further numbers of each row, and of a curve there are dozens.
    derived = max(0, model.design.expansion.numbers - len(model.design.schema.numbers))
    per_row = (len(types) + 2) * _NUMBER + derived * _DERIVED_NUMBER
    outputs = len(model.response.output_names)  # if there are several, each is worked out alone
    per_row += outputs * (len(model.coefficients) * _DERIVED_NUMBER + 2 * _NUMBER)
    costs = _ModelCosts(
        fixed=len(types) * _FEATURE
        + len(model.coefficients) * _SLOT
        + (others + outputs * (1 + others)) * _COLUMN,
        per_row=per_row + others * _TEXT + types.count("date") * _DATE,
        features=len(types),
    )
    if len(_model_costs) >= _MAX_REMEMBERED_MODELS:
        _model_costs.clear()
    _model_costs[model.id] = costs
    return costs


def _estimate_options(options: PredictOptions, model: Model, rows: int, media_type: str) -> float:
    if options.interval and isinstance(model.intervals, StudentIntervals):
        return math.inf  # these take scipy, and a product with a matrix of terms × terms
    if options.encoding or options.date_format or options.skip_rows:
        return math.inf  # each opens a slow path of its own
    if options.on_error == "null" and rows * (len(model.required.fields) + 1) > _CELLS_WITH_FAULTS:
        return math.inf
    columns = len(model.document["features"])
    cost = 0.0
    if options.unknown == "average":  # the rows with unknown values are found by a second reading
        categories = len(model.required.categories)
        cost += categories * (_FEATURE + rows * _TEXT) + rows * columns * _NUMBER
    if options.na_values:
        cost += columns * (_COLUMN + (rows + len(options.na_values)) * _TEXT)
    if options.explain:  # each row of the answer repeats the names
        name_bytes = sum(len(feature["name"]) for feature in model.document["features"])
        cost += columns * (_COLUMN + rows * _TEXT) + rows * name_bytes * _ASCII_BYTE
        cost *= 1 + len(model.response.output_names)
    if media_type != JSON or options.threshold is not None:
        cost += rows * _WRITTEN_ROW
    return cost


def _estimate_keeping(reading: Reading, table: RawTable, keep: list[str], media_type: str) -> float:
    """Cells that come as JSON and go as JSON are only copied. Any others are converted."""
    if not isinstance(table, Columns) or table.is_laid_out or media_type != JSON or "*" in keep:
        return math.inf
    return reading.cost + len(keep) * (_COLUMN + table.rows * _KEPT_CELL)


def _estimate_by_stored_types(
    reading: Reading, table: RawTable, model: Model, budget: float
) -> float:
    """The cost of text, unless some stands where the model has numbers. Asking takes a pass."""
    try:
        layout = layout_of(table, model.required)
        columns = [*layout.numbers, *layout.categories]
        cost = len(columns) * (_NAME + table.rows * _CHECKED_CELL)
        if cost > budget:
            return math.inf
        stored = table.stored_types([column.key for column in columns])
    except RidgelineError:
        return math.inf
    others = [it for it, kind in zip(columns, stored, strict=True) if kind != "number"]
    if any(column.field.type == "number" for column in others):
        return math.inf
    if isinstance(table, Loaded):  # most of whose bytes may be numbers, which are no text
        return cost + sum(_most_bytes(table.table[it.key]) for it in others) * _UNICODE_BYTE
    return cost + reading.text_cost if others else cost


def _most_bytes(column: pa.ChunkedArray) -> float:
    """Of a column's different values. Views may share their bytes, so of those it is unknown."""
    kind = getattr(column.type, "value_type", column.type)
    if kind in VIEWS or isinstance(kind, pa.BaseExtensionType):
        return math.inf
    return float(sum(chunk.get_total_buffer_size() for chunk in column.chunks))
