"""Features: what a model makes of its columns. A feature is a product of factors.

    area                a number              one slot
    town                a category            a slot for each level
    spline(area)        a basis               a slot for each of its functions
    town:garden         two categories        one category, whose levels are the pairs
    area:town           number × category     a number for each level, which is 0 at the others

So every feature comes down to numbers or to one category, which is all that training knows of.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from app.arrays import Bools
from app.design.bases import Basis
from app.design.functions import Variable
from app.design.partitions import Partition
from app.tables.levels import Levels
from app.tables.table import Field

GAP_LEVEL = "(missing)"


@dataclass(frozen=True)
class NumberFactor:
    """A variable itself, or some of the functions of a basis."""

    name: str
    variable: Variable
    basis: Basis | None = None
    functions: tuple[int, ...] = (0,)

    @property
    def size(self) -> int:
        return len(self.functions)

    @property
    def slot_names(self) -> list[str]:
        if self.basis is None:
            return [self.name]
        return [f"{self.name}[{number}]" for number in range(1, self.size + 1)]


@dataclass(frozen=True)
class CategoryFactor:
    """A text column's own levels, or those into which a partition sorts a variable."""

    name: str
    variable: Variable
    levels: Levels
    partition: Partition | None = None
    # The model has the product of the other factors too, so without a penalty the first level is
    # the reference: R's treatment contrasts.
    contrasted: bool = False

    @property
    def size(self) -> int:
        return len(self.levels)

    @property
    def slot_names(self) -> list[str]:
        return [f"{self.name}={GAP_LEVEL if level is None else level}" for level in self.levels]


Factor = NumberFactor | CategoryFactor


@dataclass(frozen=True)
class Feature:
    """Its slots are all products of a slot of each factor, the last factor's changing fastest."""

    factors: tuple[Factor, ...]
    multiplier: float = 1.0  # of every slot, if the feature `sizes_itself`

    @classmethod
    def of_column(cls, field: Field, levels: Levels = ()) -> "Feature":
        """A column as it is."""
        variable = Variable(field.name)
        if field.type == "category":
            return cls((CategoryFactor(field.name, variable, levels, contrasted=True),))
        return cls((NumberFactor(field.name, variable),))

    @cached_property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that it reads."""
        return tuple(dict.fromkeys(factor.variable.column for factor in self.factors))

    @cached_property
    def is_category(self) -> bool:
        return all(isinstance(factor, CategoryFactor) for factor in self.factors)

    @property
    def is_crossed(self) -> bool:
        """A product of categories. Known levels that never met in training add nothing together."""
        return self.is_category and len(self.factors) > 1

    @property
    def sizes_itself(self) -> bool:
        """Whether its slots keep their sizes under a penalty, rather than being standardised."""
        return any(
            isinstance(factor, NumberFactor) and factor.basis and factor.basis.sizes_itself
            for factor in self.factors
        )

    @property
    def size(self) -> int:
        return math.prod(factor.size for factor in self.factors)

    @property
    def slot_names(self) -> list[str]:
        return list(map(":".join, product(*(factor.slot_names for factor in self.factors))))

    def references(self, only_of_two_levels: bool = False) -> Bools:
        """The slots in which a contrasted factor is at its first level."""
        references = np.zeros([factor.size for factor in self.factors], bool)
        for axis, factor in enumerate(self.factors):
            contrasted = isinstance(factor, CategoryFactor) and factor.contrasted
            if contrasted and (factor.size == 2 or not only_of_two_levels):
                np.moveaxis(references, axis, 0)[0] = True
        return references.ravel()
