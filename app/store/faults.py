"""The ways in which a store fails, worded for the client. The cause goes to the log."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from app.errors import UnavailableError
from app.runtime.logs import report_fault


def disk_full(part: str) -> UnavailableError:
    """The error for a part of the store that has no room."""
    report_fault(part, "the disk is full")
    detail = "The server's disk is full. Nothing stored is harmed; free some space and try again."
    return UnavailableError("disk_full", detail)


def store_down(part: str, cause: str) -> UnavailableError:
    """The error for a part of the store that fails in any other way."""
    report_fault(part, cause)
    return UnavailableError("store_unavailable", f"The {part} cannot be used now. Try again soon.")


@contextmanager
def disk_faults(part: str) -> Iterator[None]:
    """Turns the operating system's errors into the two above."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise disk_full(part) from error
        raise store_down(part, error.strerror or type(error).__name__) from error
