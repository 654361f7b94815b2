"""The models on offer: each one's loss, and what its `alpha` means."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from app.arrays import Floats

ModelName = Literal[
    "ols",
    "ridge",
    "lasso",
    "elastic_net",
    "lad",
    "quantile",
    "logistic",
    "poisson",
    "gamma",
    "tweedie",
]
Scoring = Literal["mse", "mae", "r2", "pinball", "deviance", "log_loss", "auc", "accuracy"]
Link = Literal["identity", "log", "logit"]


@dataclass(frozen=True, kw_only=True)
class Family:
    """lambda1 = l1 · alpha · r and lambda2 = l2 · alpha · (1 − r), times n if `per_row`."""

    loss: str  # its file in app/solvers/losses
    loss_of_several: str | None = None  # the one for several outputs, if it may have them
    scoring: Scoring
    predicts: Literal["mean", "quantile", "class"] = "mean"
    link: Link = "identity"
    # The arguments of the loss's class. One that is also among `options` is only a default.
    parameters: Mapping[str, float] = field(default_factory=dict)
    options: tuple[str, ...] = ()  # which it takes, of those that not every model does
    l1: float = 0.0
    l2: float = 0.0
    per_row: bool = True
    l1_ratio: float = 0.0
    alpha: float | None = 0.0  # None: no constant is a safe default, so cross-validation picks it

    @property
    def penalised(self) -> bool:
        return bool(self.l1 or self.l2)

    @property
    def mixes_penalties(self) -> bool:
        return bool(self.l1 and self.l2)

    def takes(self, option: str) -> bool:
        """Whether one of the options that not every model takes applies to this one."""
        by_penalty = {
            "alpha": self.penalised,
            "alphas": self.penalised,
            "penalty_factors": self.penalised,
            "l1_ratio": self.mixes_penalties,
            "lambda1": self.l1 > 0,
            "lambda2": self.l2 > 0,
        }
        return by_penalty.get(option, option in self.options)

    def lambdas[Alpha: (float, Floats)](
        self, alpha: Alpha, l1_ratio: float, n: float
    ) -> tuple[Alpha, Alpha]:
        """lambda1 and lambda2, for rows whose total weight is n."""
        strength = alpha * (n if self.per_row else 1.0)
        return strength * (self.l1 * l1_ratio), strength * (self.l2 * (1 - l1_ratio))

    def alpha_and_ratio(self, lambda1: float, lambda2: float, n: float) -> tuple[float, float]:
        """The inverse of `lambdas`."""
        first = lambda1 / self.l1 if lambda1 else 0.0
        both = first + (lambda2 / self.l2 if lambda2 else 0.0)
        return both / (n if self.per_row else 1.0), first / both if both else self.l1_ratio


_SQUARED = Family(loss="squared", scoring="mse", options=("bounds",))
_LAD = Family(loss="pinball", scoring="mae", predicts="quantile", l1=2, l1_ratio=1.0)
_LOG_LINK = Family(
    loss="tweedie", scoring="deviance", link="log", options=("bounds", "exposure"), l1=1, l2=0.5
)

FAMILIES: dict[ModelName, Family] = {
    "ols": _SQUARED,
    "ridge": replace(_SQUARED, l2=1, per_row=False, alpha=1.0),
    "lasso": replace(_SQUARED, l1=2, l1_ratio=1.0, alpha=None),
    "elastic_net": replace(_SQUARED, l1=2, l2=1, l1_ratio=0.5, alpha=None),
    "lad": _LAD,
    "quantile": replace(
        _LAD,
        loss_of_several="quantiles",
        scoring="pinball",
        parameters={"quantile": 0.5},
        options=("quantile",),
    ),
    "logistic": Family(
        loss="logistic",
        loss_of_several="multinomial",
        scoring="log_loss",
        predicts="class",
        link="logit",
        options=("bounds", "positive"),
        l1=1,
        l2=0.5,
        per_row=False,
        alpha=1.0,
    ),
    "poisson": replace(_LOG_LINK, parameters={"power": 1.0}),
    "gamma": replace(_LOG_LINK, parameters={"power": 2.0}),
    "tweedie": replace(_LOG_LINK, parameters={"power": 1.5}, options=(*_LOG_LINK.options, "power")),
}
# What `auto` compares, for a target of amounts and for one of classes.
AUTO_FOR_AMOUNTS: list[ModelName] = ["ols", "ridge", "lasso", "elastic_net"]
AUTO_FOR_CLASSES: ModelName = "logistic"
