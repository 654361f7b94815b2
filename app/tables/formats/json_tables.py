"""JSON requests, .json files and JSON Lines."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import partial
from statistics import mode
from typing import Any

import orjson

from app.errors import InvalidError, UnreadableError
from app.tables.formats.json_keys import refuse_repeated_keys
from app.tables.formats.objects import Columns, Matrix, Records
from app.tables.formats.scanning import count_byte, has_word
from app.tables.layout import Key
from app.tables.limits import check_cells, check_unpacked
from app.tables.names import column_names, tidy
from app.tables.places import places_at
from app.tables.raw import Ragged, RawTable

Beside = dict[Key, Sequence[Any]]

_ARRAY = re.compile(rb"\s*+\[")
_TWO_LINES = re.compile(rb"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")


def open_json(
    body: bytes, max_bytes: int, keeps_ragged: bool = False
) -> tuple[RawTable | None, dict[str, Any]]:
    """A request's table, if it has one, and its other keys.

    Rows of X that have the wrong width are refused, unless the caller or the body says otherwise.
    """
    check_unpacked(len(body), max_bytes)
    request = _parse(body)
    if type(request) is not dict:
        detail = 'The body must be a JSON object, with the table under "data" or "X".'
        raise InvalidError("invalid_table", detail)
    if not (keeps_ragged or request.get("on_error") == "null"):
        return _take_table(request, body, max_bytes), request
    ragged = _blank_ragged_rows(request, max_bytes)
    table = _take_table(request, body, max_bytes)
    if isinstance(table, Matrix):
        table.ragged_as_sent = ragged
    return table, request


def _blank_ragged_rows(request: dict[str, Any], max_bytes: int) -> dict[int, Ragged]:
    """Puts gaps in place of the rows of X that lack the width of the names, or of most rows."""
    rows, header = request.get("X"), request.get("feature_names")
    if type(rows) is not list or set(map(type, rows)) != {list}:
        return {}
    width = len(header) if type(header) is list else mode(map(len, rows))
    ragged = {row: Ragged(len(cells), "") for row, cells in enumerate(rows) if len(cells) != width}
    if ragged:
        check_cells(len(rows), width, max_bytes)
    gaps = [None] * width
    for row in ragged:
        rows[row] = gaps
    return ragged


def read_json(content: bytes, max_bytes: int, as_lines: bool) -> RawTable:
    """A file that holds what `data` would, or a request, or a table as pandas writes it.

    Both kinds of JSON file go by each other's name, so the start of the content has a say.
    """
    if _TWO_LINES.match(content) or (as_lines and not _ARRAY.match(content)):
        return _read_lines(content, max_bytes)
    document = _parse(content)
    if isinstance(document, dict):
        if (_is_split(document) or _is_request(document)) and (
            table := _take_table(document, content, max_bytes)
        ):
            return table
        if all(isinstance(column, dict) for column in document.values()):
            labels = dict.fromkeys(label for column in document.values() for label in column)
            check_cells(len(labels), len(document), max_bytes)
            document = {name: list(map(column.get, labels)) for name, column in document.items()}
    return _data(document, content, max_bytes)


def table_of_columns(data: dict[Any, Any], truths: bool = True) -> RawTable:
    """Of a list of values for each name. `truths` says that a cell may be true or false."""
    first: Any = next(iter(data.values()), [])
    rows = len(first) if isinstance(first, list) else 0
    for name, column in data.items():
        _check_column(column, rows, name, "data")
    return Columns(dict(zip(column_names(data), data, strict=True)), data, rows, truths)


def table_of_rows(rows: list[list[Any]], truths: bool) -> RawTable:
    """Of one length, with columns by position."""
    return Matrix(rows, {}, truths, None)


def _read_lines(content: bytes, max_bytes: int) -> RawTable:
    lines = content.splitlines()
    records = [_parse(line, row) for row, line in enumerate(filter(bytes.strip, lines))]
    table = _data(records, content, max_bytes)
    numbers: Sequence[int] = range(1, len(lines) + 1)
    if len(records) < len(lines):
        numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    table.places = partial(places_at, numbers)
    return table


def _parse(text: bytes, row: int | None = None) -> Any:
    try:
        return orjson.loads(text.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        found = error.doc[max(error.pos - 1, 0) : error.pos + 20]
        where = f"line {error.lineno}" if row is None else f"row {row}"
        detail = f"The JSON cannot be read at {where}, column {error.colno}, near {found!r}: "
        detail += f"{error.msg}."
        if any(word in f"{found} {error.msg}".lower() for word in ("nan", "inf")):
            detail += " JSON has no NaN or Infinity: send finite numbers, and null for a gap."
        raise UnreadableError("invalid_json", detail, row=row) from None


def _has_truths(text: bytes) -> bool:
    """False if no cell can be true or false."""
    return has_word(text, b"true", rare_letter=b"u") or has_word(text, b"false", rare_letter=b"f")


def _is_request(document: dict[str, Any]) -> bool:
    """As opposed to an object of columns, one of which happens to be called `data` or `X`."""
    table = document.get("data", document.get("X"))
    inner = list(table.values()) if isinstance(table, dict) else table
    return isinstance(inner, list) and bool(inner) and isinstance(inner[0], list | dict)


def _is_split(document: Any) -> bool:
    """Whether this holds what pandas writes with orient="split": names, and rows as lists."""
    if type(document) is not dict or type(document.get("columns")) is not list:
        return False
    rows = document.get("data")
    return type(rows) is list and all(type(row) is list for row in rows[:1])


def _take_table(request: dict[str, Any], text: bytes, max_bytes: int) -> RawTable | None:
    """Removes the keys that hold the table, so that the options remain."""
    split: Any = request if "columns" in request else request.get("data")
    if _is_split(split):
        split.pop("index", None)
        names, rows = list(map(str, split.pop("columns"))), split.pop("data")
        request.pop("data", None)
        request.update(X=rows, feature_names=names)
    data, matrix = request.pop("data", None), request.pop("X", None)
    if matrix is not None and data is not None:
        raise InvalidError("conflicting_options", "Send the table as data or as X, not both.", "X")
    if matrix is not None:
        return _matrix(matrix, request, _has_truths(text))
    for option in ("y", "feature_names"):
        if request.pop(option, None) is not None:
            detail = f"{option} goes with X. With data, name the column to predict in target."
            raise InvalidError("invalid_table", detail, option)
    if isinstance(request.get("weights"), list):
        detail = "A list of weights goes with X. With data, name the column that holds them."
        raise InvalidError("invalid_table", detail, "weights")
    if data is None:
        return None
    lists = list(map(type, request.values())).count(list) if type(data) is dict else 0
    return _data(data, text, max_bytes, lists)


def _data(data: Any, text: bytes, max_bytes: int, other_lists: int = 0) -> RawTable:
    if type(data) is list:
        _check_rows(data, dict, "data", "an object. Send rows that are lists as X")
        return Records(data, _has_truths(text), max_bytes, text)
    if type(data) is not dict:
        detail = "data must be a list of records or an object of columns."
        raise InvalidError("invalid_table", detail, "data")
    table = table_of_columns(data, _has_truths(text))
    if count_byte(text, b"[") > len(data) + other_lists:  # one was dropped, or text holds a [
        refuse_repeated_keys(text)
    return table


def _matrix(rows: Any, request: dict[str, Any], truths: bool) -> Matrix:
    if type(rows) is not list:
        raise InvalidError("invalid_table", "X must be a list of rows, such as [[1, 2]].", "X")
    _check_rows(rows, list, "X", "a list. X is a list of rows, such as [[1], [2]]")
    header = request.pop("feature_names", None)
    if header is not None and not (type(header) is list and {str}.issuperset(map(type, header))):
        detail = "feature_names must be a list of names."
        raise InvalidError("invalid_table", detail, "feature_names")
    if rows and (header is not None or len(rows) > 1):
        _check_widths(rows, header)
    beside: Beside = {}
    if "y" in request or "weights" in request:
        beside = _take_beside(request, len(rows), header or [])
    return Matrix(rows, beside, truths, header)


def _take_beside(request: dict[str, Any], rows: int, header: list[str]) -> Beside:
    """Makes columns of `y` and a list of `weights`, and points the options at them."""
    beside: Beside = {}
    taken = set(map(tidy, header))
    if (y := request.pop("y", None)) is not None:
        _check_column(y, rows, "y", "y")
        target = request.get("target")
        name = tidy(target) if isinstance(target, str) else ""
        if name in taken:
            detail = f"The target is y, so it cannot also be the feature {name!r}."
            raise InvalidError("conflicting_options", detail, "target")
        name = name or _free_name("y", taken)
        beside[name] = y
        if target is None or isinstance(target, str):
            request["target"] = name
    if isinstance(weights := request.get("weights"), list):
        _check_column(weights, rows, "weights", "weights")
        request["weights"] = name = _free_name("weights", {*taken, *map(str, beside)})
        beside[name] = weights
    return beside


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _check_rows(rows: list[Any], kind: type, option: str, expected: str) -> None:
    if not {kind}.issuperset(map(type, rows)):
        row = next(row for row, cells in enumerate(rows) if type(cells) is not kind)
        detail = f"Row {row} of {option} is not {expected}."
        raise InvalidError("invalid_table", detail, option, row=row)


def _check_widths(rows: list[list[Any]], header: list[str] | None) -> None:
    width = len(rows[0] if header is None else header)
    if set(map(len, rows)) != {width}:
        row = next(row for row, cells in enumerate(rows) if len(cells) != width)
        other = "row 0" if header is None else "feature_names"
        detail = f"Row {row} of X has {len(rows[row])} values, and {other} has {width}."
        raise InvalidError("ragged_rows", detail, "X", row=row)


def _check_column(column: Any, rows: int, name: str, option: str) -> None:
    if not isinstance(column, list):
        detail = f"The column {name!r} must be a list, with a value for each row."
        raise InvalidError("invalid_table", detail, option, name)
    if len(column) != rows:
        row = min(len(column), rows)
        detail = (
            f"The column {name!r} has {len(column)} values, and the table has {rows} rows, so row "
            f"{row} is incomplete. Give every column the same length, with null for a gap."
        )
        raise InvalidError("unequal_lengths", detail, option, name, row)
