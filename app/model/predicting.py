"""From a table as it was sent to the answer of `/predict`."""

from typing import Any

from app.contract.options import PredictOptions
from app.model.model import Model
from app.tables import RawTable

_ROW_COLUMNS = ("probabilities", "lower", "upper")


def predict(model: Model, raw: RawTable, options: PredictOptions) -> dict[str, Any]:
    """A `PredictionDocument` whose lists of numbers are still arrays."""
    return model.predict(raw.conform(model.required, options), options)


def as_columns(answer: dict[str, Any]) -> dict[str, Any]:
    """A prediction document as a table, with a row for each row sent."""
    columns = {name: answer[name] for name in ("predictions", *_ROW_COLUMNS) if name in answer}
    if rows := answer.get("contributions"):
        columns["baseline"] = [answer["baseline"]] * len(rows)
        columns |= {f"contributions.{name}": [row[name] for row in rows] for name in rows[0]}
    return columns
