"""Minimises βᵀGβ − 2cᵀβ + penalty exactly, by Newton steps on the coefficients that may move.

The active-set method of Osborne, Presnell and Turlach (2000), with bounds. A coefficient's
*breakpoints* are its bounds and, under an L1 penalty, zero. The *active* terms lie strictly between
two of them, so their signs s are fixed, and half the objective is a plain quadratic in them:

    subgradient = Gβ − c + λ2·factor·β + kink·s,   where kink = λ1·factor / 2
    Hessian     = G + λ2·diag(factor)

A Newton step goes to its minimum, or stops at the first breakpoint, and that term leaves. After a
full step, terms that violate their optimality condition join. The objective falls with each step,
so no active set returns. The Hessian's Cholesky factor is updated, not recomputed, and the cost
does not depend on how correlated the terms are.

Everything here is of half the objective. active_terms.py explains the arguments that it shares.
"""

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.quadratic import active_terms, cholesky
from app.solvers.structs import Matrix, Struct, compiled_as_annotated
from app.solvers.vectors import dot

_ROUNDING = 8 * float(np.finfo(np.float64).eps)  # of a sum, as a share of its parts' sizes
_MAX_STEPS, _MAX_STEPS_PER_TERM = 100, 2  # for each penalty; the two add up
_JOINING, _ACTIVE_PER_JOINING = 8, 4  # a step admits 8 terms, and one more for every 4 active
_ACTIVE_PER_STEP = 40  # a new factor costs about one step for this many active terms
_LEAST_DIAGONAL = 1e-300  # so that a term of zeros divides nothing by zero


class ActiveSet(Struct):
    """G and the penalty, with the active terms and their factor as the last walk left them."""

    matrix: Matrix
    is_root: bool
    gram_diagonal: Floats
    lengths: Floats  # its square roots
    factors: Floats
    low: Floats
    high: Floats

    active: Ints
    count: int
    upper: Matrix
    factored_l2: float
    diagonal: Floats  # of the Hessian at that λ2


@compiled_as_annotated
def new_active_set(
    matrix: Matrix, is_root: bool, factors: Floats, low: Floats, high: Floats
) -> ActiveSet:
    """One in which no term is active yet."""
    state = ActiveSet()
    state.matrix, state.is_root, state.gram_diagonal = matrix, is_root, np.empty(len(matrix))
    for j in range(len(matrix)):
        row = matrix[j]
        state.gram_diagonal[j] = max(dot(row, row) if is_root else row[j], _LEAST_DIAGONAL)
    state.lengths, state.diagonal = np.sqrt(state.gram_diagonal), np.empty(len(matrix))
    state.factors, state.low, state.high = factors, low, high
    state.active, state.upper = np.empty(len(matrix), np.int64), np.empty((0, 0))
    return state


@compiled()
def times(state: ActiveSet, beta: Floats, among: Ints) -> Floats:
    """Gβ, which is right for the terms `among`. They must include those that are non-zero."""
    matrix = state.matrix
    combined = np.zeros(matrix.shape[1])
    for j in among:
        if beta[j] != 0.0:
            for k in range(len(combined)):
                combined[k] += beta[j] * matrix[j, k]
    if not state.is_root:
        return combined
    product = np.empty(len(beta))
    for j in among:
        product[j] = dot(matrix[j], combined)
    return product


@compiled()
def _activate_interior(state: ActiveSet, beta: Floats, among: Ints, l2: float) -> None:
    """Begins with the terms that are off their breakpoints: one factor costs less than joins."""
    for j in among:
        if beta[j] != 0.0 and state.low[j] < beta[j] < state.high[j]:
            state.active[state.count] = j
            state.count += 1
    _refactor(state, l2)


@compiled()
def _refactor(state: ActiveSet, l2: float) -> None:
    state.factored_l2 = l2
    for j in range(len(state.diagonal)):
        state.diagonal[j] = state.gram_diagonal[j] + l2 * state.factors[j]
    if state.count:
        terms = state.active[: state.count]
        state.upper = active_terms.refactor(
            state.matrix, state.is_root, state.diagonal, state.upper, terms
        )


@compiled()
def _subgradient(smooth: float, beta: float, kink: float, low: float, high: float) -> float:
    """`Penalty.subgradient` for one coefficient, whose slope is `smooth` but for the kink."""
    right_slope = smooth + (kink if beta >= 0 else -kink)
    if right_slope < 0 and beta < high:
        return right_slope
    left_slope = smooth + (kink if beta > 0 else -kink)
    if left_slope > 0 and beta > low:
        return left_slope
    return 0.0


@compiled()
def _breakpoints(
    beta: float, subgradient: float, kink: float, low: float, high: float
) -> tuple[float, float]:
    """The breakpoints on either side of a coefficient that is about to move downhill."""
    if kink == 0:
        return low, high
    if beta > 0 or (beta == 0 and subgradient < 0):
        return max(low, 0.0), high
    return low, min(high, 0.0)


@compiled()
def _step(
    upper: Floats,
    active: Ints,
    count: int,
    beta: Floats,
    subgradient: Floats,
    floors: Floats,
    ceilings: Floats,
) -> int:
    """Moves the active terms to their minimum. Returns how many met no breakpoint on the way."""
    step = np.empty(count)
    room = np.empty(count)  # the share of the step at which each meets a breakpoint
    while count:
        for at in range(count):
            step[at] = -subgradient[active[at]]
        cholesky.solve(upper, step[:count])

        share = 1.0
        for at in range(count):
            room[at] = np.inf
            if step[at] != 0.0:
                j = active[at]
                ahead = ceilings[j] if step[at] > 0 else floors[j]
                room[at] = (ahead - beta[j]) / step[at]
                share = min(share, room[at])

        for at in range(count - 1, -1, -1):
            j = active[at]
            beta[j] = min(max(beta[j] + share * step[at], floors[j]), ceilings[j])
            subgradient[j] *= 1 - share  # it is linear along the step, and 0 at its end
            if room[at] <= share:
                beta[j] = ceilings[j] if step[at] > 0 else floors[j]
                count = active_terms.leave(upper, active, count, at)
        if share == 1.0:
            break
    return count


