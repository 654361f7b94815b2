"""Every failure that a user can be told about. `api/` gives each class its HTTP status."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from heapq import nlargest
from itertools import islice
from typing import Any

# Limits of a suggestion, which keep its search to a few milliseconds.
_MAX_SUGGESTED_LENGTH = 64  # comparing two names takes up to the cube of their length
_MAX_NAMES_SEARCHED = 5000
_MAX_LETTER_PAIRS = 16
_MAX_NAMES_COMPARED = 8


class RidgelineError(Exception):
    """`code` is stable for programs; `detail` names the cause and the fix for people."""

    def __init__(
        self,
        code: str,
        detail: str,
        option: str | None = None,
        column: str | None = None,
        row: int | None = None,
        line: int | None = None,
        count: int | None = None,
    ) -> None:
        # Passing everything on lets the error be pickled out of a worker process.
        super().__init__(code, detail, option, column, row, line, count)
        self.code = code
        self.detail = detail
        self.option = option
        self.column = column
        self.row = row  # among the data rows, from zero
        self.line = line  # that row's line in its file or sheet, from one
        self.count = count  # of the cells that have this fault
        self.is_located = False  # whether `row` counts the rows that reading left out, too

    def __str__(self) -> str:
        return self.detail

    def __reduce__(self) -> tuple[Any, ...]:
        """Without `InvalidError.rows`, which stay in the process that has the table."""
        return type(self), self.args, {"is_located": self.is_located}


class UnreadableError(RidgelineError):
    """The body is not the JSON or the form that it claims to be."""


class ForbiddenError(RidgelineError):
    """This key, peer, host or origin may not do this."""


class NotFoundError(RidgelineError):
    """No such model, alias or job."""


class ConflictError(RidgelineError):
    """The request contradicts the present state."""


class TooLargeError(RidgelineError):
    """The request is past a stated limit."""


class UnsupportedError(RidgelineError):
    """A media type that is not read or written."""


class InvalidError(RidgelineError):
    """Anything else that is wrong with a request."""

    rows: Sequence[int] = ()  # all that have this fault, if they are known; the first is `row`
    _error_of: Callable[[int], InvalidError] | None = None

    def also_in(self, rows: Sequence[int], error_of: Callable[[int], InvalidError]) -> InvalidError:
        """Names all the rows that have this fault, and says how to word it for any of them."""
        self.rows, self._error_of = rows, error_of
        return self

    def about(self, row: int) -> InvalidError:
        """The error of one of its rows."""
        return self if self._error_of is None else self._error_of(row)


def first_of(rows: Sequence[int], error_of: Callable[[int], InvalidError]) -> InvalidError:
    """The error of the first of these rows, which knows of the others."""
    return error_of(rows[0]).also_in(rows, error_of)


class UnavailableError(RidgelineError):
    """The same request may succeed later."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near.

    A cheap measure, shared pairs of letters, picks the few names that are then compared in full.
    """
    if len(name) > _MAX_SUGGESTED_LENGTH:
        return ""
    wanted = name.casefold()
    step = 1 + len(wanted) // _MAX_LETTER_PAIRS
    pairs = {wanted[at : at + 2] for at in range(0, len(wanted), step)}

    def likeness(candidate: str) -> tuple[int, int]:
        return sum(map(candidate.__contains__, pairs)), -abs(len(candidate) - len(wanted))

    spellings = {
        candidate.casefold(): candidate
        for candidate in islice(known, _MAX_NAMES_SEARCHED)
        if len(candidate) <= _MAX_SUGGESTED_LENGTH
    }
    nearest = get_close_matches(wanted, nlargest(_MAX_NAMES_COMPARED, spellings, likeness), n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
