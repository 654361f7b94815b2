"""Every failure that a user can be told about. `api/` gives each class its HTTP status."""

from collections.abc import Iterable
from difflib import get_close_matches


class RidgelineError(Exception):
    """`code` is stable for programs; `detail` names the cause and the fix for people."""

    def __init__(
        self,
        code: str,
        detail: str,
        option: str | None = None,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        # Passing everything on lets the error be pickled out of a worker process.
        super().__init__(code, detail, option, column, row)
        self.code = code
        self.detail = detail
        self.option = option
        self.column = column
        self.row = row

    def __str__(self) -> str:
        return self.detail


class UnreadableError(RidgelineError):
    """The body is not the JSON or the form that it claims to be."""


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


class UnavailableError(RidgelineError):
    """The same request may succeed later."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name[:200].casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
