"""The models on offer: each one's loss, and what its `alpha` means."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from app.arrays import Floats

ModelName = Literal["ols", "ridge", "lasso", "elastic_net", "lad", "quantile", "logistic"]
LossName = Literal["squared", "pinball", "logistic"]
Scoring = Literal["mse", "mae", "r2", "pinball", "log_loss", "auc", "accuracy"]
Alpha = TypeVar("Alpha", float, Floats)


@dataclass(frozen=True)
class Family:
    """lambda1 = l1 · alpha · r and lambda2 = l2 · alpha · (1 − r), times n if `per_row`."""

    loss: LossName  # its file in app/solvers/losses
    scoring: Scoring
    l1: float
    l2: float
    per_row: bool
    l1_ratio: float
    alpha: float | None  # None: no constant is a safe default, so cross-validation picks it
    takes_quantile: bool = False  # whether the option `quantile` applies

    @property
    def penalised(self) -> bool:
        return bool(self.l1 or self.l2)

    @property
    def mixes_penalties(self) -> bool:
        return bool(self.l1 and self.l2)

    def quantile(self, asked: float | None) -> float:
        """The quantile that a pinball loss aims at: the median, unless the model takes another."""
        return asked if self.takes_quantile and asked is not None else 0.5

    def loss_parameters(self, quantile: float | None) -> dict[str, float]:
        """The arguments of the loss's class, from the options as sent."""
        return {"quantile": self.quantile(quantile)} if self.loss == "pinball" else {}

    def lambdas(self, alpha: Alpha, l1_ratio: float, n: float) -> tuple[Alpha, Alpha]:
        """lambda1 and lambda2, for rows whose total weight is n."""
        strength = alpha * (n if self.per_row else 1.0)
        return strength * (self.l1 * l1_ratio), strength * (self.l2 * (1 - l1_ratio))

    def alpha_and_ratio(self, lambda1: float, lambda2: float, n: float) -> tuple[float, float]:
        """The inverse of `lambdas`."""
        first = lambda1 / self.l1 if lambda1 else 0.0
        both = first + (lambda2 / self.l2 if lambda2 else 0.0)
        return both / (n if self.per_row else 1.0), first / both if both else self.l1_ratio


FAMILIES: dict[ModelName, Family] = {
    "ols": Family("squared", "mse", l1=0, l2=0, per_row=False, l1_ratio=0.0, alpha=0.0),
    "ridge": Family("squared", "mse", l1=0, l2=1, per_row=False, l1_ratio=0.0, alpha=1.0),
    "lasso": Family("squared", "mse", l1=2, l2=0, per_row=True, l1_ratio=1.0, alpha=None),
    "elastic_net": Family("squared", "mse", l1=2, l2=1, per_row=True, l1_ratio=0.5, alpha=None),
    "lad": Family("pinball", "mae", l1=2, l2=0, per_row=True, l1_ratio=1.0, alpha=0.0),
    "quantile": Family(
        "pinball", "pinball", l1=2, l2=0, per_row=True, l1_ratio=1.0, alpha=0.0, takes_quantile=True
    ),
    "logistic": Family(
        "logistic", "log_loss", l1=1, l2=0.5, per_row=False, l1_ratio=0.0, alpha=1.0
    ),
}
