"""Two models on the same rows, by the mean and the standard error of each row's difference."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.contract.checks import Against
from app.contract.documents import Metrics
from app.errors import InvalidError
from app.model.metrics import defined
from app.model.model import Model
from app.model.response import Amount
from app.tables.names import level_text

_OWN_LOSSES = ("log_loss", "pinball", "deviance")  # a model that reports none of them has mse


class Scored(NamedTuple):
    """A model on a labelled table. The arrays of floats hold only the `used` rows."""

    model: Model
    used: Bools
    y: Floats
    weights: Floats
    linear: Floats

    def metrics(self) -> Metrics:
        return self.model.response.metrics(self.y, self.weights, self.linear)

    def within(self, rows: Bools) -> Scored:
        """Only these of the table's rows."""
        kept = rows[self.used]
        return Scored(
            self.model, self.used & rows, self.y[kept], self.weights[kept], self.linear[..., kept]
        )


def check_comparable(own: Model, other: Model) -> None:
    """Refuses a pair of which no one loss can be taken."""
    own_classes, other_classes = (
        set(map(level_text, model.document.get("classes", ()))) for model in (own, other)
    )
    if own_classes != other_classes or own.response.output_names != other.response.output_names:
        detail = (
            "The two models must both predict one number, the same classes, or the same list of "
            "quantiles."
        )
        raise InvalidError("incomparable_models", detail, "against")


def compare(own: Scored, other: Scored) -> Against:
    """In the first model's loss. A deviance needs predictions above zero, so two log links."""
    meter, metrics = own.model.response.meter, other.metrics()
    loss = next(filter(meter.names.__contains__, _OWN_LOSSES), "mse")
    if loss == "deviance" and loss not in metrics:
        loss = "mse"
    own, other = own.within(other.used), other.within(own.used)
    with np.errstate(all="ignore"):  # what overflows, or has too few rows, is reported as null
        own_losses, other_losses = (
            meter.row_values(loss, each.y, _measured(each)) for each in (own, other)
        )
        are_counts = own.model.document["params"].get("weight_kind") == "count"
        difference, se = _mean_and_error(own_losses - other_losses, own.weights, are_counts)
    return {
        "model_id": other.model.id,
        "metrics": metrics,
        "loss": loss,
        "difference": defined(difference),
        "se": defined(se),
    }


def _measured(scored: Scored) -> Floats:
    """What a `Meter` takes: amounts in the target's units, and for classes the log-odds."""
    response = scored.model.response
    return response.mean(scored.linear) if isinstance(response, Amount) else scored.linear


def _mean_and_error(values: Floats, weights: Floats, are_counts: bool) -> tuple[float, float]:
    """Those of a weighted regression on a constant: of repeated rows, or else robust (HC1)."""
    total = weights.sum()
    mean = float(weights @ values / total)
    squares = np.square(values - mean)
    if are_counts:
        return mean, float(np.sqrt(weights @ squares / (total * (total - 1))))
    rows = len(values)
    return mean, np.sqrt(np.square(weights / total) @ squares * rows / (rows - 1))
