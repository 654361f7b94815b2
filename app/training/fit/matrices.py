"""The terms written out row by row, for the solvers that cannot work from cross-products."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.solvers.quadratic.least_squares import triangular_factor
from app.training.data.rows import Rows
from app.training.data.terms import Terms

# A QR factorisation takes this many rows at a time, so that merging the triangles costs little.
_QR_ROWS_PER_TERM, _LEAST_QR_ROWS = 4, 2048


def y_and_weights(blocks: list[Rows]) -> tuple[Floats, Floats]:
    """The blocks' targets and weights, each (rows,)."""
    y = np.concatenate([block.y for block in blocks])
    return y, np.concatenate([block.weights for block in blocks])


def term_columns(
    terms: Terms,
    blocks: list[Rows],
    *,
    unit_size: bool = False,
    weighted: bool = False,
    ones: bool = False,
) -> Floats:
    """The terms' values, (terms, rows).

    `unit_size` divides each term by its root mean square, `ones` puts the intercept's term first,
    and `weighted` multiplies each row by √weight.
    """
    first_term = 1 if ones else 0
    per_term = 1 / terms.sizes if unit_size else np.ones(len(terms.slots))
    columns = np.empty((first_term + len(terms.slots), sum(block.size for block in blocks)))
    start = 0
    for block in blocks:
        per_row = np.sqrt(block.weights) if weighted else np.ones(block.size)
        of_block = columns[:, start : start + block.size]
        of_block[:first_term] = per_row
        terms.values(block, per_term, per_row, of_block[first_term:])
        start += block.size
    return columns


@dataclass(frozen=True)
class Triangle:
    """R of a QR factorisation. Stacking two and factorising again gives that of all their rows."""

    upper: Floats

    def __add__(self, other: Triangle) -> Triangle:
        return Triangle(triangular_factor(np.vstack([self.upper, other.upper])))


def triangle_of(terms: Terms, y_centre: float, ones: bool, rows: Rows) -> Triangle:
    """The `Triangle` of √weight times [1 if `ones`, terms, y − y_centre]."""
    count = len(terms.slots)
    triangle = Triangle(np.empty((0, count + (2 if ones else 1))))
    step = max(_QR_ROWS_PER_TERM * count, _LEAST_QR_ROWS)
    for start in range(0, rows.size, step):
        block = rows.take(slice(start, start + step))
        columns = term_columns(terms, [block], weighted=True, ones=ones)
        y = (block.y - y_centre) * np.sqrt(block.weights)
        triangle += Triangle(np.vstack([columns, y]).T)
    return triangle
