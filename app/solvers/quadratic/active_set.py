"""Minimises βᵀGβ − 2cᵀβ + penalty exactly, by Newton steps on the coefficients that may move.

Osborne, Presnell and Turlach (2000), with bounds. The *members* are the coefficients that lie
strictly between two breakpoints (a bound, or zero under an L1 penalty), where the objective is a
plain quadratic. A step stops at the first breakpoint, and that member leaves; after a full step,
those that violate their optimality condition join. The members' Cholesky factor is updated, not
recomputed, so the cost does not depend on how correlated the columns are.

`matrix` is G itself if `is_gram`, else it has a row for each term and G = matrix · matrixᵀ.
"""

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.quadratic import cholesky
from app.solvers.quadratic.cholesky import dot, subtract_multiple

# Added to the factor's diagonal. Where members are collinear, the step then runs along the flat
# direction to a breakpoint. It cannot bias the answer: each step starts from the true gradient.
_DAMPING = 1e-12
_ROUNDING = 8 * float(np.finfo(np.float64).eps)


@compiled()
def _descent(
    matrix: Floats, is_gram: bool, linear: Floats, beta: Floats, among: Ints, out: Floats
) -> None:
    """Sets `out` to c − Gβ for the terms in `among`."""
    combined = np.zeros(matrix.shape[1])
    for j in among:
        if beta[j] != 0.0:
            subtract_multiple(combined, beta[j], matrix[j])
    for j in among:
        out[j] = linear[j] + (combined[j] if is_gram else dot(matrix[j], combined))


@compiled()
def _pull(descent: float, beta: float, kink: float, low: float, high: float) -> float:
    """The rate at which one coefficient can lower the objective, signed by its direction."""
    up = descent - (kink if beta >= 0 else -kink)
    if up > 0 and beta < high:
        return up
    down = descent + (kink if beta <= 0 else -kink)
    return down if down < 0 and beta > low else 0.0


@compiled()
def _segment(
    beta: float, direction: float, kink: float, low: float, high: float
) -> tuple[float, float]:
    """The breakpoints on either side of a coefficient that is about to move in `direction`."""
    if kink == 0:
        return low, high
    if beta > 0 or (beta == 0 and direction > 0):
        return max(low, 0.0), high
    return low, min(high, 0.0)


@compiled()
def _join(
    matrix: Floats, is_gram: bool, upper: Floats, members: Ints, new: int, diagonal: float
) -> Floats:
    column = np.empty(len(members))
    for at, j in enumerate(members):
        column[at] = matrix[new, j] if is_gram else dot(matrix[new], matrix[j])
    return cholesky.append(upper, column, diagonal * (1 + _DAMPING), diagonal * _DAMPING)


@compiled()
def _refactor(matrix: Floats, is_gram: bool, members: Ints, diagonal: Floats) -> Floats:
    size = len(members)
    if is_gram:
        block = np.empty((size, size))
        for a in range(size):
            for b in range(size):
                block[a, b] = matrix[members[a], members[b]]
    else:
        rows = matrix[members]
        block = rows @ rows.T
    for a in range(size):
        block[a, a] = diagonal[members[a]] * (1 + _DAMPING)
    upper = np.empty((size + 24, size + 24))
    try:
        lower = np.linalg.cholesky(block)
    except Exception:  # rounding made it indefinite; appending keeps each pivot positive
        for a in range(size):
            cholesky.append(upper, block[a, :a], block[a, a], block[a, a] * _DAMPING)
        return upper
    for a in range(size):
        for b in range(a, size):
            upper[a, b] = lower[b, a]
    return upper


@compiled()
def _leave(upper: Floats, members: Ints, size: int, at: int) -> int:
    cholesky.remove(upper, size, at)
    for i in range(at, size - 1):
        members[i] = members[i + 1]
    return size - 1


@compiled()
def _step(upper: Floats, members: Ints, size: int, beta: Floats, pull: Floats, ends: Floats) -> int:
    """Moves the members to their minimum, less those that meet a breakpoint on the way."""
    step = np.empty(size)
    while size:
        for at in range(size):
            step[at] = pull[members[at]]
        cholesky.solve(upper, step[:size])
        reach = np.full(size, np.inf)
        share = 1.0
        for at in range(size):
            if step[at] != 0.0:
                j = members[at]
                reach[at] = (ends[j, int(step[at] > 0)] - beta[j]) / step[at]
                share = min(share, reach[at])
        for at in range(size - 1, -1, -1):
            j = members[at]
            beta[j] = min(max(beta[j] + share * step[at], ends[j, 0]), ends[j, 1])
            pull[j] *= 1 - share
            if reach[at] <= share:
                beta[j] = ends[j, int(step[at] > 0)]
                size = _leave(upper, members, size, at)
        if share == 1.0:
            break
    return size


