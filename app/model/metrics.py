"""Weighted metrics, as scikit-learn defines them, in a form that adds up over chunks of rows.

Predictions come as a row for each model. A logistic model's are log-odds, against a y of 0 or 1.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Floats
from app.contract.documents import Metrics
from app.contract.families import FAMILIES, ModelName

Tally = dict[str, Any]  # sums; for AUC, a list of pieces
HIGHER_IS_BETTER = frozenset({"r2", "auc", "accuracy"})
CLASS_METRICS = ("log_loss", "auc", "accuracy")

_ROW_VALUES: dict[str, Callable[[Floats, Floats, float], Floats]] = {
    "mse": lambda y, fitted, _: np.square(y - fitted),
    "mae": lambda y, fitted, _: np.abs(y - fitted),
    "pinball": lambda y, fitted, level: (y - fitted) * (level - (y < fitted)),
    "log_loss": lambda y, fitted, _: np.logaddexp(0, (1 - 2 * y) * fitted),
    "accuracy": lambda y, fitted, _: ((fitted > 0) == y) * 1.0,
}


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


class Meter(NamedTuple):
    """Measures `names`. A `resolution` rounds log-odds, which bounds the size of an AUC tally."""

    names: tuple[str, ...]
    level: float = 0.5
    resolution: float = 0.0

    @classmethod
    def of(cls, model: ModelName, level: float, resolution: float = 0.0) -> "Meter":
        """The metrics that a model reports."""
        if FAMILIES[model].loss == "logistic":
            return cls(CLASS_METRICS, level, resolution)
        return cls(("mse", "rmse", "mae", "r2", *["pinball"] * (model == "quantile")), level)

    def row_values(self, name: str, y: Floats, fitted: Floats) -> Floats:
        return _ROW_VALUES[name](y, fitted, self.level)

    def tally(self, y: Floats, weights: Floats, fitted: Floats) -> Tally:
        """For R² to keep its digits, y should be measured from one of its own values."""
        sums: Tally = {"weight": weights.sum()}
        for name in {"mse" if name in ("rmse", "r2") else name for name in self.names} - {"auc"}:
            sums[name] = self.row_values(name, y, fitted) @ weights
        if "r2" in self.names:
            sums["y"], sums["y²"] = weights @ y, (weights * y) @ y
        if "auc" in self.names:
            if self.resolution:
                fitted = np.round(fitted / self.resolution)
            sums["ranks"] = [[_ranks(row, weights * y, weights * (1 - y)) for row in fitted]]
        return sums

    def value(self, name: str, sums: Tally) -> Floats:
        """The metric of each model; NaN where it is not defined."""
        if name == "auc":
            return np.array([_auc(pieces) for pieces in zip(*sums["ranks"], strict=True)])
        if name == "r2":
            spread = sums["y²"] - sums["y"] ** 2 / sums["weight"]
            return np.array(1 - sums["mse"] / (spread if spread > 1e-14 * sums["y²"] else np.nan))
        if name == "rmse":
            return np.sqrt(self.value("mse", sums))
        return np.array(sums[name] / sums["weight"])

    def report(self, sums: Tally) -> Metrics:
        return {name: defined(self.value(name, sums)[0]) for name in self.names}


def _ranks(scores: Floats, positive: Floats, negative: Floats) -> Floats:
    """The distinct scores in order, over the weight of each class that has them."""
    values, places = np.unique(scores, return_inverse=True)
    return np.stack([values, np.bincount(places, positive), np.bincount(places, negative)])


def _auc(pieces: Iterable[Floats]) -> float:
    _, positive, negative = _ranks(*np.hstack(list(pieces)))
    pairs = positive.sum() * negative.sum()
    return float(positive @ (np.cumsum(negative) - negative / 2) / pairs) if pairs else np.nan
