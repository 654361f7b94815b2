"""The rows of a quantile regression."""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats


class Observations(NamedTuple):
    """Each term is of about unit size, and an intercept is a term like any other.

    `jitter` is added to y while solving. It is far too small to matter, but it breaks the ties on
    which the simplex method would stall (the perturbation of Charnes, 1952).
    """

    columns: Floats  # (terms, rows)
    y: Floats  # (rows,)
    jitter: Floats  # (rows,)
    weights: Floats  # (rows,)

    def followed_by(self, other: Observations) -> Observations:
        """These rows, then the other's."""
        return Observations(
            columns=np.hstack([self.columns, other.columns]),
            y=np.append(self.y, other.y),
            jitter=np.append(self.jitter, other.jitter),
            weights=np.append(self.weights, other.weights),
        )
