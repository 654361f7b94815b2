"""The shape of the answer of `/columns`."""

from typing import Generic, TypeVar

from typing_extensions import TypedDict

from app.contract.documents import ColumnType

# A reader's error, which the API turns into a problem document.
Fault = TypeVar("Fault")


class Column(TypedDict, Generic[Fault]):
    """A column that cannot be read has a `problem`, and no type or counts."""

    name: str
    type: ColumnType | None
    gaps: int | None
    levels: int | None
    two_valued: bool
    problem: Fault | None


class Columns(TypedDict, Generic[Fault]):
    rows: int
    columns: list[Column[Fault]]
