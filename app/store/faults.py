"""The ways in which a store fails, worded for the client. The cause goes to the log."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from app.errors import UnavailableError
from app.runtime.logs import report


def disk_full() -> UnavailableError:
    detail = "The server's disk is full. Nothing stored is harmed; free some space and try again."
    return UnavailableError("disk_full", detail)


def store_down(part: str) -> UnavailableError:
    return UnavailableError("store_unavailable", f"The {part} cannot be used now. Try again soon.")


@contextmanager
def disk_faults(part: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        report("disk fault", logging.ERROR, part=part, cause=error.strerror)
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise (disk_full() if full else store_down(part)) from error
