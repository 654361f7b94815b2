"""The column to predict, as the numbers that a loss works on."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.contract.documents import Label
from app.contract.families import FAMILIES
from app.contract.options import CvOptions, FitOptions
from app.errors import InvalidError
from app.tables.names import level_text, sort_levels
from app.tables.table import Field, Table
from app.training.data.statistics import TableStatistics


@dataclass(frozen=True)
class Target:
    """A regression's y is measured from `shift`; a classification's is 1 for `positive`."""

    field: Field
    shift: float = 0.0
    lowest: float = 0.0
    highest: float = 1.0
    classes: tuple[str | float, ...] = ()
    positive: str | float = 0.0
    guessed: bool = False  # the classes are two amounts, and no option asked for classes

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

    @property
    def why_classes(self) -> str:
        """A sentence for the user who may not have meant to classify, or nothing."""
        if not self.guessed:
            return ""
        return (
            f"{self.field.name!r} has only two values, so the model is logistic. To predict it as "
            "an amount, set model, such as model=ridge."
        )


def choose_target(
    name: str, statistics: TableStatistics, options: FitOptions | CvOptions
) -> Target:
    """The models say whether the target holds classes or amounts; under `auto`, its values do."""
    field, values = statistics.schema.by_name[name], statistics.target_values
    models = [options.model] if isinstance(options, FitOptions) else options.named_models
    asked = options.positive is not None or any(FAMILIES[m].loss == "logistic" for m in models)
    if asked or (not models and field.type == "category"):
        return _class_target(field, values, options.positive)
    if not models and len(values) == 2:
        guessed = field.type != "boolean" and set(values) != {0, 1}
        return replace(_class_target(field, values, None), guessed=guessed)
    if field.type == "category":
        fix = "Set model to logistic." if len(values) == 2 else "Choose a number column."
        detail = f"The target {name!r} is text, such as {next(iter(values))!r:.80}. {fix}"
        raise InvalidError("text_target", detail, "target", name)
    at = statistics.schema.positions[name]
    return Target(
        field,
        shift=float(statistics.medians[at]),
        lowest=float(statistics.lowest[at]),
        highest=float(statistics.highest[at]),
    )


def _class_target(field: Field, values: Counter[str | float], positive: Label | None) -> Target:
    classes: tuple[str | float, ...]
    if field.type == "category":
        classes = tuple(sort_levels(map(str, values)))
    else:
        classes = tuple(sorted(map(float, values)))
    target = Target(field, classes=classes, positive=classes[-1])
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
    for spelling in (level_text, _any_case, _as_number):
        for value, label in zip(classes, labels, strict=True):
            if spelling(label) == spelling(positive):
                return replace(target, positive=value)
    detail = f"positive is {positive!r:.80}, but the classes of {field.name!r} are {labels}."
    raise InvalidError("unknown_class", detail, "positive", field.name)


def _any_case(label: Label) -> str:
    return level_text(label).strip().casefold()


def _as_number(label: Label) -> float:
    try:
        return float(label)
    except ValueError:
        return math.nan