@compiled()
def _most_promising(subgradient: Floats, diagonal: Floats, terms: Ints, most: int) -> Ints:
    """The terms whose own move would gain most, best first."""
    gains = np.empty(len(terms))
    for at, j in enumerate(terms):
        gains[at] = abs(subgradient[j]) / np.sqrt(diagonal[j])  # the root of twice the gain
    chosen = np.empty(min(most, len(terms)), np.int64)
    for place in range(len(chosen)):
        best = np.argmax(gains)
        chosen[place], gains[best] = terms[best], -1.0
    return chosen


@compiled()
def _steps_to_come(excess: float, last_excess: float) -> float:
    """Until the excess is down to 1, if it goes on shrinking as in the last step."""
    if 1 < excess < last_excess < np.inf:
        return float(np.log(excess) / np.log(last_excess / excess))
    return 0.0


@compiled_as_annotated
def walk_path(
    state: ActiveSet,
    xty: Floats,
    among: Ints,  # the terms that may move
    # The path, and when to stop.
    l1s: Floats,
    l2s: Floats,
    tolerance: float,
    most_active: int,
    beta: Floats,  # where to begin; it is updated in place
    # The results: (penalties, terms) and (penalties,).
    betas: Matrix,
    converged: Bools,
) -> int:
    """Fills in a solution for each penalty, unless more than `most_active` terms become active.

    Returns how many penalties are done. A factor made at a larger λ2 still gives steps that go
    downhill, so it is kept until the extra steps, past and foreseen, cost as much as a new one.
    """
    matrix, is_root, lengths, diagonal = state.matrix, state.is_root, state.lengths, state.diagonal
    factors, low, high, active = state.factors, state.low, state.high, state.active
    terms = len(beta)
    subgradient, floors, ceilings = np.empty(terms), np.empty(terms), np.empty(terms)
    violators, is_active = np.empty(len(among), np.int64), np.zeros(terms, np.bool_)
    if not state.count:
        _activate_interior(state, beta, among, l2s[0])
    product = times(state, beta, among)
    extra_steps = 0
    for index in range(len(l1s)):
        half_l1, l2, last_excess = l1s[index] / 2, l2s[index], np.inf
        for turn in range(_MAX_STEPS + _MAX_STEPS_PER_TERM * len(among)):
            # 1. Terms that stand on a breakpoint leave.
            for at in range(state.count - 1, -1, -1):
                j = active[at]
                if beta[j] in (low[j], high[j]) or (beta[j] == 0 and half_l1 * factors[j] > 0):
                    state.count = active_terms.leave(state.upper, active, state.count, at)

            # 2. Test each optimality condition. Since |G_jk| ≤ length_j · length_k, the parts of
            # (Gβ)_j add up to at most length_j · fit_size, which bounds its rounding.
            for j in active[: state.count]:
                is_active[j] = True
            fit_size = 0.0
            for j in among:
                fit_size += lengths[j] * abs(beta[j])
            waiting, excess = 0, 0.0  # the most times that an active term exceeds what is allowed
            for j in among:
                kink, ridge = half_l1 * factors[j], l2 * factors[j] * beta[j]
                smooth = (product[j] - xty[j]) + ridge
                subgradient[j] = _subgradient(smooth, beta[j], kink, low[j], high[j])
                rounding = _ROUNDING * (lengths[j] * fit_size + abs(xty[j]))
                allowed = tolerance * (kink + abs(ridge)) + rounding
                if abs(subgradient[j]) > allowed:
                    if is_active[j]:
                        excess = max(excess, abs(subgradient[j]) / allowed, 1.0)
                    else:
                        violators[waiting] = j
                        waiting += 1
                is_active[j] = False
            if not (waiting or excess):
                converged[index] = True
                break
            if state.count > most_active:
                return index

            # 3. Renew the factor if it no longer serves this λ2.
            steps = extra_steps + _steps_to_come(excess, last_excess)
            worn_out = steps >= state.count // _ACTIVE_PER_STEP
            if l2 > state.factored_l2 or (l2 < state.factored_l2 and worn_out):
                _refactor(state, l2)
                extra_steps = 0

            # 4. The most promising violators join.
            if turn == 0 and excess:
                waiting = 0  # once the active terms have moved to a new penalty, few still violate
            elif not waiting:
                extra_steps += 1
            last_excess = np.inf if waiting else excess
            if waiting:
                most = _JOINING + state.count // _ACTIVE_PER_JOINING
                joining = _most_promising(subgradient, diagonal, violators[:waiting], most)
                state.upper = active_terms.join(
                    matrix, is_root, diagonal, state.upper, active, state.count, joining
                )
                state.count += len(joining)

            # 5. Step.
            for j in active[: state.count]:
                kink = half_l1 * factors[j]
                floors[j], ceilings[j] = _breakpoints(
                    beta[j], subgradient[j], kink, low[j], high[j]
                )
            state.count = _step(
                state.upper, active, state.count, beta, subgradient, floors, ceilings
            )
            product = times(state, beta, among)
        for j in among:
            betas[index, j] = beta[j]
    return len(l1s)
