"""An exact preconditioner for levels that are linked like a chain, as shifts are by their workers.

Conjugate gradients then need a step for each link. But such levels can be put in an order in which
each is linked only to near ones (reverse Cuthill-McKee), and their factor stays within that narrow
envelope (George and Liu, Computer Solution of Large Sparse Positive Definite Systems, chapter 4).
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from app.arrays import Bools, Floats
from app.solvers.sparse.conjugate import Linear
from app.solvers.sparse.gram import Schur

_MOST_WORK = 2000  # multiplications for each link: about the time of the steps that were in vain
_MOST_CELLS = 1 << 24  # of the envelope
_DAMPING = 1e-13  # of the diagonal, since the levels of two categories may add up to the same


def chain_inverse(schur: Schur, added: Floats, free: Bools) -> Linear | None:
    """Inverts the block of the `free` sparse terms, with `added` on its diagonal, if that is cheap.

    The eliminated levels are factorised along with them, as the Schur complement has more links.
    """
    gram, follows = schur.gram, schur.inverse > 0
    count = int(np.count_nonzero(free))
    if not count:
        return None
    among = (gram.among_sparse + sparse.diags_array(added))[free][:, free]
    links, diagonal = gram.sparse_links[follows][:, free], 1 / schur.inverse[follows]
    blocks = [[among, links.T], [links, sparse.diags_array(diagonal)]]
    matrix = sparse.block_array(blocks, format="csr")
    matrix += sparse.diags_array(_DAMPING * matrix.diagonal())

    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    matrix = matrix[order][:, order]
    widths = np.arange(len(order)) - np.minimum.reduceat(matrix.indices, matrix.indptr[:-1])
    if widths.sum() > _MOST_CELLS or widths @ widths > _MOST_WORK * matrix.nnz:
        return None
    factor = splu(matrix.tocsc(), "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})
    places = np.argsort(order)[:count]

    def times(residual: Floats) -> Floats:
        padded, product = np.zeros((len(order), *residual.shape[1:])), np.zeros_like(residual)
        padded[places] = residual[free]
        product[free] = factor.solve(padded)[places]
        return product

    return times
