"""Arrow streams and files."""

from collections.abc import Iterator
from struct import error as StructError
from struct import unpack_from
from typing import NamedTuple

import pyarrow as pa

from app.tables.formats.buffers import damaged, reading
from app.tables.formats.columnar import Loaded
from app.tables.limits import check_cells, check_unpacked

FILE_MAGIC = b"ARROW1"
STREAM_MAGIC = b"\xff\xff\xff\xff"


def read_arrow(content: pa.Buffer, max_bytes: int) -> Loaded:
    is_file = memoryview(content)[:6].tobytes() == FILE_MAGIC
    with reading("Arrow"):
        try:
            unpacked = 0
            for message in (
                _file_messages(content) if is_file else pa.ipc.MessageReader.open_stream(content)
            ):
                unpacked += _unpacked_size(message)
                check_unpacked(unpacked, max_bytes)
        except StructError as error:
            raise damaged("Arrow", error) from None
        table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(content).read_all()
        table.validate()
        if table.num_rows * table.num_columns > content.size:
            check_cells(table.num_rows, table.num_columns, max_bytes)
        check_cells(table.num_rows, table.num_columns)
        return Loaded(table.schema.names, table)


class _Flat(NamedTuple):
    """A table in a FlatBuffer, the encoding of Arrow's metadata.

    pyarrow does not tell how large a compressed batch will be, so that is looked up here. The field
    numbers are those of Message.fbs and File.fbs in Arrow's specification.
    """

    data: pa.Buffer
    at: int = 0

    def follow(self, at: int) -> "_Flat":
        return _Flat(self.data, at + unpack_from("<I", self.data, at)[0])

    def child(self, field: int) -> "_Flat | None":
        fields = self.at - unpack_from("<i", self.data, self.at)[0]
        slot = 4 + 2 * field
        if slot >= unpack_from("<H", self.data, fields)[0]:
            return None
        offset = unpack_from("<H", self.data, fields + slot)[0]
        return self.follow(self.at + offset) if offset else None

    def structs(self, field: int, layout: str, size: int) -> Iterator[tuple[int, ...]]:
        if vector := self.child(field):
            for at in range(unpack_from("<I", self.data, vector.at)[0]):
                yield unpack_from(layout, self.data, vector.at + 4 + at * size)


def _file_messages(content: pa.Buffer) -> Iterator[pa.Message]:
    end = content.size - len(FILE_MAGIC) - 4
    footer = _Flat(content).follow(end - unpack_from("<i", content, end)[0])
    for dictionaries_or_batches in (2, 3):
        for (offset,) in footer.structs(dictionaries_or_batches, "<q", 24):
            if not 0 <= offset < content.size:
                raise damaged("Arrow", "a batch lies outside the file")
            yield pa.ipc.read_message(content.slice(offset))


def _unpacked_size(message: pa.Message) -> int:
    kind = message.type
    if kind not in ("record batch", "dictionary"):
        return 0
    batch = _Flat(message.metadata).follow(0).child(2)
    if batch and kind == "dictionary":
        batch = batch.child(1)
    body = message.body
    if body is None:
        return 0
    if batch is None or batch.child(3) is None:  # no compression
        return int(body.size)
    # Each compressed buffer starts with its full length, or with -1 if it was left as it is.
    buffers = batch.structs(2, "<qq", 16)
    return sum(max(unpack_from("<q", body, at)[0], size) for at, size in buffers if size)
