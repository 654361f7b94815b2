"""What a model predicts: an amount, or one of two classes.

    the target's column ──encode──▶ y              (training and scoring)
    linear predictors   ──answer──▶ predictions    (predicting)

Everything that differs between kinds of target is here, so that no other module has to ask.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.arrays import Bools, Floats
from app.contract.documents import Label, Metrics, ModelDocument
from app.design.links import INVERSE_LINKS, Link
from app.design.transforms import TRANSFORMS
from app.errors import InvalidError
from app.model.metrics import CLASS_METRICS, Meter
from app.tables.names import TRUTHS, level_text
from app.tables.table import Field, Table


@dataclass(frozen=True)
class Response(ABC):
    """The target of a model, and the link between its mean and the linear predictor."""

    field: Field
    link: Link

    def mean(self, linear: Floats) -> Floats:
        """The expected y for each linear predictor."""
        return INVERSE_LINKS[self.link](linear)

    @property
    @abstractmethod
    def meter(self) -> Meter:
        """The metrics that such a model reports."""

    def metrics(self, y: Floats, weights: Floats, linear: Floats) -> Metrics:
        """Of these linear predictors."""
        return self.meter.report(self.meter.tally(y, weights, linear[None]))

    @property
    @abstractmethod
    def linear_name(self) -> str:
        """What the terms add up to, in words."""

    @property
    @abstractmethod
    def outputs(self) -> dict[str, type]:
        """The columns of an answer, each with the type of its values."""

    @abstractmethod
    def encode(self, table: Table, column: str, checked: Bools | bool = True) -> Floats:
        """The y of each row, from the target's values in `column`. A gap is NaN.

        A value that the model cannot have is refused in the `checked` rows.
        """

    @abstractmethod
    def answer(self, linear: Floats) -> dict[str, Any]:
        """The fields of a prediction document, from each row's linear predictor."""


@dataclass(frozen=True)
class Amount(Response):
    """A number, of which the model predicts the mean, the median or another `quantile`."""

    link: Link = "identity"
    quantile: float | None = None
    transform: str | None = None  # the model was fitted to this function of the target
    smear: float | None = None  # see `TRANSFORMS`; a median or a quantile needs none

    def mean(self, linear: Floats) -> Floats:
        """The prediction, in the target's own units."""
        fitted = super().mean(linear)
        if self.transform is None or self.smear is None:
            return self.untransformed(fitted)
        return TRANSFORMS[self.transform].mean(fitted, np.array(self.smear))

    def untransformed(self, values: Floats) -> Floats:
        """Values of the transformed target, such as limits, in the target's own units."""
        return values if self.transform is None else TRANSFORMS[self.transform].inverse(values)

    def metrics(self, y: Floats, weights: Floats, linear: Floats) -> Metrics:
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows is reported as null
            return super().metrics(y - y[0], weights, self.mean(linear) - y[0])

    @property
    def meter(self) -> Meter:
        names = ("mse", "rmse", "mae", "r2")
        if self.quantile is None:
            return Meter(names)
        return Meter((*names, "pinball"), self.quantile)

    @property
    def linear_name(self) -> str:
        return f"{self.transform}({self.field.name})" if self.transform else self.field.name

    @property
    def outputs(self) -> dict[str, type]:
        return {"predictions": float}

    def encode(self, table: Table, column: str, checked: Bools | bool = True) -> Floats:
        return table.number(column)

    def answer(self, linear: Floats) -> dict[str, Any]:
        return {"predictions": self.mean(linear)}


@dataclass(frozen=True, kw_only=True)
class TwoClasses(Response):
    """One of two labels. y is 1 for the `positive` one, and the linear predictor its log-odds."""

    link: Link = "logit"
    classes: list[Label]  # as they were sent, in their sort order
    positive: Label

    @cached_property
    def labels(self) -> list[Label]:
        """The label of y = 0, then that of y = 1."""
        return sorted(self.classes, key=lambda label: label == self.positive)

    @property
    def meter(self) -> Meter:
        return Meter(CLASS_METRICS)

    @property
    def linear_name(self) -> str:
        return f"log-odds of {self.field.name} = {level_text(self.positive)}"

    @property
    def outputs(self) -> dict[str, type]:
        return {"predictions": type(self.positive), "probabilities": float}

    def encode(self, table: Table, column: str, checked: Bools | bool = True) -> Floats:
        if self.field.type == "category":
            category = table.category(column)
            gaps = category.codes < 0
            negative, positive = (
                np.array([level == label for level in (*category.levels, None)])[category.codes]
                for label in self.labels
            )
        else:
            values = table.number(column)
            gaps = np.isnan(values)
            negative, positive = (values == _as_number(label) for label in self.labels)
        others = ~(gaps | negative | positive) & checked
        if others.any():
            row = int(others.argmax())
            detail = f"Row {row} of {column!r} must hold one of the classes {self.classes}."
            raise InvalidError("unknown_class", detail, column=column, row=row)
        return np.where(gaps, np.nan, positive)

    def answer(self, linear: Floats) -> dict[str, Any]:
        likelier = (linear > 0).astype(int)
        return {
            "predictions": np.array(self.labels, object)[likelier].tolist(),
            "classes": self.classes,
            "probabilities": self.mean(linear),
        }


def response_of(field: Field, document: ModelDocument) -> Response:
    """The response that a stored model's document describes."""
    params = document["params"]
    if "classes" in document:
        return TwoClasses(field, classes=document["classes"], positive=params["positive"])
    return Amount(
        field,
        quantile=params.get("quantile"),
        transform=params.get("transform"),
        smear=params.get("smear"),
    )


def _as_number(label: Label) -> float:
    """The value that a number or true/false column holds for this label."""
    text = level_text(label)
    return TRUTHS[text] if text in TRUTHS else float(text)
