"""How sure a fit is: of its coefficients where theory says, and of its predictions."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from app.arrays import Floats, Ints
from app.contract.documents import Estimate
from app.model.intervals import ConformalIntervals, StudentIntervals
from app.model.metrics import defined
from app.solvers.losses import SmoothLoss, Squared
from app.training.fit.final import Fit
from app.training.fit.hessian import loss_hessian

_SHARES = np.arange(1, 1001) / 1000


class Covariance(NamedTuple):
    """`root · rootᵀ` is that of the slopes, in the units sent, with a row for each slot."""

    root: Floats
    centre: Floats  # where the prediction is uncorrelated with the slopes
    centre_variance: float
    noise: float
    degrees: int | None  # None: the normal distribution

    def estimates(self, values: Floats, errors: Floats) -> list[Estimate]:
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics = -np.abs(values / errors)
        exact = self.degrees is not None
        tails = stdtr(self.degrees, statistics) if exact else ndtr(statistics)
        reach = errors * (stdtrit(self.degrees, 0.975) if exact else ndtri(0.975))
        return [
            Estimate(se=defined(se), p_value=defined(p), lower=defined(low), upper=defined(high))
            for se, p, low, high in zip(
                errors, 2 * tails, values - reach, values + reach, strict=True
            )
        ]

    @property
    def slope_errors(self) -> Floats:
        errors: Floats = np.linalg.norm(self.root, axis=1)
        return errors

    @property
    def intercept_error(self) -> float:
        return float(np.sqrt(self.centre_variance + np.square(self.centre @ self.root).sum()))

    def intervals(self, slots: Ints, means: Floats) -> StudentIntervals | None:
        if self.degrees is None:
            return None
        floor = self.noise + self.centre_variance
        return StudentIntervals(self.root[slots], means - self.centre[slots], floor, self.degrees)


def covariance(fit: Fit) -> Covariance | None:
    """Of an OLS or logistic fit that nothing restrains."""
    problem, loss = fit.plain, fit.request.engine.loss
    if fit.structure is None or not fit.unconstrained or not isinstance(loss, SmoothLoss):
        return None
    terms, intercept = problem.terms, problem.setting.intercept
    centre, root = terms.origins * intercept, fit.structure.inverse_root
    weight, noise, degrees = problem.weight, 1.0, None
    if isinstance(loss, Squared):
        degrees = problem.data.split.train_rows - root.shape[1] - intercept
        if degrees < 1:
            return None
        noise = fit.loss / degrees
    else:
        weight, mean, hessian = loss_hessian(problem, loss, fit.theta)
        centre[terms.slots] += mean * terms.scale
        values, vectors = np.linalg.eigh(root.T @ hessian @ root)
        if not (values > 0).all():
            return None
        root = root @ (vectors / np.sqrt(values))
    by_slot = np.zeros((len(centre), root.shape[1]))
    by_slot[terms.slots] = root * (np.sqrt(noise) / terms.scale)[:, None]
    return Covariance(by_slot, centre, noise / weight if intercept else 0.0, noise, degrees)


def conformal_intervals(errors: Floats, weights: Floats) -> ConformalIntervals:
    quantiles = np.quantile(np.abs(errors), _SHARES, weights=weights, method="inverted_cdf")
    return ConformalIntervals(_SHARES, quantiles, len(errors))
