"""A table with more terms than rows, reduced to problems of about the size of its rows.

An L1 penalty or bounds leave few terms to move, and screening finds them. A plain ridge penalty
moves them all, but only within the span of the rows. The driver solves what remains.
"""

from dataclasses import replace

import numpy as np

from app.arrays import Floats, Ints
from app.solvers.losses import SmoothLoss
from app.solvers.newton.dense import DenseOperator
from app.solvers.newton.derivatives import evaluate
from app.solvers.newton.driver import newton_paths
from app.solvers.newton.paths import NewtonTask
from app.solvers.penalty import Penalty
from app.solvers.quadratic.row_space import row_space
from app.solvers.screening import Batch, screened_path
from app.solvers.solutions import Solutions

_MAX_CONDITION = 1e11  # of the rows' cross-products; beyond it the span is found without squaring


def wide_newton_path(
    loss: SmoothLoss, operator: DenseOperator, task: NewtonTask, tolerance: float
) -> Solutions:
    """The solutions that `newton_paths` would give, at far less cost."""
    plain_ridge = task.l2s.any() and not task.l1s.any() and not task.penalty.bounded
    if plain_ridge:
        return _in_row_space(loss, operator, task, tolerance)
    return _screened(loss, operator, task, tolerance)


def _screened(
    loss: SmoothLoss, operator: DenseOperator, task: NewtonTask, tolerance: float
) -> Solutions:
    def gradients(thetas: Floats) -> Floats:
        return evaluate(loss, operator, thetas).gradients[..., 1:]

    def solve(working: Ints, l1s: Floats, l2s: Floats, start: Floats) -> Batch:
        places = np.append(0, 1 + working)  # in theta
        narrow = replace(operator, columns=operator.columns[working])
        narrow_task = NewtonTask(task.penalty.select(working), l1s, l2s, start[..., places])
        solved = newton_paths(loss, narrow, [narrow_task], tolerance)[0]
        thetas = np.zeros((len(l1s), *start.shape))
        thetas[..., places] = solved.thetas
        return Batch(Solutions(thetas, solved.converged), gradients(thetas))

    return screened_path(
        solve,
        task.penalty,
        task.l1s,
        task.l2s,
        start=task.start,
        gradient=gradients(task.start[None])[0],
        spare=len(operator.y) // 2,
    )


def _in_row_space(
    loss: SmoothLoss, operator: DenseOperator, task: NewtonTask, tolerance: float
) -> Solutions:
    """Replaces the penalised terms by their coordinates in the span of the rows.

    Times √factor, their coefficients bear the penalty λ2·|β|², which a rotation leaves alone.
    Any part of them outside the span adds to the penalty and changes no prediction, so it is zero
    (Hastie and Tibshirani, 2004).
    """
    factors = task.penalty.factors
    free, penalised = np.flatnonzero(factors == 0), np.flatnonzero(factors > 0)
    roots = np.sqrt(factors[penalised])
    scaled = operator.columns
    if (factors != 1).any():
        scaled = operator.columns[penalised] / roots[:, None]
    span = row_space(scaled, _MAX_CONDITION)

    unchanged = np.append(0, 1 + free)  # in theta
    narrow = replace(operator, columns=np.vstack([operator.columns[free], span.columns]))
    narrow_task = NewtonTask(
        penalty=Penalty.unbounded(np.append(np.zeros(len(free)), np.ones(len(span.columns)))),
        l1s=task.l1s,
        l2s=task.l2s,
        start=np.concatenate(
            [task.start[..., unchanged], span.rotate(task.start[..., 1 + penalised] * roots)],
            axis=-1,
        ),
    )
    solved = newton_paths(loss, narrow, [narrow_task], tolerance)[0]
    found = solved.thetas.reshape(-1, solved.thetas.shape[-1])  # each output as a fit of its own
    thetas = np.empty((len(found), 1 + len(factors)))
    thetas[:, unchanged] = found[:, : len(unchanged)]
    thetas[:, 1 + penalised] = span.rotate_back(found[:, len(unchanged) :]) / roots
    return Solutions(thetas.reshape(len(task.l2s), *task.start.shape), solved.converged)
