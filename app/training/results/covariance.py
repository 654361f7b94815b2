"""The covariance of an unpenalised fit: classical, robust or clustered.

With H the Hessian of the weighted loss over θ and R any matrix with R·Rᵀ = H⁻¹,

    covariance = R · middle · Rᵀ

The classical middle is the dispersion times the identity, and its H is the expected Hessian. The
sandwich's (White, 1980; Liang and Zeger, 1986)
is Σ s·sᵀ over rows or clusters, where s = Rᵀ · gradient is their score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from app.arrays import Floats
from app.contract.documents import StandardErrors
from app.contract.options import TrainOptions
from app.solvers.losses import SmoothLoss, Squared
from app.training.data.moments import Moments, measure
from app.training.data.rows import Rows
from app.training.fit.final import Fit
from app.training.fit.hessian import loss_hessian
from app.training.results.dispersion import Dispersion, measure_dispersion

# Cross-products lose this factor of their precision to collinearity, and still keep eight digits.
_MOST_AMPLIFICATION = 1e8
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Covariance:
    kind: StandardErrors
    root: Floats  # (1 + terms, rank): R, with a row of zeros for what was not estimated
    sandwich: Floats | None  # (rank, rank): the middle, unless the errors are classical
    dispersion: float  # the classical middle
    rows: float  # the sample size: a count of rows, or under `weight_kind=count` their weight
    degrees: float | None  # of the t distribution; None for the normal one

    @property
    def rank(self) -> int:
        return int(self.root.shape[1])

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


def covariance_of(fit: Fit, options: TrainOptions) -> Covariance | None:
    """None if a penalty or bounds restrain the fit, or if the rows leave no degree of freedom."""
    problem, loss = fit.plain, fit.request.loss
    if not fit.unconstrained or not isinstance(loss, SmoothLoss) or fit.structure is None:
        return None
    counts_rows = options.weight_kind == "count"
    if isinstance(loss, Squared):
        spread = Dispersion(problem.weight, pearson=2 * fit.loss, overdispersed=False)
    else:
        spread = measure_dispersion(fit, loss, counts_rows)
    kind = kind_of_errors(fit, options, spread.overdispersed)
    root = _inverse_hessian_root(fit, loss, expected=kind == "classical")
    rows = spread.weight if counts_rows else float(problem.data.split.train_rows)
    if root is None or rows - root.shape[1] < 1:
        return None
    rank = root.shape[1]
    degrees = rows - rank if isinstance(loss, Squared) else None
    # Scaling the weights to a mean of 1 makes relative ones count as the rows do.
    dispersion = spread.weight / rows if loss.fixes_dispersion else spread.pearson / (rows - rank)
    if kind == "classical":
        return Covariance(kind, root, None, dispersion, rows, degrees)
    if kind == "robust":
        middle = _middle_by_row(fit, loss, root, counts_rows)
        if isinstance(loss, Squared):
            middle *= rows / (rows - rank)  # HC1
        return Covariance(kind, root, middle, dispersion, rows, degrees)
    middle, clusters = _middle_by_cluster(fit, loss, root)
    if clusters < 2:
        return None
    # Stata's and statsmodels' correction, and the degrees of Cameron and Miller (2015, section 6).
    middle *= clusters / (clusters - 1) * (rows - 1) / (rows - rank)
    return Covariance(kind, root, middle, dispersion, rows, clusters - 1)


def _inverse_hessian_root(fit: Fit, loss: SmoothLoss, expected: bool) -> Floats | None:
    assert fit.structure is not None
    problem, slopes = fit.plain, fit.structure.inverse_root
    if isinstance(loss, Squared):
        weight, mean, slopes = 2 * problem.weight, np.zeros(problem.size), slopes / np.sqrt(2)
    else:
        hessian = loss_hessian(
            problem, loss, fit.theta, fit.request.family.link if expected else None
        )
        values, vectors = np.linalg.eigh(slopes.T @ hessian.matrix @ slopes)
        if not (values > 0).all():
            return None
        weight, mean, slopes = hessian.weight, hessian.mean, slopes @ (vectors / np.sqrt(values))
    if fit.omission is not None:
        slopes = fit.omission.apply(slopes)
    # About the terms' mean under the Hessian's weights, the intercept is independent of the slopes.
    root = np.vstack([-mean @ slopes, slopes])
    if not problem.setting.intercept:
        return root
    return np.column_stack([np.append(1 / np.sqrt(weight), np.zeros(problem.size)), root])


def _middle_by_row(fit: Fit, loss: SmoothLoss, root: Floats, counts_rows: bool) -> Floats:
    """A row of weight w and gradient g adds w²g² times its terms' products; w copies add w·g²."""
    problem = fit.plain
    directions = problem.terms.slot_coefficients(
        root.T
    )  # (rank, slots + 1): each gives one part of a score
    squared_scores = partial(_squared_scores, loss, fit.slot_coefficients, counts_rows)
    assert fit.structure is not None
    whitening = fit.structure.inverse_root * problem.terms.sizes[:, None]
    if problem.weight * np.square(whitening).sum() > _MOST_AMPLIFICATION:
        look = partial(_products_of_scores, squared_scores, directions)
        middle: Floats = problem.data.sum(look, problem.fold.training)
        return middle
    # The slots' moments cost nothing for each level that a row does not have.
    moments = problem.data.sum(
        partial(_moments, squared_scores, problem.data.layout.slots), problem.fold.training, True
    )
    if moments is None:
        return np.zeros((len(directions),) * 2)
    slopes = directions[:, :-1]
    means = slopes @ moments.slot_means + directions[:, -1]
    return slopes @ moments.cross[:-1, :-1] @ slopes.T + moments.weight * np.outer(means, means)


