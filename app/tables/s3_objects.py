"""A data root in an S3 bucket: finding its objects by a pattern, and reading one as a file."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import IO, Any, cast

from app.errors import UnavailableError
from app.runtime.logs import report_fault
from app.runtime.s3 import S3_ERRORS, Location, cause_of, list_objects, s3_client

_WILDCARD = re.compile(r"[*?\[]")


def find_objects(root: str, pattern: list[str]) -> dict[str, str]:
    """The URL of each object whose name under the root matches, part by part between slashes."""
    location, whole = Location.of(root), "/".join(pattern)
    fixed_start = _WILDCARD.split(whole, maxsplit=1)[0]
    nested = "**" in pattern or "/" in whole.removeprefix(fixed_start)
    with _source_faults():
        keys = list_objects(location.bucket, location.prefix + fixed_start, nested=nested)
    names = (key.removeprefix(location.prefix) for key in keys if not key.endswith("/"))
    return {
        name: f"s3://{location.bucket}/{location.prefix}{name}"
        for name in names
        if _matches(name.split("/"), pattern)
    }


def open_object(url: str) -> IO[bytes]:
    """A seekable file, each of whose reads is one request for a range."""
    return cast(IO[bytes], _ObjectFile(Location.of(url)))


def _matches(name: list[str], pattern: list[str]) -> bool:
    reached = {0}  # how many parts of the name the pattern so far can have used
    for part in pattern:
        if part == "**":  # any number of folders
            reached = set(range(min(reached), len(name) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(name) and fnmatchcase(name[at], part)}
        if not reached:
            return False
    return len(name) in reached


class _ObjectFile(io.RawIOBase):
    def __init__(self, location: Location) -> None:
        self._address = {"Bucket": location.bucket, "Key": location.key}
        self._position = 0
        with _source_faults():
            self._size: int = s3_client().head_object(**self._address)["ContentLength"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        starts = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        if starts[whence] + offset < 0:
            raise ValueError("a position before the start of the file")
        self._position = starts[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._position + size, self._size)
        if end <= self._position:
            return b""
        span = f"bytes={self._position}-{end - 1}"
        with _source_faults():
            content: bytes = s3_client().get_object(**self._address, Range=span)["Body"].read()
        self._position += len(content)
        return content

    def readinto(self, buffer: Any) -> int:
        content = self.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


@contextmanager
def _source_faults() -> Iterator[None]:
    """Keeps a fault of S3 from being taken for a fault of the file."""
    try:
        yield
    except S3_ERRORS as error:
        report_fault("data root", cause_of(error))
        detail = f"The data root's bucket cannot be read ({cause_of(error)}). Try again later."
        raise UnavailableError("source_unavailable", detail, "source") from None
