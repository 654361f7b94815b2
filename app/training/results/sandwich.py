"""The middle of a robust or a clustered covariance (White, 1980; Liang and Zeger, 1986).

It is Σ s·sᵀ over rows or clusters, where s = Rᵀ · gradient is their score and R is the `root` of
the inverse Hessian. With several outputs, a score is the sum of theirs.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from app.arrays import Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.losses import SmoothLoss
from app.training.data.level_loops import prefetch
from app.training.data.moments import Moments, measure
from app.training.data.rows import Rows
from app.training.fit.final import Fit

# Cross-products lose this factor of their precision to collinearity, and still keep eight digits.
_MOST_AMPLIFICATION = 1e8
_CELLS_AT_ONCE = 1 << 22
_TILE = 64  # rows


@dataclass(frozen=True)
class _Gradients:
    """Gives the weighted gradient of each row's loss, as (outputs, rows) even if there is one."""

    loss: SmoothLoss
    slot_coefficients: Floats
    # A row of weight w adds w² times its products, but as w copies of itself only w times.
    as_copies: bool = False

    def __call__(self, rows: Rows) -> Floats:
        gradients = self.loss.gradient(rows.y, rows.predict(self.slot_coefficients[None])[0])
        weights = rows.weights / np.sqrt(rows.sent_weights) if self.as_copies else rows.weights
        return np.atleast_2d(weights * gradients)


def middle_by_row(fit: Fit, loss: SmoothLoss, root: Floats, counts_rows: bool) -> Floats:
    """(rank, rank). If `counts_rows`, a weight stands for so many rows."""
    problem, directions = fit.plain, _directions(fit, root)
    gradients = _Gradients(loss, fit.slot_coefficients, counts_rows)
    assert fit.structure is not None
    whitening = fit.structure.inverse_root * problem.terms.sizes[:, None]
    amplification = problem.weight * np.square(whitening).sum()
    if loss.shape or problem.data.sparse or amplification > _MOST_AMPLIFICATION:
        look = partial(_products_of_scores, gradients, directions)
        middle: Floats = problem.data.sum(look, problem.fold.training)
        return middle
    # The slots' moments cost nothing for each level that a row does not have.
    moments = problem.data.sum(
        partial(_moments, gradients, problem.data.layout.slots), problem.fold.training, True
    )
    if moments is None:
        return np.zeros((root.shape[-1],) * 2)
    slopes, constants = directions[0, :, :-1], directions[0, :, -1]
    means = slopes @ moments.slot_means + constants
    return slopes @ moments.cross[:-1, :-1] @ slopes.T + moments.weight * np.outer(means, means)


def middle_by_cluster(fit: Fit, loss: SmoothLoss, root: Floats) -> tuple[Floats, int]:
    """And the count of clusters among the training rows."""
    problem, rank = fit.plain, root.shape[-1]
    gradients, clusters = _Gradients(loss, fit.slot_coefficients), problem.data.clusters
    if problem.data.sparse:  # a score is then far shorter than a gradient
        by_slot = np.ascontiguousarray(_directions(fit, root)[0].T)
        by_score = partial(_scores_by_cluster, gradients, by_slot, clusters)
        scores, sizes = problem.data.sum(by_score, problem.fold.training, crossed=True)
        return scores.T @ scores, int(np.count_nonzero(sizes))
    look = partial(_sums_by_cluster, gradients, clusters)
    sums, sizes = problem.data.sum(look, problem.fold.training)
    directions = np.hstack(list(_directions(fit, root)))
    middle, step = np.zeros((rank, rank)), _CELLS_AT_ONCE // max(rank, 1) + 1
    for start in range(0, sums.shape[0], step):
        scores = sums[start : start + step] @ directions.T
        middle += scores.T @ scores
    return middle, int(np.count_nonzero(sizes))


def _directions(fit: Fit, root: Floats) -> Floats:
    """(outputs, rank, slots + 1): slot coefficients, each of which gives one part of a score."""
    by_output = root if root.ndim == 3 else root[None]
    return np.array([fit.plain.terms.slot_coefficients(each.T) for each in by_output])


def _moments(gradients: _Gradients, slots: int, rows: Rows) -> Moments | None:
    weights = np.square(gradients(rows)[0])
    return measure(rows._replace(weights=weights), slots) if weights.any() else None


def _products_of_scores(gradients: _Gradients, directions: Floats, rows: Rows) -> Floats:
    scores = np.zeros((directions.shape[1], rows.size))
    for of_output, gradient in zip(directions, gradients(rows), strict=True):
        scores += rows.predict(of_output) * gradient
    return scores @ scores.T


def _scores_by_cluster(
    gradients: _Gradients, by_slot: Floats, clusters: int, rows: Rows
) -> tuple[Floats, Floats]:
    """(clusters, rank) of one output, from its directions (slots + 1, rank). Then their sizes."""
    sums = np.zeros((clusters, by_slot.shape[1]))
    _add_scores(rows.dense, rows.levels, rows.clusters, gradients(rows)[0], by_slot, sums)
    return sums, np.bincount(rows.clusters, minlength=clusters).astype(float)


@compiled("f8[:,::1], i4[:,::1], i4[::1], f8[::1], f8[:,::1], f8[:,::1]")
def _add_scores(
    dense: Floats, levels: Ints, clusters: Ints, gradients: Floats, by_slot: Floats, sums: Floats
) -> None:
    """A tile's levels and clusters are asked for first, since they lie all over the memory."""
    width, rank = dense.shape[1], np.uint32(sums.shape[1])
    for first in range(0, len(dense), _TILE):
        for row in range(first, min(first + _TILE, len(dense))):
            prefetch(sums, clusters[row])
            for category in range(levels.shape[1]):
                prefetch(by_slot, width + levels[row, category])
        scores = dense[first : first + _TILE] @ by_slot[:width] + by_slot[-1]
        for category in range(levels.shape[1]):
            for at in range(len(scores)):
                slot = np.uint32(width + levels[first + at, category])
                for part in range(rank):
                    scores[at, part] += by_slot[slot, part]
        for at in range(len(scores)):
            cluster, gradient = np.uint32(clusters[first + at]), gradients[first + at]
            for part in range(rank):
                sums[cluster, part] += gradient * scores[at, part]


def _sums_by_cluster(
    gradients: _Gradients, clusters: int, rows: Rows
) -> tuple[sparse.csr_array, Floats]:
    """(clusters, outputs · (slots + 1)): each cluster's gradient. Then its count of rows."""
    matrix = rows.as_sparse(gradients.slot_coefficients.shape[-1] - 1)
    places = rows.clusters, np.arange(rows.size)
    by_output = [
        sparse.csr_array((gradient, places), shape=(clusters, rows.size)) @ matrix
        for gradient in gradients(rows)
    ]
    sizes = np.bincount(rows.clusters, minlength=clusters).astype(float)
    return sparse.hstack(by_output, format="csr"), sizes
