"""The inner loop of the quantile solver: long simplex steps from vertex to vertex.

Barrodale and Roberts (1973), with the steepest-edge rule of Goldfarb and Reid (1977). The objective
is piecewise linear: a row costs `above` for each unit of positive residual, and `below` for each
unit of negative. A coefficient's penalty is one more row, whose residual is minus that
coefficient. Those rows follow the table's.

A vertex *pins* as many residuals at zero as there are terms. Its k-th *edge* is the change of β
that raises the prediction of pin k by one and keeps the other pins, so the edges are the inverse
of the pinned rows' matrix. A step frees one pin and follows that edge, forwards or backwards, past
every residual that changes sign, for as long as the objective falls. The row at which it stops
becomes the new pin.

    columns      (terms, rows)
    gram         (terms, terms): XᵀX, which measures an edge by how far it moves the predictions
    above, below, residuals, slopes   (rows + terms,)
    slopes       each cost's derivative by its residual: above, −below, or 0 while pinned
    gradient     (terms,): of the cost of the rows that are not pinned, −Σ slope · row
    edges        (terms, terms), one in each row
    lengths      (terms,): each edge's squared length, |X·edge|²
    pins         (terms,): each edge's pinned row; negative if it holds a term where it started
"""

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.vectors import add_multiple, dot

TINY = 1e-300  # in place of a zero that would be divided by
_NO_MOVEMENT = 1e-11  # of an edge's size: a row that moves less would be a singular pin
_STARTING_PINS_FIRST = 1e100  # multiplies their merit
_MOST_CANCELLATION = 1e-10  # an update leaves at least this share of a squared length
_WIDER, _MUCH_WIDER = 8.0, 64.0  # how a search for crossings grows that found too few, or none
_STRIDE_MARGIN = 3.0  # the next search reaches this many times as far as the last step went


@compiled()
def _copy_row(columns: Floats, row: int, out: Floats) -> None:
    """A row of the table, or past those a penalty's row, which is a unit vector."""
    terms, rows = columns.shape
    if row < rows:
        for j in range(terms):
            out[j] = columns[j, row]
    else:
        out[:] = 0.0
        out[row - rows] = 1.0


@compiled()
def _steepest_edge(
    edges: Floats,
    lengths: Floats,
    pins: Ints,
    gradient: Floats,
    above: Floats,
    below: Floats,
    is_flat: Bools,
    tolerance: float,
) -> tuple[int, float, float]:
    """The edge (−1 if none goes down), its direction, and the rate at which the objective falls.

    Along an edge the free rows gain |gradient · edge|, and the freed pin starts to cost.
    """
    best, best_sign, best_gain, best_merit = -1, 0.0, 0.0, 0.0
    for edge, pin in enumerate(pins):
        if is_flat[edge]:
            continue
        slope = dot(edges[edge], gradient)
        sign, gain = 1.0 if slope < 0 else -1.0, abs(slope)
        if pin >= 0:
            gain -= below[pin] if sign > 0 else above[pin]
        merit = gain / np.sqrt(lengths[edge])
        if pin < 0:  # there is no vertex until these are gone, so they go even if nothing is gained
            merit += _STARTING_PINS_FIRST * (tolerance + merit)
        if merit > tolerance and merit > best_merit:
            best, best_sign, best_gain, best_merit = edge, sign, gain, merit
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
    slope_jumps: Floats,
    gain: float,
    least_move: float,
    reach: float,
    crossed: Ints,
    distances: Floats,
) -> int:
    """Lists the rows whose residuals the step takes to zero, in order, and returns how many.

    Each takes (above + below) · |move| off the `gain`, and the list ends with the one that uses it
    up: a weighted median. Only the rows within `reach` are sorted, unless they are too few.
    """
    is_crossed = np.empty(len(moves), np.bool_)
    while True:
        count, braking, farther = 0, 0.0, 0
        for i in range(len(moves)):  # which has no branch, so that it vectorises
            nears_zero = (slopes[i] * moves[i] > 0) & (abs(moves[i]) > least_move)
            in_reach = abs(residuals[i]) <= reach * abs(moves[i])
            farther += nears_zero & ~in_reach
            is_crossed[i] = nears_zero & in_reach
        for i in range(len(moves)):
            if is_crossed[i]:
                crossed[count], distances[count] = i, abs(residuals[i] / moves[i])
                braking += slope_jumps[i] * abs(moves[i])
                count += 1
        if (count and braking >= gain) or not farther:
            break
        reach *= _WIDER if count else _MUCH_WIDER
    _sort_by(distances[:count], crossed[:count])
    for at in range(count):
        gain -= slope_jumps[crossed[at]] * abs(moves[crossed[at]])
        if gain <= 0:
            return at + 1
    return count


