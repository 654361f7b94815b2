"""Where a row was in what the user sent.

Rows are counted in two ways. *As sent*, they are all the filled rows below the header: that is what
an error's `row` and the option `skip_rows` mean. *As kept*, they are what remains of those without
notes, totals and skipped rows: that is how a table is indexed.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from app.errors import RidgelineError


class Place(NamedTuple):
    line: int  # in the file or sheet, from one
    after_blank: bool  # an empty row lies between this row and the one before


Places = Callable[[], Iterator[Place]]  # of each row as sent; finding them may mean reading again


def places_at(lines: Sequence[int]) -> Iterator[Place]:
    """The places of rows that take one line each."""
    for row, line in enumerate(lines):
        yield Place(line, row > 0 and line > lines[row - 1] + 1)


@dataclass(frozen=True)
class RowMap:
    """From the rows of a table or of one part as kept, to those of its file as sent."""

    removed: Sequence[int] = ()  # as sent within this part, in order
    places: Places | None = None  # only text files and sheets have lines
    first_row: int = 0  # of this part within its file
    file: str | None = None  # in a source

    def sent(self, row: int) -> int:
        """The number as sent of a row as kept."""
        removed = self.removed
        # So many rows are kept before the k-th removed one: removed[k] - k.
        earlier = bisect_right(range(len(removed)), row, key=lambda k: removed[k] - k)
        return self.first_row + row + earlier

    def place(self, row: int) -> Place | None:
        """The line of a row as kept."""
        if self.places is None:
            return None
        return next(islice(self.places(), self.sent(row) - self.first_row, None), None)

    def locate(self, error: RidgelineError, row: int | None) -> RidgelineError:
        """The error with its file, and with the number as sent and the line of `row`."""
        detail, sent, line = error.detail, None, error.line
        if row is not None:
            sent, place = self.sent(row), self.place(row)
            detail = detail.replace(f"Row {error.row} ", f"Row {sent} ", 1)
            if place is not None:
                line = place.line
                detail += f" That row is on line {line}."
        if self.file is not None:
            detail = f"In {self.file!r}: {detail}"
        located = type(error)(
            error.code, detail, error.option, error.column, sent, line, error.count
        )
        located.is_located = True
        return located

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Locates the errors that count rows as kept."""
        try:
            yield
        except RidgelineError as error:
            if error.is_located or (error.row is None and self.file is None):
                raise
            raise self.locate(error, error.row) from None


@dataclass(frozen=True)
class JoinedRowMap:
    """The same for rows that are counted through all the chunks of a table."""

    parts: Sequence[RowMap]
    starts: Sequence[int]  # each part's first row as kept

    def sent(self, row: int) -> int:
        """The number as sent, within its file, of a row as kept."""
        at = bisect_right(self.starts, row) - 1
        return self.parts[at].sent(row - self.starts[at])

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Locates the errors that count rows as kept."""
        try:
            yield
        except RidgelineError as error:
            if error.is_located or error.row is None:
                raise
            at = bisect_right(self.starts, error.row) - 1
            raise self.parts[at].locate(error, error.row - self.starts[at]) from None
