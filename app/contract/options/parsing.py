"""Validates options, and words what is wrong with them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import (
    BaseModel,
    ValidationError,
)

from app.errors import InvalidError, suggest

Options = TypeVar("Options", bound=BaseModel)

_ELSEWHERE = {
    "alpha": " /cv searches a grid, alphas; /fit takes one alpha.",
    "alphas": " /fit takes one alpha; /cv searches a grid.",
    "C": " Logistic regression takes alpha, which is 1/C.",
    "cv": " The number of folds is the option folds of /cv.",
    "normalize": " For scikit-learn's normalize=True, set scale to l2.",
    "random_state": " Did you mean 'seed'?",
}


def parse_options(kind: type[Options], values: Mapping[str, Any]) -> Options:
    """Validates `values`, and words the first fault for the user."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise _first_fault(kind, error) from None


def _first_fault(kind: type[BaseModel], error: ValidationError) -> InvalidError:
    faults = error.errors(include_url=False)
    # A misspelt name also leaves its option missing, and the misspelling is the cause.
    fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
    option = str(fault["loc"][0])[:80] if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        hint = suggest(option, kind.model_fields) + _ELSEWHERE.get(option, "")
        return InvalidError("unknown_option", f"There is no option {option!r} here.{hint}", option)
    if fault["type"] == "missing" and len(fault["loc"]) == 1:
        return InvalidError("missing_option", f"The option {option!r} is required.", option)
    reasons = dict.fromkeys(
        f["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        for f in faults
        if f["loc"][:1] == fault["loc"][:1]
    )
    detail = f"The option {option!r} cannot be {fault['input']!r:.80}: {', or '.join(reasons)}."
    return InvalidError("invalid_option", detail, option)
