"""The options that say how a table is read."""

from typing import Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
)

from app.contract.options.values import Names


class ReadOptions(BaseModel):
    """What settles a file that could be read in two ways."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    delimiter: str | None = Field(None, description="The character between a text file's cells.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    encoding: str | None = Field(None, description="A text file's encoding, such as cp1252.")
    date_format: str | None = Field(None, description="How dates are spelt, such as %d/%m/%Y.")
    na_values: Names | None = Field(None, description="More spellings of a gap.")
    sheet: str | int | None = Field(None, description="A worksheet's name or zero-based position.")
