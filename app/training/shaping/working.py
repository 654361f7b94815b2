"""The working model of a search: a ridge on a sample of the rows, read as a Bayesian model.

It minimises Σ weight · loss + ½ · penalty · |β|². With the loss's dispersion φ, that is a prior
β ~ N(0, φ / penalty). The penalty follows MacKay's (1992) rule, φ · degrees of freedom / |β|².
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from app.arrays import Floats
from app.solvers.losses import SmoothLoss, Squared
from app.training.data.chunks import total
from app.training.parallel.threads import spread
from app.training.shaping.axes import Singles

_BLOCK_ROWS = 2048  # sums in single precision stay good to seven digits over so many
_WORTH_THREADS = 1 << 20  # cells
_LEAST_PENALTY = 4e-6  # of the Hessians' sum: below it, single precision shows
_MOST_PENALTY = 0.2
_NEWTON_STEPS, _HALVINGS = 12, 10
_SETTLED = 0.05  # a step that gains less log-likelihood than this is the last
_PENALTY_ROUNDS = 2
_NO_NOISE = 1e-8  # of the dispersion of a constant: less is the rounding of single precision


@dataclass(frozen=True)
class Observed:
    """The sample's target. A row of weight 0 is predicted, and not learnt from."""

    y: Floats
    weights: Floats  # of a mean of about 1
    loss: SmoothLoss
    dispersion: float | None  # if the loss fixes it, as that of classes does


@dataclass(frozen=True)
class WorkingModel:
    observed: Observed
    slots: Singles  # (1 + slots, rows): the first is the constant
    beta: Floats
    penalty: float
    linear: Floats
    hessian: Floats  # over the slots, with the penalty
    dispersion: float

    @property
    def scores(self) -> Floats:
        """Each row's weight times minus the gradient of its loss: a residual."""
        return -self.observed.weights * self.observed.loss.gradient(self.observed.y, self.linear)

    @property
    def row_hessians(self) -> Floats:
        return self.observed.weights * self.observed.loss.hessian(self.observed.y, self.linear)

    def left_out_linear(self, rows: slice) -> Floats:
        """About what these rows would be predicted by the others: one Newton step without each."""
        lower = np.linalg.cholesky(self.hessian).astype(np.float32)
        whitened = solve_triangular(lower, self.slots[:, rows], lower=True, check_finite=False)
        variances = np.einsum("ij,ij->j", whitened, whitened)
        room = np.maximum(1 - variances * self.row_hessians[rows], 1e-3)
        linear: Floats = self.linear[rows] - self.scores[rows] * variances / room
        return linear


def cross_products(left: Singles, right: Singles | None, weights: Floats) -> Floats:
    """Σ weight · left · rightᵀ over the rows; without `right`, of `left` in half the time."""
    roots = np.sqrt(weights).astype(np.float32)

    def of_block(start: int) -> Floats:
        rows = slice(start, start + _BLOCK_ROWS)
        weighted = left[:, rows] * roots[rows]
        other = weighted if right is None else right[:, rows] * roots[rows]
        return (weighted @ other.T).astype(float)

    return total(spread(of_block, range(0, len(weights), _BLOCK_ROWS), left.size > _WORTH_THREADS))


def fit_working_model(
    observed: Observed,
    slots: Singles,
    start: WorkingModel | None = None,
    learns_penalty: bool = True,
) -> WorkingModel:
    """`start` is a model of the first of these slots."""
    y, weights, loss = observed.y, observed.weights, observed.loss
    beta = np.zeros(len(slots))
    constant = loss.intercept_only(y, weights)
    typical = float(weights @ loss.hessian(y, np.full(len(y), constant)))
    if start is None:
        beta[0], penalty = constant, 2 * typical / int(np.count_nonzero(weights))
    else:
        beta[: len(start.beta)], penalty = start.beta, start.penalty
    least_dispersion = _NO_NOISE * _pearson(observed, np.full(len(y), constant), 1)
    newton = _Newton(observed, slots)
    for round_ in range(_PENALTY_ROUNDS + 1 if learns_penalty else 1):
        beta, linear, hessian = newton.solve(beta, penalty, start.dispersion if start else 1.0)
        inverse = cho_solve(cho_factor(hessian, check_finite=False), np.eye(len(beta)))
        degrees = len(beta) - penalty * inverse.diagonal()[1:].sum()
        dispersion = observed.dispersion or max(
            _pearson(observed, linear, degrees), least_dispersion
        )
        if learns_penalty and round_ < _PENALTY_ROUNDS:
            wanted = dispersion * (degrees - 1) / (beta[1:] @ beta[1:] + 1e-300)
            penalty = float(np.clip(wanted, _LEAST_PENALTY * typical, _MOST_PENALTY * typical))
    return WorkingModel(observed, slots, beta, penalty, linear, hessian, dispersion)


def refit(model: WorkingModel, weights: Floats) -> WorkingModel:
    """The same slots and penalty, under other weights."""
    return fit_working_model(replace(model.observed, weights=weights), model.slots, model, False)


def _pearson(observed: Observed, linear: Floats, degrees: float) -> float:
    gradients = observed.loss.gradient(observed.y, linear)
    squares = observed.weights @ (gradients**2 / observed.loss.hessian(observed.y, linear))
    return float(squares / max(np.count_nonzero(observed.weights) - degrees, 1))


class _Newton:
    """Rough steps in single precision. The Hessian is renewed only where it has stopped serving."""

    def __init__(self, observed: Observed, slots: Singles) -> None:
        self._observed, self._slots = observed, slots
        self._gram: Floats | None = None

    def solve(
        self, beta: Floats, penalty: float, dispersion: float
    ) -> tuple[Floats, Floats, Floats]:
        """The coefficients, the linear predictors and the penalised Hessian."""
        y, weights, loss = self._observed.y, self._observed.weights, self._observed.loss
        ridge = np.append(0.0, np.full(len(beta) - 1, penalty))
        objective = partial(self._objective, ridge)
        least, linear = objective(beta)
        for step_number in range(_NEWTON_STEPS):
            if self._gram is None or (step_number % 2 and not isinstance(loss, Squared)):
                self._gram = cross_products(self._slots, None, weights * loss.hessian(y, linear))
            hessian = self._gram + np.diag(ridge)
            gradients = (weights * loss.gradient(y, linear)).astype(np.float32)
            gradient = self._slots @ gradients + ridge * beta
            step = cho_solve(cho_factor(hessian, check_finite=False), gradient, check_finite=False)
            for _ in range(_HALVINGS):
                value, trial = objective(beta - step)
                if value <= least:
                    break
                step /= 2
            else:
                break
            beta, linear, gain, least = beta - step, trial, least - value, value
            if isinstance(loss, Squared) or gain < _SETTLED * dispersion:
                break
        return beta, linear, hessian

    def _objective(self, ridge: Floats, beta: Floats) -> tuple[float, Floats]:
        linear = (beta.astype(np.float32) @ self._slots).astype(float)
        losses = self._observed.loss.value(self._observed.y, linear)
        return float(self._observed.weights @ losses + ridge @ beta**2 / 2), linear
