"""From an uploaded file to the reader for its format."""

import codecs
import re
from pathlib import Path, PurePosixPath

import pyarrow as pa

from app.contract.options import ReadOptions
from app.errors import UnsupportedError
from app.tables.formats.arrow import FILE_MAGIC, STREAM_MAGIC, read_arrow
from app.tables.formats.buffers import empty_file
from app.tables.formats.delimited import read_delimited
from app.tables.formats.json_tables import read_json
from app.tables.formats.parquet import PARQUET_MAGIC, Parquet
from app.tables.formats.text import GZIP_MAGIC, decode, gunzip
from app.tables.limits import check_unpacked
from app.tables.raw import RawTable

_MAGIC = {
    PARQUET_MAGIC: "parquet",
    FILE_MAGIC: "arrow",
    STREAM_MAGIC: "arrow",
    b"PK\3\4": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}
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
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "workbook",
    "application/vnd.ms-excel.sheet.macroenabled.12": "workbook",
    "application/vnd.oasis.opendocument.spreadsheet": "workbook",
}
# What clients say when they do not know. Browsers on Windows call a CSV file Excel's.
_VAGUE_TYPES = {"", "text/plain", "application/octet-stream", "application/vnd.ms-excel"}
_GZIP_TYPES = {"application/gzip", "application/x-gzip"}
# Not .xls, which is also what some programs call their tab-separated text.
_SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".arrow", ".feather"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".ods"), "workbook"),
    ".json": "json",
    ".parquet": "parquet",
}


def open_file(
    content: bytes | Path,
    media_type: str | None,
    filename: str | None,
    options: ReadOptions,
    max_bytes: int,
    charset: str | None = None,
) -> RawTable:
    """The table in a file of any format. `charset` is what its Content-Type declares."""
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
    if kind == "workbook":
        from app.tables.formats.workbook import read_workbook

        return read_workbook(data.to_pybytes(), options, max_bytes)
    text = decode(data, options.encoding or charset)
    if kind == "csv":
        table: RawTable = read_delimited(text, options, max_bytes)
    else:
        table = read_json(text.utf8.to_pybytes(), max_bytes, as_lines=kind == "jsonl")
        table.origin = table.origin._replace(encoding=text.encoding)
    return table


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
            goes_on_as_text = magic.isalnum() and start[len(magic) :][:1] >= b" "
            if start.startswith(magic) and not goes_on_as_text:
                return binary
        if kind := kind or _text_format(start):
            return kind
    detail = (
        f"A table cannot be read from this {declared[:80] or 'file'}. Send JSON, or a CSV, TSV, "
        "JSON Lines, Parquet, Arrow, Excel or ODS file with its Content-Type, such as text/csv."
    )
    raise UnsupportedError("unsupported_media_type", detail)


def _text_format(start: bytes) -> str | None:
    if re.match(rb'\s*\{\s*"[^"]*"\s*:\s*[^\s\[{]', start):
        return "jsonl"
    if re.match(rb'\s*(\[\s*\{|\{\s*")', start):
        return "json"
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "csv" if is_utf16 or not re.search(rb"[\0-\x08]|^%PDF", start) else None
