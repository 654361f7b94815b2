"""One Newton step on the kept coefficients, in two stages.

1. A proximal step, as if the Hessian had only its dense block and its diagonal. Without sparse
   terms it has no more, so the step is exact. Otherwise this chooses the *face*: the terms that are
   off their breakpoints, and their signs.
2. Conjugate gradients on that face, with the whole Hessian. A term that passes a breakpoint stops
   there, and the others go on without it. Dense ones may be nearly collinear and must move
   together, so all pause when the first of those stops.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.solvers.penalty import Penalty
from app.solvers.quadratic.quadratic import Quadratic
from app.solvers.sparse.chains import chain_inverse
from app.solvers.sparse.conjugate import Linear, conjugate_gradients
from app.solvers.sparse.gram import Schur, SparseGram
from app.solvers.sparse.levels import Levels, solve_levels

_LEAST_DIAGONAL = 1e-300  # so that a term of zeros divides nothing by zero
# Conjugate gradients stop at these shares of their first residual: where the next step may change
# the face, and where the damping is so notable that this one falls short anyway.
_ON_A_FACE, _WHEN_DAMPED, _NOTABLE_DAMPING = 1e-3, 0.03, 1e-5
LEAST_DAMPING = 1e-12  # of the Gram matrix's diagonal: above the elimination's rounding
_MAX_FACES = 5  # in one step
_MARGIN = 0.8  # of what is allowed, so that the step's end passes the test


class Point(NamedTuple):
    """Kept coefficients, and what follows from them."""

    kept: Floats
    gradient: Floats  # of the loss by the kept
    levels: Levels


class Blocks:
    """A Gram matrix, and the penalty on each of its blocks."""

    def __init__(self, gram: SparseGram, penalty: Penalty) -> None:
        on_theta = penalty.with_intercept(gram.intercept)
        self.gram = gram
        self.kept_penalty = on_theta.select(gram.kept)
        self.dense_penalty = on_theta.select(gram.kept[: gram.dense])
        self.sparse_penalty = on_theta.select(gram.kept[gram.dense :])
        self.level_penalty = on_theta.select(gram.eliminated)
        self.kept_lengths = np.sqrt(np.maximum(gram.kept_diagonal, _LEAST_DIAGONAL))
        self.level_lengths = np.sqrt(gram.diagonal)
        self.total_level_length = float(self.level_lengths.sum()) or 1.0
        self.mean_level_weight = float(gram.diagonal.sum()) / max(len(gram.diagonal), 1)
        self._schur = Schur(gram, np.zeros(len(gram.diagonal)))

    def schur(self, inverse: Floats) -> Schur:
        """The last one, with all that it has formed, while the same levels follow alike."""
        if not np.array_equal(inverse, self._schur.inverse):
            self._schur = Schur(self.gram, inverse)
        return self._schur


def step(
    blocks: Blocks, point: Point, l1: float, l2: float, damping: float, allowed: Floats
) -> Floats:
    """The kept coefficients at the damped model's minimum, to within the `allowed` subgradients."""
    hessian = _Damped(blocks, point.levels.inverse, damping)
    kept = _proximal(blocks, hessian, point, l1, l2)
    penalty, dense = blocks.kept_penalty, blocks.gram.dense
    if dense == len(kept):
        return kept
    reduction = _ON_A_FACE if l1 or penalty.bounded else 0.0
    if damping > _NOTABLE_DAMPING:
        reduction = _WHEN_DAMPED
    for _ in range(_MAX_FACES):
        floors, ceilings = breakpoints(penalty, kept, l1)
        face = _Face(hessian, l2 * penalty.factors, (floors < kept) & (kept < ceilings))
        penalty_slope = penalty.factors * (l1 / 2 * np.sign(kept) + l2 * point.kept)
        residual = -(point.gradient / 2 + penalty_slope) * face.free - face.times(kept - point.kept)
        move = conjugate_gradients(
            face.times,
            face.rough_inverse,
            face.chain_inverse,
            residual,
            _MARGIN * allowed / 2,
            reduction,
        )
        end = np.clip(kept + move, floors, ceilings)
        stopped = np.flatnonzero(end != kept + move)
        if not len(stopped):
            return end
        if len(of_dense := stopped[stopped < dense]):
            shares = (end - kept)[of_dense] / move[of_dense]
            first = of_dense[shares.argmin()]
            end, at_rest = np.clip(kept + shares.min() * move, floors, ceilings), end[first]
            end[first] = at_rest
        kept = end
    return kept


