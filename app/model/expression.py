"""Writes a model as an `Expression`: the baseline, plus a term for each feature with an effect."""

from collections.abc import Callable

import numpy as np

from app.contract.documents import Label
from app.contract.families import Link
from app.design.expression import (
    Column,
    Computation,
    Constant,
    Expression,
    Function,
    Sum,
    at_least,
    bounded_exp,
    in_sorted_place,
    merged,
    operands,
)
from app.design.transforms import TRANSFORMS
from app.model.model import Model
from app.model.predictor import Predictor
from app.model.response import Amount, Response, TwoClasses
from app.model.several import SeveralClasses

_LARGEST_EXPONENT = 709.78  # more overflows, which /predict refuses
_LONGEST_ODDS = 700.0  # as a logarithm: a hundred such odds still have a finite sum

_INVERSE_OF_LINK: dict[Link, Callable[[Expression], Expression]] = {
    "identity": lambda linear: linear,
    "logit": lambda linear: Function("sigmoid", linear),
    "log": lambda linear: bounded_exp(linear, _LARGEST_EXPONENT, refuses_more=True),
}


def computation_of(model: Model) -> Computation:
    """What the model computes, for the rows that `/predict` accepts by default."""
    if model.several is not None:
        return _of_several(model)
    return Computation(
        name=model.id,
        features=model.columns.fields,
        mean=merged(_mean(model.response, _linear_predictor(model.predictor))),
        labels=class_labels(model.response),
    )


def _of_several(model: Model) -> Computation:
    response, shown, labels = model.response, model.response.shown, None
    outputs: tuple[Expression, ...] = tuple(map(_linear_predictor, model.predictors))
    mean: Expression
    if isinstance(response, SeveralClasses):
        others = (*outputs[:shown], *outputs[shown + 1 :])
        odds = [bounded_exp(other - outputs[shown], _LONGEST_ODDS) for other in others]
        mean, labels = Function("reciprocal", Sum((Constant(1.0), *odds))), tuple(response.labels)
    else:
        outputs = tuple(_mean(response, linear) for linear in outputs)
        mean = in_sorted_place(outputs, shown)
    mean, *each = operands(merged(Sum((mean, *outputs))))
    return Computation(model.id, model.columns.fields, mean, labels, tuple(each), shown)


def class_labels(response: Response) -> tuple[Label, ...] | None:
    """The labels of y = 0 and y = 1, or None for an amount. No other kind passes for either."""
    if isinstance(response, TwoClasses):
        return tuple(response.labels)
    if isinstance(response, Amount):
        return None
    raise NotImplementedError(f"Plots and exports do not know {type(response).__name__}.")


def _mean(response: Response, linear: Expression) -> Expression:
    mean = _INVERSE_OF_LINK[response.link](linear)
    if response.exposure is not None:
        mean *= at_least(Column(response.exposure), 0.0)
    if isinstance(response, Amount) and response.transform is not None:
        return TRANSFORMS[response.transform].expression(mean, response.smear)
    return mean


def _linear_predictor(predictor: Predictor) -> Sum:
    expansion, means = predictor.design.expansion, predictor.design.means
    terms: list[Expression] = [Constant(float(predictor.baseline))]
    runs = np.split(expansion.slots_by_feature, np.cumsum(expansion.sizes)[:-1])
    for feature, slots in zip(expansion.features, runs, strict=True):
        if (coefficients := predictor.coefficients[slots]).any():
            terms.append(feature.expression(expansion.inputs, coefficients, means[slots]))
    return Sum(tuple(terms))