@compiled()
def _strongest(pull: Floats, diagonal: Floats, terms: Ints, most: int) -> Ints:
    """The terms whose own move would gain most, best first."""
    gains = np.empty(len(terms))
    for at, j in enumerate(terms):
        gains[at] = pull[j] * pull[j] / diagonal[j]
    chosen = np.empty(min(most, len(terms)), np.int64)
    for place in range(len(chosen)):
        best = np.argmax(gains)
        chosen[place], gains[best] = terms[best], -1.0
    return chosen


@compiled(
    "f8[:,::1], b1, f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], i8[::1], f8[::1], f8[::1], f8,"
    "i8, f8[::1], f8[:,::1], i8[::1], i8, f8, f8[:,::1], b1[::1]"
)
def walk_path(
    matrix: Floats,
    is_gram: bool,
    squares: Floats,
    linear: Floats,
    factors: Floats,
    low: Floats,
    high: Floats,
    among: Ints,
    l1s: Floats,
    l2s: Floats,
    tolerance: float,
    most_members: int,
    beta: Floats,
    upper: Floats,
    members: Ints,
    size: int,
    factored_l2: float,
    out: Floats,
    converged: Bools,
) -> tuple[int, Floats, int, float]:
    """Fills `out` with a solution for each penalty, moving only the terms in `among`.

    Returns how many are done (fewer if the members outgrew `most_members`), then the factor, its
    size and the λ2 in it, for the next call. A factor made at a larger λ2 still gives descent
    steps, so it is kept until the extra steps have cost about as much as a new one.
    """
    terms = len(beta)
    descent, pull, diagonal = np.empty(terms), np.empty(terms), squares + factored_l2 * factors
    ends, outsiders = np.empty((terms, 2)), np.empty(len(among), np.int64)
    is_member, norms = np.zeros(terms, np.bool_), np.sqrt(squares)
    _descent(matrix, is_gram, linear, beta, among, descent)
    extra_steps = 0
    for index in range(len(l1s)):
        kink, l2 = l1s[index] / 2, l2s[index]
        for turn in range(100 + 2 * len(among)):
            # Members on a breakpoint leave, and free coefficients that are none must join.
            for at in range(size - 1, -1, -1):
                j = members[at]
                if beta[j] in (low[j], high[j]) or (beta[j] == 0 and kink * factors[j] > 0):
                    size = _leave(upper, members, size, at)
            for at in range(size):
                is_member[members[at]] = True
            noise = 0.0
            for j in among:
                noise += norms[j] * abs(beta[j])
            waiting, unsettled = 0, False
            for j in among:
                ridge = l2 * factors[j] * beta[j]
                pull[j] = _pull(descent[j] - ridge, beta[j], kink * factors[j], low[j], high[j])
                allowed = tolerance * (kink * factors[j] + abs(ridge))
                if abs(pull[j]) > allowed + _ROUNDING * (norms[j] * noise + abs(linear[j])):
                    if is_member[j]:
                        unsettled = True
                    else:
                        outsiders[waiting] = j
                        waiting += 1
                is_member[j] = False
            if not (waiting or unsettled):
                converged[index] = True
                break
            if size > most_members:
                return index, upper, size, factored_l2

            if l2 != factored_l2 and (l2 > factored_l2 or extra_steps >= size // 40):
                factored_l2, extra_steps, diagonal = l2, 0, squares + l2 * factors
                if size:
                    upper = _refactor(matrix, is_gram, members[:size], diagonal)
            if turn == 0 and unsettled:
                waiting = 0  # after the members' move to a new penalty, most no longer violate
            elif not waiting:
                extra_steps += 1
            for j in _strongest(pull, diagonal, outsiders[:waiting], 8 + size // 4):
                upper = _join(matrix, is_gram, upper, members[:size], j, diagonal[j])
                members[size] = j
                size += 1
            for j in members[:size]:
                ends[j, 0], ends[j, 1] = _segment(
                    beta[j], pull[j], kink * factors[j], low[j], high[j]
                )
            size = _step(upper, members, size, beta, pull, ends)
            _descent(matrix, is_gram, linear, beta, among, descent)
        for j in among:
            out[index, j] = beta[j]
    return len(l1s), upper, size, factored_l2