def breakpoints(penalty: Penalty, beta: Floats, l1: float) -> tuple[Floats, Floats]:
    """Those on either side of each coefficient: its bounds and, under an L1 penalty, zero."""
    kinked = l1 * penalty.factors > 0
    return (
        np.where(kinked & (beta >= 0), np.maximum(penalty.low, 0.0), penalty.low),
        np.where(kinked & (beta <= 0), np.minimum(penalty.high, 0.0), penalty.high),
    )


class _Damped:
    """The Hessian of the kept, plus `damping` times their own products.

    Of those, the dense terms get their whole block. Their diagonal would hold nearly collinear
    ones still, so it comes in only as the damping nears 1.
    """

    def __init__(self, blocks: Blocks, inverse: Floats, damping: float) -> None:
        gram, squares = blocks.gram, blocks.kept_lengths**2
        self.schur, self.dense = blocks.schur(inverse), gram.dense
        self._on_dense = damping * gram.by_dense[: gram.dense]
        self._on_dense += np.diag(
            max(min(damping, 1.0) ** 3, LEAST_DAMPING) * squares[: gram.dense]
        )
        self.on_sparse = damping * squares[gram.dense :]
        self.dense_block = self.schur.dense_block + self._on_dense

    def times(self, kept: Floats) -> Floats:
        product = self.schur.times(kept)
        product[: self.dense] += self._on_dense @ kept[: self.dense]
        product[self.dense :] += self.on_sparse * kept[self.dense :]
        return product


def _proximal(blocks: Blocks, hessian: _Damped, point: Point, l1: float, l2: float) -> Floats:
    """With M for the Hessian, the model is βᵀMβ − 2(Mβ₀ − gradient / 2)ᵀβ."""
    dense, half_gradient = hessian.dense, point.gradient / 2
    block, start = hessian.dense_block, point.kept[:dense]
    xty, l1s, l2s = block @ start - half_gradient[:dense], np.array([l1]), np.array([l2])
    of_dense = Quadratic(block, blocks.dense_penalty).path(xty, l1s, l2s, start, 0.0).betas.ravel()
    if dense == len(point.kept):
        return of_dense
    diagonal = hessian.schur.sparse_diagonal + hessian.on_sparse
    pull = diagonal * point.kept[dense:] - half_gradient[dense:]
    return np.append(of_dense, solve_levels(pull, diagonal, blocks.sparse_penalty, l1, l2).beta)


class _Face:
    """The Hessian of the `free` kept terms, with the `ridge` on its diagonal."""

    def __init__(self, hessian: _Damped, ridge: Floats, free: Bools) -> None:
        self._hessian, self._ridge, self.free = hessian, ridge, free
        dense, schur = hessian.dense, hessian.schur
        block = hessian.dense_block + np.diag(ridge[:dense])
        units = free[:dense] / np.sqrt(np.maximum(block.diagonal(), _LEAST_DIAGONAL))
        scales = np.outer(units, units)
        self._dense_inverse = np.linalg.inv(block * scales + np.diag(~free[:dense])) * scales
        self._added = hessian.on_sparse + ridge[dense:]
        self._sparse_inverse = schur.gram.sparse_inverse(schur, self._added, free[dense:])

    def times(self, kept: Floats) -> Floats:
        return (self._hessian.times(kept) + self._ridge * kept) * self.free

    def rough_inverse(self, residual: Floats) -> Floats:
        return self._by_blocks(self._sparse_inverse, residual)

    def chain_inverse(self) -> Linear | None:
        hessian = self._hessian
        sparse_inverse = chain_inverse(hessian.schur, self._added, self.free[hessian.dense :])
        return sparse_inverse and partial(self._by_blocks, sparse_inverse)

    def _by_blocks(self, sparse_inverse: Linear, residual: Floats) -> Floats:
        of_dense, of_sparse = residual[: self._hessian.dense], residual[self._hessian.dense :]
        return np.append(self._dense_inverse @ of_dense, sparse_inverse(of_sparse))
