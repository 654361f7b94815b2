"""The files that a pattern names under the data root, and none outside it."""

from pathlib import Path
from typing import IO, NamedTuple

from app.errors import InvalidError, TooLargeError, UnavailableError

MAX_FILES = 100_000


class File(NamedTuple):
    name: str  # under the root, as the user knows it
    location: str  # a resolved path, or a URL

    def open(self) -> IO[bytes]:
        if not _is_url(self.location):
            return Path(self.location).open("rb")
        import fsspec

        system, path = fsspec.url_to_fs(self.location, use_listings_cache=False)
        file: IO[bytes] = system.open(path, "rb", cache_type="none")
        return file


def find_files(root: str, pattern: str) -> list[File]:
    """In name order, without the markers that Spark and others leave beside their data."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    escapes = pattern.startswith(("/", "~")) or any(
        sign in pattern for sign in ("://", "::", "\\", "\0")
    )
    if escapes or ".." in parts or not parts:
        raise _not_found(pattern)
    found = (_in_bucket if _is_url(root) else _in_folder)(root, "/".join(parts))
    files = sorted(file for file in found if not _is_marker(file.name, parts[-1]))
    if not files:
        raise _not_found(pattern)
    if len(files) > MAX_FILES:
        detail = f"source matches {len(files):,} files, and the limit is {MAX_FILES:,}."
        raise TooLargeError("too_many_files", detail, "source")
    return files


def _is_url(location: str) -> bool:
    return "://" in location


def _is_marker(name: str, last_part: str) -> bool:
    return name.rpartition("/")[2].startswith((".", "_")) and not last_part.startswith((".", "_"))


def _in_folder(root: str, pattern: str) -> list[File]:
    base = Path(root).resolve()
    try:
        paths = {path: path.resolve() for path in base.glob(pattern) if path.is_file()}
    except (OSError, ValueError, RuntimeError):
        raise _not_found(pattern) from None
    if not all(real.is_relative_to(base) for real in paths.values()):
        raise _not_found(pattern)
    return [File(path.relative_to(base).as_posix(), str(real)) for path, real in paths.items()]


def _in_bucket(root: str, pattern: str) -> list[File]:
    import fsspec

    try:
        system, base = fsspec.url_to_fs(root, use_listings_cache=False)
        prefix = base.rstrip("/") + "/"
        entries = system.glob(prefix + pattern, detail=True)
    except ValueError:
        raise _not_found(pattern) from None
    except Exception as error:  # each store's client has exceptions of its own
        detail = f"The data root cannot be listed ({type(error).__name__}). Try again later."
        raise UnavailableError("source_unavailable", detail, "source") from error
    return [
        File(path.removeprefix(prefix), system.unstrip_protocol(path))
        for path, entry in entries.items()
        if entry["type"] == "file" and path.startswith(prefix) and ".." not in path.split("/")
    ]


def _not_found(pattern: str) -> InvalidError:
    """One answer for all, so that it tells nothing of what lies outside the root."""
    detail = (
        f"source {pattern!r:.200} must match files under the data root, and only there. Give a "
        "relative pattern such as sales/*.parquet, with no .., URL or link that leads outside."
    )
    return InvalidError("invalid_source", detail, "source")
