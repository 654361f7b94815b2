"""Minimises βᵀGβ − 2cᵀβ + penalty for a `SparseGram`, by Newton steps on the kept coefficients.

Whatever the kept coefficients are, the eliminated levels have their own minimum in closed form. The
objective that remains is smooth but for the kept terms' penalty, and is quadratic for as long as
the same levels follow. A step minimises that quadratic in two stages:

1. A proximal step, as if the Hessian had only its dense block and its diagonal. With one category
   it has no more, so the step is exact. Otherwise this chooses the *face*: the terms that are off
   their breakpoints, and their signs.
2. Conjugate gradients on that face, with the whole Hessian. A term that passes a breakpoint stops
   there.

The Hessian is singular wherever all the levels that add up to another term follow, as a region's
stores do. So it is damped until steps succeed, and less again as they do (Levenberg and Marquardt;
Nocedal and Wright, Numerical Optimization, section 10.3).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import pinvh

from app.arrays import Bools, Floats
from app.solvers.newton.extrapolation import extrapolation_weights
from app.solvers.penalty import Penalty
from app.solvers.quadratic.quadratic import Quadratic, QuadraticPath
from app.solvers.sparse.conjugate import conjugate_gradients
from app.solvers.sparse.gram import Schur, SparseGram
from app.solvers.sparse.levels import Levels, rise_of_levels, solve_levels

_ROUNDING = 8 * float(np.finfo(np.float64).eps)  # of a sum, as a share of its parts' sizes
_MAX_STEPS = 500  # for each penalty
# Damping is a share of the Gram matrix's diagonal. The least is above the elimination's rounding.
_LEAST_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 1e-12, 1e-4, 1e6
_MORE_DAMPING, _LESS_DAMPING = 10.0, 0.1
# Shares of the fall that a step's first slope promises. An exact Newton step achieves a half.
_POOR_STEP, _GOOD_STEP = 0.12, 0.35
_REDUCTION = 1e-3  # of the residual, on a face that the next step may change
_LEAST_DIAGONAL = 1e-300


class _Point(NamedTuple):
    kept: Floats
    gradient: Floats  # of the loss by the kept
    levels: Levels


class SparseQuadratic:
    """Has the interface of `Quadratic`."""

    def __init__(self, gram: SparseGram, penalty: Penalty) -> None:
        reach = np.inf if gram.intercept else 0.0
        with_constant = Penalty(
            np.append(0.0, penalty.factors),
            np.append(-reach, penalty.low),
            np.append(reach, penalty.high),
        )
        self.gram = gram
        self.kept_penalty = with_constant.select(gram.kept)
        self.level_penalty = with_constant.select(gram.eliminated)
        self.dense_penalty = with_constant.select(gram.kept[: gram.dense])
        self.sparse_penalty = with_constant.select(gram.kept[gram.dense :])
        self.kept_diagonal = np.maximum(gram.kept_diagonal, _LEAST_DIAGONAL)
        self.level_lengths = np.sqrt(np.maximum(gram.diagonal, _LEAST_DIAGONAL))
        self.damping = _LEAST_DAMPING  # with which the next penalty begins
        self._schur = Schur(gram, np.zeros(len(gram.diagonal)))

    def times(self, beta: Floats) -> Floats:
        """Gβ."""
        return self.gram.times(beta)

    def path(
        self, xty: Floats, l1s: Floats, l2s: Floats, start: Floats, tolerance: float
    ) -> QuadraticPath:
        """The minimiser at each penalty for c = `xty`, beginning at the coefficients `start`."""
        gram, c = self.gram, self.gram.raw_products(xty)
        kept_xty, level_xty = c[gram.kept], c[gram.eliminated]
        betas, converged = np.empty((len(l1s), len(start))), np.zeros(len(l1s), bool)
        guess = gram.raw_theta(start)[gram.kept]
        found = np.empty((len(l1s), len(guess)))
        for index, (l1, l2) in enumerate(zip(l1s.tolist(), l2s.tolist(), strict=True)):
            if index:
                weights = extrapolation_weights(l1s, l2s, index)
                ahead = weights @ found[index - len(weights) : index]
                guess = np.clip(ahead, *_breakpoints(self.kept_penalty, found[index - 1], l1))
            descent = _Descent(self, kept_xty, level_xty, l1, l2)
            point, converged[index] = descent.run(guess, tolerance)
            betas[index] = gram.beta(gram.joined(point.kept, point.levels.beta))
            found[index] = point.kept
        return QuadraticPath(betas, converged)

    def schur(self, inverse: Floats) -> Schur:
        """The last one, with all that it has formed, while the same levels follow alike."""
        if not np.array_equal(inverse, self._schur.inverse):
            self._schur = Schur(self.gram, inverse)
        return self._schur


@dataclass(frozen=True)
class _Descent:
    """The problem at one penalty."""

    quadratic: SparseQuadratic
    kept_xty: Floats
    level_xty: Floats
    l1: float
    l2: float

    def run(self, start: Floats, tolerance: float) -> tuple[_Point, bool]:
        """From the kept coefficients `start` to where it ends, and whether that is the minimum."""
        quadratic, penalty = self.quadratic, self.quadratic.kept_penalty
        point, damping, most_damping = self._at(start), quadratic.damping, 0.0
        for _ in range(_MAX_STEPS):
            allowed = self._allowed(point, tolerance)
            slopes = penalty.subgradient(point.kept, point.gradient, self.l1, self.l2)
            if (np.abs(slopes) <= allowed).all():
                quadratic.damping = max(most_damping * _LESS_DAMPING, _LEAST_DAMPING)
                return point, True
            if damping > _MOST_DAMPING:
                break
            trial = self._at(self._step(point, damping, allowed))
            achieved, most_damping = self._achieved(point, trial), max(most_damping, damping)
            if achieved > 0:
                point = trial
            if achieved < _POOR_STEP:
                damping = max(damping * _MORE_DAMPING, _FIRST_DAMPING)
            elif achieved > _GOOD_STEP:
                damping = max(damping * _LESS_DAMPING, _LEAST_DAMPING)
        return point, False

    def _at(self, kept: Floats) -> _Point:
        gram, penalty = self.quadratic.gram, self.quadratic.level_penalty
        pull = self.level_xty - gram.to_eliminated(kept)
        levels = solve_levels(pull, gram.diagonal, penalty, self.l1, self.l2)
        gradient = 2 * (gram.among_kept(kept) + gram.to_kept(levels.beta) - self.kept_xty)
        return _Point(kept, gradient, levels)

    def _allowed(self, point: _Point, tolerance: float) -> Floats:
        """How large each kept term's subgradient may stay.

        That is a share of its L1 penalty; or without one, of what a typical level's pull would be
        on a term of its length. Since |G_jk| ≤ length_j · length_k, the parts of (Gβ)_j add up to
        at most length_j · fit_size, which bounds its rounding.
        """
        lengths, level_lengths = np.sqrt(self.quadratic.kept_diagonal), self.quadratic.level_lengths
        fit_size = lengths @ np.abs(point.kept) + level_lengths @ np.abs(point.levels.beta)
        rounding = 2 * _ROUNDING * (lengths * fit_size + np.abs(self.kept_xty))
        typical_pull = np.abs(point.levels.pull).sum() / level_lengths.sum()
        kinks = self.l1 * self.quadratic.kept_penalty.factors
        allowed: Floats = tolerance * np.where(kinks > 0, kinks, lengths * typical_pull) + rounding
        return allowed

    def _achieved(self, point: _Point, trial: _Point) -> float:
        """The objective's fall, as a share of what its slope at the `point` promised.

        A quadratic rises by its mean slope times the step, in which nothing large cancels.
        """
        quadratic, factors = self.quadratic, self.quadratic.kept_penalty.factors
        step = trial.kept - point.kept
        penalty_rise = factors @ (
            self.l1 * (np.abs(trial.kept) - np.abs(point.kept))
            + self.l2 * step * (trial.kept + point.kept)
        )
        promised = point.gradient @ step + penalty_rise
        rise = (point.gradient + trial.gradient) / 2 @ step + penalty_rise
        rise += rise_of_levels(
            point.levels,
            trial.levels,
            quadratic.gram.diagonal,
            quadratic.level_penalty,
            self.l1,
            self.l2,
        )
        return float(rise / promised) if promised < 0 else 0.0

    def _step(self, point: _Point, damping: float, allowed: Floats) -> Floats:
        """The kept coefficients at the minimum of the damped quadratic model."""
        quadratic, dense = self.quadratic, self.quadratic.gram.dense
        schur, added = quadratic.schur(point.levels.inverse), damping * quadratic.kept_diagonal
        block = schur.dense_block + np.diag(added[:dense])
        start, half_gradient = point.kept[:dense], point.gradient / 2
        by_block = Quadratic(block, quadratic.dense_penalty).path(
            block @ start - half_gradient[:dense],
            np.array([self.l1]),
            np.array([self.l2]),
            start,
            0.0,
        )
        if dense == len(point.kept):
            return by_block.betas.ravel()
        diagonal = schur.sparse_diagonal + added[dense:]
        pull = diagonal * point.kept[dense:] - half_gradient[dense:]
        by_level = solve_levels(pull, diagonal, quadratic.sparse_penalty, self.l1, self.l2)
        proximal = np.append(by_block.betas[0], by_level.beta)

        penalty = quadratic.kept_penalty
        floors, ceilings = _breakpoints(penalty, proximal, self.l1)
        face = _Face(
            schur, added + self.l2 * penalty.factors, (floors < proximal) & (proximal < ceilings)
        )
        penalty_slope = penalty.factors * (self.l1 / 2 * np.sign(proximal) + self.l2 * point.kept)
        move = proximal - point.kept
        residual = -(half_gradient + penalty_slope) * face.free - face.times(move)
        is_settled = not (self.l1 or penalty.bounded or damping > _LEAST_DAMPING)
        further, _ = conjugate_gradients(
            face.times,
            face.precondition,
            residual,
            allowed / 2.5,
            0.0 if is_settled else _REDUCTION,
        )
        return np.clip(proximal + further, floors, ceilings)


class _Face:
    """The Hessian of the `free` kept terms, with `added` on its diagonal."""

    def __init__(self, schur: Schur, added: Floats, free: Bools) -> None:
        self._schur, self._added, self.free = schur, added, free
        dense = self._dense = schur.gram.dense
        block = schur.dense_block + np.diag(added[:dense])
        scales = free[:dense] / np.sqrt(np.maximum(block.diagonal(), _LEAST_DIAGONAL))
        self._inverse_block = pinvh(block * scales * scales[:, None]) * scales * scales[:, None]
        self._sparse_inverse = schur.gram.sparse_inverse(schur, added[dense:], free[dense:])

    def times(self, kept: Floats) -> Floats:
        return (self._schur.times(kept) + self._added * kept) * self.free

    def precondition(self, residual: Floats) -> Floats:
        dense = self._dense
        return np.append(
            self._inverse_block @ residual[:dense], self._sparse_inverse(residual[dense:])
        )


def _breakpoints(penalty: Penalty, beta: Floats, l1: float) -> tuple[Floats, Floats]:
    """Those on either side of each coefficient: its bounds and, under an L1 penalty, zero."""
    kinked = l1 * penalty.factors > 0
    return (
        np.where(kinked & (beta >= 0), np.maximum(penalty.low, 0.0), penalty.low),
        np.where(kinked & (beta <= 0), np.minimum(penalty.high, 0.0), penalty.high),
    )
