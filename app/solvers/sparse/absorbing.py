"""Regresses the levels of large categories out of the other terms.

What is left of those terms varies only *within* levels. Its Gram matrix is small, and its inverse
is their block of the whole one's (Frisch, Waugh and Lovell).
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.sparse.conjugate import conjugate_gradients
from app.solvers.sparse.gram import Schur, SparseGram

_TOLERANCE = 1e-11  # of the cosine between what is left of a term and any level
_LEAST_DIAGONAL = 1e-12  # of a term's own squares: the elimination's rounding is below this


class Within(NamedTuple):
    """What is left of each of `count` terms."""

    basis: Floats  # (terms, count): as a combination of itself and the absorbed terms
    gram: Floats  # (count, count)


def within(gram: SparseGram, terms: Ints, absorbed: Bools) -> Within:
    """Of the `terms`. `absorbed` (terms,) must hold the eliminated ones, and no other number."""
    schur = Schur(gram, 1 / gram.diagonal)
    place_among_kept = np.empty(gram.size, np.int64)
    place_among_kept[gram.kept] = np.arange(len(gram.kept))
    places = place_among_kept[1 + terms]
    kept = np.zeros((len(gram.kept), len(terms)))
    kept[places, np.arange(len(terms))] = 1.0

    moves = np.append(gram.intercept, absorbed)[gram.kept, None]
    diagonal = np.append(schur.dense_block.diagonal(), schur.sparse_diagonal)
    inverse = moves / np.maximum(diagonal, _LEAST_DIAGONAL * gram.kept_diagonal)[:, None]
    lengths = np.sqrt(gram.kept_diagonal)
    kept -= conjugate_gradients(
        times=lambda vectors: schur.times(vectors) * moves,
        precondition=lambda residuals: residuals * inverse,
        target=schur.times(kept) * moves,
        allowed=_TOLERANCE * np.outer(lengths, lengths[places]),
    )
    eliminated = -gram.to_eliminated(kept) * schur.inverse[:, None]
    products = gram.among_kept(kept) + gram.to_kept(eliminated)
    return Within(gram.joined(kept, eliminated)[1:], kept.T @ products)
