"""The Hessian of a smooth loss at a solution, from which standard errors are made."""

from functools import partial
from typing import NamedTuple

from app.arrays import Floats
from app.contract.families import Link
from app.design.links import INVERSE_LINKS
from app.solvers.losses import SmoothLoss
from app.solvers.newton.operator import Predictions
from app.solvers.sparse.gram import SparseGram
from app.training.fit.fold_operator import FoldOperator
from app.training.fit.problem import Problem


class LossHessian(NamedTuple):
    """With h = weight · `loss.hessian` for each row, and x its terms.

    About `mean` the intercept is uncoupled from the terms. Without an intercept, `weight` and
    `mean` are 0.
    """

    weight: float  # Σ h
    mean: Floats  # (terms,): Σ h·x / Σ h
    matrix: Floats | SparseGram  # (terms, terms): Σ h·(x − mean)(x − mean)ᵀ


def loss_hessian(
    problem: Problem, loss: SmoothLoss, theta: Floats, expected_under: Link | None = None
) -> LossHessian:
    """The Hessian of the weighted loss over the problem's training rows, without the penalty.

    With a link it is the *expected* Hessian, in which each y is its own prediction.
    """
    by_row = partial(_row_hessians, loss, expected_under)
    gram = FoldOperator([problem]).grams(theta[None], by_row)[0][0]
    return LossHessian(gram.weight, gram.mean, gram.matrix)


def _row_hessians(loss: SmoothLoss, expected_under: Link | None, rows: Predictions) -> list[Floats]:
    y = rows.y if expected_under is None else INVERSE_LINKS[expected_under](rows.linear[0])
    return [rows.weights * loss.hessian(y, rows.linear)]
