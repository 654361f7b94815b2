"""Where a schema's fields are in a raw table."""

from collections.abc import Collection, Container, Mapping, Sequence
from typing import NamedTuple

from app.errors import InvalidError
from app.tables.names import ColumnFinder
from app.tables.table import Field, Schema

Key = str | int  # how a raw table finds a column
Block = tuple[Key | None, ...]  # a key for each column of a matrix; None leaves it to be filled


class Placed(NamedTuple):
    """A field with its key in the raw table, and its position among the numbers or categories."""

    position: int
    field: Field
    key: Key


class Layout(NamedTuple):
    """It depends on the names alone, never on cells or options, so that it can be remembered."""

    block: Block  # the number fields that may be copied all at once
    numbers: list[Placed]  # all of `Table.numbers`
    singles: list[Placed]  # those of them that are not in the block
    categories: list[Placed]


def lay_out(schema: Schema, keys: Sequence[Key], spelt: Container[str] = ()) -> Layout:
    """`keys` follow the schema's fields. The `spelt` columns are known not to be plain numbers."""
    layout = Layout((), [], [], [])
    block: list[Key | None] = []
    for field, key in zip(schema.fields, keys, strict=True):
        if field.type == "category":
            layout.categories.append(Placed(len(layout.categories), field, key))
            continue
        placed = Placed(len(block), field, key)
        layout.numbers.append(placed)
        if field.type == "number" and field.name not in spelt:
            block.append(key)
        else:
            block.append(None)
            layout.singles.append(placed)
    return layout._replace(block=tuple(block))


def match_keys(
    names: Sequence[str], keys: Mapping[str, Key], reserved: Collection[str] = ()
) -> list[Key]:
    """The key of each named column.

    One column never stands in for two names, nor for a name if it has one of the `reserved`.
    """
    if all(map(keys.__contains__, names)):
        return list(map(keys.__getitem__, names))
    found = list(map(ColumnFinder(keys).find, names))
    claims = {name: name for name in reserved}
    for name, column in zip(names, found, strict=True):
        if (other := claims.setdefault(column, name)) != name:
            absent = other if name == column else name
            detail = f"The table has no column {absent!r}; {column!r} is another of the model's."
            raise InvalidError("missing_column", detail, column=absent)
    return [keys[column] for column in found]
