"""The formats that a model can leave in."""

from importlib import import_module
from importlib.util import find_spec
from typing import Literal, NamedTuple

from app.errors import InvalidError
from app.model.model import Model

ExportFormat = Literal["sklearn", "sql", "onnx"]


class Export(NamedTuple):
    module: str  # has `export(model) -> bytes`
    extension: str
    media_type: str


EXPORTS: dict[ExportFormat, Export] = {
    "sklearn": Export("app.report.to_sklearn", "joblib", "application/octet-stream"),
    "sql": Export("app.report.to_sql", "sql", "text/plain"),
    "onnx": Export("app.report.to_onnx", "onnx", "application/octet-stream"),
}


def export_model(model: Model, export_format: ExportFormat) -> bytes:
    """Loads a large library: run it in a helper process."""
    if export_format == "onnx" and find_spec("onnx") is None:
        detail = "This server lacks the onnx package. Install Ridgeline with its extra, [onnx]."
        raise InvalidError("export_unavailable", detail, "format")
    content: bytes = import_module(EXPORTS[export_format].module).export(model)
    return content
