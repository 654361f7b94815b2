"""What a model predicts: an amount, a rate, or a class. several.py has those of several outputs.

    the target's column ──encode──▶ y              (training and scoring)
    linear predictors   ──answer──▶ predictions    (predicting)

Everything that differs between kinds of target is here, so that no other module has to ask.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.arrays import Bools, Floats
from app.contract.documents import Label, Metrics
from app.contract.families import Link
from app.design.links import INVERSE_LINKS
from app.design.transforms import LARGEST_EXPONENT, TRANSFORMS
from app.errors import InvalidError
from app.model.metrics import AMOUNT_METRICS, CLASS_METRICS, Meter
from app.model.predictor import check_finite
from app.tables.names import TRUTHS, level_text
from app.tables.table import Field, Table


@dataclass(frozen=True)
class Response(ABC):
    """The target of a model, and the link between its mean and the linear predictor."""

    field: Field
    link: Link
    exposure: Field | None = None  # the column by which each row's prediction is multiplied
    chosen: int | None = None  # of several outputs, the one to show in place of the usual

    @property
    def output_names(self) -> list[str]:
        """Of its linear predictors, if there are several."""
        return []

    @property
    def shown(self) -> int:
        """The output that stands for the model where only one can."""
        return 0

    def central(self, linear: Floats) -> Floats:
        """Of an amount: the linear predictors behind `predictions`, around which intervals lie."""
        return linear

    def mean(self, linear: Floats) -> Floats:
        """The expected y for each linear predictor; with an `exposure`, for one unit of it."""
        return INVERSE_LINKS[self.link](linear)

    @property
    @abstractmethod
    def meter(self) -> Meter:
        """The metrics that such a model reports."""

    def metrics(self, y: Floats, weights: Floats, linear: Floats) -> Metrics:
        """Of these linear predictors, which include the logarithm of any exposure."""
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
        """The fields of a prediction document, from linear predictors as `metrics` takes them."""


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
        if self.quantile is None:
            return Meter(AMOUNT_METRICS)
        return Meter((*AMOUNT_METRICS, "pinball"), self.quantile)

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


@dataclass(frozen=True)
class Rate(Amount):
    """A count or an amount that is never negative, which each term multiplies."""

    link: Link = "log"
    power: float = 1.0  # the variance grows as this power of the mean

    def metrics(self, y: Floats, weights: Floats, linear: Floats) -> Metrics:
        meter = replace(self.meter, to_units=by_log_link)
        return meter.report(meter.tally(y, weights, linear[None]))

    @property
    def meter(self) -> Meter:
        return Meter((*AMOUNT_METRICS, "deviance"), power=self.power)

    @property
    def linear_name(self) -> str:
        per_unit = f" per {self.exposure.name}" if self.exposure else ""
        return f"log({self.field.name}{per_unit})"

    @property
    def admitted(self) -> str:
        """The targets that have a deviance, in words."""
        return "a number of 0 or more" if self.power < 2 else "a number above 0"

    def admits(self, y: Floats) -> Bools:
        """Which targets have a deviance."""
        return y >= 0 if self.power < 2 else y > 0

    def answer(self, linear: Floats) -> dict[str, Any]:
        predictions = self.mean(linear)
        check_finite(predictions)
        return {"predictions": predictions}


def by_log_link(y: Floats, linear: Floats) -> tuple[Floats, Floats]:
    """A `Meter.to_units`. Its bound keeps the score of one wild prediction large but finite."""
    return y, np.exp(np.clip(linear, -LARGEST_EXPONENT, LARGEST_EXPONENT))


@dataclass(frozen=True, kw_only=True)
class Classes(Response):
    """One of some labels. y is the place of a row's among the `labels`."""

    link: Link = "logit"
    classes: list[Label]  # as they were sent, in their sort order

    @property
    @abstractmethod
    def labels(self) -> list[Label]:
        """The label of y = 0, then that of y = 1, and so on."""

    def encode(self, table: Table, column: str, checked: Bools | bool = True) -> Floats:
        if self.field.type == "category":
            category = table.category(column)
            gaps = category.codes < 0
            places = {label: at for at, label in enumerate(self.labels)}
            y = np.array([*(places.get(level, np.nan) for level in category.levels), np.nan])
            y = y[category.codes]
        else:
            values = table.number(column)
            gaps, y = np.isnan(values), np.full(len(values), np.nan)
            for at, label in enumerate(self.labels):
                np.putmask(y, values == _as_number(label), at)
        others = np.isnan(y) & ~gaps & checked
        if others.any():
            row = int(others.argmax())
            detail = f"Row {row} of {column!r} must hold one of the classes {self.classes!r:.300}."
            raise InvalidError("unknown_class", detail, column=column, row=row)
        return y


@dataclass(frozen=True, kw_only=True)
class TwoClasses(Classes):
    """y is 1 for the `positive` label, and the linear predictor is its log-odds."""

    positive: Label

    @cached_property
    def labels(self) -> list[Label]:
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

    def answer(self, linear: Floats) -> dict[str, Any]:
        likelier = (linear > 0).astype(int)
        return {
            "predictions": np.array(self.labels, object)[likelier].tolist(),
            "classes": self.classes,
            "probabilities": self.mean(linear),
        }


def _as_number(label: Label) -> float:
    """The value that a number or true/false column holds for this label."""
    text = level_text(label)
    return TRUTHS[text] if text in TRUTHS else float(text)
