"""A CSV file as runs of whole rows, each of which can be read alone."""

import codecs
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from app.contract.options import ReadOptions
from app.errors import InvalidError, TooLargeError
from app.tables.formats.delimited import Delimited, read_delimited
from app.tables.formats.dialect import Dialect, sample_rows, sniff
from app.tables.formats.text import GZIP_MAGIC, Text, decode, gunzip
from app.tables.limits import check_unpacked
from app.tables.names import column_names
from app.tables.roots import File
from app.tables.sources.paths import partition_values, reading_file

_UNCUTTABLE = (GZIP_MAGIC, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HEAD_BYTES = 1 << 22
_WHOLE_BYTES = 1 << 26


class CsvPart(NamedTuple):
    """A `Part`: whole rows, by their bytes."""

    file: File
    span: range  # of bytes
    dialect: Dialect | None  # the first part has the header in it, and finds its own
    ends_file: bool

    @property
    def file_name(self) -> str:
        return self.file.name

    @property
    def starts_file(self) -> bool:
        return self.dialect is None

    def open(self, options: ReadOptions) -> Delimited:
        with reading_file(self.file), self.file.open() as stream:
            stream.seek(self.span.start)
            text = _text(stream.read(len(self.span)), options)
        if self.dialect is None:
            table = read_delimited(text, options, _WHOLE_BYTES)
        else:
            dialect = self.dialect._replace(sample=sample_rows(text.utf8, self.dialect.delimiter))
            table = Delimited(text.utf8, dialect, options, _WHOLE_BYTES)
        table.add_constants(partition_values(self.file))
        return table


class CsvFile:
    """A text file of a source, of which only the header has been read."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        self.file = file
        with file.open() as stream:
            head = stream.read(_HEAD_BYTES)
            self._size = stream.seek(0, 2)
            self._is_whole = head.startswith(_UNCUTTABLE) or b"\0" in head[:2]
            if self._is_whole:
                stream.seek(0)
                head = stream.read(_WHOLE_BYTES + 1)
        if len(head) < self._size and not self._is_whole:
            head = head[: _after_last_break(head, len(head))]
        dialect = sniff(_text(head, options).utf8, options.delimiter, options.header)
        self._dialect = dialect._replace(start=0, sample=[])
        own = column_names(dialect.header)[1 if dialect.has_row_names else 0 :]
        self.names = tuple(dict.fromkeys([*own, *partition_values(file)]))
        self.doubted_names = dialect.origin.doubted_names

    def parts(self, names: Sequence[str], cells: int) -> Iterator[CsvPart]:
        """With at most about so many cells each: a number and its delimiter take two bytes."""
        start, line = 0, 1
        while start < self._size:
            stop, lines = (self._size, 0) if self._is_whole else self._cut(start, 2 * cells)
            dialect = self._dialect._replace(first_line=line) if start else None
            yield CsvPart(self.file, range(start, stop), dialect, stop == self._size)
            start, line = stop, line + lines

    def _cut(self, start: int, length: int) -> tuple[int, int]:
        """Where the last whole row within so many bytes ends, and the lines up to there."""
        if start + length >= self._size:
            return self._size, 0
        with self.file.open() as stream:
            stream.seek(start)
            block = stream.read(length)
        closed = _closed_quotes(self._dialect.delimiter[0])
        end = _after_last_break(block, len(block))
        while b'"' in block and (match := closed.match(block, 0, end)) and match.end() < end:
            end = _after_last_break(block, match.end())
        if not end:
            detail = (
                f"A row after byte {start:,} is too long, or opens a quote and never closes it."
            )
            raise InvalidError("unclosed_quote", detail)
        return start + end, block.count(b"\n", 0, end) or block.count(b"\r", 0, end)


def _text(content: bytes, options: ReadOptions) -> Text:
    data = pa.py_buffer(content)
    try:
        if content.startswith(_UNCUTTABLE):
            check_unpacked(len(content), _WHOLE_BYTES)
        if content.startswith(GZIP_MAGIC):
            data = gunzip(data, _WHOLE_BYTES)
    except TooLargeError:
        detail = (
            f"A gzipped or UTF-16 file cannot be read in parts, so it may hold {_WHOLE_BYTES:,} "
            "bytes at most. Split it, or store it as plain UTF-8 or as Parquet."
        )
        raise TooLargeError("file_too_large", detail) from None
    return decode(data, options.encoding)


def _after_last_break(block: bytes, end: int) -> int:
    return (block.rfind(b"\n", 0, end) + 1) or (block.rfind(b"\r", 0, end) + 1)


def _closed_quotes(delimiter: str) -> re.Pattern[bytes]:
    """Matches up to the first quoted cell that is not closed. Within a cell, a quote is text."""
    cut = re.escape(delimiter)
    opens = rf"(?:(?<![^{cut}\r\n])|(?<={cut}[ ]))"
    return re.compile(rf'(?:[^"]++|{opens}"(?:[^"]++|"")*+"|(?!{opens})")*+'.encode())
