"""A problem of several outputs, written as one of a single output with no intercept.

    theta (outputs, 1 + terms)   ──stacked──▶   0, then each output's intercept and terms in turn

The outputs' intercepts are then terms that bear no penalty, and Newton's steps need not know.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.arrays import Floats
from app.solvers.losses import Multinomial
from app.solvers.newton.operator import Gram
from app.solvers.penalty import Penalty
from app.solvers.sparse.gram import SparseGram
from app.solvers.sparse.outputs import stacked_gram


def stacked(theta: Floats) -> Floats:
    """Of one theta."""
    return np.append(0.0, theta)


def unstacked(thetas: NDArray[Any], outputs: int) -> NDArray[Any]:
    """The inverse of `stacked`, along the last axis."""
    return thetas[..., 1:].reshape(*thetas.shape[:-1], outputs, -1)


def stacked_penalty(penalty: Penalty, outputs: int, intercept: bool) -> Penalty:
    """Each output's intercept is among the stacked terms."""
    return Penalty(*(np.tile(each, outputs) for each in penalty.with_intercept(intercept)))


def stacked_hessian(loss: Multinomial, by_pair: list[Gram]) -> Gram:
    """From the cross-products under each pair's weights, which add to four of its blocks."""
    size = 1 + len(by_pair[0].mean)
    side = loss.classes * size
    if isinstance(by_pair[0].matrix, SparseGram):
        return Gram(0.0, np.zeros(side), _sparse_hessian(loss, by_pair))
    hessian = np.zeros((loss.classes, size, loss.classes, size))
    for (first, second), gram in zip(loss.pairs, by_pair, strict=True):
        assert not isinstance(gram.matrix, SparseGram)
        mean = np.append(1.0, gram.mean)
        block = np.outer(gram.weight * mean, mean)
        block[1:, 1:] += gram.matrix @ gram.matrix.T if gram.is_root else gram.matrix
        hessian[first, :, first] += block
        hessian[second, :, second] += block
        hessian[first, :, second] = hessian[second, :, first] = -block
    return Gram(0.0, np.zeros(side), hessian.reshape(side, side))


def _sparse_hessian(loss: Multinomial, by_pair: list[Gram]) -> SparseGram:
    grams = [gram.matrix for gram in by_pair if isinstance(gram.matrix, SparseGram)]
    identity = np.eye(loss.classes)
    differences = [identity[first] - identity[second] for first, second in loss.pairs]
    centres = np.zeros(len(by_pair[0].mean))
    if grams[0].intercept:
        centres = grams[0].sums[1:] / by_pair[0].weight - by_pair[0].mean
    return stacked_gram([np.outer(each, each) for each in differences], grams, centres)


def centred(thetas: Floats, penalty: Penalty, l1s: Floats, l2s: Floats) -> Floats:
    """Of the thetas that predict the same and are equally good, that about zero, at each penalty.

    A number added to one term of all classes changes no probability. The L1 penalty is least where
    their median is 0, and the L2 penalty where their mean is, which is also taken if there is none.
    Bounds, or both penalties together, leave no such choice.
    """
    factors = np.append(0.0, penalty.factors)
    unbounded = np.append(True, np.isinf(penalty.low) & np.isinf(penalty.high))
    l1s, l2s = l1s[:, None], l2s[:, None]
    under_l1 = np.where(l2s == 0, np.median(thetas, axis=1), 0.0)
    middles = np.where(l1s * factors == 0, thetas.mean(axis=1), under_l1)
    return thetas - np.where(unbounded, middles, 0.0)[:, None]
