"""XᵀWX of a constant and the terms, in blocks whose size grows only with the rows and the levels.

                        kept                     eliminated
                  dense       sparse
      dense     ┌─────────┬──────────────┬──────────────────┐
                │         │              │                  │      dense: the constant, the numbers
      sparse    │ by_dense├──────────────┤                  │      sparse: other categories' levels
                │         │ among_sparse │                  │
                ├─────────┼──────────────┼──────────────────┤            ┌ A  Bᵀ ┐
    eliminated  │ dense_  │ sparse_links │     diagonal     │       G =  └ B  D  ┘
                │  links  │              │                  │
                └─────────┴──────────────┴──────────────────┘

Vectors may have a second axis, of several vectors.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from app.arrays import Bools, Floats, Ints
from app.solvers.compiled import compiled
from app.solvers.sparse.conjugate import Linear
from app.solvers.vectors import dot

_FEW_DENSE = 40  # for so few terms, a loop that stays in the cache is faster than BLAS
_TILE = 256  # levels


@dataclass(frozen=True)
class SparseGram:
    """It stands for the terms' products about their weighted mean, if there is an `intercept`.

    Centring would fill every block, so the levels stay as 0 and 1, and the constant takes up their
    means.
    """

    intercept: bool
    kept: Ints  # places in theta: first the constant's, 0, and the other dense ones
    eliminated: Ints
    by_dense: Floats  # (kept, dense)
    among_sparse: sparse.csr_array  # (sparse, sparse)
    dense_links: Floats  # (eliminated, dense), in Fortran's order, in which products are faster
    sparse_links: sparse.csr_array  # (eliminated, sparse)
    diagonal: Floats  # (eliminated,)

    @property
    def dense(self) -> int:
        """How many of the kept are dense."""
        return int(self.by_dense.shape[1])

    @property
    def size(self) -> int:
        """The length of a theta."""
        return len(self.kept) + len(self.eliminated)

    @cached_property
    def kept_diagonal(self) -> Floats:
        return np.append(self.by_dense.diagonal(), self.among_sparse.diagonal())

    @cached_property
    def sums(self) -> Floats:
        """The products with the constant, in the order of a theta."""
        return self.joined(self.by_dense[:, 0], self.dense_links[:, 0])

    def joined(self, of_kept: Floats, of_eliminated: Floats) -> Floats:
        """In the order of a theta."""
        values = np.empty((self.size, *of_kept.shape[1:]))
        values[self.kept], values[self.eliminated] = of_kept, of_eliminated
        return values

    def raw_theta(self, beta: Floats) -> Floats:
        """The coefficients of the blocks that predict what `beta` does with the centred terms."""
        constant = -(self.sums[1:] @ beta) / self.sums[0] if self.intercept else 0.0
        return np.append(constant, beta)

    def beta(self, raw_theta: Floats) -> Floats:
        """The inverse of `raw_theta`."""
        return raw_theta[1:]

    def raw_products(self, products: Floats) -> Floats:
        """From a vector's products with the centred terms, to those with the blocks' own."""
        return np.append(0.0, products)

    def products(self, raw_products: Floats) -> Floats:
        """The inverse of `raw_products`."""
        return raw_products[1:]

    def times(self, beta: Floats) -> Floats:
        """Gβ, of the terms alone."""
        theta = self.raw_theta(beta)
        kept, eliminated = theta[self.kept], theta[self.eliminated]
        of_kept = self.among_kept(kept) + self.to_kept(eliminated)
        of_eliminated = self.to_eliminated(kept) + self.diagonal * eliminated
        return self.products(self.joined(of_kept, of_eliminated))

    def as_matrix(self) -> sparse.csr_array:
        """All the blocks, in the order of a theta."""
        corner, below = self.by_dense[: self.dense], self.by_dense[self.dense :]
        blocks = [
            [sparse.csr_array(corner), below.T, self.dense_links.T],
            [below, self.among_sparse, self.sparse_links.T],
            [self.dense_links, self.sparse_links, sparse.diags_array(self.diagonal)],
        ]
        order = np.argsort(np.append(self.kept, self.eliminated))
        return sparse.block_array(blocks, format="csr")[order][:, order]

    def among_kept(self, kept: Floats) -> Floats:
        """A · kept."""
        product = self.by_dense @ kept[: self.dense]
        if self._has_sparse:
            levels = kept[self.dense :]
            product[: self.dense] += self.by_dense[self.dense :].T @ levels
            product[self.dense :] += self.among_sparse @ levels
        return product

    def to_eliminated(self, kept: Floats) -> Floats:
        """B · kept."""
        product = self.dense_links @ kept[: self.dense]
        if self._has_sparse:
            product += self.sparse_links @ kept[self.dense :]
        return product

    def to_kept(self, eliminated: Floats) -> Floats:
        """Bᵀ · eliminated."""
        product = self.dense_links.T @ eliminated
        if self._has_sparse:
            return np.concatenate([product, self._links_by_sparse @ eliminated])
        return product

    def sparse_inverse(self, schur: Schur, added: Floats, free: Bools) -> Linear:
        """Roughly inverts the block of the `free` sparse terms, with `added` on its diagonal."""
        return partial(np.multiply, free / (schur.sparse_diagonal + added))

    @cached_property
    def squared_links(self) -> sparse.csc_array:
        """(sparse, eliminated)."""
        return self._links_by_sparse.power(2)

    @cached_property
    def _links_by_sparse(self) -> sparse.csc_array:
        return self.sparse_links.T

    @property
    def _has_sparse(self) -> bool:
        return len(self.kept) > self.dense


@dataclass(frozen=True)
class Schur:
    """A − Bᵀ·diag(inverse)·B: the Hessian of the kept, while the eliminated follow them.

    This is the Schur complement, with `inverse` the reciprocals of D and any ridge; 0 for a level
    that stands still. It is as large as kept², so only the parts that precondition it are formed.
    """

    gram: SparseGram
    inverse: Floats  # (eliminated,)

    def times(self, kept: Floats) -> Floats:
        followers = self.gram.to_eliminated(kept)
        followers.T[...] *= self.inverse
        return self.gram.among_kept(kept) - self.gram.to_kept(followers)

    @cached_property
    def dense_block(self) -> Floats:
        """(dense, dense)."""
        corner, links = self.gram.by_dense[: self.gram.dense], self.gram.dense_links.T
        if len(links) <= _FEW_DENSE:
            return corner - _weighted_products(links, self.inverse)
        root = links * np.sqrt(self.inverse)
        block: Floats = corner - root @ root.T
        return block

    @cached_property
    def sparse_diagonal(self) -> Floats:
        """(sparse,)."""
        gram = self.gram
        diagonal = gram.kept_diagonal[gram.dense :] - gram.squared_links @ self.inverse
        return np.asarray(np.maximum(diagonal, 0.0))


@compiled("f8[:,::1], f8[::1]")
def _weighted_products(links: Floats, weights: Floats) -> Floats:
    """links · diag(weights) · linksᵀ, for `links` (terms, levels)."""
    products, weighted = np.zeros((len(links), len(links))), np.empty(_TILE)
    for first in range(0, len(weights), _TILE):
        some = weights[first : first + _TILE]
        for term in range(len(links)):
            own = links[term, first : first + _TILE]
            for at in range(len(some)):
                weighted[at] = own[at] * some[at]
            for other in range(term + 1):
                products[term, other] += dot(links[other, first : first + _TILE], weighted)
                products[other, term] = products[term, other]
    return products
