"""The formats that a model can leave in.

    Model ──computation_of──▶ an expression tree ──to_sql, to_onnx, to_sklearn──▶ a file

A new format is a module with `export(computation) -> bytes`, named in `ExportFormat` and `EXPORTS`.
The table of terms, `to_csv`, computes nothing, and is made from the model's document.
"""

import math
from importlib import import_module
from importlib.util import find_spec
from typing import Literal, NamedTuple

import numpy as np

from app.errors import InvalidError
from app.model.expression import computation_of
from app.model.listing import whole_document
from app.model.model import Model
from app.report.exports.to_csv import table_of_terms

ExportFormat = Literal["sklearn", "sql", "onnx", "csv"]


class Export(NamedTuple):
    """Where a format is written, and how its file is served."""

    module: str  # in this package
    extension: str
    media_type: str
    most_levels: float  # of a large model's categories that have an effect, all together


EXPORTS: dict[ExportFormat, Export] = {
    "sklearn": Export("to_sklearn", "joblib", "application/octet-stream", 1_000_000),
    "sql": Export("to_sql", "sql", "text/plain", 10_000),
    "onnx": Export("to_onnx", "onnx", "application/octet-stream", 200_000),
    "csv": Export("to_csv", "csv", "text/csv", math.inf),
}


def export_model(model: Model, export_format: ExportFormat) -> bytes:
    """The model as a file. This loads a large library, so run it in a worker process."""
    if export_format == "onnx" and find_spec("onnx") is None:
        detail = 'This server lacks the onnx package. Install it with pip install ".[onnx]".'
        raise InvalidError("export_unavailable", detail, "format")
    if export_format == "csv":
        return table_of_terms(whole_document(model))
    if model.is_large:
        _check_levels(model, export_format)
    writer = import_module(f"{__name__}.{EXPORTS[export_format].module}")
    content: bytes = writer.export(computation_of(model))
    return content


def _check_levels(model: Model, export_format: ExportFormat) -> None:
    """An export spells each level out in several ways, and SQL tries them in turn for each row."""
    used = np.any([predictor.coefficients for predictor in model.predictors], axis=0)
    expansion = model.design.select(used)[0].expansion
    in_columns = sum(map(len, expansion.inputs.levels))
    levels = max(expansion.slots - expansion.numbers, in_columns) * len(model.predictors)
    most = EXPORTS[export_format].most_levels
    if levels > most:
        others = [name for name, export in EXPORTS.items() if levels <= export.most_levels]
        detail = (
            f"This export would spell out {levels:,} levels, and {export_format} takes at most "
            f"{most:,}. Export as {' or '.join(others)}: csv has each level's coefficient, as a "
            "table to join."
        )
        raise InvalidError("not_exportable", detail, "format")