@compiled()
def _exchange(edges: Floats, lengths: Floats, gram: Floats, changed: int, row: Floats) -> None:
    """Updates the edges and their lengths, when `row` becomes the pin of the edge `changed`.

    That edge e is rescaled so that row · e = 1. Any other, d, loses s = row · d times e, so that it
    keeps the new pin, and |X(d − se)|² = |Xd|² − 2s·dᵀGe + s²|Xe|².
    """
    edge = edges[changed]
    edge /= dot(edge, row)
    gram_edge = gram @ edge
    lengths[changed] = length = max(dot(edge, gram_edge), TINY)
    for other in range(len(edges)):
        share = dot(edges[other], row)
        if other != changed and share != 0.0:
            updated = lengths[other] + share * (share * length - 2 * dot(edges[other], gram_edge))
            lengths[other] = max(updated, _MOST_CANCELLATION * lengths[other])
            add_multiple(edges[other], -share, edge)


@compiled(
    "f8[:,::1], f8[:,::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[:,::1], f8[::1],"
    "i8[::1], f8, i8"
)
def pivot(
    columns: Floats,
    gram: Floats,
    above: Floats,
    below: Floats,
    # The vertex, which is updated in place.
    residuals: Floats,
    slopes: Floats,
    gradient: Floats,
    edges: Floats,
    lengths: Floats,
    pins: Ints,
    # When to stop.
    tolerance: float,
    most_steps: int,
) -> int:
    """Steps until no edge falls faster than `tolerance` for its length. Returns the steps taken."""
    terms, rows = columns.shape
    slope_jumps, row = above + below, np.empty(terms)
    moves = np.empty(rows + terms)  # of each prediction, along the edge
    crossed, distances = np.empty(rows + terms, np.int64), np.empty(rows + terms)
    is_flat = np.zeros(terms, np.bool_)
    stride, steps = np.inf, 0  # the stride is how far the predictions are expected to move
    while steps < most_steps:
        edge, sign, gain = _steepest_edge(
            edges, lengths, pins, gradient, above, below, is_flat, tolerance
        )
        if edge < 0:
            break
        moves[rows:] = 0.0
        add_multiple(moves[rows:], sign, edges[edge])
        np.dot(moves[rows:], columns, moves[:rows])

        if stride == np.inf:
            stride = max(np.abs(residuals[:rows]).mean(), TINY) / np.sqrt(rows)
        length = np.sqrt(lengths[edge])
        least_move, reach = _NO_MOVEMENT * np.sqrt(dot(edges[edge], edges[edge])), stride / length
        count = _crossings(
            residuals, moves, slopes, slope_jumps, gain, least_move, reach, crossed, distances
        )
        if count == 0:  # collinear terms: this edge changes nothing
            is_flat[edge] = True
            continue
        distance, old_pin, new_pin = distances[count - 1], pins[edge], crossed[count - 1]
        stride = max(_STRIDE_MARGIN * distance * length, stride / 2)

        add_multiple(residuals, -distance, moves)
        residuals[new_pin] = 0.0
        if old_pin >= 0:
            crossed[count], residuals[old_pin] = old_pin, -sign * distance
            count += 1
        for i in crossed[:count]:
            slope = 0.0
            if i != new_pin:
                slope = -below[i] if moves[i] > 0 else above[i]
            _copy_row(columns, i, row)
            add_multiple(gradient, slopes[i] - slope, row)
            slopes[i] = slope

        _copy_row(columns, new_pin, row)
        _exchange(edges, lengths, gram, edge, row)
        pins[edge] = new_pin
        steps += 1
    return steps
