"""The kinds of value that options take."""

from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
)


def as_list(value: Any) -> Any:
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
Names = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
