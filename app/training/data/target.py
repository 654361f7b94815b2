"""The column to predict, as the numbers that a loss works on."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.contract.documents import Label
from app.errors import InvalidError
from app.tables.names import level_text, sort_levels
from app.tables.table import Field, Table


class Target(NamedTuple):
    """A regression's y is measured from `shift`; a classification's is 1 for `positive`."""

    field: Field
    shift: float = 0.0
    classes: tuple[str | float, ...] = ()
    positive: str | float = 0.0

    def values(self, table: Table) -> Floats:
        if self.field.type == "category":
            codes, levels = table.category(self.field.name)
            return np.array([level == self.positive for level in (*levels, None)], float)[codes]
        numbers = table.number(self.field.name)
        return np.asarray(numbers == self.positive, float) if self.classes else numbers - self.shift

    def label(self, value: str | float) -> Label:
        """A class as it was sent."""
        if isinstance(value, str):
            return value
        whole = all(float(each).is_integer() and abs(float(each)) < 2**63 for each in self.classes)
        label: Label = (
            bool(value) if self.field.type == "boolean" else int(value) if whole else value
        )
        return level_text(label) if self.field.quoted else label

    def class_name(self, y: float) -> str:
        """For messages: the class that y = 0 or y = 1 stands for."""
        return next(repr(self.label(c)) for c in self.classes if (c == self.positive) == bool(y))


def regression_target(field: Field, typical: float, values: Counter[str | float]) -> Target:
    if field.type == "category":
        fix = "Set model to logistic." if len(values) == 2 else "Choose a number column."
        detail = f"The target {field.name!r} is text, such as {next(iter(values))!r:.80}. {fix}"
        raise InvalidError("text_target", detail, "target", field.name)
    return Target(field, typical)


def class_target(field: Field, values: Counter[str | float], positive: Label | None) -> Target:
    text = field.type == "category"
    classes: tuple[str | float, ...] = (
        tuple(sort_levels(map(str, values))) if text else tuple(sorted(map(float, values)))
    )
    target = Target(field, 0.0, classes, classes[-1])
    labels = [target.label(value) for value in classes]
    if len(classes) != 2:
        code = "one_class" if len(classes) == 1 else "too_many_classes"
        count = "only one class" if len(classes) == 1 else "more than two classes, among them"
        detail = (
            f"Logistic regression needs two classes; {field.name!r} has {count}: {labels!r:.300}."
        )
        raise InvalidError(code, detail, "target", field.name)
    if positive is None:
        return target
    for spell in (level_text, lambda label: level_text(label).strip().casefold(), _as_number):
        for value, label in zip(classes, labels, strict=True):
            if spell(label) == spell(positive):
                return target._replace(positive=value)
    detail = f"positive is {positive!r:.80}, but the classes of {field.name!r} are {labels}."
    raise InvalidError("unknown_class", detail, "positive", field.name)


def _as_number(label: Label) -> float:
    try:
        return float(label)
    except ValueError:
        return np.nan
