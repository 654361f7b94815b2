"""Parquet files, whether sent or in a source.

Nothing here asks the footer about a single column of a row group: where the footer is damaged,
pyarrow answers that by aborting the process. Reading the column raises an ordinary error.
"""

from collections.abc import Collection, Generator, Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from app.tables.formats.buffers import reading
from app.tables.formats.columnar import Columnar, piece_rows
from app.tables.formats.dataframes import RangeIndex, dictionary_columns, range_index
from app.tables.limits import check_cells, check_columns, check_unpacked

PARQUET_MAGIC = b"PAR1"
_TEXT_ROWS = 1024  # text that is no dictionary is of unknown size until it is read


class Footer(NamedTuple):
    """What a file says of itself."""

    schema: pa.Schema
    leaves: dict[int, int]  # for each field of single values, its place among Parquet's columns
    group_rows: list[int]
    unpacked_bytes: int
    range_index: RangeIndex | None

    @classmethod
    def of(cls, source: Any) -> Footer:
        """Reads the footer of a buffer or an open file."""
        file = _reader(source)
        schema = file.schema_arrow
        check_columns(len(schema))
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        paths = {path[0]: at for at, path in enumerate(file.column_paths) if len(path) == 1}
        leaves = {
            at: paths[field.name]
            for at, field in enumerate(schema)
            if field.name in paths and not pa.types.is_nested(field.type)
        }
        size = sum(group.total_byte_size for group in groups)
        return cls(schema, leaves, [group.num_rows for group in groups], size, range_index(schema))

    @property
    def names(self) -> list[str]:
        """The columns, with one that is only in the metadata."""
        names: list[str] = self.schema.names
        return names if self.range_index is None else [*names, self.range_index.name]

    def check_fixed_widths(self, rows: int, max_bytes: int) -> None:
        """A column of long values of one length is allocated before it is read."""
        fixed = filter(pa.types.is_fixed_size_binary, self.schema.types)
        check_unpacked(rows * sum(kind.byte_width for kind in fixed), max_bytes)


class Parquet(Columnar):
    """A file that was sent."""

    def __init__(self, content: pa.Buffer, max_bytes: int) -> None:
        with reading("Parquet"):
            footer = Footer.of(pa.BufferReader(content))
            super().__init__(footer.names)
            rows = sum(footer.group_rows)
            check_cells(rows, len(footer.schema), max_bytes)
            footer.check_fixed_widths(rows, max_bytes)
            check_unpacked(footer.unpacked_bytes, max_bytes)
        self._content, self._footer, self._max_bytes = content, footer, max_bytes

    @property
    def declared_categories(self) -> Collection[str]:
        return dictionary_columns(self._footer.schema)

    def _load(self) -> pa.Table:
        with reading("Parquet"):
            return self._only_kept(self._read())

    def _read(self) -> pa.Table:
        footer = self._footer
        groups, leaves = range(len(footer.group_rows)), list(footer.leaves.values())
        source = pa.BufferReader(self._content)
        pieces = read_pieces(source, groups, leaves, 2 * piece_rows(len(leaves)))
        table = joined(pieces, self._max_bytes)
        if table is None:
            table = pa.Table.from_batches([], footer.schema)
        else:
            # Lists may be of any length and no model can use them, so an empty record stands in.
            for at, name in enumerate(footer.schema.names):
                if at not in footer.leaves:
                    table = table.add_column(at, name, pa.nulls(len(table), pa.struct([])))
        return (
            table if footer.range_index is None else footer.range_index.added_to(table, first_row=0)
        )


def read_pieces(
    source: Any, groups: Sequence[int], leaves: Sequence[int], rows: int, **options: Any
) -> Generator[pa.RecordBatch]:
    """These columns of these row groups, at most so many rows at a time.

    Text comes as dictionaries, which are faster and cannot blow up, as far as its encoding allows.
    """
    metadata = _reader(source).metadata
    texts = [at for at in leaves if metadata.schema.column(at).physical_type == "BYTE_ARRAY"]
    file = _reader(source, metadata=metadata, read_dictionary=texts, **options)
    done = 0
    try:
        for piece in file.iter_batches(rows, list(groups), list(leaves)):
            done += len(piece)
            yield piece
        return
    except (OSError, pa.ArrowNotImplementedError) as error:
        if "implemented" not in str(error).lower():
            raise
    # pyarrow cannot make a dictionary from the delta encodings.
    file = _reader(source, metadata=metadata, **options)
    for piece in file.iter_batches(min(rows, _TEXT_ROWS), list(groups), list(leaves)):
        if len(piece) > done:
            yield piece[done:]
        done = max(done - len(piece), 0)


def joined(pieces: Iterable[pa.RecordBatch], max_bytes: int) -> pa.Table | None:
    """The pieces as one table, if there are any. The footer may have lied about their size."""
    tables, size = [], 0
    for piece in pieces:
        size += piece.get_total_buffer_size() // 2  # buffers are padded, and dictionaries repeat
        check_unpacked(size, max_bytes)
        tables.append(pa.Table.from_batches([piece]))
    if not tables:
        return None
    last = tables[-1].schema
    if tables[0].schema != last:  # the reading of dictionaries gave up on the way
        tables = [_with_dictionaries(table, tables[0].schema) for table in tables]
    return pa.concat_tables(tables)


def _with_dictionaries(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [
        column if column.type == kind else column.dictionary_encode().cast(kind)
        for column, kind in zip(table.columns, schema.types, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _reader(source: Any, **options: Any) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    # Spark's timestamps would otherwise be nanoseconds, which end in the year 2262.
    reader.open(source, coerce_int96_timestamp_unit="us", **options)
    return reader
