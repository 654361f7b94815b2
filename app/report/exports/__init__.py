"""The formats that a model can leave in.

    Model ──computation_of──▶ an expression tree ──to_sql, to_onnx, to_sklearn──▶ a file

A new format is a module with `export(computation) -> bytes`, named in `ExportFormat` and `EXPORTS`.
The table of terms, `to_csv`, computes nothing, and is made from the model's document.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Literal, NamedTuple

from app.errors import InvalidError
from app.model.expression import computation_of
from app.model.model import Model
from app.report.exports.to_csv import table_of_terms

ExportFormat = Literal["sklearn", "sql", "onnx", "csv"]


class Export(NamedTuple):
    """Where a format is written, and how its file is served."""

    module: str  # in this package
    extension: str
    media_type: str


EXPORTS: dict[ExportFormat, Export] = {
    "sklearn": Export("to_sklearn", "joblib", "application/octet-stream"),
    "sql": Export("to_sql", "sql", "text/plain"),
    "onnx": Export("to_onnx", "onnx", "application/octet-stream"),
    "csv": Export("to_csv", "csv", "text/csv"),
}


def export_model(model: Model, export_format: ExportFormat) -> bytes:
    """The model as a file. This loads a large library, so run it in a worker process."""
    if export_format == "onnx" and find_spec("onnx") is None:
        detail = 'This server lacks the onnx package. Install it with pip install ".[onnx]".'
        raise InvalidError("export_unavailable", detail, "format")
    if export_format == "csv":
        return table_of_terms(model.document)
    writer = import_module(f"{__name__}.{EXPORTS[export_format].module}")
    content: bytes = writer.export(computation_of(model))
    return content
