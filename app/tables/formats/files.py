"""From an uploaded file to the reader for its format."""

import codecs
import gzip
import re
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from app.contract.options import ReadOptions
from app.errors import InvalidError, UnsupportedError
from app.tables.formats.arrow import FILE_MAGIC, STREAM_MAGIC, read_arrow
from app.tables.formats.buffers import damaged, empty_file
from app.tables.formats.delimited import Delimited
from app.tables.formats.dialect import sniff
from app.tables.formats.json_tables import read_json
from app.tables.formats.parquet import PARQUET_MAGIC, Parquet
from app.tables.limits import check_unpacked
from app.tables.raw import RawTable

GZIP_MAGIC = b"\x1f\x8b"
_MAGIC = {PARQUET_MAGIC: "parquet", FILE_MAGIC: "arrow", STREAM_MAGIC: "arrow", b"PK\3\4": "xlsx"}
_MEDIA_TYPES = {
    "text/csv": "csv",
    "application/csv": "csv",
    "text/tab-separated-values": "csv",
    "application/json": "json",
    "application/x-ndjson": "jsonl",
    "application/jsonl": "jsonl",
    "application/vnd.apache.parquet": "parquet",
    "application/x-parquet": "parquet",
    "application/vnd.apache.arrow.stream": "arrow",
    "application/vnd.apache.arrow.file": "arrow",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
}
# What clients say when they do not know. Browsers on Windows call a CSV file Excel's.
_VAGUE_TYPES = {"", "text/plain", "application/octet-stream", "application/vnd.ms-excel"}
_GZIP_TYPES = {"application/gzip", "application/x-gzip"}
_SUFFIXES = {".tsv": "csv", ".txt": "csv", ".ndjson": "jsonl", ".feather": "arrow"} | {
    f".{kind}": kind for kind in _MEDIA_TYPES.values()
}
_UNANNOUNCED = {"utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be", "cp1252"}
_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}
_PIECE_BYTES = 1 << 20


def open_file(
    content: bytes | Path,
    media_type: str | None,
    filename: str | None,
    options: ReadOptions,
    max_bytes: int,
    charset: str | None = None,
) -> RawTable:
    data = pa.py_buffer(content) if isinstance(content, bytes) else _mapped(content)
    check_unpacked(data.size, max_bytes)
    if _start(data).startswith(GZIP_MAGIC):
        data = gunzip(data, max_bytes)
    kind = file_format(_start(data), media_type, filename)
    if not data.size:
        raise empty_file()
    if kind == "arrow":
        return read_arrow(data, max_bytes)
    if kind == "parquet":
        return Parquet(data, max_bytes)
    if kind == "xlsx":
        from app.tables.formats.workbook import read_excel

        return read_excel(data.to_pybytes(), options.sheet, max_bytes)
    text = as_utf8(data, options.encoding or charset)
    if kind == "csv":
        dialect = sniff(text, options.delimiter)
        return Delimited(text[dialect.start :], dialect, options, max_bytes)
    return read_json(text.to_pybytes(), max_bytes, as_lines=kind == "jsonl")


def gunzip(data: pa.Buffer, max_bytes: int) -> pa.Buffer:
    unpacked = bytearray()
    try:
        with gzip.GzipFile(fileobj=pa.BufferReader(data)) as file:
            while piece := file.read(_PIECE_BYTES):
                check_unpacked(len(unpacked) + len(piece), max_bytes)
                unpacked += piece
    except (OSError, EOFError, zlib.error) as error:
        raise damaged("gzip", error) from None
    return pa.py_buffer(unpacked)


def as_utf8(data: pa.Buffer, encoding: str | None) -> pa.Buffer:
    if encoding is None and np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return data  # ASCII is UTF-8 already
    try:
        return pa.py_buffer(_decode(data.to_pybytes(), encoding).removeprefix("\ufeff").encode())
    except (LookupError, ValueError) as error:
        detail = f"The file cannot be decoded: {error!s:.200}. Set encoding, such as shift_jis."
        raise InvalidError("invalid_encoding", detail, "encoding") from None


def _decode(content: bytes, encoding: str | None) -> str:
    if encoding is None:
        from bs4.dammit import UnicodeDammit

        # Goes by a byte-order mark, or else takes the first of these that fits.
        text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
        if text.contains_replacement_characters or text.original_encoding not in _UNANNOUNCED:
            raise ValueError("it is not UTF-8, UTF-16 or Windows-1252")
        return text.unicode_markup or ""
    if codecs.lookup(encoding).name in _NOT_FOR_FILES:
        raise LookupError(f"{encoding} is not an encoding of files")
    return content.decode(encoding)


def _mapped(path: Path) -> pa.Buffer:
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def _start(data: pa.Buffer) -> bytes:
    return memoryview(data)[:256].tobytes()


def file_format(start: bytes, media_type: str | None, filename: str | None) -> str:
    """A binary format is known by its first bytes; a text format by its name or declared type."""
    declared = (media_type or "").partition(";")[0].strip().lower()
    named = filename and _SUFFIXES.get(PurePosixPath(filename.lower().removesuffix(".gz")).suffix)
    kind = named or _MEDIA_TYPES.get(declared)
    if kind or declared in _VAGUE_TYPES or declared in _GZIP_TYPES:
        for magic, binary in _MAGIC.items():
            # A CSV file's first column may be called PAR1.
            if start.startswith(magic) and not (
                magic.isalnum() and start[len(magic) :][:1] >= b" "
            ):
                return binary
        if kind := kind or _text_format(start):
            return kind
    detail = (
        f"A table cannot be read from this {declared[:80] or 'file'}. Send JSON, or a CSV, TSV, "
        "JSON Lines, Parquet, Arrow or xlsx file with its Content-Type, such as text/csv."
    )
    raise UnsupportedError("unsupported_media_type", detail)


def _text_format(start: bytes) -> str | None:
    if re.match(rb'\s*\{\s*"[^"]*"\s*:\s*[^\s\[{]', start):
        return "jsonl"
    if re.match(rb'\s*(\[\s*\{|\{\s*")', start):
        return "json"
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "csv" if is_utf16 or not re.search(rb"[\0-\x08]|^%PDF", start) else None
