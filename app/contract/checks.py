"""The shapes of the answers that check a stored model against a new table."""

from typing import NotRequired, TypedDict

from app.contract.documents import Metrics


class Against(TypedDict):
    """Another model on the same rows. A `difference` below zero means that it is worse."""

    model_id: str
    metrics: Metrics
    loss: str
    difference: float | None
    se: float | None


class Segment(TypedDict):
    """Weighted means of some rows. Of two classes: the positive share, and its probability."""

    name: str
    weight: float
    actual: float | None
    predicted: float | None


class Score(TypedDict):
    metrics: Metrics
    against: NotRequired[Against]
    segments: NotRequired[list[Segment]]


class BinShares(TypedDict):
    """Of the training rows, and of the new ones."""

    name: str
    then: float
    now: float


class ColumnDrift(TypedDict):
    name: str
    psi: float
    drifted: bool
    gaps: int
    new_levels: list[str]
    bins: list[BinShares]


class Drift(TypedDict):
    model_id: str
    rows: int
    drifted: bool
    columns: list[ColumnDrift]
    predictions: ColumnDrift
