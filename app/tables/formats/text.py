"""From the bytes of a text file to UTF-8, which the parsers read."""

import codecs
import gzip
import zlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from app.errors import InvalidError
from app.tables.formats.buffers import damaged
from app.tables.limits import check_unpacked

GZIP_MAGIC = b"\x1f\x8b"
# In a table's few letters, each further encoding takes some Western files for its own: m² would
# be Cyrillic, and Füße Big5.
_DETECTED = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "cp932"),
]
_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}
_PIECE_BYTES = 1 << 20


class Text(NamedTuple):
    utf8: pa.Buffer
    encoding: str  # that it was in


def gunzip(data: pa.Buffer, max_bytes: int) -> pa.Buffer:
    """Unpacks gzip, and stops at the limit."""
    unpacked = bytearray()
    try:
        with gzip.GzipFile(fileobj=pa.BufferReader(data)) as file:
            while piece := file.read(_PIECE_BYTES):
                check_unpacked(len(unpacked) + len(piece), max_bytes)
                unpacked += piece
    except (OSError, EOFError, zlib.error) as error:
        raise damaged("gzip", error) from None
    return pa.py_buffer(unpacked)


def decode(data: pa.Buffer, encoding: str | None) -> Text:
    """By the given encoding, or else by the one that chardet finds."""
    if encoding is None and np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return Text(data, "utf-8")  # ASCII is UTF-8 already
    content = data.to_pybytes()
    try:
        name = codecs.lookup(encoding or _detected(content)).name
        if name in _NOT_FOR_FILES:
            raise LookupError(f"{name} is not an encoding of files")
        return Text(pa.py_buffer(content.decode(name).removeprefix("\ufeff").encode()), name)
    except (LookupError, ValueError) as error:
        detail = f"The file cannot be decoded: {error!s:.200}. Set encoding, such as cp1251."
        raise InvalidError("invalid_encoding", detail, "encoding") from None


def _detected(content: bytes) -> str:
    import chardet  # its models take memory, and most tables are ASCII

    found = chardet.detect(
        content, max_bytes=len(content), include_encodings=_DETECTED, compat_names=False
    )
    return found["encoding"] or "utf-8"
