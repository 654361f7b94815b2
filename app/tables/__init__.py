"""A reader for each format, and the typed table that they all produce."""

from app.tables.formats.files import open_file
from app.tables.formats.json_tables import open_json, table_of_columns, table_of_rows
from app.tables.raw import RawTable
from app.tables.sources.source import Source, open_source
from app.tables.writing import WRITTEN_TYPES, write_table

__all__ = [
    "WRITTEN_TYPES",
    "RawTable",
    "Source",
    "open_file",
    "open_json",
    "open_source",
    "table_of_columns",
    "table_of_rows",
    "write_table",
]
