"""The shape of the answer of `/predict`."""

from typing import Any, NamedTuple, NotRequired, TypedDict

from app.contract.documents import Label, Notice

MODEL_HEADER = "X-Model-ID"
WARNINGS_HEADER = "X-Warnings"
# The fields that have a value for each row, or are objects of such lists.
ROW_FIELDS = (
    "predictions",
    "probabilities",
    "class_probabilities",
    "quantiles",
    "lower",
    "upper",
    "contributions",
    "output_contributions",
)


class Usage(NamedTuple):
    """Counts of rows, for `/metrics`."""

    alias: str  # that was asked for; empty for an id
    rows: int = 0
    unknown: int = 0  # with a level or a gap that training did not see
    far_out: int = 0

    def plus(self, other: Usage) -> Usage:
        """With the other's counts added."""
        rows, unknown = self.rows + other.rows, self.unknown + other.unknown
        return Usage(self.alias, rows, unknown, self.far_out + other.far_out)


class RowError(TypedDict):
    row: int
    code: str
    detail: str
    column: str | None
    line: NotRequired[int]  # in a text file or a sheet


class RangeWarning(Notice):
    count: int


class PredictionDocument(TypedDict):
    model_id: str
    predictions: list[Label | None]
    classes: NotRequired[list[Label]]
    probabilities: NotRequired[list[float | None]]
    class_probabilities: NotRequired[dict[str, list[float | None]]]
    quantiles: NotRequired[dict[str, list[float | None]]]
    lower: NotRequired[list[float | None]]
    upper: NotRequired[list[float | None]]
    baseline: NotRequired[float]
    contributions: NotRequired[list[dict[str, float] | None]]
    kept: NotRequired[dict[str, list[Any]]]
    lines: NotRequired[list[int]]
    baselines: NotRequired[dict[str, float]]  # these two are of each of several outputs
    output_contributions: NotRequired[dict[str, list[dict[str, float] | None]]]
    errors: NotRequired[list[RowError]]
    warnings: NotRequired[list[RangeWarning]]
