"""Arrow streams and files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from struct import Struct, calcsize, iter_unpack, unpack_from
from struct import error as StructError
from typing import NamedTuple

import pyarrow as pa

from app.tables.formats.arrow_cells import stored_type
from app.tables.formats.buffers import DAMAGE, damaged, reading
from app.tables.formats.columnar import Loaded
from app.tables.formats.dataframes import RangeIndex, range_index
from app.tables.limits import check_cells, check_unpacked

FILE_MAGIC = b"ARROW1"
STREAM_MAGIC = b"\xff\xff\xff\xff"

_PREFIX = Struct("<4si")  # of a message: the magic, and the length of its metadata
_STREAM_END = _PREFIX.pack(STREAM_MAGIC, 0)

# The numbers of fields in Message.fbs and File.fbs, in Arrow's specification.
_MESSAGE_HEADER = 2
_DICTIONARY_DATA, _DICTIONARY_IS_DELTA = 1, 2
_BATCH_BUFFERS, _BATCH_COMPRESSION = 2, 3
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_TOO_SMALL_TO_MATTER = 512  # bytes, however many buffers share them
_MAX_REMEMBERED_SCHEMA_BYTES = 1 << 14


class Head(NamedTuple):
    """What a schema says of the rows that follow it."""

    schema: pa.Schema
    row_labels: RangeIndex | None
    size: int  # in bytes


def read_arrow(content: pa.Buffer, max_bytes: int) -> Loaded:
    """The table in an Arrow stream or file, whose unpacked size is checked before it is read."""
    is_file = memoryview(content)[:6].tobytes() == FILE_MAGIC
    with reading("Arrow"):
        try:
            table, index = (_read_file if is_file else _read_stream)(content, max_bytes)
        except StructError as error:
            raise damaged("Arrow", error) from None
        table.validate()
        rows, columns = table.shape
        if rows * columns > content.size:
            check_cells(rows, columns, max_bytes)
        check_cells(rows, columns)
        return Loaded(table if index is None else index.added_to(table, first_row=0))


def numbers_head(stream: bytes | pa.Buffer) -> Head | None:
    """A stream's first message, if it is a short schema of nothing but numbers."""
    marker, size = _PREFIX.unpack_from(stream) if len(stream) >= _PREFIX.size else (b"", 0)
    if marker != STREAM_MAGIC or not 0 < size <= _MAX_REMEMBERED_SCHEMA_BYTES:
        return None
    return _decode_numbers_head(bytes(memoryview(stream)[: _PREFIX.size + size]))


def only_batch(stream: bytes | pa.Buffer, head: Head) -> pa.Message | None:
    """The batch after the head, if the stream is sound and has no other message."""
    rest = memoryview(stream)[head.size :]
    try:
        message = pa.ipc.read_message(pa.py_buffer(rest))
    except DAMAGE:
        return None
    if message.type != "record batch" or message.body is None:
        return None
    end = _PREFIX.size + message.metadata.size + message.body.size
    return message if bytes(rest[end : end + _PREFIX.size]) == _STREAM_END else None


@lru_cache(64)
def _decode_numbers_head(message: bytes) -> Head | None:
    """A client sends one schema again and again, and decoding it takes longer than its rows."""
    with suppress(*DAMAGE):  # which the reading of the whole stream reports
        schema = pa.ipc.read_schema(pa.py_buffer(message))
        has_native_byte_order = schema.equals(pa.schema(list(schema)))
        if has_native_byte_order and all(stored_type(kind) == "number" for kind in schema.types):
            return Head(schema, range_index(schema), len(message))
    return None


def _read_file(content: pa.Buffer, max_bytes: int) -> tuple[pa.Table, RangeIndex | None]:
    _check_size(_file_messages(content), max_bytes)
    table = pa.ipc.open_file(content).read_all()
    return table, range_index(table.schema)


def _read_stream(content: pa.Buffer, max_bytes: int) -> tuple[pa.Table, RangeIndex | None]:
    if (head := numbers_head(content)) and (message := only_batch(content, head)):
        _check_size([message], max_bytes)
        batch = pa.ipc.read_record_batch(message, head.schema)
        return pa.Table.from_batches([batch]), head.row_labels
    _check_size(pa.ipc.MessageReader.open_stream(content), max_bytes)
    table = pa.ipc.open_stream(content).read_all()
    return table, range_index(table.schema)


def _check_size(messages: Iterable[pa.Message], max_bytes: int) -> None:
    unpacked = dictionaries = 0
    for message in messages:
        if message.type not in ("record batch", "dictionary") or message.body is None:
            continue
        header = _Flat(message.metadata).follow(0).child(_MESSAGE_HEADER)
        if header and message.type == "dictionary":
            size = _unpacked_size(header.child(_DICTIONARY_DATA), message.body)
            # A delta is joined with the dictionary so far, and each batch keeps its own copy.
            unpacked += size + dictionaries if header.place(_DICTIONARY_IS_DELTA) else size
            dictionaries += size
        else:
            unpacked += _unpacked_size(header, message.body)
        check_unpacked(unpacked, max_bytes)


class _Flat(NamedTuple):
    """A table in a FlatBuffer, the encoding of Arrow's metadata.

    pyarrow does not tell how large a compressed batch will be, so that is looked up here.
    """

    data: pa.Buffer
    at: int = 0

    def follow(self, at: int) -> _Flat:
        return _Flat(self.data, at + unpack_from("<I", self.data, at)[0])

    def place(self, field: int) -> int | None:
        """Where a field is, or None if it has its default."""
        fields = self.at - unpack_from("<i", self.data, self.at)[0]
        slot = 4 + 2 * field
        if slot >= unpack_from("<H", self.data, fields)[0]:
            return None
        offset: int = unpack_from("<H", self.data, fields + slot)[0]
        return self.at + offset if offset else None

    def child(self, field: int) -> _Flat | None:
        place = self.place(field)
        return None if place is None else self.follow(place)

    def structs(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        vector = self.child(field)
        if vector is None:
            return iter(())
        start, count = vector.at + 4, unpack_from("<I", self.data, vector.at)[0]
        return iter_unpack(layout, memoryview(self.data)[start : start + count * calcsize(layout)])


def _file_messages(content: pa.Buffer) -> Iterator[pa.Message]:
    end = content.size - len(FILE_MAGIC) - 4
    footer = _Flat(content).follow(end - unpack_from("<i", content, end)[0])
    for dictionaries_or_batches in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for (offset,) in footer.structs(dictionaries_or_batches, "<q16x"):
            if not 0 <= offset < content.size:
                raise damaged("Arrow", "a batch lies outside the file")
            yield pa.ipc.read_message(content.slice(offset))


def _unpacked_size(batch: _Flat | None, body: pa.Buffer) -> int:
    """The bytes of a batch's buffers, each counted in full even if they overlap."""
    is_compressed = batch is not None and batch.place(_BATCH_COMPRESSION) is not None
    if batch is None or (body.size <= _TOO_SMALL_TO_MATTER and not is_compressed):
        return int(body.size)
    buffers = batch.structs(_BATCH_BUFFERS, "<qq")
    if not is_compressed:
        return sum(abs(size) for _, size in buffers)
    # Each compressed buffer starts with its full length, or with -1 if it was left as it is.
    return sum(max(unpack_from("<q", body, at)[0], size) for at, size in buffers if size)
