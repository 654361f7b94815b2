"""The active terms of the active-set method, and the Cholesky factor of their Hessian.

matrix, is_root   G (terms, terms); or if `is_root`, R (terms, rows) with G = RRᵀ
diagonal          (terms,): that of the Hessian, G + λ2·factor
active, count     the first `count` places of `active` list the terms, in the factor's order
upper             the array that holds the factor
"""

import numpy as np

from app.arrays import Floats, Ints
from app.solvers import blas
from app.solvers.compiled import compiled
from app.solvers.quadratic import cholesky
from app.solvers.vectors import dot

# This share is added to the diagonal. Where terms are collinear, a step then runs along the flat
# direction to a breakpoint. It cannot bias the answer: each step starts from the true gradient.
_DAMPING = 1e-12


@compiled()
def join(
    matrix: Floats,
    is_root: bool,
    diagonal: Floats,
    upper: Floats,
    active: Ints,
    count: int,
    terms: Ints,
) -> Floats:
    """Makes `terms` the last active ones. Returns the factor's array, which may be a new one."""
    new_count = count + len(terms)
    columns, least = np.empty((len(terms), new_count)), np.empty(len(terms))
    for at, term in enumerate(terms):
        active[count + at] = term
        columns[at, count + at] = diagonal[term] * (1 + _DAMPING)
        least[at] = diagonal[term] * _DAMPING
    for i, other in enumerate(active[:new_count]):
        for at in range(max(i - count + 1, 0), len(terms)):
            term = terms[at]
            columns[at, i] = dot(matrix[term], matrix[other]) if is_root else matrix[term, other]
    return cholesky.append(upper, columns, least)


@compiled()
def leave(upper: Floats, active: Ints, count: int, at: int) -> int:
    """Takes out the term in place `at`. Returns the new count."""
    cholesky.remove(upper, count, at)
    for place in range(at, count - 1):
        active[place] = active[place + 1]
    return count - 1


@compiled()
def refactor(matrix: Floats, is_root: bool, diagonal: Floats, upper: Floats, terms: Ints) -> Floats:
    """Makes a new factor for these terms. Returns its array, which may be a new one."""
    count = len(terms)
    upper = cholesky.with_room(upper, count)
    products, places = matrix, terms
    if is_root:
        root = matrix[terms]
        products, places = root @ root.T, np.arange(count)
    for i in range(count):
        source, row = products[places[i]], upper[i]
        row[i] = diagonal[terms[i]] * (1 + _DAMPING)
        for j in range(i + 1, count):
            row[j] = source[places[j]]
    if not blas.factorise(upper, count):  # rounding has made it indefinite
        join(matrix, is_root, diagonal, upper, terms, 0, terms)
    return upper
