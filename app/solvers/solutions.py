"""What the solvers return."""

from typing import NamedTuple

from app.arrays import Bools, Floats


class Solution(NamedTuple):
    """The solution at one penalty."""

    theta: Floats  # (1 + terms,)
    converged: bool  # False if the solver stopped at a limit, or knows that it fell short


class Solutions(NamedTuple):
    """The solutions along a path of penalties."""

    thetas: Floats  # (penalties, 1 + terms)
    converged: Bools  # (penalties,)

    def at(self, index: int) -> Solution:
        """The solution at one of the penalties."""
        return Solution(self.thetas[index], bool(self.converged[index]))
