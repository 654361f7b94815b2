"""Files under the data root as one table, read in chunks so that memory does not grow with it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from app.errors import InvalidError, RidgelineError
from app.options import ReadOptions
from app.tables.buffers import reading
from app.tables.csv_parts import CsvFile, CsvPart
from app.tables.files import GZIP_MAGIC, file_format
from app.tables.from_csv import Delimited
from app.tables.layout import match_keys
from app.tables.parquet_parts import ParquetFile, ParquetPart
from app.tables.raw import trusted_types
from app.tables.roots import File, find_files
from app.tables.survey import Survey
from app.tables.table import Chunk, ColumnType, Field, Schema, Table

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
        self, names: Sequence[str], categorical: Collection[str], cells: int = CHUNK_CELLS
    ) -> list[Chunk]:
        """The named columns. Those whose type the files do not state are read once to find it."""
        stated = self._stated_types(names)
        surveys = {name: Survey() for name in names if name not in stated}
        parts = [
            placed
            for file in self._files
            for placed in self._scan(file, names, surveys, categorical, cells)
        ]
        schema = Schema(
            tuple(
                Field(name, "category" if name in categorical else stated[name])
                if name in stated
                else surveys[name].field(name, name in categorical, self._options.date_format)
                for name in names
            )
        )
        options = self._settled_options(surveys.values())
        return [SourceChunk(part, row, schema, options) for part, row in parts]

    def _stated_types(self, names: Sequence[str]) -> dict[str, ColumnType]:
        """Of the columns that every file stores as the same type."""
        by_file = []
        for file in self._files:
            with _naming(file.file):
                by_file.append(trusted_types(file.stored_types(names), self._options))
        columns = zip(names, zip(*by_file, strict=True), strict=True)
        return {name: kinds[0] for name, kinds in columns if kinds[0] and len(set(kinds)) == 1}

    def _scan(
        self,
        file: CsvFile | ParquetFile,
        names: Sequence[str],
        surveys: dict[str, Survey],
        categorical: Collection[str],
        cells: int,
    ) -> Iterator[tuple[Part, int]]:
        """A file's parts, each with its first row. What they hold is added to the surveys."""
        with _naming(file.file):
            parts: list[Part] = list(file.parts(names, cells))
        row = 0
        for part in parts:
            yield part, row
            with _naming(part.file, row):
                row += self._survey(part, surveys, categorical)

    def _survey(self, part: Part, surveys: dict[str, Survey], categorical: Collection[str]) -> int:
        """Adds a part to the surveys, and tells how many rows it has."""
        names = list(surveys)
        if isinstance(part, ParquetPart):
            if not names:
                return len(part.rows)
            part = part.narrowed(names)
        raw = part.open(self._options)
        found = raw.survey(names, categorical, self._options)
        for name, key, seen in zip(names, match_keys(names, raw.keys), found, strict=True):
            if not isinstance(seen, Survey):
                seen = Survey.of_stored(seen, raw.stored(key, seen))
                if isinstance(raw, Delimited) and raw.mark == ",":
                    seen.marks.add(raw.mark)
            surveys[name].add(seen)
        return raw.rows

    def _settled_options(self, surveys: Collection[Survey]) -> ReadOptions:
        """A decimal mark that shows in one chunk holds for all."""
        marks = {mark for survey in surveys if survey.type == "number" for mark in survey.marks}
        values = {name: getattr(self._options, name) for name in ReadOptions.model_fields}
        if len(marks) == 1:
            values["decimal"] = self._options.decimal or marks.pop()
        return ReadOptions(**values)


def open_source(root: str, pattern: str, options: ReadOptions) -> Source:
    return Source([_open(file, options) for file in find_files(root, pattern)], options)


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
    except RidgelineError as error:
        row = None if error.row is None else first_row + error.row
        detail = error.detail.replace(f"Row {error.row} ", f"Row {row} ", 1)
        detail = f"In {file.name!r}: {detail.replace(file.location, file.name)}"
        raise type(error)(error.code, detail, error.option, error.column, row) from None
