"""The option `reference`: which level of a category has no term."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from app.arrays import Floats
from app.contract.documents import Label
from app.design.features import GAP_LEVEL, CategoryFactor
from app.errors import InvalidError, suggest
from app.tables.levels import fold_all
from app.tables.names import ColumnFinder, level_text
from app.training.data.slots import SlotLayout


@dataclass(frozen=True, eq=False)
class References:
    """The places, among their levels, of the references that were asked for."""

    by_factor: Mapping[str, int] = field(default_factory=dict)  # under the factor's name
    by_category: Mapping[int, int] = field(default_factory=dict)  # of the layout's categories

    @classmethod
    def of(cls, layout: SlotLayout, asked: Mapping[str, Label] | None) -> References:
        """A name is that of a column, or of a formula's piece such as `weekday(sold)`."""
        if not asked:
            return cls()
        factors: dict[str, list[CategoryFactor]] = {}
        for feature in layout.expansion.features:
            for factor in feature.factors:
                if isinstance(factor, CategoryFactor):
                    for name in {factor.name, factor.variable.column}:
                        factors.setdefault(name, []).append(factor)
        finder = ColumnFinder(factors)
        by_factor: dict[str, int] = {}
        for name, level in asked.items():
            if not finder.candidates(name):
                detail = (
                    f"In reference, {name[:80]!r} is not a category among the features."
                    f"{suggest(name, factors)} To make a column one, name it in categorical."
                )
                raise InvalidError("invalid_option", detail, "reference", name[:200])
            by_factor |= _places(factors[finder.find(name, "reference")], name, level_text(level))
        categories = [feature for feature in layout.expansion.features if feature.is_category]
        by_category = {
            at: by_factor[feature.name]
            for at, feature in enumerate(categories)
            if feature.name in by_factor
        }
        return cls(by_factor, by_category)

    def check_seen(self, layout: SlotLayout, slot_means: Floats) -> None:
        """Refuses a reference that no training row has."""
        for category, place in self.by_category.items():
            levels = layout.category_slots[category]
            if not slot_means[levels][place]:
                column = layout.columns_of(np.array([levels.start]))[0]
                detail = f"No training row has the reference level of {column!r}. Choose another."
                raise InvalidError("unknown_level", detail, "reference", column)


def _places(factors: list[CategoryFactor], name: str, level: str) -> dict[str, int]:
    """Of the level, in each of the factors that has it as it is spelt, or else spelt alike."""
    known = {
        factor.name: [GAP_LEVEL if each is None else each for each in factor.levels]
        for factor in factors
    }
    spellings: list[Callable[[list[str]], list[str]]] = [list, fold_all]
    for spelling in spellings:
        spelt = {factor: spelling(levels) for factor, levels in known.items()}
        (wanted,) = spelling([level])
        if places := {key: each.index(wanted) for key, each in spelt.items() if wanted in each}:
            return places
    nearest = suggest(level, (each for levels in known.values() for each in levels))
    detail = f"In reference, {name[:80]!r} has no level {level[:80]!r}.{nearest}"
    raise InvalidError("unknown_level", detail, "reference", name[:200])
