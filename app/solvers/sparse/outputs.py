"""The `SparseGram` of several outputs, whose thetas are stacked into one with no intercept."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from app.arrays import Bools, Floats, Ints
from app.solvers.sparse.conjugate import Linear
from app.solvers.sparse.gram import Schur, SparseGram


@dataclass(frozen=True)
class OutputsGram(SparseGram):
    """Each output's own constant takes up the `centres` that its levels were not given."""

    centres: Floats  # (terms,) of one output
    # (levels, outputs): each level's places among the sparse terms, or their count if eliminated
    by_level: Ints

    def sparse_inverse(self, schur: Schur, added: Floats, free: Bools) -> Linear:
        """By each level's own block: moving all its outputs together changes the loss little."""
        places, outputs = self.by_level, self.by_level.shape[1]
        among, links = self._within_levels
        blocks = (among - links @ schur.inverse).reshape(-1, outputs, outputs)
        moves = np.append(free, False)[places]
        blocks *= moves[:, :, None] & moves[:, None]
        diagonals = np.append(schur.sparse_diagonal + added, 0.0)[places]
        blocks[:, np.arange(outputs), np.arange(outputs)] = np.where(moves, diagonals, 1.0)
        inverses = np.linalg.inv(blocks)

        def times(residual: Floats) -> Floats:
            product = np.empty(len(residual) + 1)
            product[places] = np.matvec(inverses, np.append(residual, 0.0)[places])
            return product[:-1]

        return times

    @cached_property
    def _within_levels(self) -> tuple[Floats, sparse.csr_array]:
        """For each two outputs of a level: their entry in A, and the products of their links."""
        outputs, size = self.by_level.shape[1], self.among_sparse.shape[0] + 1
        first = np.repeat(self.by_level, outputs, axis=1).ravel()
        second = np.tile(self.by_level, outputs).ravel()
        among, links = self.among_sparse.copy(), self.sparse_links.T.tocsr()
        among.resize(size, size)
        links.resize(size, links.shape[1])
        among.sort_indices()
        return among[first, second], links[first] * links[second]

    def raw_theta(self, beta: Floats) -> Floats:
        thetas = self._by_output(beta)
        thetas[:, 0] -= thetas[:, 1:] @ self.centres
        return np.append(0.0, thetas)

    def beta(self, raw_theta: Floats) -> Floats:
        thetas = self._by_output(raw_theta[1:])
        thetas[:, 0] += thetas[:, 1:] @ self.centres
        return thetas.ravel()

    def raw_products(self, products: Floats) -> Floats:
        sums = self._by_output(products)
        sums[:, 1:] += sums[:, :1] * self.centres
        return np.append(0.0, sums)

    def products(self, raw_products: Floats) -> Floats:
        sums = self._by_output(raw_products[1:])
        sums[:, 1:] -= sums[:, :1] * self.centres
        return sums.ravel()

    def _by_output(self, stacked: Floats) -> Floats:
        return stacked.reshape(-1, 1 + len(self.centres)).copy()


def stacked_gram(mixtures: list[Floats], grams: list[SparseGram], centres: Floats) -> OutputsGram:
    """Σ mixture ⊗ gram, each mixture being (outputs, outputs).

    A level's coefficients for different outputs are coupled, so only the first's are eliminated.
    """
    like, outputs = grams[0], len(mixtures[0])
    parts = (
        sparse.kron(sparse.csr_array(mixture), gram.as_matrix(), format="csr")
        for mixture, gram in zip(mixtures, grams, strict=True)
    )
    matrix = sparse.block_diag([sparse.csr_array((1, 1)), sum(parts)], format="csr")
    firsts = 1 + like.size * np.arange(outputs)[:, None]
    dense = np.append(0, firsts + like.kept[: like.dense])
    levels = firsts + np.append(like.kept[like.dense :], like.eliminated)  # (outputs, levels)
    is_kept = np.ones(levels.shape, bool)
    is_kept[0, len(like.kept) - like.dense :] = False
    others, by_level = levels[is_kept], np.full(levels.shape, is_kept.sum())
    by_level[is_kept] = np.arange(len(others))
    kept, eliminated = np.append(dense, others), firsts[0] + like.eliminated
    by_dense, by_others = matrix[dense].toarray().T, matrix[:, others]
    return OutputsGram(
        intercept=False,
        kept=kept,
        eliminated=eliminated,
        by_dense=by_dense[kept],
        among_sparse=by_others[others],
        dense_links=np.asfortranarray(by_dense[eliminated]),
        sparse_links=by_others[eliminated],
        diagonal=matrix.diagonal()[eliminated],
        centres=centres,
        by_level=by_level.T,
    )
