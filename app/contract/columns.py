"""The shape of the answer of `/columns`."""

from typing import Literal, TypedDict

from app.contract.documents import ColumnType

# A reader's error, which the API turns into a problem document.
Reason = Literal["title", "units", "note", "total", "skip_rows"]


class Skipped(TypedDict):
    """A row that is not data. One above the header has a `line` and no `row`."""

    reason: Reason
    row: int | None
    line: int | None
    text: str


class Column[Fault](TypedDict):
    """A column that cannot be read has a `problem`, and no type or counts."""

    name: str
    type: ColumnType | None
    gaps: int | None
    levels: int | None
    two_valued: bool
    lowest: float | None  # of a number column
    whole: bool  # a number column without fractions
    row_labels: bool  # a fit leaves it out unless it is named
    sample: list[str | None]
    problem: Fault | None


class Columns[Fault](TypedDict):
    rows: int
    columns: list[Column[Fault]]
    header: bool
    encoding: str | None
    sheet: str | None
    sheets: list[str]
    skipped: list[Skipped]
