"""What a fit minimises, row by row. Each loss is one file."""

from app.solvers.losses.base import Domain, Loss, SmoothLoss
from app.solvers.losses.logistic import Logistic
from app.solvers.losses.pinball import Pinball
from app.solvers.losses.squared import Squared

__all__ = ["Domain", "Logistic", "Loss", "Pinball", "SmoothLoss", "Squared"]
