"""Vector operations for compiled loops. On short vectors they cost less than a call to BLAS."""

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
