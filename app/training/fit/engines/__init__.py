"""An engine solves problems under one loss, with the solver that suits the loss and the table."""

from app.contract.families import Family
from app.solvers.losses import Pinball, SmoothLoss, Squared, loss_named
from app.training.fit.engines.base import Engine
from app.training.fit.engines.newton import NewtonEngine
from app.training.fit.engines.pinball import PinballEngine
from app.training.fit.engines.squared import SquaredEngine


def engine_for(family: Family, quantile: float | None = None) -> Engine:
    """The engine of a model. `quantile` is the option as sent: only a quantile model heeds it."""
    loss = loss_named(family.loss, **family.loss_parameters(quantile))
    match loss:
        case Squared():
            return SquaredEngine(loss)
        case Pinball():
            return PinballEngine(loss)
        case SmoothLoss():
            return NewtonEngine(loss)
    raise TypeError(f"No engine solves {loss}.")
