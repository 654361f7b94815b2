"""What a fit minimises, row by row. Each loss is one file, which holds the class of its name."""

from importlib import import_module

from app.solvers.losses.base import Domain, Loss, SmoothLoss
from app.solvers.losses.logistic import Logistic
from app.solvers.losses.multinomial import Multinomial
from app.solvers.losses.pinball import Pinball
from app.solvers.losses.quantiles import Quantiles
from app.solvers.losses.squared import Squared
from app.solvers.losses.tweedie import Tweedie

__all__ = [
    "Domain",
    "Logistic",
    "Loss",
    "Multinomial",
    "Pinball",
    "Quantiles",
    "SmoothLoss",
    "Squared",
    "Tweedie",
    "loss_named",
]


def loss_named(name: str, **parameters: object) -> Loss:
    """The loss that a row of the table of families names: "pinball" is `Pinball` in pinball.py."""
    module = import_module(f"{__name__}.{name}")
    loss: Loss = getattr(module, name.title().replace("_", ""))(**parameters)
    return loss
