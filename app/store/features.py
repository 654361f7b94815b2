"""A formula's features as plain data: JSON for their structure, beside the arrays they learnt."""

from collections.abc import Sequence
from typing import Any

from app.design.bases import Basis, Harmonics, Polynomials
from app.design.features import CategoryFactor, Factor, Feature, NumberFactor
from app.design.functions import Variable
from app.design.partitions import Bins, Distinct, Partition
from app.design.splines import Splines

Plain = dict[str, Any]

# The names are part of the format.
_LEARNT: dict[str, type[Any]] = {
    "polynomials": Polynomials,
    "harmonics": Harmonics,
    "splines": Splines,
    "bins": Bins,
    "distinct": Distinct,
}


def features_to_plain(features: Sequence[Feature]) -> tuple[list[Plain], list[Plain]]:
    """The features, and the bases and partitions to which they refer by number."""
    numbers: dict[Basis | Partition, int] = {}

    def plain(factor: Factor) -> Plain:
        stored: Plain = {"name": factor.name, **vars(factor.variable)}
        learnt: Basis | Partition | None
        if isinstance(factor, NumberFactor):
            learnt, stored["basis_functions"] = factor.basis, factor.functions
        else:
            learnt, stored["levels"] = factor.partition, factor.levels
            stored["contrasted"] = factor.contrasted
        stored["learnt"] = None if learnt is None else numbers.setdefault(learnt, len(numbers))
        return stored

    structure = [
        {"factors": list(map(plain, feature.factors)), "multiplier": feature.multiplier}
        for feature in features
    ]
    kinds = {kind: name for name, kind in _LEARNT.items()}
    return structure, [{"kind": kinds[type(learnt)], **vars(learnt)} for learnt in numbers]


def features_from_plain(structure: list[Plain], stored_learnt: list[Plain]) -> list[Feature]:
    """The inverse of `features_to_plain`."""
    learnt = [_LEARNT[each.pop("kind")](**each) for each in stored_learnt]

    def factor(stored: Plain) -> Factor:
        name, variable = stored["name"], Variable(stored["column"], tuple(stored["functions"]))
        own = None if stored["learnt"] is None else learnt[stored["learnt"]]
        if "levels" in stored:
            return CategoryFactor(
                name, variable, tuple(stored["levels"]), own, stored["contrasted"]
            )
        return NumberFactor(name, variable, own, tuple(stored["basis_functions"]))

    return [Feature(tuple(map(factor, each["factors"])), each["multiplier"]) for each in structure]
