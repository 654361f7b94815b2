"""The names of a model's terms: those of its slots, made distinct."""

from itertools import compress

from app.arrays import Bools, Ints
from app.design.expansion import Expansion


def term_slots(expansion: Expansion, has_term: Bools) -> Ints:
    """The slots that have a term, in the order of the features."""
    slots = expansion.slots_by_feature
    return slots[has_term[slots]]


def term_names(expansion: Expansion, has_term: Bools) -> list[str]:
    """Of the `term_slots`. A column may be named a=b, like a level of another."""
    names = list(compress(expansion.slot_names, has_term[expansion.slots_by_feature].tolist()))
    columns = expansion.inputs.schema.by_name
    if len(set(names)) == len(names) and not any("=" in column for column in columns):
        return names
    are_levels = (term_slots(expansion, has_term) >= expansion.numbers).tolist()
    distinct: dict[str, None] = {}
    for name, is_level in zip(names, are_levels, strict=True):
        while name in distinct or (is_level and name in columns):
            name += "'"
        distinct[name] = None
    return list(distinct)
