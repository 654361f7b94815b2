"""Files under the data root as one table, read in chunks so that memory does not grow with it."""

import operator
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.errors import InvalidError, TooLargeError, UnsupportedError
from app.tables.formats.buffers import reading
from app.tables.formats.delimited import Delimited
from app.tables.formats.files import GZIP_MAGIC, file_format
from app.tables.layout import match_keys
from app.tables.raw import trusted_types
from app.tables.roots import File, find_files
from app.tables.sources.csv_parts import CsvFile, CsvPart
from app.tables.sources.parquet_parts import ParquetFile, ParquetPart
from app.tables.table import Chunk, Field, Map, Schema, Table
from app.tables.types.evidence import Survey

CHUNK_CELLS = 8_000_000  # 64 MB of numbers

Part = CsvPart | ParquetPart


class SourceChunk(NamedTuple):
    part: Part
    first_row: int  # within its file
    schema: Schema
    options: ReadOptions

    def read(self) -> Table:
        with _naming(self.part.file, self.first_row):
            return self.part.open(self.options).conform(self.schema, self.options)


class Source:
    def __init__(self, files: list[CsvFile | ParquetFile], options: ReadOptions) -> None:
        self._files, self._options = files, options
        first = files[0].names
        known = {name.casefold() for name in first}
        later = (name for file in files for name in file.names if name.casefold() not in known)
        self.names = (*first, *dict.fromkeys(later))

    def chunks(
        self, names: Sequence[str], categorical: Collection[str], run: Map, cells: int = CHUNK_CELLS
    ) -> list[Chunk]:
        """The named columns. Those whose type the files do not state are read once to find it."""
        stated = self._stated_types(names)
        surveys = {name: Survey() for name in names if name not in stated}
        parts = list(self._parts(names, cells, run))
        looks = [
            partial(_survey, part, list(surveys), categorical, self._options) for part in parts
        ]
        findings = run(looks) if surveys else map(operator.call, looks)
        first_rows, rows_so_far = [], Counter[File]()
        for part in parts:
            first_rows.append(rows_so_far[part.file])
            with _naming(part.file, first_rows[-1]):
                rows, found = next(findings)
            rows_so_far[part.file] += rows
            for survey, seen in zip(surveys.values(), found, strict=True):
                survey.add(seen)
        schema = Schema(
            tuple(
                Field(name, "category" if name in categorical else stated[name])
                if name in stated
                else surveys[name].field(name, name in categorical, self._options.date_format)
                for name in names
            )
        )
        options = self._settled_options(surveys.values())
        return [SourceChunk(*at, schema, options) for at in zip(parts, first_rows, strict=True)]

    def _stated_types(self, names: Sequence[str]) -> dict[str, ColumnType]:
        """Of the columns that every file stores as the same type."""
        by_file = []
        for file in self._files:
            with _naming(file.file):
                by_file.append(trusted_types(file.stored_types(names), self._options))
        columns = zip(names, zip(*by_file, strict=True), strict=True)
        return {name: kinds[0] for name, kinds in columns if kinds[0] and len(set(kinds)) == 1}

    def _parts(self, names: Sequence[str], cells: int, run: Map) -> Iterator[Part]:
        """Cutting a CSV file means reading it, so each file is a task."""
        for parts in run([partial(_cut, file, names, cells) for file in self._files]):
            yield from parts

    def _settled_options(self, surveys: Collection[Survey]) -> ReadOptions:
        """A decimal mark that shows in one chunk holds for all."""
        marks = {mark for survey in surveys if survey.type == "number" for mark in survey.marks}
        values = {name: getattr(self._options, name) for name in ReadOptions.model_fields}
        if len(marks) == 1:
            values["decimal"] = self._options.decimal or marks.pop()
        return ReadOptions(**values)


def open_source(root: str, pattern: str, options: ReadOptions) -> Source:
    return Source([_open(file, options) for file in find_files(root, pattern)], options)


def _cut(file: CsvFile | ParquetFile, names: Sequence[str], cells: int) -> list[Part]:
    with _naming(file.file):
        return list(file.parts(names, cells))


@reading("a table")
def _survey(
    part: Part, names: list[str], categorical: Collection[str], options: ReadOptions
) -> tuple[int, list[Survey]]:
    """A part's row count, and what it holds in the named columns."""
    if isinstance(part, ParquetPart):
        if not names:
            return len(part.rows), []
        part = part.narrowed(names)
    raw, surveys = part.open(options), []
    found = raw.survey(names, categorical, options)
    for key, seen in zip(match_keys(names, raw.keys), found, strict=True):
        if not isinstance(seen, Survey):
            seen = Survey.of_stored(seen, raw.stored(key, seen))
            if isinstance(raw, Delimited) and raw.mark == ",":
                seen.marks.add(raw.mark)
        surveys.append(seen)
    return raw.rows, surveys


def _open(file: File, options: ReadOptions) -> CsvFile | ParquetFile:
    with _naming(file):
        with file.open() as stream:
            start = stream.read(256)
        kind = file_format(b"" if start.startswith(GZIP_MAGIC) else start, None, file.name)
        if kind not in ("csv", "parquet"):
            raise InvalidError("invalid_source", "A source's files are Parquet or CSV.", "source")
        return ParquetFile(file) if kind == "parquet" else CsvFile(file, options)


@contextmanager
def _naming(file: File, first_row: int = 0) -> Iterator[None]:
    """Makes an error name the file, and its row count from that file's first."""
    try:
        with reading("a table"):
            yield
    except (InvalidError, TooLargeError, UnsupportedError) as error:
        row = None if error.row is None else first_row + error.row
        detail = error.detail.replace(f"Row {error.row} ", f"Row {row} ", 1)
        detail = f"In {file.name!r}: {detail.replace(file.location, file.name)}"
        raise type(error)(error.code, detail, error.option, error.column, row) from None
