"""Features: what a model makes of its columns. A feature is a product of factors.

    area                a number              one slot
    town                a category            a slot for each level
    spline(area)        a basis               a slot for each of its functions
    town:garden         two categories        one category, whose levels are the pairs
    area:town           number × category     a number for each level, which is 0 at the others

So every feature comes down to numbers or to one category, which is all that training knows of.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.bases import Basis
from app.design.expression import (
    Column,
    Either,
    Expression,
    Gap,
    Lookup,
    Pick,
    Product,
    Rank,
    either,
    picked,
    total,
)
from app.design.functions import Variable
from app.design.inputs import Inputs
from app.design.partitions import Distinct, Partition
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

    def expression(
        self, inputs: Inputs, weights: Floats, level: Expression | None = None
    ) -> Expression:
        """Its slots' weighted sum. `weights` is (levels, size), and `level` picks its row."""
        x = _number(self.variable, inputs)
        if self.basis is None:
            return x * picked(level, weights[:, 0])
        of_all_functions = np.zeros((len(weights), self.basis.size))
        of_all_functions[:, self.functions] = weights
        return self.basis.expression(x, of_all_functions, level)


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

    def position(self, inputs: Inputs) -> Expression:
        """The place of a row's level. A cell that has none is refused."""
        field = inputs.schema.by_name[self.variable.column]
        if self.partition is None:
            return _lookup(field, {level: float(at) for at, level in enumerate(self.levels)})
        position = self.partition.expression(_number(self.variable, inputs))
        if inputs.has_gaps(field.name):
            return Either((Gap(field) + (self.size - 1), position))
        return position


Factor = NumberFactor | CategoryFactor


