"""A table whose columns have no types yet: what each format's reader supplies."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.contract.documents import ColumnType
from app.errors import InvalidError
from app.tables.layout import Block, Key, Layout, match_keys
from app.tables.names import holds_missing_name
from app.tables.places import Places, RowMap
from app.tables.table import Schema
from app.tables.types.cells import Cells, Value
from app.tables.types.evidence import proven_marks
from app.tables.types.numerals import Mark

PEEK_LENGTH = 200  # characters of a cell are enough to see what kind of row it is in


class Origin(NamedTuple):
    """What a reader chose, and what it passed over on its way to the first data row."""

    encoding: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    passed_sheets: tuple[str, ...] = ()  # earlier ones that hold a few numbers too
    titles: tuple[tuple[int, str], ...] = ()  # the line and the text of each row above the table
    has_header: bool = True
    doubted_names: tuple[str, ...] = ()  # the first row, if it was judged to be data


class Ragged(NamedTuple):
    """A row that has too many or too few cells."""

    cells: int
    start: str  # of its first cell


class RawTable(ABC):
    """Named columns of cells. Rows are counted as kept, unless said otherwise; see `places`."""

    origin = Origin()
    places: Places | None = None
    is_laid_out = False  # by a person, with titles and notes: a text file or a sheet
    is_positional = False  # an X without names: its columns are a model's, in their order
    is_typed = True  # the format can store a number as a number
    stored_mark: Mark = "."  # with which a text file's plain numbers were parsed
    removed: Sequence[int] = ()  # the rows that were left out, as sent
    ragged_as_sent: Mapping[int, Ragged] = {}
    reopen_with_header: Callable[[], RawTable] | None = None

    @property
    @abstractmethod
    def keys(self) -> dict[str, Key]:
        """Each column's name and key, in the table's order."""

    @property
    @abstractmethod
    def rows(self) -> int:
        """How many rows are kept."""

    @abstractmethod
    def cells(self, name: str, key: Key) -> Cells:
        """Any column, the slow way. What the methods below return must agree with it."""

    @abstractmethod
    def stored_types(self, keys: Sequence[Key]) -> list[ColumnType | None]:
        """For each column, the type that all its cells have in the format itself, if any."""

    @abstractmethod
    def block(self, keys: Block) -> Floats | None:
        """These columns as a new matrix, if they are all stored as finite numbers and gaps."""

    @abstractmethod
    def peek(self, key: Key, rows: range) -> list[Value | None]:
        """A few cells of a column, without reading the rest. Long text is cut short."""

    @abstractmethod
    def as_sent(self, name: str, key: Key) -> Any:
        """A column untouched, as a list of JSON's kinds of value or as an Arrow array."""

    @abstractmethod
    def _keep_rows(self, kept: Bools) -> None:
        """Forgets the rows for which `kept` is false."""

    def stored(self, key: Key, kind: ColumnType) -> Floats | None:
        """One column's values, if it is stored as this type."""
        block = self.block((key,)) if kind == "number" else None
        return None if block is None else block[:, 0]

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that hold data."""
        return tuple(self.keys)

    @property
    def doubted_names(self) -> tuple[str, ...]:
        """The first row, if it was judged to be data."""
        return self.origin.doubted_names

    @property
    def declared_categories(self) -> Collection[str]:
        """The columns that the file itself calls categories."""
        return ()

    @property
    def ragged(self) -> Mapping[int, Ragged]:
        """The rows that have too many or too few cells."""
        if not self.ragged_as_sent:
            return {}
        removed = set(self.removed)
        return {
            row - bisect_left(self.removed, row): ragged
            for row, ragged in self.ragged_as_sent.items()
            if row not in removed
        }

    @property
    def width(self) -> int:
        """How many cells a row should have."""
        return len(self.keys)

    @property
    def is_plain(self) -> bool:
        """Whether it is already known that no row is a note."""
        return False

    @property
    def may_skip_lines(self) -> bool:
        """False if it is cheap to see that no empty row lies between the data rows."""
        return self.places is not None

    @property
    def row_map(self) -> RowMap:
        return RowMap(self.removed, self.places)

    def leave_out(self, rows: Collection[int]) -> None:
        """Removes these rows, counted as sent. Those that are gone already do no harm."""
        new = set(rows).difference(self.removed)
        if not new:
            return
        kept = np.ones(self.rows + len(self.removed), bool)
        kept[list(new)] = False
        self._keep_rows(np.delete(kept, np.array(self.removed, int)))
        self.removed = sorted([*self.removed, *new])
        self._cells.clear()
        self._marks = None

    def having(self, names: Collection[str]) -> RawTable:
        """This table, or the same with a header, if what seemed data holds a name that it lacks."""
        reopen = self.reopen_with_header
        if reopen is not None and holds_missing_name(self.doubted_names, self.keys, names):
            return reopen()
        return self

    def signature(self, schema: Schema) -> Hashable:
        """Equal for tables in which `locate` finds the same keys."""
        return tuple(self.keys), tuple(self.keys.values())

    def locate(self, schema: Schema) -> Sequence[Key]:
        """The key of each of the schema's fields."""
        return match_keys(schema.names, self.keys, schema.among)

    def expect_levels(self, keys: Collection[Key]) -> None:  # noqa: B027
        """Told before these columns are read as categories."""

    def expect_layout(self, layout: Layout) -> None:  # noqa: B027
        """Told before the columns of this layout are read."""

    def check_names(self) -> None:  # noqa: B027
        """Looks for two columns of one name, where that costs too much for each prediction."""

    def marks(self) -> set[Mark]:
        """The decimal marks that any column shows, used or not."""
        if self._marks is None:
            marks: set[Mark] = set()
            for name, key in self.keys.items():
                try:
                    marks |= proven_marks(self.cells(name, key))
                except InvalidError:
                    continue  # a column that cannot be read shows nothing
            self._marks = marks
        return self._marks

    _marks: set[Mark] | None = None

    @cached_property
    def _cells(self) -> dict[Key, Cells]:
        """For `cells`, which is asked once to find a column's type and again to read it."""
        return {}
