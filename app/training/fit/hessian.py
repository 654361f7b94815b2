"""The Hessian of a smooth loss at a solution, from which standard errors are made."""

from typing import NamedTuple

from app.arrays import Floats
from app.solvers.losses import SmoothLoss
from app.solvers.newton.derivatives import hessians
from app.training.fit.fold_operator import FoldOperator
from app.training.fit.problem import Problem


class LossHessian(NamedTuple):
    """With h = weight · `loss.hessian` for each row, and x its terms.

    About `mean` the intercept is uncoupled from the terms. Without an intercept, `weight` and
    `mean` are 0.
    """

    weight: float  # Σ h
    mean: Floats  # (terms,): Σ h·x / Σ h
    matrix: Floats  # (terms, terms): Σ h·(x − mean)(x − mean)ᵀ


def loss_hessian(problem: Problem, loss: SmoothLoss, theta: Floats) -> LossHessian:
    """The Hessian of the weighted loss over the problem's training rows, without the penalty."""
    gram = hessians(loss, FoldOperator([problem]), [theta])[0]
    return LossHessian(gram.weight, gram.mean, gram.matrix)
