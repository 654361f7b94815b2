"""Validates options, and words what is wrong with them."""

import reprlib
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from app.contract.options.training import CvOptions, FitOptions, TrainOptions
from app.errors import InvalidError, suggest

# For names that a training request may borrow from the other route, or from scikit-learn.
_TRAINING_HINTS = {
    "alpha": " /cv searches a grid, alphas; /fit takes one alpha.",
    "alphas": " /fit takes one alpha; /cv searches a grid.",
    "C": " Logistic regression takes alpha, which is 1/C.",
    "cv": " The number of folds is the option folds of /cv.",
    "normalize": " For scikit-learn's normalize=True, set scale to l2.",
    "random_state": " Did you mean 'seed'?",
}


def parse_options[Options: BaseModel](kind: type[Options], values: Mapping[str, Any]) -> Options:
    """Validates `values`, and words the first fault for the user."""
    if len(values) == 1 and type(reference := values.get("model_id")) is str:
        return cast(Options, _only_a_model(kind, reference))
    return _validate(kind, values)


@lru_cache(256)
def _only_a_model(kind: type[BaseModel], reference: str) -> BaseModel:
    """The options of most predictions. They are frozen, so requests can share them."""
    return _validate(kind, {"model_id": reference})


def _validate[Options: BaseModel](kind: type[Options], values: Mapping[str, Any]) -> Options:
    # A misspelt name also leaves its option missing, and the misspelling is the cause.
    known = _option_names(kind)
    if not known.issuperset(values):
        option = next(name for name in values if name not in known)[:80]
        detail = f"There is no option {option!r} here.{_hint(kind, option)}"
        raise InvalidError("unknown_option", detail, option)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise _first_fault(error) from None


@cache
def _option_names(kind: type[BaseModel]) -> frozenset[str]:
    return frozenset(kind.model_fields)


def _hint(kind: type[BaseModel], option: str) -> str:
    """Where an option belongs, or else what it may be a misspelling of."""
    in_cv, in_fit = option in _option_names(CvOptions), option in _option_names(FitOptions)
    if issubclass(kind, TrainOptions):
        if option in _TRAINING_HINTS:
            return _TRAINING_HINTS[option]
        if in_cv or in_fit:
            return f" It is an option of {'/cv' if in_cv else '/fit'}."
    elif in_cv or in_fit:
        return " Leave it out."
    return suggest(option, kind.model_fields)


def _first_fault(error: ValidationError) -> InvalidError:
    faults = error.errors(include_url=False)
    fault = faults[0]
    option = str(fault["loc"][0])[:80] if fault["loc"] else ""
    if fault["type"] == "missing" and len(fault["loc"]) == 1:
        return InvalidError("missing_option", f"The option {option!r} is required.", option)
    # An option that takes one of several types has a fault for each.
    reasons = dict.fromkeys(
        each["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        for each in faults
        if each["loc"][:1] == fault["loc"][:1]
    )
    given = reprlib.repr(fault["input"])
    detail = f"The option {option!r} cannot be {given:.80}: {', or '.join(reasons)}."
    return InvalidError("invalid_option", detail, option)
