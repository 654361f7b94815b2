"""An unpenalised fit under the sparse method: which terms follow from others, and what is known.

The large categories are *absorbed*. Their levels get coefficients but no standard errors, which
would take levels² numbers. The numbers and the small categories are *shown*.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.sparse.csgraph import connected_components

from app.arrays import Bools, Floats, Ints
from app.solvers.quadratic.least_squares import triangular_factor
from app.solvers.sparse.absorbing import Within, within
from app.training.data.level_sums import Categories
from app.training.data.rows import Rows
from app.training.fit.collinearity import first_to_go
from app.training.fit.matrices import Triangle
from app.training.fit.problem import Problem

# The smallest categories are shown while their levels number at most this in all. Each costs a
# number for every term, so beside very many terms there are fewer.
_MOST_SHOWN_LEVELS, _FEWEST_SHOWN_LEVELS, _SHOWN_CELLS = 500, 60, 1 << 25
# Shares of a term's length that the terms before it leave. With less than the first, their
# cross-products have lost too many digits; with less than the second it is omitted, as in R's lm.
_TRUSTED_LEFT, _NOTHING_LEFT = 1e-3, 1e-7


@dataclass(frozen=True)
class FixedEffects:
    categories: list[int]  # the absorbed ones, among the layout's
    absorbed: Bools  # (terms,): their levels, but for omitted ones
    shown: Ints  # the other terms, but for omitted ones
    omitted: Ints
    # (terms, shown): W, such that WWᵀ has the shown terms' block of the inverse of XᵀX
    inverse_root: Floats
    converged: bool  # whether that is exact


def fixed_effects(problem: Problem) -> FixedEffects:
    """The terms that give way are those that would under the dense method."""
    layout, slots = problem.data.layout, problem.terms.slots
    every = Categories.of(layout.category_slots)
    most = min(max(_SHOWN_CELLS // every.levels, _FEWEST_SHOWN_LEVELS), _MOST_SHOWN_LEVELS)
    categories = every.beyond(most)
    is_absorbed = np.append(np.zeros(layout.width, bool), every.has(categories))
    order = first_to_go(problem)[::-1]
    candidates = order[~is_absorbed[slots[order]]]
    absorbed = (is_absorbed & _needed_levels(problem, categories))[slots]

    left = within(problem.sparse_gram, candidates, absorbed)
    lengths = np.sqrt(problem.weight) * problem.terms.sizes[candidates]
    root = _root(problem, left, lengths)
    independent = _independent(root / lengths)
    upper = triangular_factor(root[:, independent])
    inverse_root = left.basis[:, independent] @ solve_triangular(upper, np.eye(len(upper)))
    is_omitted = ~absorbed
    is_omitted[candidates[independent]] = False
    shown, omitted = candidates[independent], np.flatnonzero(is_omitted)
    return FixedEffects(categories, absorbed, shown, omitted, inverse_root, left.converged)


def _needed_levels(problem: Problem, categories: list[int]) -> Bools:
    """(slots,): the terms' slots, without the levels that follow from another category's.

    Rows link the levels of two categories into separate groups. In each, both categories' levels
    add up to the same, so the smaller one's last gives way, unless the group holds its reference
    (Abowd, Creecy and Kramarz, 2002). What follows only from two other categories is not found.
    """
    layout = problem.data.layout
    needed = np.zeros(layout.slots, bool)
    needed[problem.terms.slots] = True
    for larger, smaller in combinations(categories, 2):
        runs = layout.category_slots[larger], layout.category_slots[smaller]
        own, others = (slice(run.start - layout.width, run.stop - layout.width) for run in runs)
        links = problem.level_sums().pairs[own, others].tocoo()
        # A level is a node. Those that have no term are merged into the last one of their category.
        sizes = links.shape[0] + 1, links.shape[1] + 1
        first = np.where(needed[runs[0]][links.row], links.row, sizes[0] - 1)
        second = sizes[0] + np.where(needed[runs[1]][links.col], links.col, sizes[1] - 1)
        graph = sparse.csr_array((links.data, (first, second)), shape=(sum(sizes),) * 2)
        groups = connected_components(graph, directed=False)[1]
        has_reference = (second == sum(sizes) - 1).any()
        settled = groups[-1] if has_reference else groups[sizes[0] - 1]
        levels = np.flatnonzero(needed[runs[1]])[::-1]
        found, last = np.unique(groups[sizes[0] + levels], return_index=True)
        needed[runs[1].start + levels[last[found != settled]]] = False
    return needed


def _root(problem: Problem, left: Within, lengths: Floats) -> Floats:
    """R with RᵀR the Gram matrix of what is `left`; from the rows themselves if little is."""
    try:
        upper = np.asarray(np.linalg.cholesky(left.gram, upper=True), np.float64)
        if (upper.diagonal() > _TRUSTED_LEFT * lengths).all():
            return upper
    except np.linalg.LinAlgError:
        pass
    thetas = np.insert(left.basis.T, 0, 0.0, axis=1)
    summarise = partial(_triangle, problem.terms.slot_coefficients(thetas))
    return problem.data.sum(summarise, problem.fold.training).upper


def _triangle(slot_coefficients: Floats, rows: Rows) -> Triangle:
    return Triangle(triangular_factor((rows.predict(slot_coefficients) * np.sqrt(rows.weights)).T))


def _independent(columns: Floats) -> list[int]:
    """Those of which something is left beside the ones before them (modified Gram-Schmidt)."""
    columns, independent = columns.copy(), []
    for at in range(columns.shape[1]):
        if (length := np.linalg.norm(columns[:, at])) > _NOTHING_LEFT:
            independent.append(at)
            unit = columns[:, at] / length
            columns -= np.outer(unit, unit @ columns)
    return independent
