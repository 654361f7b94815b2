"""The options of `/predict` and `/score`."""

from typing import Literal

from pydantic import Field

from app.contract.options.reading import ReadOptions
from app.contract.options.values import Fraction, Names, Ratio, Text


class NewRowOptions(ReadOptions):
    """How rows are read for a model that was not trained on them."""

    unknown: Literal["error", "average"] = Field(
        "error", description="What an unseen level, or a gap in a column that had none, does."
    )


class ScoreOptions(NewRowOptions):
    """Metrics of a stored model on a labelled table."""

    target: Text | None = Field(None, description="The labels; by default, the model's target.")
    weights: Text | None = Field(
        None, description="The rows' weights; by default the model's column, if the table has it."
    )
    weighted: bool = Field(True, description="If false, every row counts alike.")
    against: Text | None = Field(None, description="Another model, to compare on the same rows.")
    by: Text | None = Field(None, description="A column of segments, or prediction for tenths.")


class PredictOptions(NewRowOptions):
    """Predictions of a stored model."""

    model_id: Text = Field(description="A model's id, or an alias.")
    interval: Fraction | None = Field(None, description="A coverage, such as 0.9.")
    explain: bool = Field(False, description="Adds each column's contribution to each row.")
    keep: Names | None = Field(
        None, description="Columns to return beside the predictions, as sent; * for all."
    )
    on_error: Literal["fail", "null"] = Field(
        "fail", description="Whether a row that cannot be predicted fails the request, or is null."
    )
    threshold: Ratio | None = Field(
        None, description="Two classes: the probability from which the positive label is given."
    )
    source: Text | None = Field(None, description="Files under the data root, in place of a table.")

    @property
    def reports_faulty_rows(self) -> bool:
        return self.on_error == "null"
