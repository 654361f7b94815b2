"""Parquet files."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from app.tables.formats.arrow_cells import TEXTS
from app.tables.formats.buffers import reading
from app.tables.formats.columnar import Columnar, piece_rows
from app.tables.limits import check_cells, check_unpacked

PARQUET_MAGIC = b"PAR1"
_TEXT_ROWS = 1024
_DELTAS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


class Parquet(Columnar):
    def __init__(self, content: pa.Buffer, max_bytes: int) -> None:
        with reading("Parquet"):
            file = _reader(pa.BufferReader(content), pre_buffer=True)
            groups = [file.metadata.row_group(at) for at in range(file.metadata.num_row_groups)]
            schema, rows = file.schema_arrow, sum(group.num_rows for group in groups)
            super().__init__(schema.names)
            check_cells(rows, len(schema), max_bytes)
            fixed = filter(pa.types.is_fixed_size_binary, schema.types)
            check_unpacked(rows * sum(kind.byte_width for kind in fixed), max_bytes)
            check_unpacked(sum(group.total_byte_size for group in groups), max_bytes)
            if texts := _text_columns(file.metadata):
                # Asked for encodings, a damaged footer aborts the process. Reading a row raises.
                next(file.iter_batches(1, list(range(len(groups))), texts), None)
                file = open_parquet(pa.BufferReader(content))
        self._file, self._max_bytes = file, max_bytes

    def _load(self) -> pa.Table:
        with reading("Parquet"):
            return _read(self._file, self._max_bytes)


def open_parquet(source: Any, **options: Any) -> pq.ParquetReader:
    """A reader that keeps repeated text as a dictionary, which is faster and cannot blow up."""
    metadata = _reader(source).metadata
    texts = _text_columns(metadata)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        # pyarrow cannot make a dictionary from these encodings.
        texts = [at for at in texts if _DELTAS.isdisjoint(group.column(at).encodings)]
    return _reader(source, metadata=metadata, read_dictionary=texts, **options)


def _reader(source: Any, **options: Any) -> pq.ParquetReader:
    reader = pq.ParquetReader()
    reader.open(source, **options)
    return reader


def _text_columns(metadata: pq.FileMetaData) -> list[int]:
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    return [at for at, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]


def flat_columns(file: pq.ParquetReader) -> dict[int, int]:
    """For each field of single values, its place among Parquet's columns, which are the leaves."""
    leaves = {path[0]: at for at, path in enumerate(file.column_paths) if len(path) == 1}
    fields = enumerate(file.schema_arrow)
    return {
        at: leaves[field.name]
        for at, field in fields
        if field.name in leaves and not pa.types.is_nested(field.type)
    }


def _read(file: pq.ParquetReader, max_bytes: int) -> pa.Table:
    """Lists may be of any length and no model can use them, so an empty record stands in."""
    flat, groups = flat_columns(file), list(range(file.num_row_groups))
    pieces, size = [], 0
    # Text that is no dictionary is of unknown size until it is read, so it comes in small pieces.
    rows = piece_rows(len(flat)) * 2
    if any(kind in TEXTS for kind in file.schema_arrow.types):
        rows = _TEXT_ROWS
    for piece in file.iter_batches(rows, groups, list(flat.values())):
        # The footer may lie. Halved, since buffers are padded and dictionaries repeat.
        size += piece.get_total_buffer_size() // 2
        check_unpacked(size, max_bytes)
        pieces.append(piece)
    if not pieces:
        return pa.Table.from_batches([], file.schema_arrow)
    table = pa.Table.from_batches(pieces)
    for at, name in enumerate(file.schema_arrow.names):
        if at not in flat:
            table = table.add_column(at, name, pa.nulls(len(table), pa.struct([])))
    return table
