"""An L1 path over many more terms than rows, solved on the few that matter.

A batch of penalties is solved on a working set of terms. One matrix product then checks every
term at every penalty of the batch: a term may stay at zero if its *score*, |gradient| / factor,
is at most λ1. The solutions up to the first that fails are kept, and the terms that it missed join
the working set. This is the batch screening of Qian et al. (2020).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.lanes import LANES
from app.solvers.penalty import Penalty
from app.solvers.solutions import Solutions

_BATCH_SIZE = LANES  # penalties: their gradients are then one thin product
_STEEPEST_DROP = 0.7  # a warm start helps only from a λ1 that is within this ratio
_MOST_STOPS = 40  # between two penalties, however far apart they are


class Batch(NamedTuple):
    """Solutions on a working set, written out for all the terms."""

    solutions: Solutions
    gradients: Floats  # (penalties, terms): of the loss, at each solution


# (working set, λ1s, λ2s, theta to start from)
SolveBatch = Callable[[Ints, Floats, Floats, Floats], Batch]


class Route(NamedTuple):
    """The penalties that were asked for, with stops between them."""

    l1s: Floats
    l2s: Floats
    asked: list[int]  # where those that were asked for are


def screened_path(
    solve: SolveBatch,
    penalty: Penalty,
    l1s: Floats,
    l2s: Floats,
    *,
    start: Floats,
    gradient: Floats,
    spare: int,
) -> Solutions:
    """Solves the path from the theta `start`, at which the loss has this `gradient` (terms,).

    A working set has room for about `spare` terms beyond those that are non-zero. Of several
    outputs, a term is in it for all or for none.
    """
    route = with_stops(penalty.threshold(gradient), l1s, l2s)
    thetas = np.empty((len(route.l1s), *start.shape))
    converged = np.zeros(len(route.l1s), bool)
    free = penalty.factors == 0
    inverse_factors = 1 / np.where(free, 1.0, penalty.factors)
    rising, falling = inverse_factors * (penalty.high > 0), inverse_factors * (penalty.low < 0)

    def scores_at(thetas: Floats, gradients: Floats) -> tuple[Floats, Bools]:
        """(penalties, terms): each term's score, and whether it is non-zero."""
        by_output = (len(thetas), -1, len(free) + 1)
        thetas = np.ascontiguousarray(thetas).reshape(by_output)
        gradients = np.ascontiguousarray(gradients).reshape(*thetas.shape[:2], -1)
        return _scores(thetas, gradients, rising, falling)

    scores, in_use = scores_at(start[None], gradient[None])
    theta, required, done = start, free | in_use[0], 0
    while done < len(route.l1s):
        batch_l1s = route.l1s[done : done + _BATCH_SIZE]
        batch_l2s = route.l2s[done : done + _BATCH_SIZE]
        working = _working_set(required, scores[-1], spare)
        if batch_l1s[-1] == 0:
            working[:] = True
        solutions, gradients = solve(np.flatnonzero(working), batch_l1s, batch_l2s, theta)

        scores, in_use = scores_at(solutions.thetas, gradients)
        missed = (scores > batch_l1s[:, None]) & ~(working | in_use)
        failed = missed.any(axis=1)
        passed = int(failed.argmax()) if failed.any() else len(failed)
        thetas[done : done + passed] = solutions.thetas[:passed]
        converged[done : done + passed] = solutions.converged[:passed]
        done += passed

        # A batch that got nowhere keeps its whole working set, so the loop must end.
        last = min(passed, len(failed) - 1)
        theta, required = solutions.thetas[last], in_use[last] | (free if passed else working)
        if failed.any():
            required |= _highest(missed[last], scores[last], spare)
    if len(route.asked) == len(thetas):
        return Solutions(thetas, converged)
    return Solutions(thetas[route.asked], converged[route.asked])


@compiled("f8[:,:,::1], f8[:,:,::1], f8[::1], f8[::1]")
def _scores(
    thetas: Floats, gradients: Floats, rising: Floats, falling: Floats
) -> tuple[Floats, Bools]:
    """The greatest over the outputs. `rising` and `falling` are 1 / factor, or 0 at a bound."""
    penalties, outputs, terms = gradients.shape
    scores, in_use = np.zeros((penalties, terms)), np.zeros((penalties, terms), np.bool_)
    for at in range(penalties):
        for output in range(outputs):
            gradient, beta = gradients[at, output], thetas[at, output, 1:]
            for j in range(terms):
                score = max(-gradient[j] * rising[j], gradient[j] * falling[j])
                scores[at, j] = max(scores[at, j], score)
            for j in range(terms):
                in_use[at, j] |= beta[j] != 0
    return scores, in_use


def _working_set(required: Bools, scores: Floats, spare: int) -> Bools:
    """The required terms, and those with the highest scores, with room for half as many again."""
    count = min(len(scores), spare + int(required.sum()) * 3 // 2)
    working = required.copy()
    working[np.argpartition(scores, -count)[-count:]] = True
    return working


def _highest(among: Bools, scores: Floats, most: int) -> Bools:
    cutoff = np.sort(scores[among])[-most:][0]
    highest: Bools = among & (scores >= cutoff)
    return highest


def with_stops(first_l1: float, l1s: Floats, l2s: Floats) -> Route:
    """Adds stops where λ1 falls steeply, beginning with its fall from `first_l1`."""
    all_l1s: list[float] = []
    all_l2s: list[float] = []
    asked = []
    previous = first_l1
    for l1, l2 in zip(l1s, l2s, strict=True):
        if 0 < l1 < previous * _STEEPEST_DROP:
            drops = (np.log(l1) - np.log(previous)) / np.log(_STEEPEST_DROP)
            count = min(int(drops), _MOST_STOPS)
            all_l1s.extend(np.geomspace(previous, l1, count + 2)[1:-1])
            all_l2s.extend([l2] * count)
        asked.append(len(all_l1s))
        all_l1s.append(l1)
        all_l2s.append(l2)
        previous = l1
    return Route(np.array(all_l1s), np.array(all_l2s), asked)
