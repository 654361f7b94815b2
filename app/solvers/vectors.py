"""Vector operations. On short vectors, the compiled ones cost less than a call to BLAS."""

import math

from app.arrays import Floats
from app.solvers.compiled import compiled


@compiled()
def dot(a: Floats, b: Floats) -> float:
    """a · b."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled()
def add_multiple(target: Floats, amount: float, source: Floats) -> None:
    """target += amount · source, with no temporary array."""
    for i in range(len(target)):
        target[i] += amount * source[i]


@compiled()
def assign(target: Floats, source: Floats) -> None:
    """target[: len(source)] = source, which compiles and runs faster than a slice's assignment."""
    for i in range(len(source)):
        target[i] = source[i]


def times_matrix(vectors: Floats, matrix: Floats) -> Floats:
    """(…, n) by (n, m) in one product, where numpy would make one for each leading place."""
    if vectors.ndim <= 2:
        return vectors @ matrix
    leading = vectors.shape[:-1]
    product = vectors.reshape(math.prod(leading), len(matrix)) @ matrix
    return product.reshape(*leading, matrix.shape[1])
