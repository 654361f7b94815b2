"""An engine solves problems under one loss, with the solver that suits the loss and the table."""

from app.solvers.losses import Loss, Pinball, Quantiles, SmoothLoss, Squared
from app.training.fit.engines.base import Engine
from app.training.fit.engines.levels import LevelsEngine
from app.training.fit.engines.newton import NewtonEngine
from app.training.fit.engines.pinball import PinballEngine
from app.training.fit.engines.squared import SquaredEngine


def engine_for(loss: Loss) -> Engine:
    """The engine that solves problems under this loss."""
    match loss:
        case Squared():
            return SquaredEngine(loss)
        case Pinball():
            return PinballEngine(loss)
        case Quantiles():
            return LevelsEngine(loss)
        case SmoothLoss():
            return NewtonEngine(loss)
    raise TypeError(f"No engine solves {loss}.")
