"""A prediction document as a table, with a row for each row sent."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from app.contract.predictions import ROW_FIELDS
from app.model.contributions import Contributions
from app.tables.writing import Column, nullable


def as_columns(answer: dict[str, Any]) -> dict[str, Column]:
    """Its columns and their types depend on the request alone, whichever rows have errors."""
    columns: dict[str, Column] = {}
    for name in filter(answer.__contains__, ROW_FIELDS):
        if name == "contributions":
            columns |= _contributions(answer["baseline"], answer[name])
        elif name == "output_contributions":
            for output, rows in answer[name].items():
                own = _contributions(answer["baselines"][output], rows)
                columns |= {f"outputs.{output}.{key}": values for key, values in own.items()}
        elif isinstance(answer[name], dict):
            columns |= {f"{name}.{key}": values for key, values in answer[name].items()}
        else:
            columns[name] = answer[name]
    if "errors" in answer:
        label = answer.get("classes", [0.0])[0]
        columns = {name: nullable(values, like=label) for name, values in columns.items()}
        columns["error"] = nullable(_details(answer), like="")
    leading = {"line": answer["lines"]} if "lines" in answer else {}
    for name, column in answer.get("kept", {}).items():
        while name in columns or name in leading:
            name = f"kept.{name}"
        leading[name] = column.cells
    return leading | columns


def _contributions(baseline: float, contributions: Contributions) -> dict[str, Column]:
    columns: dict[str, Column] = {"baseline": np.where(contributions.are_null, np.nan, baseline)}
    for name, values in zip(contributions.names, contributions.values.T, strict=True):
        columns[f"contributions.{name}"] = values
    return columns


def _details(answer: dict[str, Any]) -> list[str | None]:
    details: list[str | None] = [None] * len(answer["predictions"])
    for error, row in zip(answer["errors"], null_rows(answer), strict=False):
        details[row] = error["detail"]
    return details


def null_rows(answer: dict[str, Any]) -> Iterator[int]:
    """The rows that have no prediction, in the order of the answer's errors."""
    predictions = enumerate(answer["predictions"])
    return (row for row, value in predictions if value is None or value != value)
