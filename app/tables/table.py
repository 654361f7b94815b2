"""The one typed table that every reader produces."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from app.arrays import Floats, Ints
from app.contract.documents import ColumnType
from app.tables.types.dates import Order
from app.tables.types.numerals import Mark


class Field(NamedTuple):
    """A column's name, its type, and how its text was read, so that a model can read alike."""

    name: str
    type: ColumnType = "number"
    date_order: Order | None = None
    quoted: bool = False  # numbers or truth values that a typed format held as text
    na_values: tuple[str, ...] = ()  # more spellings of a gap
    decimal: Mark | None = None  # for 1,250 and 1.250, where a new table shows no mark of its own
    date_format: str | None = None  # tried before the usual spellings
    folds_levels: bool = False  # a level is also found by another spelling; see `levels.fold`


class Category(NamedTuple):
    """A text column: `codes` index the distinct `levels`, in any order; a gap is -1."""

    codes: Ints
    levels: Sequence[str]

    def take(self, rows: Ints) -> Category:
        """Only these rows, and only the levels that they have."""
        present, codes = np.unique(np.append(self.codes[rows], -1), return_inverse=True)
        return Category(codes[:-1] - 1, [self.levels[code] for code in present[1:].tolist()])


@dataclass(frozen=True)
class Schema:
    """Ordered fields. A model keeps one, so what is derived from it is computed once."""

    fields: tuple[Field, ...]
    # If these are only some of a model's features: all of them, as an X without names has them.
    among: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @cached_property
    def numbers(self) -> tuple[Field, ...]:
        """The number, true/false and date fields: the columns of `Table.numbers`."""
        return tuple(field for field in self.fields if field.type != "category")

    @cached_property
    def categories(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if field.type == "category")

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return dict(zip(self.names, self.fields, strict=True))

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column's place in `Table.numbers` or in `Table.categories`."""
        groups = (self.numbers, self.categories)
        return {field.name: at for group in groups for at, field in enumerate(group)}

    @cached_property
    def has_na_values(self) -> bool:
        return any(field.na_values for field in self.fields)

    @cached_property
    def layouts(self) -> dict[Hashable, Any]:
        """The readers' memory of where these fields are in the tables that were sent lately."""
        return {}


class Table(NamedTuple):
    """`numbers` is rows × `schema.numbers` in either memory order: finite, or NaN for a gap.

    True is 1, and a date is its days since 1970-01-01 UTC.
    """

    schema: Schema
    numbers: Floats
    categories: tuple[Category, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.numbers)

    def number(self, name: str) -> Floats:
        """A number, true/false or date column."""
        return self.numbers[:, self.schema.positions[name]]

    def category(self, name: str) -> Category:
        """A text column."""
        return self.categories[self.schema.positions[name]]

    def take(self, rows: Ints) -> Table:
        """Only these rows, and only the levels that they have."""
        return Table(self.schema, self.numbers[rows], tuple(c.take(rows) for c in self.categories))


class Chunk(Protocol):
    """A small, picklable reference to some rows of a table too large to hold.

    All chunks of a table read to the same schema, but each has its own levels.
    """

    @property
    def schema(self) -> Schema: ...

    def read(self) -> Table: ...


# Runs tasks, here or on a cluster, and yields their results in order.
Map = Callable[[Sequence[Callable[[], Any]]], Iterator[Any]]
