"""Between the slots and the terms of several fits at once."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.training.data.terms import Terms

_FEW_SLOTS = 100  # up to here, a product with a matrix costs less than a turn of the interpreter


@dataclass(frozen=True)
class SlotMaps:
    """`Terms.slot_coefficients` and `Terms.products`, with an axis of fits first.

    Both are linear, and each is the other's transpose. So one small matrix can stand for them.
    """

    terms: list[Terms]
    width: int  # of the longest theta; the others end in zeros
    matrices: Floats | None  # (fits, width, slots + 1)

    @classmethod
    def of(cls, terms: list[Terms]) -> SlotMaps:
        """For a fit with each of these terms, which must all be of one layout."""
        width = 1 + max(len(each.slots) for each in terms)
        if terms[0].layout.slots > _FEW_SLOTS:
            return cls(terms, width, None)
        units = [each.slot_coefficients(np.eye(width, 1 + len(each.slots))) for each in terms]
        return cls(terms, width, np.array(units))

    def select(self, fits: Ints) -> SlotMaps:
        """Those of some of the fits."""
        matrices = None if self.matrices is None else self.matrices[fits]
        return SlotMaps([self.terms[fit] for fit in fits], self.width, matrices)

    def slot_coefficients(self, thetas: Floats) -> Floats:
        """From (fits, width) to (fits, slots + 1), with any axis of outputs between."""
        if self.matrices is not None:
            return _each_times(thetas, self.matrices)
        by_fit = [
            terms.slot_coefficients(theta[None, ..., : 1 + len(terms.slots)])
            for terms, theta in zip(self.terms, thetas, strict=True)
        ]
        return np.concatenate(by_fit)

    def products(self, sums: Floats) -> Floats:
        """The other way, from a result of `Rows.sum_slots`."""
        if self.matrices is not None:
            return _each_times(sums, self.matrices.mT)
        by_term = np.zeros((*sums.shape[:-1], self.width))
        for fit, terms in enumerate(self.terms):
            by_term[fit, ..., : 1 + len(terms.slots)] = terms.products(sums[fit])
        return by_term


def _each_times(vectors: Floats, matrices: Floats) -> Floats:
    product: Floats = vectors @ matrices if vectors.ndim == 3 else np.vecmat(vectors, matrices)
    return product
