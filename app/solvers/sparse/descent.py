"""Minimises βᵀGβ − 2cᵀβ + penalty at one penalty, by damped Newton steps on the kept coefficients.

Whatever those are, the eliminated levels have their own minimum in closed form. The objective that
remains is smooth but for the kept terms' penalty, and is quadratic while the same levels follow.

Its Hessian is singular wherever all the levels that add up to another term follow, as a region's
stores do. So it is damped until steps succeed, and less again as they do (Levenberg and Marquardt;
Nocedal and Wright, Numerical Optimization, section 10.3).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.solvers.sparse.levels import rise_of_levels, solve_levels
from app.solvers.sparse.step import LEAST_DAMPING, Blocks, Point, step

_ROUNDING = 8 * float(np.finfo(np.float64).eps)  # of a sum, as a share of its parts' sizes
_MAX_STEPS = 1000
_FIRST_DAMPING, _MOST_DAMPING = 1e-2, 1e6
_DAMPING_RATIO = 10.0
# Shares of the fall that a step's first slope promises. An exact Newton step achieves a half.
_POOR_STEP, _GOOD_STEP = 0.12, 0.35


class End(NamedTuple):
    point: Point
    converged: bool
    next_damping: float  # that suits a problem like this one


@dataclass(frozen=True)
class Descent:
    blocks: Blocks
    kept_xty: Floats
    level_xty: Floats
    l1: float
    l2: float

    def run(self, start: Floats, damping: float, tolerance: float) -> End:
        """From the kept coefficients `start`."""
        point, most_damping = self._at(start), 0.0
        for _ in range(_MAX_STEPS):
            allowed = self._allowed(point, tolerance)
            slopes = self.blocks.kept_penalty.subgradient(
                point.kept, point.gradient, self.l1, self.l2
            )
            if (np.abs(slopes) <= allowed).all():
                return End(point, True, max(most_damping / _DAMPING_RATIO, LEAST_DAMPING))
            if damping > _MOST_DAMPING:
                break
            trial = self._at(step(self.blocks, point, self.l1, self.l2, damping, allowed))
            achieved, most_damping = self._achieved(point, trial), max(most_damping, damping)
            if achieved > 0:
                point = trial
            if achieved < _POOR_STEP:
                damping = max(damping * _DAMPING_RATIO, _FIRST_DAMPING)
            elif achieved > _GOOD_STEP:
                damping = max(damping / _DAMPING_RATIO, LEAST_DAMPING)
        return End(point, False, _FIRST_DAMPING)

    def _at(self, kept: Floats) -> Point:
        gram = self.blocks.gram
        pull = self.level_xty - gram.to_eliminated(kept)
        levels = solve_levels(pull, gram.diagonal, self.blocks.level_penalty, self.l1, self.l2)
        gradient = 2 * (gram.among_kept(kept) + gram.to_kept(levels.beta) - self.kept_xty)
        return Point(kept, gradient, levels)

    def _allowed(self, point: Point, tolerance: float) -> Floats:
        """How large each kept term's subgradient may stay.

        That is a share of its L1 penalty; or without one, of what a typical level's pull would be
        on a term of its length. Under a ridge only the ridge's part of that pull counts, since
        nothing else settles collinear terms. Since |G_jk| ≤ length_j · length_k, the parts of
        (Gβ)_j add up to at most length_j · fit_size, which bounds its rounding.
        """
        lengths, level_lengths = self.blocks.kept_lengths, self.blocks.level_lengths
        fit_size = lengths @ np.abs(point.kept) + level_lengths @ np.abs(point.levels.beta)
        rounding = 2 * _ROUNDING * (lengths * fit_size + np.abs(self.kept_xty))
        pulls = np.abs(point.levels.pull).sum()
        if self.l2:
            pulls *= self.l2 / (self.l2 + self.blocks.mean_level_weight)
        typical_pull = pulls / self.blocks.total_level_length
        kinks = self.l1 * self.blocks.kept_penalty.factors
        allowed: Floats = tolerance * np.where(kinks > 0, kinks, lengths * typical_pull) + rounding
        return allowed

    def _achieved(self, point: Point, trial: Point) -> float:
        """The objective's fall, as a share of what its slope at the `point` promised.

        A quadratic rises by its mean slope times the move, in which nothing large cancels.
        """
        blocks, move = self.blocks, trial.kept - point.kept
        penalty_rise = blocks.kept_penalty.factors @ (
            self.l1 * (np.abs(trial.kept) - np.abs(point.kept))
            + self.l2 * move * (trial.kept + point.kept)
        )
        promised = point.gradient @ move + penalty_rise
        rise = (point.gradient + trial.gradient) / 2 @ move + penalty_rise
        rise += rise_of_levels(
            point.levels, trial.levels, blocks.gram.diagonal, blocks.level_penalty, self.l1, self.l2
        )
        return float(rise / promised) if promised < 0 else 0.0
