"""Which terms an unpenalised fit leaves out because they follow exactly from the others."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.training.fit.problem import Problem

_INVOLVED = 1e-5  # a smaller part in a unit null vector is rounding


@dataclass(frozen=True)
class Omission:
    """Any of the equally good solutions, moved along the null space until `terms` are zero."""

    terms: Ints
    directions: Floats  # (terms of the problem, omitted): null vectors, 1 on their own term alone

    def apply(self, coefficients: Floats) -> Floats:
        """For a vector with a value for each term, or a matrix with a row for each."""
        moved: Floats = coefficients - self.directions @ coefficients[self.terms]
        moved[self.terms] = 0.0
        return moved


def choose_omitted(problem: Problem, null: Floats) -> Omission:
    """`null` has a column for each combination of the terms that is zero in every row.

    As in R, a later column gives way to an earlier one. But numbers give way to categories, and
    small categories to large ones, so that what a person's own level absorbs is what is left out.
    """
    if not null.size:
        return Omission(np.empty(0, np.int64), null)
    remaining = np.linalg.qr(null * problem.terms.sizes[:, None])[0]  # free of the terms' units
    omitted: list[int] = []
    for term in first_to_go(problem).tolist():
        if (length := np.linalg.norm(remaining[term])) > _INVOLVED:
            omitted.append(term)
            direction = remaining[term] / length
            remaining -= np.outer(remaining @ direction, direction)
        if len(omitted) == null.shape[1]:
            break
    terms = np.sort(omitted)
    return Omission(terms, np.linalg.solve(null[terms].T, null.T).T)


def first_to_go(problem: Problem) -> Ints:
    """The terms, in the order in which they give way."""
    layout, slots = problem.data.layout, problem.terms.slots
    levels = np.zeros(layout.slots, np.int64)
    for run in layout.category_slots:
        levels[run] = run.stop - run.start
    return np.lexsort((-slots, levels[slots]))
