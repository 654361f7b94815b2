"""The fit that is stored: solved tightly, then measured and checked on the rows themselves."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.contract.documents import Metrics
from app.contract.families import FAMILIES, Family, ModelName
from app.design.products import Products
from app.model.metrics import Meter, Tally
from app.model.response import Response
from app.solvers.losses import Loss, SmoothLoss, Squared
from app.solvers.quadratic.least_squares import LeastSquares, least_squares
from app.solvers.solutions import Solution
from app.training.data.rows import Rows
from app.training.fit.collinearity import Omission, choose_omitted
from app.training.fit.engines import engine_for
from app.training.fit.engines.base import Engine
from app.training.fit.engines.squared import FINAL_OLS_CONDITION, FOLD_CONDITION
from app.training.fit.fixed_effects import FixedEffects, fixed_effects
from app.training.fit.optimality import Measurement, is_optimal
from app.training.fit.problem import Problem
from app.training.fit.problems import Problems
from app.training.fit.units import in_own_units, model_meter, model_response, smears


class Request(NamedTuple):
    """A model at one penalty, given both as the user names it and as the solvers take it."""

    model: ModelName
    alpha: float
    l1_ratio: float
    l1: float
    l2: float
    loss: Loss

    @property
    def family(self) -> Family:
        return FAMILIES[self.model]

    @property
    def engine(self) -> Engine:
        return engine_for(self.loss)

    @property
    def penalised(self) -> bool:
        return bool(self.l1 or self.l2)


class Fit(NamedTuple):
    """A request's solution on all the training rows, and how good it is."""

    request: Request
    problem: Problem
    theta: Floats  # (1 + terms,), or (outputs, 1 + terms)
    plain: Problem  # the same rows, coded as for a fit without a penalty
    structure: LeastSquares | None  # of `plain`, if `_has_structure`: its inverse and null space
    omission: Omission | None  # of collinear terms, if nothing else settles their share
    fixed_effects: FixedEffects | None  # in place of that, under the sparse method
    objective: float
    loss: float  # the objective without the penalty
    converged: bool
    smear: float | None  # of a mean under a transformed target
    train: Metrics
    test: Metrics | None

    @property
    def slot_coefficients(self) -> Floats:
        """(slots + 1,), or (outputs, slots + 1)."""
        slot_coefficients: Floats = self.problem.terms.slot_coefficients(self.theta[None])[0]
        return slot_coefficients

    @property
    def response(self) -> Response:
        """What it predicts, but for any transform of the target."""
        return model_response(
            self.problem.data.layout.target, self.request.family, self.request.loss
        )

    @property
    def unconstrained(self) -> bool:
        """Whether neither a penalty nor a bound acts on any term."""
        return _is_unconstrained(self.problem, self.request)


