"""How a model's columns become its *slots*: first the numbers, then each category's levels.

An expansion depends on one row alone, and is the same for every fold. `PlainColumns` is that of a
model without a formula, and `Products` that of any formula.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.features import GAP_LEVEL, Feature
from app.design.inputs import Cells, Inputs
from app.tables.levels import Levels


class Expansion(ABC):
    """Arrays with a value for each feature are in the order of `features`."""

    inputs: Inputs

    @property
    @abstractmethod
    def features(self) -> Sequence[Feature]: ...

    @property
    @abstractmethod
    def sizes(self) -> Ints:
        """Each feature's count of slots."""

    @property
    @abstractmethod
    def are_categories(self) -> Bools:
        """Whether each feature is a category, or else numbers."""

    @property
    @abstractmethod
    def feature_columns(self) -> Sequence[tuple[str, ...]]:
        """The columns that each feature reads."""

    @property
    @abstractmethod
    def slot_names(self) -> list[str]:
        """Feature by feature, so in the order of `slots_by_feature`."""

    @property
    @abstractmethod
    def standardised(self) -> Bools:
        """Which number slots the option `scale` applies to."""

    @abstractmethod
    def expand(self, cells: Cells, first_row: int | None = None) -> Cells:
        """From the inputs' cells to the slots'.

        A value outside a function's domain is refused if the rows are numbered from `first_row`,
        and else is a gap.
        """

    @abstractmethod
    def select(self, features: Ints) -> Expansion:
        """Only these features, and the columns that they read."""

    def references(self, penalised: bool, chosen: Mapping[str, int]) -> Bools:
        """The slots that R's contrasts leave without a term in products of factors.

        A factor's reference is its first level, unless one is `chosen` under its name.
        """
        return np.zeros(self.slots, bool)

    @cached_property
    def crossed(self) -> Bools:
        """Whether each category is a product of several."""
        return np.zeros(len(self.category_slots), bool)

    @cached_property
    def numbers(self) -> int:
        """The count of number slots."""
        return int(self.sizes[~self.are_categories].sum())

    @cached_property
    def slots(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def owners(self) -> Ints:
        """The feature of each slot."""
        order = np.argsort(self.are_categories, kind="stable")
        return np.repeat(order, self.sizes[order])

    @cached_property
    def slots_by_feature(self) -> Ints:
        """All slots, in the order of their features."""
        return np.argsort(self.owners, kind="stable")

    @cached_property
    def category_slots(self) -> list[slice]:
        """The run of slots that each category takes."""
        ends = np.cumsum([self.numbers, *self.sizes[self.are_categories]]).tolist()
        return list(map(slice, ends, ends[1:], strict=False))

    def seen_levels(self, means: Floats) -> tuple[Levels, ...]:
        """The inputs' levels, less those that the slots' `means` show to be in no training row."""
        names = (field.name for field in self.inputs.schema.categories)
        levels = dict(zip(names, self.inputs.levels, strict=True))
        categories = np.flatnonzero(self.are_categories).tolist()
        for at, slots in zip(categories, self.category_slots, strict=True):
            (column, *others), seen = self.feature_columns[at], means[slots] != 0
            if not (others or seen.all()) and len(levels.get(column, ())) == len(seen):
                levels[column] = tuple(compress(levels[column], seen.tolist()))
        return tuple(levels.values())

    def columns_of(self, slots: Ints) -> list[str]:
        """The columns behind these slots, once each."""
        owners = self.owners[slots]
        features = dict.fromkeys(owners[np.diff(owners, prepend=-1) != 0].tolist())
        return list(dict.fromkeys(name for at in features for name in self.feature_columns[at]))


class PlainColumns(Expansion):
    """Each column is a feature. Training makes no `Feature`s, as there may be 100,000."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    @cached_property
    def features(self) -> list[Feature]:
        inputs = self.inputs
        return [
            Feature.of_column(field, inputs.levels_of(field.name) if is_category else ())
            for field, is_category in zip(inputs.schema.fields, self.are_categories, strict=True)
        ]

    @cached_property
    def sizes(self) -> Ints:
        sizes = np.ones(len(self.are_categories), np.int64)
        sizes[self.are_categories] = [len(levels) for levels in self.inputs.levels]
        return sizes

    @cached_property
    def are_categories(self) -> Bools:
        return np.array([field.type == "category" for field in self.inputs.schema.fields], bool)

    @cached_property
    def feature_columns(self) -> list[tuple[str, ...]]:
        return [(name,) for name in self.inputs.schema.names]

    @property
    def slot_names(self) -> list[str]:
        names = []
        for field in self.inputs.schema.fields:
            if field.type == "category":
                prefix, levels = f"{field.name}=", self.inputs.levels_of(field.name)
                names += [prefix + (level or GAP_LEVEL) for level in levels]
            else:
                names.append(field.name)
        return names

    @cached_property
    def standardised(self) -> Bools:
        """True/false columns are indicators."""
        return np.array([field.type != "boolean" for field in self.inputs.schema.numbers], bool)

    def expand(self, cells: Cells, first_row: int | None = None) -> Cells:
        return cells

    def select(self, features: Ints) -> PlainColumns:
        names = self.inputs.schema.names
        return PlainColumns(self.inputs.select({names[at] for at in features.tolist()}))
