"""Regresses the levels of large categories out of the other terms.

What is left of those terms varies only *within* levels. Its Gram matrix is small, and its inverse
is their block of the whole one's (Frisch, Waugh and Lovell).
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.sparse.chains import chain_inverse
from app.solvers.sparse.conjugate import Linear, conjugate_gradients
from app.solvers.sparse.gram import Schur, SparseGram

_TOLERANCE = 1e-11  # of the cosine between what is left of a term and any level
_SLACK = 100  # times that: rounding parts the true residuals from those that the steps track
_LEAST_DIAGONAL = 1e-12  # of a term's own squares: the elimination's rounding is below this


class Within(NamedTuple):
    """What is left of each of `count` terms."""

    basis: Floats  # (terms, count): as a combination of itself and the absorbed terms
    gram: Floats  # (count, count)
    converged: bool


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
    allowed = _TOLERANCE * np.outer(lengths, lengths[places])

    def if_slow() -> Linear | None:
        dense, free = gram.dense, moves[gram.dense :, 0]
        of_sparse = chain_inverse(schur, np.zeros(len(free)), free)
        if of_sparse is None:
            return None
        return lambda each: np.vstack([each[:dense] * inverse[:dense], of_sparse(each[dense:])])

    kept -= conjugate_gradients(
        times=lambda vectors: schur.times(vectors) * moves,
        precondition=lambda residuals: residuals * inverse,
        if_slow=if_slow,
        target=schur.times(kept) * moves,
        allowed=allowed,
    )
    eliminated = -gram.to_eliminated(kept) * schur.inverse[:, None]
    products = gram.among_kept(kept) + gram.to_kept(eliminated)
    converged = bool((np.abs(products * moves) <= _SLACK * allowed).all())
    return Within(gram.joined(kept, eliminated)[1:], kept.T @ products, converged)
