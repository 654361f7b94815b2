"""An Arrow column of any type, as cells or as the values of a date or true/false field."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats
from app.contract.documents import ColumnType
from app.errors import InvalidError, TooLargeError
from app.tables.formats.buffers import from_numpy, to_floats
from app.tables.types.cells import GAP, Cells, Value, clean

_TICKS_A_DAY = {"s": 86_400.0, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
TEXTS = (
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view()),
)
# Matches all that `tidy` or `level_text` might change.
_UNTIDY = r"^$|^ | $|[^ -~]|\.0$|^(?i:true|false)$"
_LAZY_FROM = 1000
VIEWS = (pa.string_view(), pa.binary_view())
# Views may share their bytes, so that a small file stands for gigabytes of text.
_MOST_SHARING = 64  # times the bytes that the column takes
_SMALL_TEXT_BYTES = 1 << 16
_MOST_RETURNED_BYTES = 1 << 30


class LazyTexts(Sequence[str]):
    """The levels of a column of ids, which are usually counted and never read."""

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[str]:
        yield from self._texts.to_pylist()

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[str]: ...
    def __getitem__(self, at: int | slice) -> Any:
        return LazyTexts(self._texts[at]) if isinstance(at, slice) else self._texts[at].as_py()


def stored_type(kind: pa.DataType) -> ColumnType | None:
    """The type of the field that a column of this Arrow type is, if it needs no parsing."""
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return "number"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    return "boolean" if pa.types.is_boolean(kind) else None


def days(column: pa.ChunkedArray) -> Floats:
    """A timestamp, date or duration column. Arrow keeps a zoned timestamp in UTC already."""
    if pa.types.is_date32(column.type):
        return to_floats(column.cast(pa.int32()))
    unit = getattr(column.type, "unit", "ms")
    if unit == "ns":  # as text is read, and few enough ticks for a float to hold
        ticks, unit = column.cast(pa.int64()).cast(pa.timestamp(unit)), "us"
        column = ticks.cast(pa.timestamp(unit), safe=False)
    return to_floats(column.cast(pa.int64())) / _TICKS_A_DAY[unit]


def nested_column(name: str) -> InvalidError:
    """The error for a column whose cells are not single values."""
    detail = f"The column {name!r} holds lists or records, not single values. Exclude it."
    return InvalidError("nested_value", detail, column=name)


def arrow_cells(name: str, column: pa.ChunkedArray, typed: bool) -> Cells:
    """`typed` says that the format could have stored a number as a number."""
    _validate(name, column)
    if pa.types.is_dictionary(column.type):
        return _dictionary_cells(name, column, typed)
    if pa.types.is_run_end_encoded(column.type):
        runs = [_as_dictionary(chunk) for chunk in column.chunks]
        kind = pa.dictionary(pa.int32(), column.type.value_type)
        return _dictionary_cells(name, pa.chunked_array(runs, kind), typed)
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    if pa.types.is_nested(column.type):
        raise nested_column(name)
    if column.null_count == len(column):
        return Cells(np.full(len(column), GAP, np.int32), [])
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.decimal256(76, column.type.scale))
    encoded = pc.dictionary_encode(column).combine_chunks()
    quoted = typed and column.type in TEXTS
    return _tidied(Cells(_codes(encoded.indices), [], quoted), encoded.dictionary)


def checked_column(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of single values, without dictionaries or views, that is safe to write out."""
    _validate(name, column)
    if pa.types.is_run_end_encoded(column.type):
        kind = pa.dictionary(pa.int32(), column.type.value_type)
        column = pa.chunked_array(map(_as_dictionary, column.chunks), kind)
    if pa.types.is_dictionary(column.type):
        column = _spelt_out(name, column)
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    if pa.types.is_nested(column.type):
        raise nested_column(name)
    return column.cast(pa.large_string()) if column.type in VIEWS else column


def few_cells(column: pa.ChunkedArray, longest: int) -> list[Value | None]:
    """A short column's cells, with text cut to `longest` characters. A list is None."""
    kind = column.type
    if pa.types.is_float64(kind) or pa.types.is_integer(kind):
        return [None if value != value else value for value in column.to_pylist()]
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    try:
        if kind not in TEXTS:
            codes, values, *_ = arrow_cells("", column, typed=True)
            return [None if code == GAP else values[code] for code in codes.tolist()]
        _validate("", column)
    except InvalidError, TooLargeError:
        return [None] * len(column)
    texts = (cell.as_py() for cell in column)  # one at a time, since each may be huge
    starts = (text and text[:longest] for text in texts)
    return [clean(s.decode(errors="replace") if isinstance(s, bytes) else s) for s in starts]


