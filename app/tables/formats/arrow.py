"""Arrow streams and files."""

from collections.abc import Iterable, Iterator
from struct import calcsize, iter_unpack, unpack_from
from struct import error as StructError
from typing import NamedTuple

import pyarrow as pa

from app.tables.formats.buffers import damaged, reading
from app.tables.formats.columnar import Loaded
from app.tables.formats.dataframes import range_index
from app.tables.limits import check_cells, check_unpacked

FILE_MAGIC = b"ARROW1"
STREAM_MAGIC = b"\xff\xff\xff\xff"

# The numbers of fields in Message.fbs and File.fbs, in Arrow's specification.
_MESSAGE_HEADER = 2
_DICTIONARY_DATA, _DICTIONARY_IS_DELTA = 1, 2
_BATCH_BUFFERS, _BATCH_COMPRESSION = 2, 3
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_TOO_SMALL_TO_MATTER = 512  # bytes, however many buffers share them


def read_arrow(content: pa.Buffer, max_bytes: int) -> Loaded:
    """The table in an Arrow stream or file, whose unpacked size is checked before it is read."""
    is_file = memoryview(content)[:6].tobytes() == FILE_MAGIC
    with reading("Arrow"):
        try:
            messages = (
                _file_messages(content) if is_file else pa.ipc.MessageReader.open_stream(content)
            )
            _check_size(messages, max_bytes)
        except StructError as error:
            raise damaged("Arrow", error) from None
        table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(content).read_all()
        table.validate()
        if table.num_rows * table.num_columns > content.size:
            check_cells(table.num_rows, table.num_columns, max_bytes)
        check_cells(table.num_rows, table.num_columns)
        index = range_index(table.schema)
        return Loaded(table if index is None else index.added_to(table, first_row=0))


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

    def follow(self, at: int) -> "_Flat":
        return _Flat(self.data, at + unpack_from("<I", self.data, at)[0])

    def place(self, field: int) -> int | None:
        """Where a field is, or None if it has its default."""
        fields = self.at - unpack_from("<i", self.data, self.at)[0]
        slot = 4 + 2 * field
        if slot >= unpack_from("<H", self.data, fields)[0]:
            return None
        offset: int = unpack_from("<H", self.data, fields + slot)[0]
        return self.at + offset if offset else None

    def child(self, field: int) -> "_Flat | None":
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
