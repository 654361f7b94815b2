"""The covariance of an unpenalised fit: classical, robust or clustered.

With H the Hessian of the weighted loss over θ and R any matrix with R·Rᵀ = H⁻¹,

    covariance = R · middle · Rᵀ

The classical middle is the dispersion times the identity, and its H is the expected Hessian.
sandwich.py has the others, and noise.py what they need to know of the rows' errors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import helmert

from app.arrays import Floats
from app.contract.documents import StandardErrors
from app.contract.options import TrainOptions
from app.solvers.losses import Loss, Multinomial, Quantiles, Squared
from app.solvers.newton.derivatives import hessians
from app.solvers.sparse.absorbing import within
from app.solvers.sparse.gram import SparseGram
from app.training.fit.final import Fit
from app.training.fit.fold_operator import FoldOperator
from app.training.fit.hessian import loss_hessian
from app.training.results.noise import Noise, measure_noise
from app.training.results.sandwich import middle_by_cluster, middle_by_row


@dataclass(frozen=True)
class Covariance:
    kind: StandardErrors
    root: Floats  # (1 + terms, width): R, with a row of zeros for what was not estimated
    sandwich: Floats | None  # (width, width): the middle, unless the errors are classical
    rank: int  # how much was estimated: the width, and any absorbed levels, whose rows are partial
    dispersion: float  # the classical middle
    rows: float  # the sample size: a count of rows, or under `weight_kind=count` their weight
    degrees: float | None  # of the t distribution; None for the normal one

    def standard_errors(self, combinations: Floats) -> Floats:
        """Of linear combinations of θ, each given as the same combination of `root`'s rows."""
        lengths: Floats = np.hypot.reduce(combinations, axis=1)  # their squares may overflow
        if self.sandwich is None:
            return lengths * float(np.sqrt(self.dispersion))
        unit = combinations / np.where(lengths > 0, lengths, 1.0)[:, None]
        errors: Floats = lengths * np.sqrt(np.maximum(np.vecdot(unit @ self.sandwich, unit), 0.0))
        return errors


def kind_of_errors(fit: Fit, options: TrainOptions, refuted: bool) -> StandardErrors:
    """Classical ones by default, unless the rows have `refuted` what those assume.

    They also assume that weights are inverse variances, which relative weights seldom are.
    """
    roles = fit.problem.data.layout.roles
    if options.se == "classical":
        return "classical"
    if roles.cluster:
        return "clustered"
    relative = roles.weights and options.weight_kind == "relative"
    return "robust" if options.se == "robust" or relative or refuted else "classical"


def covariances_of(fit: Fit, options: TrainOptions) -> list[Covariance]:
    """One for each output. None if a penalty or bounds restrain the fit, or rows are too few."""
    loss = fit.request.loss
    if not fit.unconstrained or fit.structure is None:
        return []
    if fit.fixed_effects and loss.shape:
        return []
    if not isinstance(loss, Quantiles):
        return _covariances(fit, options, loss)
    covariances = []
    for level, theta in zip(loss.levels, fit.theta, strict=True):
        covariances += _covariances(fit._replace(theta=theta), options, level)
    return covariances if len(covariances) == len(loss.levels) else []


def _covariances(fit: Fit, options: TrainOptions, loss: Loss) -> list[Covariance]:
    """Of the outputs that this loss fits together."""
    counts_rows = options.weight_kind == "count"
    noise = measure_noise(fit, loss, counts_rows)
    if noise is None:
        return []
    kind = kind_of_errors(fit, options, noise.refutes_classical)
    root = _inverse_hessian_root(fit, noise, expected=kind == "classical")
    rows = noise.weight if counts_rows else float(fit.problem.data.split.train_rows)
    if root is None:
        return []
    rank = root.shape[-1] + (int(fit.fixed_effects.absorbed.sum()) if fit.fixed_effects else 0)
    if rows - rank < 1:
        return []
    degrees = rows - rank if fit.request.family.link == "identity" else None
    middle = None
    if kind == "robust":
        middle = middle_by_row(fit, noise.loss, root, counts_rows)
        if isinstance(loss, Squared):
            middle *= rows / (rows - rank)  # HC1
    elif kind == "clustered":
        middle, clusters = middle_by_cluster(fit, noise.loss, root)
        if clusters < 2:
            return []
        # Stata's and statsmodels' correction; the degrees of Cameron and Miller (2015, section 6).
        middle *= clusters / (clusters - 1) * (rows - 1) / (rows - rank)
        degrees = clusters - 1
    dispersion = noise.dispersion(rows, rank)
    by_output = root if loss.shape else [root]
    return [Covariance(kind, each, middle, rank, dispersion, rows, degrees) for each in by_output]


def _inverse_hessian_root(fit: Fit, noise: Noise, expected: bool) -> Floats | None:
    """(1 + terms, rank), or (outputs, 1 + terms, rank). None if the Hessian is singular."""
    assert fit.structure is not None
    problem, loss, slopes = fit.plain, noise.loss, fit.structure.inverse_root
    if isinstance(loss, Multinomial):
        return _root_of_classes(fit, loss, _with_intercept(fit, problem.weight, slopes))
    if noise.constant_hessian is not None and (expected or isinstance(loss, Squared)):
        size = noise.constant_hessian
        return _with_intercept(fit, size * problem.weight, slopes / np.sqrt(size))
    hessian = loss_hessian(problem, loss, fit.theta, fit.request.family.link if expected else None)
    if isinstance(hessian.matrix, SparseGram):
        assert fit.fixed_effects is not None
        left = within(hessian.matrix, fit.fixed_effects.shown, fit.fixed_effects.absorbed)
        scales = 1 / problem.terms.sizes[fit.fixed_effects.shown]
        whitened = _whitened(left.basis * scales, left.gram * scales * scales[:, None])
    else:
        whitened = _whitened(slopes, slopes.T @ hessian.matrix @ slopes)
    return (
        None if whitened is None else _with_intercept(fit, hessian.weight, whitened, hessian.mean)
    )


def _root_of_classes(fit: Fit, loss: Multinomial, of_one: Floats) -> Floats | None:
    """For coefficients that add up to zero over the classes, from the root `of_one` output."""
    hessian = hessians(loss, FoldOperator([fit.plain]), fit.theta[None])[0].matrix
    assert not isinstance(hessian, SparseGram)
    basis = np.kron(helmert(loss.classes).T, of_one)
    root = _whitened(basis, basis.T @ hessian @ basis)
    return None if root is None else root.reshape(loss.classes, len(of_one), root.shape[1])


def _whitened(basis: Floats, hessian: Floats) -> Floats | None:
    """The combinations R of the basis's columns with Rᵀ·H·R = I, if any; given basisᵀ·H·basis."""
    values, vectors = np.linalg.eigh(hessian)
    return basis @ (vectors / np.sqrt(values)) if (values > 0).all() else None


def _with_intercept(fit: Fit, weight: float, slopes: Floats, mean: Floats | None = None) -> Floats:
    """About the terms' `mean` under the Hessian's weights, the intercept is independent of them."""
    if fit.omission is not None:
        slopes = fit.omission.apply(slopes)
    root = np.vstack([np.zeros(slopes.shape[1]) if mean is None else -mean @ slopes, slopes])
    if not fit.plain.setting.intercept:
        return root
    return np.column_stack([np.append(1 / np.sqrt(weight), np.zeros(len(slopes))), root])
