"""A model as the sum that every export writes: the baseline, plus a part for each column.

Numbers are centred before they are multiplied, as in `/predict`, so a large offset costs no digits.
What `/predict` refuses by default (an unseen level, a gap where training had none) has no part.
"""

from collections.abc import Iterator
from typing import NamedTuple

from app.model.model import Model
from app.tables.names import TRUTHS, level_text
from app.tables.table import Field

GAP = ""  # as text; no level is empty


class Slope(NamedTuple):
    """Adds `slope · (value − mean)`, or nothing for a gap if `takes_gaps`."""

    field: Field
    slope: float
    mean: float
    takes_gaps: bool


class Lookup(NamedTuple):
    """Adds the effect of the cell's text."""

    name: str
    effects: dict[str, float]


def slopes(model: Model) -> list[Slope]:
    """The number, true/false and date columns."""
    design = model.design
    parts = model.slopes.tolist(), design.number_means.tolist(), design.gaps.tolist()
    return list(map(Slope, design.schema.numbers, *parts))


def lookups(model: Model) -> Iterator[Lookup]:
    """The categories."""
    design = model.design
    for field, levels, effects in zip(
        design.schema.categories, design.levels, model.level_effects, strict=True
    ):
        texts = [GAP if level is None else level for level in levels]
        yield Lookup(field.name, dict(zip(texts, effects[:-1].tolist(), strict=True)))


def with_spellings(lookup: Lookup) -> Lookup:
    """Adds what else stands for each level: `7.0` in a column of floats, `True` in pandas."""
    effects = {
        spelling: effect
        for level, effect in lookup.effects.items()
        for spelling in (level, f"{level}.0", level.title(), level.upper())
        if spelling == level or level_text(spelling) == level
    }
    return Lookup(lookup.name, effects)


def truth_lookup(part: Slope) -> Lookup:
    """A true/false column by its text, whichever type holds it."""
    values = TRUTHS | {"0": 0.0, "1": 1.0}
    effects = {text: part.slope * (value - part.mean) for text, value in values.items()}
    return Lookup(part.field.name, effects | {GAP: 0.0} if part.takes_gaps else effects)
