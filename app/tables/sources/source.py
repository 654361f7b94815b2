"""Files under the data root as one table, read in chunks so that memory does not grow with it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate

from app.contract.options import ReadOptions
from app.errors import InvalidError, TooLargeError, UnsupportedError
from app.tables.formats.files import file_format
from app.tables.formats.text import GZIP_MAGIC
from app.tables.framing.parts import Part, Piece, frame, run_in_turn
from app.tables.inference import Inferred, infer
from app.tables.names import holds_missing_name
from app.tables.places import JoinedRowMap, RowMap
from app.tables.roots import File, find_files
from app.tables.sources.csv_parts import CsvFile
from app.tables.sources.parquet_parts import ParquetFile, ParquetPart
from app.tables.sources.paths import is_in_hidden_folder, reading_file
from app.tables.table import Map
from app.tables.types.fields import Wanted

CHUNK_CELLS = 8_000_000  # 64 MB of numbers
_SAMPLED_PARTS = 3  # of a large source of stored numbers: its first, its last, and one between

SourceFile = CsvFile | ParquetFile


class Source:
    """The files that a pattern names, of which only the headers have been read."""

    def __init__(self, files: list[File], options: ReadOptions) -> None:
        opened = (_open(file, options) for file in files)
        self._files = [file for file in opened if file is not None]
        if not self._files:
            raise InvalidError("empty_table", "The files of this source are all empty.", "source")
        self._options = options
        self.doubted_names = self._files[0].doubted_names
        first = self._files[0].names
        known = {name.casefold() for name in first}
        later = (name for file in self._files for name in file.names)
        self.names = (*first, *dict.fromkeys(n for n in later if n.casefold() not in known))

    def having(self, names: Collection[str]) -> Source:
        """This source, or the same with headers, if what seemed data holds a name that it lacks."""
        if not holds_missing_name(self.doubted_names, self.names, names):
            return self
        with_header = self._options.model_copy(update={"header": True})
        return Source([each.file for each in self._files], with_header)

    def infer(self, wanted: Wanted, run: Map, cells: int = CHUNK_CELLS) -> Inferred:
        """The wanted columns, in chunks of at most about so many cells."""
        parts = self._parts(wanted.names, run, cells)
        inferred = self._infer_from_sample(parts, wanted, run, cells)
        return inferred or infer(list(map(Piece, parts)), wanted, self._options, run)

    def data_pieces(self, names: Sequence[str], cells: int) -> list[Piece]:
        """The named columns in pieces, for predicting: only text files have notes and totals."""
        parts = self._parts(names, run_in_turn, cells)
        stored = [part for part in parts if isinstance(part, ParquetPart)]
        if len(stored) == len(parts) and not self._options.skip_rows:
            return [Piece(part, first_row=part.first_row) for part in stored]
        pieces = [Piece(part, is_framed=isinstance(part, ParquetPart)) for part in parts]
        return [each.piece for each in frame(pieces, lambda _: None, self._options, run_in_turn)]

    def _parts(self, names: Sequence[str], run: Map, cells: int) -> list[Part]:
        # Cutting a CSV file means reading it, so each file is a task.
        cuts = run([partial(_cut, file, names, cells) for file in self._files])
        parts = [part for own in cuts for part in own]
        if not parts:
            raise InvalidError("no_rows", "The table has no rows.")
        return parts

    def _infer_from_sample(
        self, parts: Sequence[Part], wanted: Wanted, run: Map, cells: int
    ) -> Inferred | None:
        """A large source of stored numbers is not read through, if a sample shows nothing amiss."""
        stored = [part for part in parts if isinstance(part, ParquetPart)]
        size = sum(len(part.rows) for part in stored) * len(wanted.names)
        if len(stored) < len(parts) or size <= _SAMPLED_PARTS * cells or self._options.skip_rows:
            return None
        files = (file for file in self._files if isinstance(file, ParquetFile))
        if not all(file.holds_only_numbers(wanted.names) for file in files):
            return None
        sample = [Piece(parts[at]) for at in (0, len(parts) // 2, -1)]
        with suppress(InvalidError):  # reading it all finds the first such row
            inferred = infer(sample, wanted, self._options, run)
            if not inferred.notices:
                pieces = [Piece(part, first_row=part.first_row) for part in stored]
                maps = [RowMap(first_row=part.first_row, file=part.file_name) for part in stored]
                starts = [0, *accumulate(len(part.rows) for part in stored[:-1])]
                chunks = [replace(inferred.chunks[0], piece=piece) for piece in pieces]
                return replace(inferred, chunks=chunks, row_map=JoinedRowMap(maps, starts))
        return None


def open_source(root: str, pattern: str, options: ReadOptions) -> Source:
    """The files under `root` that `pattern` names."""
    files = find_files(root, pattern)
    visible = [file for file in files if not is_in_hidden_folder(file, pattern)]
    if not visible:
        detail = f"source matches only files in hidden folders, such as {files[0].name!r}."
        raise InvalidError("invalid_source", detail + " Name the folder to read it.", "source")
    return Source(visible, options)


def _cut(file: SourceFile, names: Sequence[str], cells: int) -> list[Part]:
    with _naming(file.file):
        return list(file.parts(names, cells))


def _open(file: File, options: ReadOptions) -> SourceFile | None:
    """None for a file of no bytes, which is what a task without rows may leave."""
    with _naming(file):
        with file.open() as stream:
            start = stream.read(256)
        if not start:
            return None
        kind = file_format(b"" if start.startswith(GZIP_MAGIC) else start, None, file.name)
        if kind not in ("csv", "parquet"):
            raise InvalidError("invalid_source", "A source's files are Parquet or CSV.", "source")
        return ParquetFile(file) if kind == "parquet" else CsvFile(file, options)


@contextmanager
def _naming(file: File) -> Iterator[None]:
    """Makes an error name the file."""
    try:
        with reading_file(file):
            yield
    except (InvalidError, TooLargeError, UnsupportedError) as error:
        raise RowMap(file=file.name).locate(error, error.row) from None
