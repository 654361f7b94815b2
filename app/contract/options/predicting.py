"""The options of `/predict` and `/score`."""

from typing import Literal

from pydantic import (
    Field,
)

from app.contract.options.reading import ReadOptions
from app.contract.options.values import Fraction


class ScoreOptions(ReadOptions):
    """Metrics of a stored model on a labelled table."""

    target: str | None = Field(None, description="The labels; by default, the model's target.")
    weights: str | None = Field(None, description="The column that holds the rows' weights.")
    unknown: Literal["error", "average"] = Field(
        "error", description="What an unseen level, or a gap in a column that had none, does."
    )


class PredictOptions(ReadOptions):
    """Predictions of a stored model."""

    model_id: str = Field(description="A model's id, or an alias.")
    unknown: Literal["error", "average"] = Field(
        "error", description="What an unseen level, or a gap in a column that had none, does."
    )
    interval: Fraction | None = Field(None, description="A coverage, such as 0.9.")
    explain: bool = Field(False, description="Adds each column's contribution to each row.")
