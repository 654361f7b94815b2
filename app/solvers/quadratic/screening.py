"""An L1 path over many more terms than rows, solved on the few that matter.

A run of penalties is solved on a working set; one matrix product then checks every term at every
penalty of the run (the batch screening of Qian et al., 2020). What passed is kept.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.penalty import Penalty

# (working set, λ1s, λ2s, start) → a row of coefficients, and of the loss's descent, for each λ
SolveRun = Callable[[Ints, Floats, Floats, Floats], tuple[Floats, Floats, Bools]]

_RUN = 16
_LARGEST_DROP = 0.7
_MOST_STOPS = 40


def screened_path(
    solve: SolveRun,
    penalty: Penalty,
    l1s: Floats,
    l2s: Floats,
    start: Floats,
    descent: Floats,
    spare: int,
) -> tuple[Floats, Bools]:
    """`descent` is minus the loss's gradient at `start`; a set has `spare` terms that are zero."""
    l1s, l2s, asked = _with_stops(penalty.threshold(descent), l1s, l2s)
    out = np.empty((len(l1s), len(start)))
    converged = np.zeros(len(l1s), bool)
    free = penalty.factors == 0
    inverse = 1 / np.where(free, 1.0, penalty.factors)
    beta, pressure, kept, done = start, np.abs(descent) * inverse, free, 0
    while done < len(l1s):
        run = slice(done, done + _RUN)
        chosen = kept | (beta != 0)
        extra = min(len(beta), spare + int(chosen.sum()) * 3 // 2)
        chosen[np.argpartition(pressure, -extra)[-extra:]] = True
        chosen |= l1s[run][-1] == 0
        betas, descents, solved = solve(np.flatnonzero(chosen), l1s[run], l2s[run], beta)

        pressures = np.abs(descents) * inverse
        if penalty.bounded:
            pressures *= np.where(descents > 0, penalty.high > 0, penalty.low < 0)
        missed = (pressures > l1s[run, None]) & ~chosen & (betas == 0)
        failed = missed.any(axis=1)
        passed = int(failed.argmax()) if failed.any() else len(betas)
        out[done : done + passed] = betas[:passed]
        converged[done : done + passed] = solved[:passed]
        done += passed
        beta, pressure = betas[min(passed, len(betas) - 1)], pressures[-1]
        kept = free if passed else chosen
        if passed < len(betas):
            kept = kept | _worst(missed[passed], pressures[passed], spare)
    return out if len(asked) == len(out) else out[asked], converged[asked]


def _worst(missed: Bools, pressure: Floats, most: int) -> Bools:
    ranked = np.sort(pressure[missed])
    worst: Bools = missed & (pressure >= ranked[-most:][0])
    return worst


def _with_stops(top: float, l1s: Floats, l2s: Floats) -> tuple[Floats, Floats, list[int]]:
    """Adds stops where λ1 falls steeply, since a warm start only helps from nearby."""
    stops: list[tuple[float, float]] = []
    asked = []
    for (before, l1), l2 in zip(pairwise([top, *l1s]), l2s, strict=True):
        if 0 < l1 < before * _LARGEST_DROP:
            count = min(int(np.log(l1 / before) / np.log(_LARGEST_DROP)), _MOST_STOPS)
            stops += [(stop, l2) for stop in np.geomspace(before, l1, count + 2)[1:-1]]
        asked.append(len(stops))
        stops.append((l1, l2))
    all_l1s, all_l2s = np.array(stops).T.copy()
    return all_l1s, all_l2s, asked