def _validate(name: str, column: pa.ChunkedArray) -> None:
    """Offsets, indices and views come from the sender."""
    if getattr(column.type, "value_type", column.type) in VIEWS:
        views = {_identity(each): each for each in map(_views_of, column.chunks)}.values()
        # Each view is four 32-bit numbers, of which the first is its length.
        spelt_out = 0
        for each in filter(len, views):
            numbers = np.frombuffer(each.buffers()[1], "<u4", 4 * len(each), 16 * each.offset)
            spelt_out += int(numbers[::4].sum(dtype=np.int64))
        if spelt_out > max(_MOST_SHARING * column.get_total_buffer_size(), _SMALL_TEXT_BYTES):
            raise _too_much_text(name, spelt_out)
    column.validate(full=True)


def _views_of(chunk: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(chunk.type):
        return chunk.dictionary
    return chunk if chunk.type in VIEWS else chunk.values


def _spelt_out(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type.value_type
    if kind not in TEXTS:
        return column.cast(kind)
    pieces, size = [], 0
    for chunk in column.chunks:
        texts = chunk.dictionary.cast(pa.large_string())
        size += pc.sum(pc.binary_length(texts).take(chunk.indices)).as_py() or 0
        if size > _MOST_RETURNED_BYTES:
            raise _too_much_text(name, size)
        pieces.append(texts.take(chunk.indices))
    return pa.chunked_array(pieces, pa.large_string())


def _too_much_text(name: str, size: int) -> TooLargeError:
    detail = (
        f"The cells of {name!r} share their bytes, and spelt out they take {size:,}, which is past "
        "the limit. Leave the column out, or send shorter text."
    )
    return TooLargeError("body_too_large", detail, column=name)


def _dictionary_cells(name: str, column: pa.ChunkedArray, typed: bool) -> Cells:
    """Never spells the column out, since one long value may fill a million rows."""
    dictionaries = {_identity(chunk.dictionary): chunk.dictionary for chunk in column.chunks}
    joined = pa.chunked_array(dictionaries.values(), column.type.value_type)
    entries = arrow_cells(name, joined, typed)
    runs = np.split(entries.codes, np.cumsum(list(map(len, dictionaries.values())), dtype=int))
    lookups = {
        key: np.append(run, np.int32(GAP)) for key, run in zip(dictionaries, runs, strict=False)
    }
    pieces = [np.empty(0, np.int32)]
    pieces += [
        lookups[_identity(chunk.dictionary)][_codes(chunk.indices)] for chunk in column.chunks
    ]
    return entries._replace(codes=np.concatenate(pieces)).without_unused()


def _identity(array: pa.Array) -> tuple[int, ...]:
    """The same for the batches that share one dictionary."""
    return array.offset, len(array), *(buffer.address for buffer in array.buffers() if buffer)


def _as_dictionary(runs: pa.RunEndEncodedArray) -> pa.DictionaryArray:
    ends = np.clip(to_floats(runs.run_ends) - runs.offset, 0, len(runs)).astype(np.int64)
    codes = np.repeat(np.arange(len(ends), dtype=np.int32), np.diff(ends, prepend=0))
    return pa.DictionaryArray.from_arrays(from_numpy(codes), runs.values)


def _codes(indices: pa.Array) -> Any:
    if not indices.null_count and len(indices):
        return np.from_dlpack(indices.cast(pa.int32()))
    return np.nan_to_num(to_floats(indices), nan=GAP).astype(np.int32)


def _tidied(cells: Cells, distinct: pa.Array) -> Cells:
    if distinct.type in TEXTS:
        distinct = distinct.cast(pa.large_string())
        many = len(distinct) > _LAZY_FROM
        if many and not pc.any(pc.match_substring_regex(distinct, _UNTIDY)).as_py():
            return cells._replace(values=LazyTexts(distinct), are_levels=True)
    if pa.types.is_integer(distinct.type):
        return cells._replace(values=distinct.to_pylist())
    return cells.recoded(map(clean, _python_values(distinct)))


def _python_values(distinct: pa.Array) -> list[Any]:
    """As JSON would hold them."""
    kind = distinct.type
    if pa.types.is_duration(kind):
        return list(days(pa.chunked_array([distinct])).tolist())
    if pa.types.is_timestamp(kind):
        distinct = distinct.cast(pa.timestamp(kind.unit))
    if pa.types.is_temporal(kind):
        return [_short_time(text) for text in distinct.cast(pa.string()).to_pylist()]
    if pa.types.is_float32(kind):  # the level 0.1, not 0.10000000149
        distinct = distinct.cast(pa.string()).cast(pa.float64())
    values: list[Any] = distinct.to_pylist()
    if pa.types.is_decimal(kind):
        return [int(value) if value == int(value) else float(value) for value in values]
    return [value.hex() for value in values] if pa.types.is_fixed_size_binary(kind) else values


def _short_time(text: str) -> str:
    """Without a fraction of zero, and a date without its midnight."""
    whole, _, fraction = text.partition(".")
    return f"{whole}.{fraction[:6]}" if fraction.strip("0") else whole.removesuffix(" 00:00:00")
