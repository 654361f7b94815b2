"""Where a schema's fields are in a raw table."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from app.errors import InvalidError
from app.tables.names import match_column
from app.tables.table import Field, Schema

Key = str | int  # how a raw table finds a column
Block = tuple[Key | None, ...]  # a key for each column of a matrix; None leaves it to be filled


class Layout(NamedTuple):
    block: Block  # the number fields that may be copied all at once
    numbers: list[tuple[int, Field, Key]]  # all of `Table.numbers`, with their places
    singles: list[tuple[int, Field, Key]]  # those of them that are not in the block
    categories: list[tuple[str, Key]]


def lay_out(schema: Schema, keys: Sequence[Key], spelt: Container[Key] = ()) -> Layout:
    """`keys` follow the schema's fields. The `spelt` columns are known not to be plain numbers."""
    pairs = list(zip(schema.fields, keys, strict=True))
    numeric = (pair for pair in pairs if pair[0].type != "category")
    numbers = [(at, field, key) for at, (field, key) in enumerate(numeric)]
    block = tuple(
        key if field.type == "number" and key not in spelt else None for _, field, key in numbers
    )
    singles = [entry for entry, key in zip(numbers, block, strict=True) if key is None]
    categories = [(field.name, key) for field, key in pairs if field.type == "category"]
    return Layout(block, numbers, singles, categories)


def match_keys(names: Sequence[str], keys: Mapping[str, Key]) -> list[Key]:
    """The key of each named column. One column never stands in for two names."""
    claims: dict[str, str] = {}
    found = [match_column(name, keys) for name in names]
    for name, column in zip(names, found, strict=True):
        if (other := claims.setdefault(column, name)) != name:
            absent = other if name == column else name
            detail = f"The table has no column {absent!r}; {column!r} is another of the model's."
            raise InvalidError("missing_column", detail, column=absent)
    return [keys[column] for column in found]
