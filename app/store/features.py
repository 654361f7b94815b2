"""A formula's features as plain data: JSON for their structure, beside the arrays they learnt."""

from collections.abc import Callable, Sequence
from typing import Any

from app.design.bases import Basis, Harmonics, Polynomials
from app.design.features import CategoryFactor, Factor, Feature, NumberFactor
from app.design.functions import Variable
from app.design.inputs import Inputs
from app.design.partitions import Bins, Distinct, Partition
from app.design.splines import Splines
from app.store.levels import LevelPacker, StoredLevels
from app.tables.levels import Levels

Plain = dict[str, Any]

# The names are part of the format.
_LEARNT: dict[str, type[Any]] = {
    "polynomials": Polynomials,
    "harmonics": Harmonics,
    "splines": Splines,
    "bins": Bins,
    "distinct": Distinct,
}


def features_to_plain(
    features: Sequence[Feature], packer: LevelPacker
) -> tuple[list[Plain], list[Plain]]:
    """The features, and the bases and partitions to which they refer by number."""
    numbers: dict[Basis | Partition, int] = {}

    def number_of(learnt: Basis | Partition | None) -> int | None:
        return None if learnt is None else numbers.setdefault(learnt, len(numbers))

    def plain(factor: Factor) -> Plain:
        stored: Plain = {"name": factor.name, **vars(factor.variable)}
        learnt: Basis | Partition | None
        if isinstance(factor, NumberFactor):
            learnt, stored["basis_functions"] = factor.basis, factor.functions
        else:
            learnt, stored["contrasted"] = factor.partition, factor.contrasted
            # Without a partition they are the column's own, which are stored already.
            stored["levels"] = learnt and packer.stored(factor.levels)
        stored["learnt"] = number_of(learnt)
        return stored

    structure = [
        {
            "factors": list(map(plain, feature.factors)),
            "multiplier": feature.multiplier,
            "met": number_of(feature.met),
        }
        for feature in features
    ]
    kinds = {kind: name for name, kind in _LEARNT.items()}
    return structure, [{"kind": kinds[type(learnt)], **vars(learnt)} for learnt in numbers]


def features_from_plain(
    structure: list[Plain],
    stored_learnt: list[Plain],
    inputs: Inputs,
    levels_of: Callable[[StoredLevels], Levels],
) -> list[Feature]:
    """The inverse of `features_to_plain`."""
    learnt = [_LEARNT[each.pop("kind")](**each) for each in stored_learnt]

    def factor(stored: Plain) -> Factor:
        name, variable = stored["name"], Variable(stored["column"], tuple(stored["functions"]))
        own = None if stored["learnt"] is None else learnt[stored["learnt"]]
        if "levels" in stored:
            levels = levels_of(stored["levels"]) if own else inputs.levels_of(variable.column)
            return CategoryFactor(name, variable, levels, own, stored["contrasted"])
        return NumberFactor(name, variable, own, tuple(stored["basis_functions"]))

    def feature(stored: Plain) -> Feature:
        met = None if stored["met"] is None else learnt[stored["met"]]
        return Feature(tuple(map(factor, stored["factors"])), stored["multiplier"], met)

    return list(map(feature, structure))
