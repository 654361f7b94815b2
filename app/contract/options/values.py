"""The kinds of value that options take. Each has a limit, so that no option is costly to hold."""

from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

MAX_TEXT_LENGTH = 4096  # a column may be named by a survey's whole question
MAX_NAMES = 100_000  # as many as a table may have columns
MAX_SPELLINGS = 1000  # each is compared with a table's cells

Value = TypeVar("Value")


def as_list(value: Any) -> Any:
    """Lets one value stand for a list of one."""
    return value if isinstance(value, list) else [value]


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number, not true or false")
    return value


Numeric = BeforeValidator(_not_boolean)
Strength = Annotated[float, Field(ge=0, le=1e150), Numeric]
Ratio = Annotated[float, Field(ge=0, le=1), Numeric]
Fraction = Annotated[float, Field(gt=0, lt=1), Numeric]
Count = Annotated[int, Field(ge=1), Numeric]

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
_OneOrMore = BeforeValidator(as_list, json_schema_input_type=str | list[str])
# `fail_fast` stops at the first bad item, where each would otherwise get an error of its own.
Names = Annotated[list[Text], Field(max_length=MAX_NAMES, fail_fast=True), _OneOrMore]
Spellings = Annotated[list[Text], Field(max_length=MAX_SPELLINGS, fail_fast=True), _OneOrMore]
ByColumn = Annotated[dict[Text, Value], Field(max_length=MAX_NAMES, fail_fast=True)]
