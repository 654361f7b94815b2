"""The expansion of a formula: every slot is a product of a few *atoms*.

    atoms = 1, each variable, each function of each basis, and an indicator for each level

They are worked out for all features together, so that one row costs a few dozen numpy calls
however many features there are. Inside, arrays are (atoms, rows).
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.design.bases import Basis
from app.design.expansion import Expansion
from app.design.features import CategoryFactor, Factor, Feature, NumberFactor
from app.design.functions import Variable
from app.design.inputs import Cells, Inputs
from app.design.partitions import Distinct
from app.tables.levels import UNKNOWN


class Products(Expansion):
    def __init__(self, inputs: Inputs, features: Sequence[Feature]) -> None:
        self.inputs, self._features = inputs, tuple(features)

    @property
    def features(self) -> tuple[Feature, ...]:
        return self._features

    @cached_property
    def sizes(self) -> Ints:
        return np.array([feature.size for feature in self.features], np.int64)

    @cached_property
    def are_categories(self) -> Bools:
        return np.array([feature.is_category for feature in self.features], bool)

    @cached_property
    def feature_columns(self) -> list[tuple[str, ...]]:
        return [feature.columns for feature in self.features]

    @property
    def slot_names(self) -> list[str]:
        return [name for feature in self.features for name in feature.slot_names]

    @cached_property
    def standardised(self) -> Bools:
        """Products of true/false columns and levels are indicators."""
        by_feature = [
            not feature.sizes_itself and not all(map(self._is_indicator, feature.factors))
            for feature in self.features
        ]
        return np.array(by_feature, bool)[self.owners[: self.numbers]]

    @cached_property
    def crossed(self) -> Bools:
        return np.array([each.is_crossed for each in self.features if each.is_category], bool)

    def references(self, penalised: bool, chosen: Mapping[str, int]) -> Bools:
        """Under a penalty every level has a term, unless there are only two."""
        references = np.zeros(self.slots, bool)
        for at, feature in enumerate(self.features):
            if len(feature.factors) > 1 and not (penalised and feature.is_category):
                references[self.owners == at] = feature.references(chosen, penalised)
        return references

    def select(self, features: Ints) -> Products:
        kept = [self.features[at] for at in features.tolist()]
        return Products(self.inputs.select({name for each in kept for name in each.columns}), kept)

    def expand(self, cells: Cells, first_row: int | None = None) -> Cells:
        return self._plan.expand(cells, first_row)

    @cached_property
    def _plan(self) -> _Plan:
        return _Plan(self.inputs, self.features)

    def __getstate__(self) -> dict[str, object]:
        """The plan holds functions, which do not travel to workers."""
        return {"inputs": self.inputs, "_features": self._features}

    def _is_indicator(self, factor: Factor) -> bool:
        if isinstance(factor, CategoryFactor):
            return True
        is_column = factor.basis is None and not factor.variable.functions
        return is_column and self.inputs.schema.by_name[factor.variable.column].type == "boolean"


class _Plan:
    """Which atoms there are, and which of them each slot multiplies."""

    def __init__(self, inputs: Inputs, features: Sequence[Feature]) -> None:
        self._inputs = inputs
        factors = [factor for feature in features for factor in feature.factors]
        numeric = (f for f in factors if isinstance(f, NumberFactor) or f.partition is not None)
        self._variables = _numbered([factor.variable for factor in numeric])
        self._columns = np.array(
            [inputs.schema.positions[v.column] for v in self._variables], np.int64
        )
        self._transformed = [(at, v) for v, at in self._variables.items() if v.functions]
        self._atoms = 1 + len(self._variables)
        self._plan_bases([factor for factor in factors if isinstance(factor, NumberFactor)])

        categories = [factor for factor in factors if isinstance(factor, CategoryFactor)]
        self._categories = list({_identity(factor): factor for factor in categories}.values())
        self._category_rows = _numbered(list(map(_identity, self._categories)))
        numbers = [feature for feature in features if not feature.is_category]
        self._plan_indicators(numbers)
        self._plan_numbers(numbers)
        self._plan_levels([feature for feature in features if feature.is_category])

    def _plan_bases(self, factors: list[NumberFactor]) -> None:
        by_kind: dict[type[Basis], dict[Basis, Variable]] = {}
        for factor in factors:
            if factor.basis is not None:
                by_kind.setdefault(type(factor.basis), {})[factor.basis] = factor.variable
        self._evaluators, self._first_atoms = [], {}
        for kind, bases in by_kind.items():
            variables = np.array([self._variables[variable] for variable in bases.values()])
            self._evaluators.append((kind.evaluator(list(bases)), variables))
            for basis in bases:
                self._first_atoms[basis] = self._atoms
                self._atoms += basis.size

    def _plan_indicators(self, features: list[Feature]) -> None:
        """Only the categories that multiply numbers need them."""
        self._first_indicators: dict[object, int] = {}
        rows: list[int] = []
        levels: list[int] = []
        for factor in (factor for feature in features for factor in feature.factors):
            if (
                isinstance(factor, CategoryFactor)
                and _identity(factor) not in self._first_indicators
            ):
                self._first_indicators[_identity(factor)] = self._atoms
                self._atoms += factor.size
                rows += [self._category_rows[_identity(factor)]] * factor.size
                levels += range(factor.size)
        self._indicator_rows = np.array(rows, np.int64)
        self._indicator_levels = np.array(levels, np.int64)[:, None]

    def _plan_numbers(self, features: list[Feature]) -> None:
        order = max((len(feature.factors) for feature in features), default=1)
        products: list[tuple[int, ...]] = []
        multipliers: list[float] = []
        for feature in features:
            ones = [[0]] * (order - len(feature.factors))
            products += product(*map(self._atoms_of, feature.factors), *ones)
            multipliers += [feature.multiplier] * feature.size
        self._products = list(np.array(products, np.int64).reshape(-1, order).T.copy())
        self._multipliers = np.array(multipliers)[:, None]

    def _plan_levels(self, features: list[Feature]) -> None:
        """A crossed level's place is a number whose digits are its factors' places."""
        self._digits = np.zeros((len(features), len(self._categories)), np.int64)
        for at, feature in enumerate(features):
            worth = 1
            for factor in reversed(feature.factors):
                assert isinstance(factor, CategoryFactor)
                self._digits[at, self._category_rows[_identity(factor)]] += worth
                worth *= factor.size
        self._reads = self._digits > 0
        self._met = {at: each.met for at, each in enumerate(features) if each.met is not None}

    def _atoms_of(self, factor: Factor) -> list[int]:
        if isinstance(factor, CategoryFactor):
            first = self._first_indicators[_identity(factor)]
            return list(range(first, first + factor.size))
        if factor.basis is None:
            return [1 + self._variables[factor.variable]]
        return [self._first_atoms[factor.basis] + function for function in factor.functions]

    def expand(self, cells: Cells, first_row: int | None) -> Cells:
        variables = cells.numbers.T[self._columns]
        for at, variable in self._transformed:
            if first_row is not None:
                variable.check_domain(variables[at], first_row)
            variables[at] = variable.values(variables[at])
        atoms = [np.ones((1, len(cells.numbers))), variables]
        levels: list[Ints] = []
        if self._categories:
            positions = np.array([self._positions(f, cells, variables) for f in self._categories])
            unknown = positions == UNKNOWN
            levels = list(np.where(self._reads @ unknown, UNKNOWN, self._digits @ positions))
            for at, met in self._met.items():
                levels[at] = _among(met, levels[at])
        with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses what overflows
            atoms += [evaluate(variables[which]) for evaluate, which in self._evaluators]
            if len(rows := self._indicator_rows):
                is_level = positions[rows] == self._indicator_levels
                atoms.append(np.where(unknown[rows], np.nan, is_level))
            stacked = np.concatenate(atoms)
            numbers = stacked[self._products[0]]
            numbers *= self._multipliers
            for others in self._products[1:]:
                numbers *= stacked[others]
        return Cells(numbers.T, levels)

    def _positions(self, factor: CategoryFactor, cells: Cells, variables: Floats) -> Ints:
        if factor.partition is None:
            return cells.levels[self._inputs.schema.positions[factor.variable.column]]
        x = variables[self._variables[factor.variable]]
        of_a_gap = factor.size - 1 if factor.levels[-1] is None else UNKNOWN
        return np.where(np.isnan(x), of_a_gap, factor.partition.positions(x))


def _among(met: Distinct, combinations: Ints) -> Ints:
    """Each combination's slot: its own if it was met, and else the last."""
    places = met.positions(combinations.astype(np.float64))
    return np.where((places == UNKNOWN) & (combinations != UNKNOWN), len(met.values), places)


def _identity(factor: CategoryFactor) -> tuple[Variable, object]:
    """The same for factors that sort the rows alike."""
    return factor.variable, factor.partition


def _numbered[Item](items: list[Item]) -> dict[Item, int]:
    return {item: at for at, item in enumerate(dict.fromkeys(items))}
