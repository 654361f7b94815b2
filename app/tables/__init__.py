"""From a file as it was saved to typed columns.

formats/     bytes ──▶ RawTable      named columns of cells, without types
framing/     which of its rows are data, and not titles, units, notes or totals
types/       what cells mean, and what is doubtful about a column
sources/     files under the data root, as parts that are each a RawTable
inference    parts ──▶ chunks of Table, with the types that the cells suggest (training)
conforming   RawTable ──▶ Table, with the types that a model learnt (predicting)
"""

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
