"""Weighted metrics, as scikit-learn defines them, in a form that adds up over chunks of rows.

y, weights    (rows,)
predictions   (fits, rows); of a two-class model the log-odds, against a y of 0 or 1
              With several outputs (fits, outputs, rows): quantiles, or each class's logarithm of
              its probability but for a constant, against a y of 0, 1, 2, …
exposures     (rows,): if given, y and the predictions are rates, and the weights hold the exposures
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.arrays import Floats
from app.contract.documents import Metrics

Tally = dict[str, Any]  # sums; for AUC, a list of pieces for each class
HIGHER_IS_BETTER = frozenset({"r2", "auc", "accuracy"})
AMOUNT_METRICS = ("mse", "rmse", "mae", "r2")
CLASS_METRICS = ("log_loss", "auc", "accuracy")

_NO_VARIANCE = 1e-14  # of the sum of squares: what rounding leaves of a constant's variance
_MADE_FROM = {"rmse": "mse", "r2": "mse"}


def defined(value: float) -> float | None:
    """The value as a document holds it."""
    return float(value) if math.isfinite(value) else None


class Outputs(ABC):
    """How the predictions of several outputs are measured."""

    @abstractmethod
    def row_values(self, name: str, y: Floats, predictions: Floats) -> Floats:
        """As `Meter.row_values`."""

    def against_the_rest(self, y: Floats, predictions: Floats) -> list[tuple[Floats, Floats]]:
        """For AUC: whether each row is of a class, and the log-odds of that, class by class."""
        raise NotImplementedError


@dataclass(frozen=True)
class Meter:
    """Measures the metrics `names`."""

    names: tuple[str, ...]
    quantile: float = 0.5  # of the pinball loss
    outputs: Outputs | None = None  # if there are several
    power: float = 1.0  # of the deviance
    auc_resolution: float = 0.0  # rounds the log-odds, which bounds the size of a tally
    # Turns y and the linear predictors into what is measured, if they are not that already.
    to_units: Callable[[Floats, Floats], tuple[Floats, Floats]] | None = None

    def row_values(self, name: str, y: Floats, predictions: Floats) -> Floats:
        """Of a metric that is a mean over the rows."""
        if self.outputs is not None:
            return self.outputs.row_values(name, y, predictions)
        match name:
            case "mse":
                return np.square(y - predictions)
            case "mae":
                return np.abs(y - predictions)
            case "pinball":
                return (y - predictions) * (self.quantile - (y < predictions))
            case "deviance":
                return _deviances(y, predictions, self.power)
            case "log_loss":
                return np.logaddexp(0, (1 - 2 * y) * predictions)
            case "accuracy":
                return np.asarray((predictions > 0) == y, float)
        raise ValueError(f"{name} is not a mean over the rows.")

    def tally(
        self, y: Floats, weights: Floats, predictions: Floats, exposures: Floats | None = None
    ) -> Tally:
        """For R² to keep its digits, y should be measured from one of its own values."""
        if self.to_units is not None:
            y, predictions = self.to_units(y, predictions)
        if exposures is not None:
            y, predictions, weights = y * exposures, predictions * exposures, weights / exposures
        sums: Tally = {"weight": weights.sum()}
        with np.errstate(over="ignore"):  # what overflows is reported as null
            for name in {_MADE_FROM.get(name, name) for name in self.names} - {"auc"}:
                sums[name] = self.row_values(name, y, predictions) @ weights
        if "r2" in self.names:
            sums["y"], sums["y²"] = weights @ y, (weights * y) @ y
        if "auc" in self.names:
            by_class = [(y, predictions)]
            if self.outputs is not None:
                by_class = self.outputs.against_the_rest(y, predictions)
            sums["ranks"] = tuple(self._ranks_by_fit(*each, weights) for each in by_class)
        return sums

    def value(self, name: str, sums: Tally) -> Floats:
        """The metric of each fit; NaN where it is not defined."""
        if name == "auc":
            by_class = [list(map(_auc, zip(*pieces, strict=True))) for pieces in sums["ranks"]]
            return np.asarray(np.mean(by_class, axis=0))
        if name == "r2":
            about_mean = sums["y²"] - sums["y"] ** 2 / sums["weight"]
            varies = about_mean > _NO_VARIANCE * sums["y²"]
            return np.array(1 - sums["mse"] / (about_mean if varies else np.nan))
        if name == "rmse":
            return np.sqrt(self.value("mse", sums))
        return np.array(sums[name] / sums["weight"])

    def report(self, sums: Tally) -> Metrics:
        """All the metrics of the first fit."""
        return {name: defined(self.value(name, sums)[0]) for name in self.names}

    def _ranks_by_fit(self, y: Floats, log_odds: Floats, weights: Floats) -> list[list[Floats]]:
        if self.auc_resolution:
            log_odds = np.round(log_odds / self.auc_resolution)
        return [[_ranks(row, weights * y, weights * (1 - y)) for row in log_odds]]


def _deviances(y: Floats, means: Floats, power: float) -> Floats:
    """Tweedie's, which at the powers 1 and 2 are Poisson's and the gamma distribution's."""
    halves: Floats
    if power == 1:
        halves = y * np.log(np.where(y > 0, y, 1.0) / means) - y + means
    elif power == 2:
        halves = np.log(means / y) + y / means - 1
    else:
        halves = means ** (1 - power) * (means / (2 - power) + y / (power - 1))
        halves -= y ** (2 - power) / ((2 - power) * (power - 1))
    return 2 * halves


def _ranks(scores: Floats, positive: Floats, negative: Floats) -> Floats:
    """The distinct scores in order, over the weight of each class that has them."""
    values, places = np.unique(scores, return_inverse=True)
    return np.stack([values, np.bincount(places, positive), np.bincount(places, negative)])


def _auc(pieces: Iterable[Floats]) -> float:
    """The share of pairs of a positive and a negative row that are in order; a tie is half."""
    _, positive, negative = _ranks(*np.hstack(list(pieces)))
    pairs = positive.sum() * negative.sum()
    return float(positive @ (np.cumsum(negative) - negative / 2) / pairs) if pairs else np.nan
