"""A table and its options as they arrived, and the one way in which they are opened."""

from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa

from app.contract.options import ReadOptions, parse_options
from app.contract.options.pairs import Pairs, parse_pairs
from app.errors import InvalidError, UnavailableError
from app.tables import RawTable, open_file, open_json
from app.tables.formats.text import GZIP_MAGIC, gunzip

JSON = "application/json"

Reading = TypeVar("Reading", bound=ReadOptions)


class Upload(NamedTuple):
    """A request's table, not yet read. It is small enough to be sent to a worker."""

    content: bytes | Path | None  # a large one is a file in the spool
    media_type: str | None
    pairs: Pairs = ()  # from the query and the form
    holds_options: bool = False  # a JSON body does; a JSON file in a form does not
    filename: str | None = None
    charset: str | None = None

    def open(self, kind: type[Reading], max_bytes: int) -> tuple[RawTable | None, Reading]:
        """The table, if there is one, and the options. It may unpack to `max_bytes`."""
        if self.content is None:
            return None, parse_pairs(kind, self.pairs)
        if self.holds_options:
            keeps_ragged = ("on_error", "null") in self.pairs
            table, values = open_json(self.unpacked(max_bytes), max_bytes, keeps_ragged)
            if self.pairs:
                return table, parse_pairs(kind, self.pairs, values)
            return table, parse_options(kind, values)
        options = parse_pairs(kind, self.pairs)
        content = _still_there(self.content) if isinstance(self.content, Path) else self.content
        table = open_file(content, self.media_type, self.filename, options, max_bytes, self.charset)
        return table, options

    def unpacked(self, max_bytes: int) -> bytes:
        """The content in memory, and no longer gzipped."""
        content = self.content or b""
        if isinstance(content, Path):
            content = _still_there(content).read_bytes()
        if content.startswith(GZIP_MAGIC):
            return bytes(gunzip(pa.py_buffer(content), max_bytes))
        return content


def required(table: RawTable | None) -> RawTable:
    """Refuses a request that has no table."""
    if table is None:
        raise missing_table()
    return table


def missing_table() -> InvalidError:
    """The error for a request that has no table."""
    detail = (
        "The request has no table. Send JSON with data or X, a form with the part file, "
        "or a file as the body."
    )
    return InvalidError("missing_table", detail)


def _still_there(path: Path) -> Path:
    if not path.exists():
        detail = "The server's temporary folder was emptied while the upload waited. Send it again."
        raise UnavailableError("upload_lost", detail)
    return path
