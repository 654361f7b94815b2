"""An engine solves problems under one loss, with the solver that suits the loss and the table."""

from app.contract.families import Family
from app.solvers.losses import Logistic, Pinball, Squared
from app.training.fit.engines.base import Engine
from app.training.fit.engines.newton import NewtonEngine
from app.training.fit.engines.pinball import PinballEngine
from app.training.fit.engines.squared import SquaredEngine


def engine_for(family: Family, quantile: float | None = None) -> Engine:
    """The engine of a model. `quantile` is the option as sent: only a quantile model heeds it."""
    match family.loss:
        case "squared":
            return SquaredEngine(Squared())
        case "pinball":
            return PinballEngine(Pinball(family.quantile(quantile)))
        case "logistic":
            return NewtonEngine(Logistic())
