"""The responses that have several outputs: three classes or more, and a list of quantiles.

Their linear predictors are (outputs, rows), or (fits, outputs, rows).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from app.arrays import Floats
from app.contract.documents import Label
from app.model.metrics import AMOUNT_METRICS, CLASS_METRICS, Meter, Outputs
from app.model.response import Amount, Classes
from app.tables.names import level_text

_DISTANCE_DIGITS = 12  # so that 0.1 and 0.9 are equally near 0.5, whatever their rounding
_LEAST_PROBABILITY = 1e-300  # so that its logarithm is finite


@dataclass(frozen=True, kw_only=True)
class SeveralClasses(Classes, Outputs):
    """y is the place of a row's class. The probabilities are proportional to exp of the outputs."""

    @property
    def labels(self) -> list[Label]:
        return self.classes

    @property
    def output_names(self) -> list[str]:
        return list(map(level_text, self.classes))

    @property
    def shown(self) -> int:
        """The last class, as of two."""
        return len(self.classes) - 1 if self.chosen is None else self.chosen

    def mean(self, linear: Floats) -> Floats:
        """Each class's probability."""
        odds = np.exp(linear - linear.max(axis=-2, keepdims=True))
        probabilities: Floats = odds / odds.sum(axis=-2, keepdims=True)
        return probabilities

    @property
    def meter(self) -> Meter:
        return Meter(CLASS_METRICS, outputs=self)

    @property
    def linear_name(self) -> str:
        return f"score of {self.field.name} = {self.output_names[self.shown]}"

    @property
    def outputs(self) -> dict[str, type]:
        return {"predictions": type(self.classes[0]), "class_probabilities": float}

    def answer(self, linear: Floats) -> dict[str, Any]:
        return {
            "predictions": np.array(self.classes, object)[linear.argmax(axis=0)].tolist(),
            "classes": self.classes,
            "class_probabilities": dict(zip(self.output_names, self.mean(linear), strict=True)),
        }

    def row_values(self, name: str, y: Floats, predictions: Floats) -> Floats:
        if name == "accuracy":
            return np.asarray(predictions.argmax(axis=-2) == y, float)
        highest = predictions.max(axis=-2)
        odds = predictions - highest[..., None, :]
        total = np.exp(odds, out=odds).sum(axis=-2)
        own = predictions[..., y.astype(np.intp), np.arange(len(y))]
        log_losses: Floats = highest - own + np.log(total)
        return log_losses

    def against_the_rest(self, y: Floats, predictions: Floats) -> list[tuple[Floats, Floats]]:
        probabilities = np.moveaxis(self.mean(predictions), -2, 0)
        own, rest = (np.maximum(p, _LEAST_PROBABILITY) for p in (probabilities, 1 - probabilities))
        return [(1.0 * (y == label), odds) for label, odds in enumerate(np.log(own / rest))]


@dataclass(frozen=True, kw_only=True)
class Band(Amount, Outputs):
    """Several quantiles of a number. Each row's are sorted, so that they never cross.

    Sorting can only bring them nearer the truth (Chernozhukov, Fernández-Val and Galichon, 2010).
    """

    levels: tuple[float, ...]  # ascending

    @property
    def output_names(self) -> list[str]:
        return list(map(str, self.levels))

    @property
    def shown(self) -> int:
        """The level nearest 0.5, or the lower of two."""
        distances = [round(abs(level - 0.5), _DISTANCE_DIGITS) for level in self.levels]
        return distances.index(min(distances)) if self.chosen is None else self.chosen

    @property
    def linear_name(self) -> str:
        return f"quantile {self.output_names[self.shown]} of {super().linear_name}"

    def central(self, linear: Floats) -> Floats:
        return _in_order(linear)[..., self.shown, :]

    def mean(self, linear: Floats) -> Floats:
        """The quantiles, in the target's own units."""
        return super().mean(_in_order(linear))

    @property
    def meter(self) -> Meter:
        return Meter((*AMOUNT_METRICS, "pinball"), outputs=self)

    @property
    def outputs(self) -> dict[str, type]:
        return {"predictions": float, "quantiles": float}

    def answer(self, linear: Floats) -> dict[str, Any]:
        quantiles = self.mean(linear)
        by_level = dict(zip(self.output_names, quantiles, strict=True))
        return {"predictions": quantiles[self.shown], "quantiles": by_level}

    def row_values(self, name: str, y: Floats, predictions: Floats) -> Floats:
        """The pinball loss is the mean over the levels. The others are of `predictions`."""
        if name != "pinball":
            return Meter((name,)).row_values(name, y, self.central(predictions))
        by_level = zip(self.levels, np.moveaxis(_in_order(predictions), -2, 0), strict=True)
        losses = [Meter((name,), level).row_values(name, y, each) for level, each in by_level]
        return np.asarray(np.mean(losses, axis=0))


def _in_order(quantiles: Floats) -> Floats:
    """Each row's quantiles, (…, levels, rows). Sorting is slow, and they seldom cross."""
    cross = (quantiles[..., 1:, :] < quantiles[..., :-1, :]).any()
    return np.sort(quantiles, axis=-2) if cross else quantiles