@dataclass(frozen=True)
class Feature:
    """Its slots are all products of a slot of each factor, the last factor's changing fastest."""

    factors: tuple[Factor, ...]
    multiplier: float = 1.0  # of every slot, if the feature `sizes_itself`
    # Of a product of categories with very many combinations: the places of those that some row
    # had. Only these have slots then, and all others share one more, the last.
    met: Distinct | None = None

    @classmethod
    def of_column(cls, field: Field, levels: Levels = ()) -> Feature:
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
        if self.met is not None:
            return len(self.met.values) + 1
        return math.prod(factor.size for factor in self.factors)

    @property
    def slot_names(self) -> list[str]:
        by_factor = [factor.slot_names for factor in self.factors]
        if self.met is None:
            return list(map(":".join, product(*by_factor)))
        pairs = zip(by_factor, self._factor_slots(), strict=True)
        parts = [map(names.__getitem__, slots.tolist()) for names, slots in pairs]
        return [*map(":".join, zip(*parts, strict=True)), f"{self.name}=(other)"]

    def _factor_slots(self) -> tuple[Ints, ...]:
        """For each factor, which of its slots each combination has."""
        places = np.arange(self.size) if self.met is None else self.met.values.astype(np.int64)
        return np.unravel_index(places, [factor.size for factor in self.factors])

    def references(self, chosen: Mapping[str, int], only_of_two_levels: bool) -> Bools:
        """The slots in which a contrasted factor is at its first level, or the one `chosen`."""
        references = np.zeros(self.size, bool)
        for factor, slots in zip(self.factors, self._factor_slots(), strict=True):
            contrasted = isinstance(factor, CategoryFactor) and factor.contrasted
            if contrasted and (factor.size == 2 or not only_of_two_levels):
                references[: len(slots)] |= slots == chosen.get(factor.name, 0)
        return references

    def expression(self, inputs: Inputs, coefficients: Floats, means: Floats) -> Expression:
        """What it adds to the baseline, from its slots' coefficients (not all 0) and means."""
        if self.is_category:
            return self._level_effect(inputs, coefficients - coefficients @ means, seen=means > 0)
        first, *others = self.factors
        if others or not isinstance(first, NumberFactor) or first.basis is not None:
            return self._unless_gap(inputs, self._centred_sum(inputs, coefficients, means))
        # Centring comes first, so that a large offset costs no digits.
        slope, mean = float(coefficients[0]), float(means[0])
        if first.variable.functions:
            return self._unless_gap(inputs, (_number(first.variable, inputs) - mean) * slope)
        field = inputs.schema.by_name[first.variable.column]
        return (Column(field, mean if inputs.has_gaps(field.name) else None) - mean) * slope

    def _level_effect(self, inputs: Inputs, effects: Floats, seen: Bools) -> Expression:
        """A category alone refuses a level that training did not see. A product never does."""
        if self.met is not None:
            return self._effect_if_met(inputs, self.met.values, effects)
        if self.is_crossed:
            level, by_level = self._by_level(inputs, effects)
            return picked(level, by_level)
        (factor,) = self.factors
        assert isinstance(factor, CategoryFactor)
        values = [float(it) if is_seen else None for it, is_seen in zip(effects, seen, strict=True)]
        if factor.partition is not None:
            return Pick(factor.position(inputs), tuple(values))
        field = inputs.schema.by_name[factor.variable.column]
        return _lookup(field, dict(zip(factor.levels, values, strict=True)))

    def _effect_if_met(self, inputs: Inputs, met: Floats, effects: Floats) -> Expression:
        """Each combination that was met gets a narrow bin, and the others lie between those."""
        place = self._position(inputs)
        assert place is not None
        by_bin = np.full(2 * len(met) + 1, effects[-1])
        by_bin[1::2] = effects[:-1]
        edges = np.column_stack([met - 0.25, met + 0.25]).ravel()
        return picked(Rank(place, tuple(edges.tolist())), by_bin)

    def _centred_sum(self, inputs: Inputs, coefficients: Floats, means: Floats) -> Expression:
        """The largest factor takes the coefficients in, so a pair of curves is a few products."""
        level, weights = self._by_level(inputs, coefficients * self.multiplier)
        numbers = [factor for factor in self.factors if isinstance(factor, NumberFactor)]
        largest = int(np.argmax([factor.size for factor in numbers]))
        folded, weights = numbers.pop(largest), np.moveaxis(weights, 1 + largest, -1)
        products = []
        for slots in np.ndindex(*(factor.size for factor in numbers)):
            if (own := weights[:, *slots]).any():
                functions = [
                    factor.expression(inputs, np.eye(factor.size)[[slot]])
                    for factor, slot in zip(numbers, slots, strict=True)
                ]
                products.append(Product((*functions, folded.expression(inputs, own, level))))
        return total([*products, picked(level, np.full(len(weights), -coefficients @ means))])

    def _by_level(self, inputs: Inputs, values: Floats) -> tuple[Expression | None, Floats]:
        """The `_position`, and the slots' values as (positions, *numbers)."""
        axes = [at for at, factor in enumerate(self.factors) if isinstance(factor, CategoryFactor)]
        array = values.reshape([factor.size for factor in self.factors])
        array = np.moveaxis(array, axes, range(len(axes)))
        return self._position(inputs), array.reshape(-1, *array.shape[len(axes) :])

    def _position(self, inputs: Inputs) -> Expression | None:
        """One for all its categories, if it has any."""
        level: Expression | None = None
        for factor in self.factors:
            if isinstance(factor, CategoryFactor):
                position = factor.position(inputs)
                level = position if level is None else level * factor.size + position
        return level

    def _unless_gap(self, inputs: Inputs, effect: Expression) -> Expression:
        """0 where a number has a gap that training had too, unless another factor is refused."""
        gaps, checks = [], []
        for factor in self.factors:
            column = factor.variable.column
            if isinstance(factor, CategoryFactor):
                checks.append(factor.position(inputs))
            elif inputs.has_gaps(column):
                gaps.append(Gap(inputs.schema.by_name[column]))
                checks.append(Either((gaps[-1], _number(factor.variable, inputs))))
            else:
                checks.append(_number(factor.variable, inputs))
        if not gaps:
            return effect
        zero = gaps[0] if len(checks) == 1 else Product((either(gaps), *checks))
        return Either((zero, effect))


def _number(variable: Variable, inputs: Inputs) -> Expression:
    """It has no value in a gap."""
    return variable.expression(Column(inputs.schema.by_name[variable.column]))


def _lookup(field: Field, values: Mapping[str | None, float | None]) -> Lookup:
    """The level None is a gap, and a level whose value is None is refused."""
    named = {key: value for key, value in values.items() if key is not None and value is not None}
    return Lookup(field, named, gap_value=values.get(None))
