"""The options that say how a table is read."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from app.contract.options.values import Names, Numeric, Spellings, Text, as_list

MAX_FORMAT_LENGTH = 64  # strptime compiles a format to a regular expression
MAX_SKIPPED_ROWS = 10_000

RowNumbers = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**40), Numeric]],
    Field(max_length=MAX_SKIPPED_ROWS, fail_fast=True),
    BeforeValidator(as_list, json_schema_input_type=int | list[int]),
]


class ReadOptions(BaseModel):
    """What settles a file that could be read in two ways."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    delimiter: Text | None = Field(None, description="The character between a text file's cells.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    encoding: Text | None = Field(None, description="A text file's encoding, such as cp1252.")
    date_format: str | None = Field(
        None, max_length=MAX_FORMAT_LENGTH, description="How dates are spelt, such as %d/%m/%Y."
    )
    na_values: Spellings | None = Field(None, description="More spellings of a gap.")
    sheet: Text | int | None = Field(None, description="A worksheet's name or zero-based position.")
    header: bool | None = Field(None, description="Whether the table's first row holds names.")
    skip_rows: RowNumbers | None = Field(
        None, description="Data rows to leave out, counted as an error's row counts them."
    )
    numeric: Names | None = Field(
        None, description="Columns that are plain numbers, whatever they look like."
    )
    exact_levels: Names | None = Field(
        None, description="Columns whose levels stay apart where they differ only in spelling."
    )
    stray: Literal["error", "gap"] = Field(
        "error", description="What a cell that is not of its column's type counts as."
    )

    @property
    def reports_faulty_rows(self) -> bool:
        """Whether a row of the wrong width is kept, for the use case to report."""
        return False
