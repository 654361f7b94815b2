"""The files that a pattern names under the data root, and none outside it."""

from pathlib import Path
from typing import IO, NamedTuple

from app.errors import InvalidError, TooLargeError

MAX_FILES = 100_000


class File(NamedTuple):
    """A file under the data root."""

    name: str  # under the root, as the user knows it
    location: str  # a resolved path, or an s3:// URL

    def open(self) -> IO[bytes]:
        """The file's bytes. A fault of S3 is an `UnavailableError`, now or while reading."""
        if not _is_in_bucket(self.location):
            return Path(self.location).open("rb")
        from app.tables.s3_objects import open_object  # needs the extra

        return open_object(self.location)


def find_files(root: str, pattern: str) -> list[File]:
    """In name order, without the markers that Spark and others leave beside their data."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    escapes = pattern.startswith(("/", "~")) or any(
        sign in pattern for sign in ("://", "::", "\\", "\0")
    )
    if escapes or ".." in parts or not parts:
        raise _not_found(pattern)
    found = _in_bucket(root, parts) if _is_in_bucket(root) else _in_folder(root, "/".join(parts))
    files = sorted(file for file in found if not _is_marker(file.name, parts[-1]))
    if not files:
        raise _not_found(pattern)
    if len(files) > MAX_FILES:
        detail = f"source matches {len(files):,} files, and the limit is {MAX_FILES:,}."
        raise TooLargeError("too_many_files", detail, "source")
    return files


def _is_in_bucket(location: str) -> bool:
    return location.startswith("s3://")


def _is_marker(name: str, last_part: str) -> bool:
    return name.rpartition("/")[2].startswith((".", "_")) and not last_part.startswith((".", "_"))


def _in_folder(root: str, pattern: str) -> list[File]:
    base = Path(root).resolve()
    try:
        paths = {path: path.resolve() for path in base.glob(pattern) if path.is_file()}
    except OSError, ValueError, RuntimeError:
        raise _not_found(pattern) from None
    if not all(real.is_relative_to(base) for real in paths.values()):
        raise _not_found(pattern)
    return [File(path.relative_to(base).as_posix(), str(real)) for path, real in paths.items()]


def _in_bucket(root: str, parts: list[str]) -> list[File]:
    from app.tables.s3_objects import find_objects  # needs the extra

    found = find_objects(root, parts)
    return [File(name, url) for name, url in found.items() if ".." not in name.split("/")]


def _not_found(pattern: str) -> InvalidError:
    """One answer for all, so that it tells nothing of what lies outside the root."""
    detail = (
        f"source {pattern!r:.200} must match files under the data root, and only there. Give a "
        "relative pattern such as sales/*.parquet, with no .., URL or link that leads outside."
    )
    return InvalidError("invalid_source", detail, "source")
