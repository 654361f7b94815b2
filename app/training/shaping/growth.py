"""Adds to a working model the slots that its rows support, best first.

For new slots Z, let S be their Hessian and b their scores, both net of what the model's own slots
explain. With the penalty λ and the dispersion φ, the log of the Bayes factor for adding them is

    ½ · bᵀ(S + λ)⁻¹b / φ  −  ½ · log det(1 + S / λ)

(Tipping and Faul, 2003, for a block). One Cholesky factor gives it for every prefix of Z, and so
for every resolution. Accepting a block sweeps it out of S and b, so the rows are read only once.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from app.arrays import Floats
from app.training.shaping.axes import Shape, Singles
from app.training.shaping.working import WorkingModel, cross_products, fit_working_model

# The log of the Bayes factor that a shape needs. Pairs are many, so some look good by chance.
_NEEDED_BY_A_CURVE, _NEEDED_BY_A_NEW_PAIR, _NEEDED_TO_REFINE = 0.3, 1.0, 1.0
# Pairs must also remove this share of the loss, or a large table would bury the few that matter.
_LEAST_SHARE_OF_A_PAIR = 0.001
# The finest waves are so small that they cost no evidence, but they do cost time and room.
_COST_OF_A_SLOT = 0.04
_MOST_SLOTS = 950  # a little under what a table read in chunks may have


@dataclass(frozen=True)
class Shaped:
    """A working model, and how many steps of each shape it has."""

    model: WorkingModel
    steps: dict[Shape, int]
    owners: list[Shape | None]  # of each slot; None for the constant and for what stays straight
    growing: frozenset[Shape] = frozenset()  # pairs that have not yet turned a finer step down


@dataclass
class _Proposal:
    shape: Shape
    have: int  # steps
    most: int
    first: int  # the place of its first slot that is not yet in the model
    dispersion: float

    @property
    def slots(self) -> slice:
        return slice(
            self.first, self.first + self.shape.sizes[self.most] - self.shape.sizes[self.have]
        )


def grow(shaped: Shaped, wishes: dict[Shape, int]) -> Shaped:
    """`wishes` are the most steps to try of each shape. If none is taken, `shaped` comes back."""
    model, steps = shaped.model, dict(shaped.steps)
    wishes = {shape: most for shape, most in wishes.items() if most > steps.get(shape, 0)}
    if not wishes:
        return shaped
    blocks = [shape.values(steps.get(shape, 0), most) for shape, most in wishes.items()]
    proposals, first = [], 0
    for (shape, most), block in zip(wishes.items(), blocks, strict=True):
        proposals.append(
            _Proposal(shape, steps.get(shape, 0), most, first, _dispersion(model, block))
        )
        first += len(block)
    candidates = np.concatenate(blocks)
    evidence = _Evidence(model, candidates)
    taken: list[int] = []
    owners = list(shaped.owners)

    # A gain seldom rises as others are accepted, so only the leader's is worked out anew.
    queue = [(-np.inf, at) for at in range(len(proposals))]
    while queue:
        _, at = heapq.heappop(queue)
        proposal = proposals[at]
        gain, best = evidence.best_step(proposal)
        size = proposal.shape.sizes[best] - proposal.shape.sizes[proposal.have]
        if gain <= 0 or len(model.slots) + len(taken) + size > _MOST_SLOTS:
            continue
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, at))
            continue
        evidence.accept(slice(proposal.first, proposal.first + size))
        taken += range(proposal.first, proposal.first + size)
        owners += [proposal.shape] * size
        steps[proposal.shape] = best
    if not taken:
        return shaped
    slots = np.concatenate([model.slots, candidates[taken]])
    took_all = {shape for shape, most in wishes.items() if steps.get(shape) == most}
    growing = frozenset(s for s in (shaped.growing - set(wishes)) | took_all if len(s.axes) > 1)
    return Shaped(fit_working_model(model.observed, slots, model), steps, owners, growing)


def _dispersion(model: WorkingModel, block: Singles) -> float:
    """Where a block's slots are large the noise may be too, and would pass for a signal."""
    sizes = np.einsum("ij,ij->j", block, block)
    expected = sizes @ model.row_hessians
    return max(
        model.dispersion, float(sizes @ np.square(model.scores) / expected) if expected else 0.0
    )


class _Evidence:
    def __init__(self, model: WorkingModel, candidates: Singles) -> None:
        weights = model.row_hessians
        with_model = cross_products(model.slots, candidates, weights)
        explained = solve_triangular(np.linalg.cholesky(model.hessian), with_model, lower=True)
        self._hessian = cross_products(candidates, None, weights) - explained.T @ explained
        self._scores: Floats = (candidates @ model.scores.astype(np.float32)).astype(float)
        self._penalty = model.penalty
        self._rows = np.count_nonzero(weights)

    def gains(self, slots: slice, dispersion: float) -> Floats:
        """The log of the Bayes factor of the first of these slots, of the first two, and so on."""
        lower = self._factor(slots)
        whitened = solve_triangular(lower, self._scores[slots], lower=True, check_finite=False)
        fits = np.square(whitened) / (2 * dispersion)
        gains: Floats = np.cumsum(fits - np.log(lower.diagonal() / np.sqrt(self._penalty)))
        return gains

    def best_step(self, proposal: _Proposal) -> tuple[float, int]:
        """The steps at which the shape has the most evidence, and by how much that passes."""
        shape, gains = proposal.shape, self.gains(proposal.slots, proposal.dispersion)
        ends = (
            np.array(shape.sizes[proposal.have + 1 : proposal.most + 1])
            - shape.sizes[proposal.have]
        )
        needed = _NEEDED_BY_A_CURVE
        if len(shape.axes) > 1:
            needed = _NEEDED_TO_REFINE if proposal.have else _NEEDED_BY_A_NEW_PAIR
            needed = max(needed, _LEAST_SHARE_OF_A_PAIR * self._rows / 2)
        gains -= _COST_OF_A_SLOT * np.arange(1, len(gains) + 1)
        best = int(gains[ends - 1].argmax())
        return float(gains[ends[best] - 1] - needed), proposal.have + 1 + best

    def accept(self, slots: slice) -> None:
        lower = self._factor(slots)
        explained = solve_triangular(lower, self._hessian[slots], lower=True, check_finite=False)
        self._scores -= solve_triangular(lower, self._scores[slots], lower=True) @ explained
        self._hessian -= explained.T @ explained

    def _factor(self, slots: slice) -> Floats:
        block = self._hessian[slots, slots]
        return np.asarray(np.linalg.cholesky(block + self._penalty * np.eye(len(block))), float)
