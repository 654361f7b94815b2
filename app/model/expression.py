"""Writes a model as an `Expression`: the baseline, plus a term for each column with an effect."""

from app.arrays import Floats
from app.contract.documents import Label
from app.contract.families import Link
from app.design.expansion import PlainColumns
from app.design.expression import (
    Column,
    Computation,
    Constant,
    Expression,
    Function,
    FunctionName,
    Lookup,
    Product,
    Sum,
)
from app.errors import InvalidError
from app.model.model import Model
from app.model.response import Amount, Response, TwoClasses
from app.tables.levels import Levels
from app.tables.table import Field

_INVERSE_OF_LINK: dict[Link, FunctionName] = {"identity": "identity", "logit": "sigmoid"}


def computation_of(model: Model) -> Computation:
    """What the model computes, for the rows that `/predict` accepts by default."""
    return Computation(
        name=model.id,
        features=model.design.schema.fields,
        mean=Function(_INVERSE_OF_LINK[model.response.link], _linear_predictor(model)),
        labels=class_labels(model.response),
    )


def class_labels(response: Response) -> tuple[Label, ...] | None:
    """The labels of y = 0 and y = 1, or None for an amount. No other kind passes for either."""
    if isinstance(response, TwoClasses):
        return tuple(response.labels)
    if isinstance(response, Amount):
        return None
    raise NotImplementedError(f"Plots and exports do not know {type(response).__name__}.")


def _linear_predictor(model: Model) -> Sum:
    design = model.design
    if not isinstance(design.expansion, PlainColumns):
        raise InvalidError("not_exportable", "A formula cannot be exported yet.", "format")
    terms: list[Expression] = [Constant(float(model.baseline))]
    for position, field in enumerate(design.schema.numbers):
        slope, mean = float(model.slopes[position]), float(design.number_means[position])
        if slope != 0:
            terms.append(
                _number_term(
                    field, slope, mean, had_gaps=bool(design.expansion.inputs.gaps[position])
                )
            )
    for position, field in enumerate(design.schema.categories):
        effects = model.level_effects[position][:-1]  # the last is that of an unknown level
        if effects.any():
            terms.append(_category_term(field, design.expansion.inputs.levels[position], effects))
    return Sum(tuple(terms))


def _number_term(field: Field, slope: float, mean: float, had_gaps: bool) -> Expression:
    """slope · (x − mean). Centring comes first, so that a large offset costs no digits."""
    column = Column(field, gap_value=mean if had_gaps else None)
    return Product((Constant(slope), Sum((column, Constant(-mean)))))


def _category_term(field: Field, levels: Levels, effects: Floats) -> Expression:
    """The effect of the row's level. A gap is a level if training had any."""
    by_level = dict(zip(levels, effects.tolist(), strict=True))
    named = {level: effect for level, effect in by_level.items() if level is not None}
    return Lookup(field, named, gap_value=by_level.get(None))