def final_fit(whole: Problems, request: Request, start: Floats | None) -> Fit:
    """Solves the request, from the theta `start` if one near the solution is known."""
    problem, plain, engine = whole.get(request.penalised), whole.get(False), request.engine
    data, l1, l2 = problem.data, request.l1, request.l2
    effects, structure, omission = None, None, None
    if data.sparse and _is_unconstrained(problem, request):
        effects = fixed_effects(problem)
        structure = LeastSquares(np.empty(0), effects.inverse_root, np.empty((problem.size, 0)))
    if effects is not None and len(effects.omitted):
        theta, converged = _fit_without(effects.omitted, problem, engine)
    else:
        theta, converged = engine.fit(problem, l1, l2, start)

    is_ols = isinstance(engine.loss, Squared) and not request.penalised
    is_free = not (request.penalised or problem.penalty.bounded)
    thetas = np.atleast_2d(theta)  # a view, with a row for each output
    if _has_structure(problem, request):
        max_condition = FINAL_OLS_CONDITION if is_ols else FOLD_CONDITION
        structure = least_squares(plain, np.zeros(plain.size), max_condition)
        if is_free and plain.size + plain.setting.intercept <= data.split.train_rows:
            omission = choose_omitted(plain, structure.null)
            thetas[:, 1:] = omission.apply(thetas[:, 1:].T).T
        elif is_free:  # the shortest of the equally good solutions
            thetas[:, 1:] -= thetas[:, 1:] @ structure.null @ structure.null.T

    slot_coefficients = problem.terms.slot_coefficients(theta[None])
    smear = smears(problem, request.family, slot_coefficients, exact=True)
    meter = in_own_units(
        model_meter(data, request.family, request.loss), data, request.family, smear
    )
    assess = partial(_assess, meter, engine.loss, slot_coefficients, data.split.test_part)
    sums = data.sum(assess, ((0, data.split.test_part), *problem.fold.validation))
    loss = float(sums["loss"])
    objective = loss + sum(problem.penalty.value(beta, l1, l2) for beta in thetas[:, 1:])

    # The simplex method brings its own proof. Under a smooth loss the rows have the last word.
    if isinstance(engine.loss, SmoothLoss):
        gradient = problem.terms.products(sums["gradient"])
        hessian_size = engine.loss.typical_hessian(problem.y_mean)
        # Only the sparse solver itself can vouch for all its levels together.
        converged = (converged or not data.sparse) and all(
            is_optimal(
                problem, Measurement(own, l1, l2, loss, slope, hessian_size), plain, structure
            )
            for own, slope in zip(thetas, np.atleast_2d(gradient), strict=True)
        )
        if is_ols and is_free and structure is not None:
            theta = _refined(problem, theta, gradient, structure)
            if omission is not None:
                theta[1:] = omission.apply(theta[1:])
    return Fit(
        request=request,
        problem=problem,
        theta=theta,
        plain=plain,
        structure=structure,
        omission=omission,
        fixed_effects=effects,
        objective=objective,
        loss=loss,
        converged=converged and (effects is None or effects.converged),
        smear=None if smear is None else float(smear[0]),
        train=meter.report(sums["train"]),
        test=meter.report(sums["test"]) if "test" in sums else None,
    )


def _is_unconstrained(problem: Problem, request: Request) -> bool:
    penalty = problem.penalty
    return not (penalty.bounded or (request.penalised and penalty.factors.any()))


def _fit_without(omitted: Ints, problem: Problem, engine: Engine) -> Solution:
    """Unpenalised, and with 0 for the `omitted` terms."""
    others = np.delete(np.arange(problem.size), omitted)
    found = engine.fit(replace(problem, terms=problem.terms.select(others)), 0.0, 0.0, None)
    theta = np.zeros((*engine.loss.shape, 1 + problem.size))
    theta[..., np.append(0, 1 + others)] = found.theta
    return Solution(theta, found.converged)


def _has_structure(problem: Problem, request: Request) -> bool:
    """Only the dense method gives one, and not for penalised curves, whose pieces overlap."""
    expansion = problem.data.layout.expansion
    if problem.data.wide or problem.data.sparse:
        return False
    if not (
        request.penalised and problem.penalty.factors.any() and isinstance(expansion, Products)
    ):
        return True
    return not any(feature.sizes_itself for feature in expansion.features)


def _assess(
    meter: Meter, loss: Loss, slot_coefficients: Floats, test_part: int, rows: Rows
) -> Tally:
    """A block's metrics; for training rows also the loss, and its gradient by the slots."""
    linear = rows.predict(slot_coefficients)
    metrics = meter.tally(rows.y, rows.weights, linear, rows.exposures)
    if rows.parts[0] == test_part:
        return {"test": metrics}
    if not isinstance(loss, SmoothLoss):
        return {"train": metrics, "loss": loss.value(rows.y, linear[0]) @ rows.weights}
    values, gradients = loss.value_and_gradient(rows.y, linear)
    by_slot = rows.sum_slots(gradients * rows.weights, slot_coefficients.shape[-1] - 1)
    return {"train": metrics, "loss": values[0] @ rows.weights, "gradient": by_slot[0]}


def _refined(problem: Problem, theta: Floats, gradient: Floats, structure: LeastSquares) -> Floats:
    """One more Newton step for OLS, whose Hessian is 2·XᵀWX.

    Its gradient comes from the rows, so it wins back the digits that squaring them cost
    (iterative refinement; Björck, 1996, section 2.9).
    """
    intercept = theta[0]
    if problem.setting.intercept:
        intercept -= gradient[0] / 2 / problem.weight
    step = structure.inverse_root @ (gradient[1:] / 2 @ structure.inverse_root)
    return np.append(intercept, theta[1:] - step)
