"""The `SparseGram` of several outputs, whose thetas are stacked into one with no intercept."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.arrays import Floats
from app.solvers.sparse.gram import SparseGram


@dataclass(frozen=True)
class OutputsGram(SparseGram):
    """Each output's own constant takes up the `centres` that its levels were not given."""

    centres: Floats  # (terms,) of one output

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
    others = np.append(firsts + like.kept[like.dense :], firsts[1:] + like.eliminated)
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
    )
