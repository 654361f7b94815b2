"""The inner loop of the quantile solver: long simplex steps from vertex to vertex.

Barrodale and Roberts (1973), with the steepest-edge rule of Goldfarb and Reid (1977). A vertex pins
as many residuals at zero as there are terms. Each step frees one pin and follows that edge, past
every residual that changes sign, for as long as the objective falls. A coefficient's penalty is one
more row, whose residual is minus that coefficient; those rows follow the table's.
"""

import numpy as np

from app.arrays import Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.quadratic.cholesky import dot, subtract_multiple

_NO_MOVEMENT = 1e-11


@compiled()
def _row(columns: Floats, row: int, out: Floats) -> None:
    terms, rows = columns.shape
    for j in range(terms):
        out[j] = columns[j, row] if row < rows else 1.0 * (row - rows == j)


@compiled()
def _best_edge(
    edges: Floats,
    lengths: Floats,
    pins: Ints,
    descent: Floats,
    above: Floats,
    below: Floats,
    flat: Ints,
    tolerance: float,
) -> tuple[int, float, float]:
    """The steepest edge: its slot, its sign, and the rate at which the objective falls."""
    best, best_sign, best_gain, best_merit = -1, 0.0, 0.0, 0.0
    for slot, pin in enumerate(pins):
        if flat[slot]:
            continue
        rate = dot(edges[slot], descent)
        gain = abs(rate) - (0.0 if pin < 0 else below[pin] if rate > 0 else above[pin])
        merit = gain / np.sqrt(lengths[slot])
        if pin < 0:  # a starting point's pins all go first, even on the level
            merit += 1e100 * (tolerance + merit)
        if merit > tolerance and merit > best_merit:
            best, best_sign, best_gain, best_merit = slot, 1.0 if rate > 0 else -1.0, gain, merit
    return best, best_sign, best_gain


@compiled()
def _sort_by(keys: Floats, items: Ints) -> None:
    """Shell sort: the lists are short, and numba takes seconds to compile its own sort."""
    gap = len(keys)
    while gap > 1:
        gap = max(1, gap * 3 // 8)
        for i in range(gap, len(keys)):
            key, item, at = keys[i], items[i], i
            while at >= gap and keys[at - gap] > key:
                keys[at], items[at] = keys[at - gap], items[at - gap]
                at -= gap
            keys[at], items[at] = key, item


@compiled()
def _crossings(
    residuals: Floats,
    moves: Floats,
    slopes: Floats,
    spans: Floats,
    gain: float,
    least_move: float,
    reach: float,
    rows: Ints,
    times: Floats,
) -> int:
    """Lists the rows that the step meets, in order, up to the one that ends its descent."""
    while True:
        count, braking, farther = 0, 0.0, 0
        for i in range(len(moves)):
            meets = (slopes[i] * moves[i] > 0) & (abs(moves[i]) > least_move)
            near = abs(residuals[i]) <= reach * abs(moves[i])
            farther += meets & ~near
            if meets & near:
                rows[count], times[count] = i, abs(residuals[i] / moves[i])
                braking += spans[i] * abs(moves[i])
                count += 1
        if (count and braking >= gain) or not farther:
            break
        reach *= 8.0 if count else 64.0
    _sort_by(times[:count], rows[:count])
    for at in range(count):
        gain -= spans[rows[at]] * abs(moves[rows[at]])
        if gain <= 0:
            return at + 1
    return count


@compiled()
def _exchange(edges: Floats, lengths: Floats, gram: Floats, slot: int, normal: Floats) -> None:
    """Updates the edges, and their squared lengths, for a new pin in `slot`."""
    edge = edges[slot]
    edge /= dot(edge, normal)
    image = gram @ edge
    lengths[slot] = length = max(dot(edge, image), 1e-300)
    for other in range(len(edges)):
        share = dot(edges[other], normal)
        if other != slot and share != 0.0:
            updated = lengths[other] + share * (share * length - 2 * dot(edges[other], image))
            lengths[other] = max(updated, 1e-10 * lengths[other])
            subtract_multiple(edges[other], share, edge)


@compiled(
    "f8[:,::1], f8[:,::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[:,::1], f8[::1],"
    "i8[::1], f8, i8"
)
def pivot(
    columns: Floats,
    gram: Floats,
    above: Floats,
    below: Floats,
    residuals: Floats,
    slopes: Floats,
    descent: Floats,
    edges: Floats,
    lengths: Floats,
    pins: Ints,
    tolerance: float,
    most: int,
) -> int:
    """Takes up to `most` steps in place, and returns how many.

    A row costs `above` or `below` per unit of residual; its `slope` is the one in force, signed,
    and 0 while pinned. Edge k moves the residual of `pins[k]` by one and keeps the other pins.
    """
    terms, rows = columns.shape
    spans, moves, normal = above + below, np.empty(rows + terms), np.empty(terms)
    met, times = np.empty(rows + terms, np.int64), np.empty(rows + terms)
    flat, stride, steps = np.zeros(terms, np.int64), np.inf, 0
    while steps < most:
        slot, sign, gain = _best_edge(edges, lengths, pins, descent, above, below, flat, tolerance)
        if slot < 0:
            break
        moves[rows:] = 0.0
        subtract_multiple(moves[rows:], -sign, edges[slot])
        np.dot(moves[rows:], columns, moves[:rows])
        extent, length = np.sqrt(dot(edges[slot], edges[slot])), np.sqrt(lengths[slot])
        if stride == np.inf:
            stride = max(np.abs(residuals[:rows]).mean(), 1e-300) / np.sqrt(rows)
        least = _NO_MOVEMENT * extent
        count = _crossings(
            residuals, moves, slopes, spans, gain, least, stride / length, met, times
        )
        if count == 0:  # collinear terms: this edge changes nothing
            flat[slot] = 1
            continue
        time, leaving, entering = times[count - 1], pins[slot], met[count - 1]
        stride = max(3 * time * length, stride / 2)
        subtract_multiple(residuals, time, moves)
        residuals[entering] = 0.0
        if leaving >= 0:
            met[count], residuals[leaving] = leaving, -sign * time
            count += 1
        for i in met[:count]:
            slope = 0.0 if i == entering else -below[i] if moves[i] > 0 else above[i]
            _row(columns, i, normal)
            subtract_multiple(descent, slopes[i] - slope, normal)
            slopes[i] = slope
        _row(columns, entering, normal)
        _exchange(edges, lengths, gram, slot, normal)
        pins[slot] = entering
        steps += 1
    return steps
