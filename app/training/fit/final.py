"""The fit that is stored: solved tightly, then measured and checked on the rows themselves."""

from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.contract.documents import Metrics
from app.contract.families import FAMILIES, Family, ModelName
from app.model.metrics import Meter, Tally
from app.solvers.losses import Loss, SmoothLoss
from app.solvers.quadratic.least_squares import LeastSquares, least_squares
from app.training.data.rows import Rows
from app.training.fit.collinearity import Omission, choose_omitted
from app.training.fit.engines import engine_for
from app.training.fit.engines.base import Engine
from app.training.fit.engines.squared import FINAL_CONDITION, FOLD_CONDITION
from app.training.fit.problem import Problem
from app.training.fit.problems import Problems

_OBJECTIVE_TOLERANCE = 1e-8
_PENALTY_TOLERANCE = 1e-4
_ROUNDING = 1e-13


class Request(NamedTuple):
    model: ModelName
    alpha: float
    l1_ratio: float
    l1: float
    l2: float
    quantile: float  # of this model's own loss; 0.5 unless it is a quantile model

    @property
    def engine(self) -> Engine:
        return engine_for(self.family, self.quantile)

    @property
    def family(self) -> Family:
        return FAMILIES[self.model]

    @property
    def penalised(self) -> bool:
        return bool(self.l1 or self.l2)


class Fit(NamedTuple):
    request: Request
    problem: Problem
    theta: Floats
    plain: Problem  # the same rows, coded as for a fit without a penalty
    structure: LeastSquares | None  # of `plain`: its inverse and collinearities; None if wide
    omission: Omission | None  # of collinear terms, if nothing else settles their share
    objective: float
    loss: float
    converged: bool
    train: Metrics
    test: Metrics | None

    @property
    def plane(self) -> Floats:
        plane: Floats = self.problem.terms.planes(self.theta[None])[0]
        return plane

    @property
    def unconstrained(self) -> bool:
        penalty = self.problem.penalty
        return not (penalty.bounded or (self.request.penalised and penalty.factors.any()))


def final_fit(whole: Problems, request: Request, start: Floats | None) -> Fit:
    problem, plain = whole.get(request.penalised), whole.get(False)
    data, engine, penalty = problem.data, request.engine, problem.penalty
    theta, proved = engine.fit(problem, request.l1, request.l2, start)
    structure, exact = None, request.family.loss == "squared" and not request.penalised
    omission = None
    if not data.wide:
        condition = FINAL_CONDITION if exact else FOLD_CONDITION
        structure = least_squares(plain, np.zeros(plain.size), condition)
        if not (request.penalised or penalty.bounded):
            if plain.size + plain.setting.intercept <= data.split.train_rows:
                omission = choose_omitted(plain, structure.null)
                theta[1:] = omission.apply(theta[1:])
            else:  # the shortest of the equally good solutions
                theta[1:] -= structure.null @ (theta[1:] @ structure.null)

    meter = Meter.of(request.model, request.quantile, data.resolution)
    look = partial(_assess, meter, engine.loss, problem.terms.planes(theta[None]), data.split.test)
    sums = data.sum(look, ((0, data.split.test), *problem.fold.validation))
    loss = float(sums["loss"])
    objective = loss + penalty.value(theta[1:], request.l1, request.l2)
    test = meter.report(sums["test"]) if "test" in sums else None
    fit = Fit(
        request,
        problem,
        theta,
        plain,
        structure,
        omission,
        objective,
        loss,
        proved,
        meter.report(sums["train"]),
        test,
    )
    if "descent" not in sums:
        return fit
    descent = problem.terms.products(sums["descent"][0])
    converged = _is_optimal(fit, descent)
    if exact and structure is not None and not penalty.bounded:
        # One round of iterative refinement wins back the digits that squaring cost.
        theta[0] += problem.setting.intercept * descent[0] / 2 / problem.weight
        theta[1:] += structure.inverse_root @ (descent[1:] / 2 @ structure.inverse_root)
        if omission is not None:
            theta[1:] = omission.apply(theta[1:])
    return fit._replace(converged=converged)


def _assess(meter: Meter, loss: Loss, plane: Floats, test: int, rows: Rows) -> Tally:
    fitted = rows.predict(plane)
    sums = meter.tally(rows.y, rows.weights, fitted)
    if rows.labels[0] == test:
        return {"test": sums}
    value = loss.value(rows.y, fitted[0]) @ rows.weights
    if not isinstance(loss, SmoothLoss):
        return {"train": sums, "loss": value}
    descents = -loss.gradient(rows.y, fitted)
    return {
        "train": sums,
        "loss": value,
        "descent": rows.sum_slots(descents * rows.weights, plane.shape[1] - 1),
    }


def _is_optimal(fit: Fit, descent: Floats) -> bool:
    """The optimality conditions, and the bound on the objective's excess that follows from them."""
    problem, beta, l1, l2 = fit.problem, fit.theta[1:], fit.request.l1, fit.request.l2
    factors, sizes = problem.penalty.factors, problem.terms.sizes
    curvature = fit.request.engine.relative_hessian(problem)
    violation = problem.penalty.violation(beta, descent[1:], l1, l2)
    # What rounding alone leaves of a residual, and so of the objective and of each gradient.
    spread = np.sqrt(problem.moments.squares[-1] / problem.weight) + abs(fit.theta[0])
    blur = _ROUNDING * (spread + np.abs(beta) @ sizes)
    slack = _OBJECTIVE_TOLERANCE * fit.objective + problem.weight * blur**2
    allowed = 2 * sizes * np.sqrt(slack * problem.weight * curvature)
    allowed = np.where(l1 * factors > 0, _PENALTY_TOLERANCE * l1 * factors, allowed)
    if not (violation <= allowed).all():
        return False
    if (
        factors.all()
        and l1
        and 2 * np.max(violation / factors, initial=0) <= _OBJECTIVE_TOLERANCE * l1
    ):
        return True
    if factors.all() and l2 and np.sum(violation**2 / factors) <= 4 * l2 * slack:
        return True
    if fit.structure is None:
        return True
    signed = np.zeros(problem.data.layout.slots)
    pull = descent[1:] - (2 * l2 * beta + l1 * np.sign(beta)) * factors
    signed[problem.terms.slots] = np.sign(pull) * violation * problem.terms.scale
    step = signed[fit.plain.terms.slots] / fit.plain.terms.scale @ fit.structure.inverse_root
    return bool(step @ step <= 4 * curvature * slack)
