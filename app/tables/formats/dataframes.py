"""What dataframe libraries keep beside an Arrow or Parquet table's columns."""

from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from app.tables.formats.buffers import from_numpy
from app.tables.names import tidy


class RangeIndex(NamedTuple):
    """A named index in even steps, such as years, which pandas stores as these numbers alone."""

    name: str
    start: int
    step: int

    def added_to(self, table: pa.Table, first_row: int) -> pa.Table:
        """The table with the index as its last column."""
        rows = np.arange(first_row, first_row + table.num_rows, dtype=np.float64)
        values = self.start + self.step * rows
        return table.append_column(self.name, from_numpy(values).cast(pa.int64(), safe=False))


def range_index(schema: pa.Schema) -> RangeIndex | None:
    """The column that is only in the metadata, if there is one."""
    for index in _pandas_list(schema, "index_columns"):
        name, start, step = index.get("name"), index.get("start"), index.get("step")
        if not isinstance(name, str) or name in schema.names:
            continue
        if isinstance(start, int) and isinstance(step, int):
            return RangeIndex(name, start, step)
    return None


def dictionary_columns(schema: pa.Schema) -> set[str]:
    """The columns that their author made categories. Parquet forgets that of numbers."""
    names = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    names += [
        str(column.get("field_name"))
        for column in _pandas_list(schema, "columns")
        if column.get("pandas_type") == "categorical"
    ]
    return set(map(tidy, names))


def _pandas_list(schema: pa.Schema, key: str) -> list[dict[str, Any]]:
    text = (schema.metadata or {}).get(b"pandas")
    if text is None:
        return []
    try:
        return [entry for entry in orjson.loads(text)[key] if isinstance(entry, dict)]
    except orjson.JSONDecodeError, KeyError, TypeError:
        return []  # the columns are there without it