def _middle_by_cluster(fit: Fit, loss: SmoothLoss, root: Floats) -> tuple[Floats, int]:
    """And the count of clusters among the training rows."""
    problem = fit.plain
    look = partial(_sums_by_cluster, loss, fit.slot_coefficients, problem.data.clusters)
    sums, sizes = problem.data.sum(look, problem.fold.training)
    directions = problem.terms.slot_coefficients(root.T)
    middle = np.zeros((len(directions),) * 2)
    step = _CELLS_AT_ONCE // len(directions) + 1
    for start in range(0, sums.shape[0], step):
        scores = sums[start : start + step] @ directions.T
        middle += scores.T @ scores
    return middle, int(np.count_nonzero(sizes))


def _squared_scores(
    loss: SmoothLoss, slot_coefficients: Floats, counts_rows: bool, rows: Rows
) -> Floats:
    gradients = loss.gradient(rows.y, rows.predict(slot_coefficients[None])[0])
    scores = rows.times_exposure(gradients)
    return rows.sent_weights * scores**2 if counts_rows else (rows.weights * gradients) ** 2


def _moments(squared_scores: Callable[[Rows], Floats], slots: int, rows: Rows) -> Moments | None:
    weights = squared_scores(rows)
    return measure(rows._replace(weights=weights), slots) if weights.any() else None


def _products_of_scores(
    squared_scores: Callable[[Rows], Floats], directions: Floats, rows: Rows
) -> Floats:
    scores = rows.predict(directions) * np.sqrt(squared_scores(rows))
    return scores @ scores.T


def _sums_by_cluster(
    loss: SmoothLoss, slot_coefficients: Floats, clusters: int, rows: Rows
) -> tuple[sparse.csr_array, Floats]:
    """(clusters, slots + 1): each cluster's gradient over the slots. Then its count of rows."""
    gradients = rows.weights * loss.gradient(rows.y, rows.predict(slot_coefficients[None])[0])
    members = sparse.csr_array(
        (gradients, (rows.clusters, np.arange(rows.size))), shape=(clusters, rows.size)
    )
    sizes = np.bincount(rows.clusters, minlength=clusters).astype(float)
    return members @ rows.as_sparse(len(slot_coefficients) - 1), sizes
