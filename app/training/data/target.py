"""The column to predict, as the numbers that a loss works on."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.contract.documents import Label
from app.contract.families import FAMILIES
from app.contract.options import CvOptions, FitOptions
from app.design.functions import Variable
from app.errors import InvalidError
from app.model.response import Amount, Classes, Response, TwoClasses
from app.model.several import SeveralClasses
from app.tables.names import level_text, sort_levels
from app.tables.table import Field, Table
from app.training.data.roles import Roles
from app.training.data.statistics import TableStatistics
from app.training.limits import MAX_CLASSES


class Observed(NamedTuple):
    """With exposures, y is divided by them and the weights are multiplied."""

    y: Floats
    weights: Floats
    exposures: Floats | None


@dataclass(frozen=True)
class Target:
    """y is the response's own, under the `variable`'s transform if it has one, less `shift`.

    With an exposure, y is a rate: the target for each unit of it.
    """

    response: Response
    variable: Variable
    shift: float = 0.0
    lowest: float = 0.0  # before the shift
    highest: float = 1.0
    guessed: bool = False  # the classes are two amounts, and no option asked for classes
    transformable: bool = False  # every model predicts it as it is, through no link

    @property
    def field(self) -> Field:
        return self.response.field

    @property
    def classes(self) -> list[Label]:
        """None for an amount."""
        return self.response.classes if isinstance(self.response, Classes) else []

    @property
    def transform(self) -> str | None:
        return next(iter(self.variable.functions), None)

    def shifted(self, y: Floats) -> Floats:
        """From the response's own y to that of the loss."""
        return self.variable.values(y) - self.shift

    def observed(self, table: Table, kept: Bools, rows: Ints, weights: str | None) -> Observed:
        """Of some of the `kept` rows, whose `weights` are in that column. y is not shifted."""
        y = self.response.encode(table, self.field.name, kept)[rows]
        row_weights = table.number(weights)[rows] if weights else np.ones(len(rows))
        if self.response.exposure is None:
            return Observed(y, row_weights, None)
        exposures = table.number(self.response.exposure.name)[rows]
        return Observed(y / exposures, row_weights * exposures, exposures)

    def class_name(self, y: int) -> str:
        """For messages: the class that this y stands for."""
        assert isinstance(self.response, Classes)
        return repr(self.response.labels[y])

    @property
    def why_classes(self) -> str:
        """A sentence for the user who may not have meant to classify, or nothing."""
        if not self.guessed:
            return ""
        return (
            f"{self.field.name!r} has only two values, so the model is logistic. To predict it as "
            "an amount, set model, such as model=ridge."
        )


def asks_for_classes(options: FitOptions | CvOptions) -> bool:
    """Whether the options say so. Under `auto` the target may still turn out to hold classes."""
    by_model = any(FAMILIES[model].predicts == "class" for model in options.named_models)
    return by_model or options.positive is not None


def choose_target(
    variable: Variable, roles: Roles, statistics: TableStatistics, options: FitOptions | CvOptions
) -> Target:
    """The models say whether the target holds classes or amounts; under `auto`, its values do."""
    name = variable.column
    field, values = statistics.schema.by_name[name], statistics.target_values
    models = options.named_models
    asked = asks_for_classes(options)
    linked = [model for model in models if FAMILIES[model].link != "identity"]
    if variable.functions:
        if asked:
            detail = f"A logistic model predicts the classes of {name!r}, not {variable.name}."
            raise InvalidError("invalid_formula", detail, "formula", name)
        if linked:
            detail = (
                f"A {linked[0]} model has a link of its own. Write {name!r} in place of "
                f"{variable.name}, or use a model such as ridge."
            )
            raise InvalidError("invalid_formula", detail, "formula", name)
    elif asked or (not models and field.type == "category"):
        return Target(_classes(field, values, options.positive), variable)
    elif not models and len(values) == 2:
        guessed = field.type != "boolean" and set(values) != {0, 1}
        return Target(_classes(field, values, None), variable, guessed=guessed)
    if field.type == "category":
        fix = (
            "Set model to logistic."
            if 2 <= len(values) <= MAX_CLASSES
            else "Choose a number column."
        )
        detail = f"The target {name!r} is text, such as {next(iter(values))!r:.80}. {fix}"
        raise InvalidError("text_target", detail, "target", name)
    at = statistics.schema.positions[name]
    as_sent = np.array([statistics.medians[at], statistics.lowest[at], statistics.highest[at]])
    median, lowest, highest = np.nan_to_num(variable.values(as_sent)).tolist()
    response = Amount(field, exposure=statistics.schema.by_name.get(roles.exposure or ""))
    shift = 0.0 if linked else median  # no intercept can undo a shift through a link
    return Target(response, variable, shift, lowest, highest, transformable=not linked)


def _classes(field: Field, values: Counter[str | float], positive: Label | None) -> Classes:
    labels = _labels(field, values)
    if len(labels) == 1:
        detail = (
            f"Logistic regression needs two classes or more; {field.name!r} has only one class: "
            f"{labels!r:.300}."
        )
        raise InvalidError("one_class", detail, "target", field.name)
    has_fractions = any(isinstance(value, float) and not value.is_integer() for value in values)
    if len(labels) > MAX_CLASSES or (len(labels) > 2 and has_fractions):
        count = (
            "amounts, not classes" if has_fractions else f"over {MAX_CLASSES} classes, the limit"
        )
        fix = "Use a model such as ridge" if has_fractions else "Merge the rare ones"
        detail = (
            f"{field.name!r} holds {count}, among them {labels[:5]!r:.300}. {fix}, or choose "
            "another target."
        )
        raise InvalidError("too_many_classes", detail, "target", field.name)
    if len(labels) > 2:
        if positive is None:
            return SeveralClasses(field, classes=labels)
        detail = (
            f"positive is for two classes, and {field.name!r} has {len(labels)}: {labels!r:.300}. "
            "Leave it out to predict them all."
        )
        raise InvalidError("too_many_classes", detail, "positive", field.name)
    if positive is None:
        return TwoClasses(field, classes=labels, positive=labels[-1])
    for spelling in (level_text, _any_case, _as_number):
        for label in labels:
            if spelling(label) == spelling(positive):
                return TwoClasses(field, classes=labels, positive=label)
    detail = f"positive is {positive!r:.80}, but the classes of {field.name!r} are {labels}."
    raise InvalidError("unknown_class", detail, "positive", field.name)


def _labels(field: Field, values: Counter[str | float]) -> list[Label]:
    """The classes in their sort order, each of the type in which it was sent."""
    if field.type == "category":
        return list(sort_levels(map(str, values)))
    numbers = sorted(map(float, values))
    labels: list[Label] = list(numbers)
    if field.type == "boolean":
        labels = list(map(bool, numbers))
    elif all(number.is_integer() and abs(number) < 2**63 for number in numbers):
        labels = list(map(int, numbers))
    return list(map(level_text, labels)) if field.quoted else labels


def _any_case(label: Label) -> str:
    return level_text(label).strip().casefold()


def _as_number(label: Label) -> float:
    try:
        return float(label)
    except ValueError:
        return math.nan
