"""The shape of the answer of `/predict`."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from app.contract.documents import Label


class PredictionDocument(TypedDict):
    model_id: str
    predictions: list[Label]
    classes: NotRequired[list[Label]]
    probabilities: NotRequired[list[float]]
    lower: NotRequired[list[float]]
    upper: NotRequired[list[float]]
    baseline: NotRequired[float]
    contributions: NotRequired[list[dict[str, float]]]
    kept: NotRequired[dict[str, list[Any]]]
    lines: NotRequired[list[int]]
